use reqwest::Method;
use serde_json::{Value, json};

use super::{Demo, rpc, text};
use crate::support::{CARD_PATH, Publisher, Reply, Response, TestApp};

#[tokio::test]
async fn it_says_who_can_do_a_task_in_both_versions() {
    let demo = Demo::start().await;
    let message =
        json!({"message": {"contextId": "c1", "parts": [{"text": "Convert dollars to euros"}]}});
    let routed =
        demo.post("/api/v1/route", json!({"task": "Convert dollars to euros"})).await.expect(200);
    assert_eq!(routed["candidates"][0]["name"], "Tally Currency Exchange");

    let current = demo
        .with_header("a2a-version", "1.0")
        .post("/a2a", rpc("SendMessage", message.clone()))
        .await;
    let older = demo.post("/a2a", rpc("message/send", message)).await;
    let (current, older) =
        (&current.expect(200)["result"]["message"], &older.expect(200)["result"]);
    assert_eq!((&current["role"], &older["kind"]), (&json!("ROLE_AGENT"), &json!("message")));
    for reply in [current, older] {
        assert!(text(&reply["parts"][0]["text"]).contains("1. \"Tally Currency Exchange\""));
        assert_eq!((&reply["parts"][1]["data"], &reply["contextId"]), (&routed, &json!("c1")));
    }
}

#[tokio::test]
async fn the_rest_gets_the_errors_of_the_specification() {
    let app = TestApp::start().await;
    let with = |part: Value| json!({"message": {"parts": [part]}});
    for (version, request, code) in [
        ("1.0", json!([]), -32600),
        ("1.0", rpc("message/send", json!({})), -32601),
        ("1.0", rpc("SendMessage", json!({})), -32602),
        ("1.0", rpc("SendMessage", with(json!({"text": " "}))), -32602),
        ("1.0", rpc("SendMessage", with(json!({"url": "https://files.test/a"}))), -32005),
        ("1.0", rpc("GetTask", json!({"id": "t"})), -32001),
        ("", rpc("tasks/cancel", json!({"id": "t"})), -32001),
        ("1.0", rpc("CreateTaskPushNotificationConfig", json!({})), -32003),
        ("0.3", rpc("tasks/pushNotificationConfig/set", json!({})), -32003),
        ("1.0", rpc("SendStreamingMessage", with(json!({"text": "x"}))), -32004),
        ("1.0", rpc("SubscribeToTask", json!({"id": "t"})), -32004),
        ("1.0", rpc("GetExtendedAgentCard", json!({})), -32004),
        ("0.3", rpc("agent/getAuthenticatedExtendedCard", json!({})), -32007),
        ("2.0", rpc("GetTask", json!({"id": "t"})), -32009),
    ] {
        let answer =
            app.with_header("a2a-version", version).post("/a2a", request.clone()).await.expect(200);
        assert_eq!(
            (&answer["error"]["code"], &answer["id"]),
            (&json!(code), &request["id"]),
            "{request}"
        );
    }
    assert_eq!(
        Response::to(app.request(Method::POST, "/a2a").body("{")).await.expect(200)["error"]["code"],
        -32700
    );
    assert_eq!(
        app.post("/a2a", rpc("ListTasks", json!({}))).await.expect(200)["result"]["tasks"],
        json!([])
    );
}

#[tokio::test]
async fn its_card_is_verified_by_another_registry_and_its_key_outlasts_a_restart() {
    let (app, other) = (TestApp::start().await, TestApp::start().await);
    let id = other.register(&app.base).await;
    other.crawl().await;
    let listing = other.listing(&id).await;
    assert_eq!(
        (&listing["signature"]["verified"], &listing["health"]["status"]),
        (&json!(true), &json!("up"))
    );

    let keys = app.get("/.well-known/jwks.json").await.expect(200);
    assert!(keys["keys"][0]["x"].is_string() && keys["keys"][0].get("d").is_none());
    assert_eq!(
        app.restart_with(|_| {}).await.get("/.well-known/jwks.json").await.expect(200),
        keys
    );
}

#[tokio::test]
async fn a_listing_has_a_card_for_the_sdks_of_each_generation() {
    let (app, publisher) = (TestApp::start().await, Publisher::start());
    let flow = json!({"authorizationUrl": "https://id.test/a", "tokenUrl": "https://id.test/t", "scopes": {"read": "Read"}});
    let sloppy = json!({
        "name": "Sloppy",
        "url": "/rpc",
        "description": "Mixes the generations.",
        "version": "1",
        "defaultInputModes": ["text"],
        "defaultOutputModes": ["text"],
        "skills": [{"name": "Forecast", "description": "Tells the weather.", "tags": ["weather"]}],
        "securitySchemes": {
            "key": {"type": "apiKey", "in": "header", "name": "X-Key"},
            "login": {"type": "oauth2", "flows": {"password": flow, "authorizationCode": flow}},
        },
        "security": [{"key": []}],
    });
    let id = app.register(&publisher.serve(CARD_PATH, Reply::json(&sloppy))).await;

    for version in ["0.3", "1.0"] {
        let client = app.admin.with_header("a2a-version", version);
        let card = client.get(&format!("/api/v1/agents/{id}{CARD_PATH}")).await;
        assert!(card.text.contains(&publisher.url("/rpc")));
        let report = client.post("/api/v1/check", json!({"cardText": card.text})).await.expect(200);
        assert!(
            report["schema"]["conformsTo"].as_array().unwrap().contains(&json!(version)),
            "{report}"
        );
        assert_eq!(report["auth"], json!(["api-key"]));
    }
}

#[tokio::test]
async fn a_private_registry_asks_for_a_key_at_every_door() {
    let app = TestApp::start_with(|config| config.settings.private = true).await;
    let id = app.register(&Publisher::with_agent("Secret").url("/")).await;
    let search = json!({"query": {"text": "weather"}});
    assert_eq!(
        app.post("/ard/search", search.clone()).await.expect(401)["errorCode"],
        "UNAUTHENTICATED"
    );
    app.post("/a2a", rpc("tasks/get", json!({"id": "t"}))).await.expect(401);
    app.post("/mcp", rpc("tools/list", json!({}))).await.expect(401);
    app.get(&format!("/api/v1/agents/{id}{CARD_PATH}")).await.expect(401);
    app.get("/.well-known/ard.json").await.expect(401);

    assert_eq!(
        app.admin.get(CARD_PATH).await.expect(200)["securitySchemes"]["key"]["scheme"],
        "bearer"
    );
    assert!(app.admin.post("/ard/search", search).await.text.contains("Secret"));
}
