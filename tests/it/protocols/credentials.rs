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
    for (name, typed) in [
        ("Host", "s3cret"),
        ("Not a name", "s3cret"),
        ("X-Key", "a\r\nb"),
        ("X-Key", "clé"),
        ("Accept", "s3cret"),
    ] {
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

/// Lists an agent with these schemes, any one of which will do. Returns its `messages` path.
async fn agent_with(app: &TestApp, publisher: &Publisher, schemes: Value) -> String {
    let mut card = publisher.card("Guarded");
    card["securitySchemes"] = schemes;
    publisher.serve("/rpc", Reply::json(&json!({"result": {"parts": [{"text": "Welcome"}]}})));
    let id = app.register(&publisher.serve(CARD_PATH, Reply::json(&card))).await;
    format!("/api/v1/agents/{id}/messages")
}

#[tokio::test]
async fn each_of_several_credentials_goes_to_its_own_place() {
    let (app, publisher) = (TestApp::start().await, Publisher::start());
    let schemes = json!({
        "a-key": api_key("header", "X-Key"),
        "basic": {"type": "http", "scheme": "basic"},
        "bearer": {"type": "http", "scheme": "bearer"},
        "one": api_key("cookie", "one"),
        "two": api_key("cookie", "two"),
        "tls": {"type": "mutualTLS"},
    });
    let path = agent_with(&app, &publisher, schemes).await;
    for (member, typed, sent) in [
        ("credential", json!("k"), ["k", "", ""]),
        ("credential", json!("Bearer t"), ["", "Bearer t", ""]),
        ("credentials", json!({"a-key": " ", "bearer": "t"}), ["", "Bearer t", ""]),
        ("credentials", json!({"a-key": "k", "basic": "é:b"}), ["k", "Basic w6k6Yg==", ""]),
        ("credentials", json!({"one": "1", "two": "2"}), ["", "", "one=1; two=2"]),
    ] {
        app.admin.post(&path, json!({"text": "Hello", member: typed})).await.expect(200);
        let headers = publisher.requests("/rpc").pop().unwrap();
        let value = |name| headers.get(name).map_or("", |value| value.to_str().unwrap());
        assert_eq!(["x-key", "authorization", "cookie"].map(value), sent);
    }

    let calls = publisher.requests("/rpc").len();
    for (typed, cause) in [
        (json!({"basic": "a:b", "bearer": "t"}), "same header"),
        (json!({"typo": "t"}), "no security scheme of this name"),
        (json!({"tls": "t"}), "client certificate"),
        (json!({"one": "1; admin=1"}), "semicolon"),
        (json!({"a-key": "ключ"}), "not ASCII, which a header cannot carry. Its scheme is `a-key`"),
    ] {
        let refusal = app.admin.post(&path, json!({"text": "Hello", "credentials": typed})).await;
        assert!(text(&refusal.expect(422)["detail"]).contains(cause), "{}", refusal.text);
    }
    assert_eq!(publisher.requests("/rpc").len(), calls);
}
