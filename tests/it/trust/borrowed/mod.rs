//! Trust that cannot be borrowed: by an unsigned URL, a stolen server, a clone, or a changed card.

mod approval;
mod copies;
mod flags;
mod home;
mod pins;
mod signatures;

use serde_json::{Value, json};

use crate::support::{CARD_PATH, Publisher, Reply, TestApp};

const EXCHANGE: &str =
    "Converts amounts between dollars, euros, yen and other currencies at today's exchange rate.";
const TASK: &str = "convert 250 dollars to euros";

/// A card whose one skill says what its description does.
fn agent(site: &Publisher, name: &str, description: &str) -> Value {
    let mut card = site.card(name);
    card["description"] = json!(description);
    card["skills"] = json!([{"id": "main", "name": name, "description": description, "tags": []}]);
    card
}

/// Serves a card and has the registry fetch it, a moment after whatever came before.
async fn publish_at(app: &TestApp, site: &Publisher, path: &str, card: &Value) -> String {
    app.clock.advance(std::time::Duration::from_secs(1));
    let listing = app.admin.submit(&site.serve(path, Reply::json(card))).await;
    assert!(matches!(listing.status, 200 | 201), "{}", listing.text);
    app.compare().await;
    listing.expect(listing.status)["id"].as_str().unwrap().to_owned()
}

async fn publish(app: &TestApp, site: &Publisher, card: &Value) -> String {
    publish_at(app, site, CARD_PATH, card).await
}

/// Lists an agent on a site of its own.
async fn listed(app: &TestApp, name: &str, description: &str) -> (Publisher, String) {
    let site = Publisher::with_agent(name);
    let id = publish(app, &site, &agent(&site, name, description)).await;
    (site, id)
}

fn texts(list: &Value, member: &str) -> Vec<String> {
    list.as_array().unwrap().iter().map(|it| it[member].as_str().unwrap().to_owned()).collect()
}

async fn routed(app: &TestApp, task: &str) -> Vec<String> {
    texts(
        &app.post("/api/v1/route", json!({"task": task})).await.expect(200)["candidates"],
        "agentId",
    )
}

async fn searched(app: &TestApp, query: &str) -> Vec<String> {
    texts(&app.get(&format!("/api/v1/agents?{query}")).await.expect(200)["results"], "id")
}

fn has_finding(listing: &Value, code: &str) -> bool {
    texts(&listing["findings"], "code").iter().any(|found| found == code)
}

/// Calls an MCP tool, and returns the whole answer as text.
async fn mcp(app: &TestApp, tool: &str, arguments: Value) -> String {
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool, "arguments": arguments}});
    let answer =
        app.with_header("accept", "application/json, text/event-stream").post("/mcp", call).await;
    assert_eq!(answer.expect(200)["result"]["isError"], false, "{}", answer.text);
    answer.text
}

/// Asks the registry's own agent, and returns the whole answer as text.
async fn a2a(app: &TestApp, text: &str) -> String {
    let message = json!({"messageId": "1", "role": "ROLE_USER", "parts": [{"text": text}]});
    let call =
        json!({"jsonrpc": "2.0", "id": 1, "method": "SendMessage", "params": {"message": message}});
    let answer = app.with_header("a2a-version", "1.0").post("/a2a", call).await;
    assert!(answer.expect(200)["result"].is_object(), "{}", answer.text);
    answer.text
}

async fn ard(app: &TestApp, text: &str) -> Value {
    app.post("/ard/search", json!({"query": {"text": text}})).await.expect(200)
}
