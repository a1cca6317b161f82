use agentdex::model::Principal;
use agentdex::registry::console::{ConsoleMessage, Part, TaskState};
use reqwest::Method;
use serde_json::{Value, json};

use super::{Demo, events, text};
use crate::support::{Publisher, Reply, Response, TestApp};

#[tokio::test]
async fn agents_of_every_version_and_binding_complete_a_task() {
    let demo = Demo::start().await;
    for (name, words) in [
        ("Skyward Weather", "a light westerly wind. Sunday starts cloudy"),
        ("Tally Currency Exchange", "250 dollars are 230 euros"),
        ("Lintel Code Review", "reads past the end of the list"),
        ("Cocina de la Abuela", "Fríe cuatro patatas"),
        ("Terminfinder", "Am Dienstag um 15:00 Uhr haben alle Zeit."),
    ] {
        let message = ConsoleMessage { text: "Hello".to_owned(), ..Default::default() };
        let task = demo
            .node
            .registry
            .console
            .send_message(&Principal::operator(), demo.id(name), message)
            .await
            .unwrap();
        assert_eq!(task.state, TaskState::Completed, "{name}");
        let first = &task.artifacts[0].parts[0];
        assert!(matches!(first, Part::Text { text } if text.contains(words)), "{name}: {task:?}");
    }
}

#[tokio::test]
async fn a_direct_answer_is_one_message() {
    let demo = Demo::start().await;
    let answer = demo
        .post(&demo.path("Briefly", "messages"), json!({"text": "One. Two.", "taskId": ""}))
        .await;
    let [message] = &events(&answer)[..] else { panic!("{}", answer.text) };
    assert_eq!(message["type"], "message");
    assert_eq!(message["parts"], json!([{"kind": "text", "text": "In short: One."}]));
}

#[tokio::test]
async fn a_task_that_needs_input_goes_on_with_the_reply() {
    let demo = Demo::start().await;
    let path = demo.path("Wayfarer Trip Planner", "messages");
    let asked = events(&demo.post(&path, json!({"text": "Plan a trip"})).await).pop().unwrap();
    assert_eq!(asked["state"], "input-required");

    let reply =
        json!({"text": "900 euros", "taskId": asked["taskId"], "contextId": asked["contextId"]});
    let last = events(&demo.post(&path, reply.clone()).await).pop().unwrap();
    assert_eq!((&last["state"], &last["taskId"]), (&json!("completed"), &asked["taskId"]));

    let get = demo.path("Wayfarer Trip Planner", "tasks/get");
    let task = demo.post(&get, json!({"taskId": asked["taskId"]})).await.expect(200);
    assert!(text(&task["artifacts"][0]["parts"][0]["text"]).contains("a budget of 900 euros"));
    let refusal = demo.post(&path, reply).await.expect(422);
    assert!(text(&refusal["detail"]).contains("not waiting") && refusal["taskOver"] == true);
}

#[tokio::test]
async fn events_arrive_while_the_task_runs_and_a_cancel_ends_them() {
    let demo = Demo::start().await;
    let request = demo.request(Method::POST, &demo.path("Deep Field Research", "messages"));
    let mut stream = request.json(&json!({"text": "Sleep"})).send().await.unwrap();
    let chunk = stream.chunk().await.unwrap().unwrap();
    let first: Value =
        serde_json::from_slice(chunk.split(|&byte| byte == b'\n').next().unwrap()).unwrap();
    assert_eq!(first["state"], "submitted");

    let (cancel, task) =
        (demo.path("Deep Field Research", "tasks/cancel"), json!({"taskId": first["taskId"]}));
    assert_eq!(demo.post(&cancel, task.clone()).await.expect(200)["state"], "canceled");
    assert!(stream.text().await.unwrap().lines().last().unwrap().contains("\"canceled\""));
    demo.post(&cancel, task).await.expect(422);
}

/// A listed agent whose endpoint gives this reply to everything, and its `messages` path.
async fn agent_replying(app: &TestApp, reply: Reply) -> (Publisher, String) {
    let publisher = Publisher::with_agent("Scripted");
    publisher.serve("/rpc", reply);
    let id = app.register(&publisher.url("/")).await;
    (publisher, format!("/api/v1/agents/{id}/messages"))
}

fn task_in(state: &str) -> Value {
    json!({"result": {"id": "t1", "status": {"state": state}}})
}

#[tokio::test]
async fn a_task_left_running_is_polled_to_its_end() {
    let app = TestApp::start().await;
    let (publisher, path) = agent_replying(&app, Reply::json(&task_in("working"))).await;
    let request = app.admin.request(Method::POST, &path).json(&json!({"text": "Hello"}));
    let stream = request.send().await.unwrap();
    publisher.serve("/rpc", Reply::json(&task_in("completed")));
    assert!(stream.text().await.unwrap().lines().last().unwrap().contains("\"completed\""));
}

#[tokio::test]
async fn a_failure_in_mid_stream_is_the_last_line() {
    let app = TestApp::start().await;
    let stream = format!("data: {}\n\ndata: {}", task_in("working"), "x".repeat(3 << 20));
    let (_publisher, path) =
        agent_replying(&app, Reply::bytes(stream).header("content-type", "text/event-stream"))
            .await;
    let lines = events(&app.admin.post(&path, json!({"text": "Hello"})).await);
    assert_eq!((&lines[0]["state"], &lines[1]["type"]), (&json!("working"), &json!("error")));
    assert!(text(&lines[1]["message"]).contains("2048 KiB"));
}

#[tokio::test]
async fn a_script_address_in_a_file_part_is_dropped() {
    let app = TestApp::start().await;
    let message = json!({"result": {"message": {"parts": [{"url": "javascript:alert(1)"}]}}});
    let (_publisher, path) = agent_replying(&app, Reply::json(&message)).await;
    let lines = events(&app.admin.post(&path, json!({"text": "Hello"})).await);
    assert_eq!(
        (&lines[0]["parts"][0]["kind"], &lines[0]["parts"][0]["url"]),
        (&json!("file"), &Value::Null)
    );
}

#[tokio::test]
async fn an_internal_agent_takes_a_credential_for_the_registry() {
    let app = TestApp::start().await;
    let (publisher, path) = agent_replying(&app, Reply::json(&task_in("completed"))).await;
    let refusal = app.post(&path, json!({"text": "Hello", "credential": "k"})).await.expect(403);
    assert!(text(&refusal["detail"]).contains("the registry's own API key"));
    assert!(publisher.requests("/rpc").is_empty());
    app.admin.post(&path, json!({"text": "Hello"})).await.expect(200);
    assert!(!publisher.requests("/rpc")[0].contains_key("authorization"));
}

#[tokio::test]
async fn bad_input_and_too_many_calls_are_refused_with_the_cause() {
    let demo = Demo::start().await;
    let path = demo.path("Briefly", "messages");
    demo.post(&path, json!({"text": " "})).await.expect(400);
    demo.post(&path, json!({"text": "Hello", "url": "/elsewhere"})).await.expect(400);
    demo.post(&path, json!({"text": "a".repeat(40_000)})).await.expect(413);
    demo.post("/api/v1/agents/nobody/messages", json!({"text": "Hello"})).await.expect(404);
    demo.post(&demo.path("Pixel Forge", "messages"), json!({"text": "Hello"})).await.expect(422);

    for _ in 0..60 {
        let answer = demo.post(&path, json!({"text": "Hello"})).await;
        if answer.status == 429 {
            return assert!(answer.text.contains("30 calls"));
        }
    }
    panic!("no limit was met");
}

fn said(role: &str, words: &str) -> Value {
    json!({"role": role, "parts": [{"text": words}]})
}

fn texts(answer: &Response) -> Vec<String> {
    let parts = events(answer).into_iter().flat_map(|event| event["parts"].as_array().cloned());
    parts.flatten().map(|part| text(&part["text"])).collect()
}

#[tokio::test]
async fn an_answer_that_only_the_history_holds_is_given_once() {
    let app = TestApp::start().await;
    let mut done = task_in("completed");
    done["result"]["status"]["message"] = said("agent", "Done");
    done["result"]["history"] = json!([
        said("agent", "An earlier turn"),
        said("user", "Hello"),
        said("agent", "Rain"),
        said("ROLE_AGENT", "Wind"),
        said("agent", "Done"),
    ]);
    let (publisher, path) = agent_replying(&app, Reply::json(&done)).await;
    let send = async || texts(&app.admin.post(&path, json!({"text": "Hello"})).await);
    assert_eq!(send().await, ["Rain", "Wind", "Done"]);
    let get = path.replace("messages", "tasks/get");
    let task = app.admin.post(&get, json!({"taskId": "t1"})).await.expect(200);
    assert_eq!([&task["history"][0]["text"], &task["parts"][0]["text"]], ["Rain", "Done"]);

    let mut working = task_in("working");
    working["result"]["status"]["message"] = said("agent", "Rain");
    let stream = Reply::bytes(format!("data: {working}\n\ndata: {done}\n\n"));
    publisher.serve("/rpc", stream.header("content-type", "text/event-stream"));
    assert_eq!(send().await, ["Rain", "Wind", "Done"]);
}

#[tokio::test]
async fn a_refused_reply_says_whether_its_task_is_over() {
    let app = TestApp::start().await;
    let (publisher, path) = agent_replying(&app, Reply::task_not_found()).await;
    let reply = json!({"text": "Friday", "taskId": "t1"});
    let is_over =
        async || app.admin.post(&path, reply.clone()).await.expect(422)["taskOver"] == true;
    assert!(is_over().await);

    publisher.serve("/rpc", Reply::json(&json!({"error": {"code": -32602, "message": "No"}})));
    for (state, expected) in [("input-required", false), ("failed", true)] {
        publisher.serve("/rpc GetTask", Reply::json(&task_in(state)));
        assert_eq!(is_over().await, expected, "{state}");
    }
}

#[tokio::test]
async fn a_file_keeps_an_address_that_is_not_on_the_web() {
    let app = TestApp::start().await;
    let parts = json!([{"url": "s3://bucket/a.pdf"}, {"url": "data:text/plain;base64,SGk="}]);
    let (_publisher, path) =
        agent_replying(&app, Reply::json(&json!({"result": {"parts": parts}}))).await;
    let parts = &events(&app.admin.post(&path, json!({"text": "Hello"})).await)[0]["parts"];
    assert_eq!([&parts[0]["uri"], &parts[1]["base64"]], ["s3://bucket/a.pdf", "SGk="]);
    assert!(parts[0]["url"].is_null() && parts[1]["uri"].is_null());
}
