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
        4
    );
    list("other.test").await.expect(403);
}
