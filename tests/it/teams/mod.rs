//! Teams, labels, and listings that only a team may see.

mod hidden;
mod keys;
mod labels;
mod management;

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::{CARD_PATH, Publisher, Response, TestApp, User};

const AGENTS: &str = "/api/v1/agents";

/// A caller with a new key. `request` has all of it but the name.
async fn key(app: &TestApp, mut request: Value) -> User {
    request["name"] = "a key".into();
    let key = app.admin.post("/api/v1/admin/keys", request).await.expect(200);
    app.with_token(key["token"].as_str().unwrap())
}

async fn publisher_of(app: &TestApp, team: &str) -> User {
    key(app, json!({"scope": "publish", "teams": [team]})).await
}

async fn submit(user: &User, site: &Publisher, mut placement: Value) -> Response {
    placement["url"] = site.url(CARD_PATH).into();
    user.post(AGENTS, placement).await
}

/// Lists a new agent, and returns its server and its path in the API.
async fn listed(user: &User, name: &str, placement: Value) -> (Publisher, String) {
    let site = Publisher::with_agent(name);
    let listing = submit(user, &site, placement).await.expect(201);
    (site, format!("{AGENTS}/{}", listing["id"].as_str().unwrap()))
}

async fn patch(user: &User, path: &str, body: Value) -> Response {
    Response::to(user.request(Method::PATCH, path).json(&body)).await
}

/// One member of each item of a list.
fn each(list: &Value, pointer: &str) -> Vec<String> {
    let texts = list.as_array().unwrap().iter().map(|it| it.pointer(pointer).unwrap().as_str());
    texts.map(|text| text.unwrap().to_owned()).collect()
}

/// The names that a caller finds with this query string, in alphabetical order.
async fn found(app: &TestApp, user: &User, query: &str) -> Vec<String> {
    app.node.registry.search.sync_index().await.unwrap();
    let page = user.get(&format!("{AGENTS}?{query}")).await.expect(200);
    let mut names = each(&page["results"], "/name");
    names.sort();
    names
}
