use serde_json::{Value, json};

use super::{Demo, events, text};
use crate::support::{CARD_PATH, Publisher, Reply, Response, TestApp};

async fn call_with(app: &TestApp, publisher: &Publisher, scheme: Value, typed: &str) -> Response {
    let mut card = publisher.card("Guarded");
    card["securitySchemes"] = json!({"main": scheme});
    let id = app.register(&publisher.serve(CARD_PATH, Reply::json(&card))).await;
    app.admin
        .post(
            &format!("/api/v1/agents/{id}/messages"),
            json!({"text": "Hello", "credential": typed}),
        )
        .await
}

fn api_key(location: &str, name: &str) -> Value {
    json!({"type": "apiKey", "in": location, "name": name})
}

#[tokio::test]
async fn a_credential_goes_where_the_card_says() {
    let app = TestApp::start().await;
    let http = |scheme| json!({"type": "http", "scheme": scheme});
    for (scheme, typed, header, sent) in [
        (api_key("header", "X-Key"), " s3cret\n", "x-key", "s3cret"),
        (api_key("cookie", "session"), "s3cret", "cookie", "session=s3cret"),
        (json!({"type": "apiKey"}), "s3cret", "authorization", "Bearer s3cret"),
        (http("bearer"), "s3cret", "authorization", "Bearer s3cret"),
        (http("Bearer"), "bearer s3cret", "authorization", "Bearer s3cret"),
        (http("basic"), "me:pw", "authorization", "Basic bWU6cHc="),
    ] {
        let publisher = Publisher::with_agent("Guarded");
        call_with(&app, &publisher, scheme, typed).await;
        assert_eq!(publisher.requests("/rpc")[0].get(header).unwrap(), sent);
    }

    let publisher = Publisher::with_agent("Guarded");
    publisher
        .serve("/rpc?key=a%26b", Reply::json(&json!({"result": {"parts": [{"text": "Welcome"}]}})));
    let answer = call_with(&app, &publisher, api_key("query", "key"), "a&b").await;
    assert_eq!(events(&answer)[0]["parts"][0]["text"], "Welcome");
}

#[tokio::test]
async fn a_credential_is_not_echoed_from_an_error() {
    let (app, publisher) = (TestApp::start().await, Publisher::with_agent("Guarded"));
    publisher.serve(
        "/rpc",
        Reply::json(&json!({"error": {"code": -32000, "message": "Bad key s3cret"}})),
    );
    let problem =
        call_with(&app, &publisher, api_key("header", "X-Key"), "s3cret").await.expect(422);
    assert!(text(&problem["detail"]).ends_with("Bad key [credential]"));
}

#[tokio::test]
async fn a_credential_that_cannot_be_sent_safely_is_not_sent() {
    let app = TestApp::start().await;
    for (name, typed) in [("Host", "s3cret"), ("Not a name", "s3cret"), ("X-Key", "a\r\nb")] {
        let publisher = Publisher::with_agent("Guarded");
        call_with(&app, &publisher, api_key("header", name), typed).await.expect(422);
        assert!(publisher.requests("/rpc").is_empty(), "{name}");
    }
}

#[tokio::test]
async fn the_demo_takes_its_key_and_a_tampered_card_gets_none() {
    let demo = Demo::start().await;
    let (path, with_key) = (
        demo.path("Ledgerline Invoices", "messages"),
        json!({"text": "Hello", "credential": "demo-key"}),
    );
    assert!(
        text(&demo.post(&path, json!({"text": "Hello"})).await.expect(422)["detail"])
            .contains("credential")
    );
    assert_eq!(
        events(&demo.post(&path, with_key.clone()).await).pop().unwrap()["state"],
        "completed"
    );

    let refusal =
        demo.post(&demo.path("Coinpurse Payments", "messages"), with_key).await.expect(422);
    assert!(text(&refusal["detail"]).contains("signature is invalid"));
}
