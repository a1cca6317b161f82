use serde_json::{Value, json};

use super::{rpc, text};
use crate::support::{Publisher, Response, TestApp, User};

async fn ask(user: &User, request: Value) -> Response {
    user.with_header("accept", "application/json, text/event-stream").post("/mcp", request).await
}

async fn call(user: &User, tool: &str, arguments: Value) -> Value {
    ask(user, rpc("tools/call", json!({"name": tool, "arguments": arguments}))).await.expect(200)["result"].take()
}

#[tokio::test]
async fn tools_answer_with_no_session_and_mark_card_text() {
    let (app, publisher) = (TestApp::start().await, Publisher::with_agent("Rainy"));
    let id = app.register(&publisher.url("/")).await;
    for (tool, arguments, place) in [
        ("search_agents", json!({"query": "weather"}), "/agents/0/name"),
        ("route_task", json!({"task": "weather forecast"}), "/candidates/0/name"),
        ("get_agent", json!({"id": id}), "/name"),
        ("check_card", json!({"url": publisher.url("/")}), "/name"),
    ] {
        let output = &call(&app.admin, tool, arguments).await["structuredContent"];
        assert_eq!(output.pointer(place), Some(&json!("Rainy")), "{tool}: {output}");
        assert!(text(&output["notice"]).contains("untrusted"));
    }
}

#[tokio::test]
async fn blank_arguments_count_as_absent_and_a_wrong_limit_is_named() {
    let (app, publisher) = (TestApp::start().await, Publisher::with_agent("Rainy"));
    app.register(&publisher.url("/")).await;
    let found = call(&app, "search_agents", json!({"query": null, "cursor": ""})).await;
    assert_eq!(found["structuredContent"]["total"], 1, "{found}");
    let checked = call(&app, "check_card", json!({"url": " ", "cardText": "{}"})).await;
    assert_eq!(checked["structuredContent"]["listable"], false, "{checked}");
    let refused = call(&app, "route_task", json!({"task": "weather", "limit": 0})).await;
    assert!(text(&refused["content"][0]["text"]).contains("1 to 100"), "{refused}");
}

#[tokio::test]
#[cfg(target_os = "linux")]
async fn a_copy_of_a_card_is_marked() {
    let (app, original) = (TestApp::start().await, Publisher::with_agent("Rainy"));
    let copier = Publisher::start();
    let copied = crate::support::Reply::json(&original.card("Rainy"));
    let id = app.register(&copier.serve("/card.json", copied)).await;
    let found = call(&app, "search_agents", json!({"query": "Rainy"})).await;
    assert_eq!(found["structuredContent"]["agents"][0]["endpointElsewhere"], true);
    let detail = call(&app, "get_agent", json!({"id": id})).await;
    assert_eq!(detail["structuredContent"]["endpointElsewhere"], true);
}

#[tokio::test]
async fn a_tool_has_only_its_callers_rights() {
    let (app, publisher) = (TestApp::start().await, Publisher::with_agent("Inside"));
    let checked = call(&app, "check_card", json!({"url": publisher.url("/")})).await;
    assert_eq!(checked["structuredContent"]["listable"], false);
    assert_eq!(publisher.most_requests_at_once(), 0);
    assert_eq!(call(&app, "get_agent", json!({"id": "nobody"})).await["isError"], true);
}

#[tokio::test]
async fn it_answers_under_the_public_host_name_and_no_other() {
    let public_url = "https://registry.test".parse().unwrap();
    let app = TestApp::start_with(|config| config.settings.public_url = public_url).await;
    let list = async |host| ask(&app.with_header("host", host), rpc("tools/list", json!({}))).await;
    assert_eq!(
        list("registry.test").await.expect(200)["result"]["tools"].as_array().unwrap().len(),
        5
    );
    list("other.test").await.expect(403);
}
