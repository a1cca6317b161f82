//! The snippets and the console's form, for each way in which a card asks for credentials.

use serde_json::{Value, json};

use super::browser::Browser;
use super::{list, submit};
use crate::support::{ADMIN_TOKEN, Publisher, Reply, Response, TestApp};

/// Lists an agent that takes `of_card`, and whose first skill, `pay`, takes `of_skill`.
async fn guarded(app: &TestApp, of_card: Value, of_skill: Value) -> (Publisher, String) {
    let (site, id) = list(app, "Guarded", |card| {
        card["capabilities"] = json!({});
        card["securitySchemes"] = json!({
            "key": {"type": "apiKey", "in": "header", "name": "X-Key"},
            "jwt": {"type": "http", "scheme": "bearer"},
            "login": {"type": "http", "scheme": "basic"},
            "tls": {"type": "mutualTLS"},
        });
        card["security"] = of_card;
        card["skills"] = json!([
            {"id": "pay", "name": "Pay", "examples": ["Pay Ann"], "security": of_skill},
            {"id": "look", "name": "Look", "examples": ["Look around"]},
        ]);
    })
    .await;
    (site, format!("/agents/{id}"))
}

fn curl(page: &Response) -> String {
    page.find(r#"aria-label="curl"><code>([^<]*)"#)
}

#[tokio::test]
async fn the_code_has_the_credentials_of_the_skill_whose_example_it_sends() {
    let app = TestApp::start().await;
    let (_site, path) = guarded(&app, json!([]), json!([{"login": []}, {"tls": []}])).await;
    let page = app.get(&path).await;
    page.says(200, "Needs a user name with its password (login), or a client certificate (tls)");
    for (query, text, credential, placeholders) in [
        ("", "Look around", "", 0),
        ("?skill=gone&way=9", "Look around", "", 0),
        ("?skill=pay", "Pay Ann", "--user 'YOUR_USER:YOUR_PASSWORD'", 2),
        ("?skill=pay&way=1", "Pay Ann", "--cert 'YOUR_CERTIFICATE_FILE'", 2),
    ] {
        let code = curl(&app.get(&format!("{path}{query}")).await);
        assert!(code.contains(text) && code.contains(credential), "{code}");
        assert_eq!(code.matches("YOUR_").count(), placeholders, "{code}");
    }
}

#[tokio::test]
async fn a_skill_that_admits_anyone_does_not_open_the_others() {
    let app = TestApp::start().await;
    let (_site, path) = guarded(&app, json!([{"jwt": []}]), json!([{}])).await;
    assert!(curl(&app.get(&path).await).contains("authorization: Bearer YOUR_CREDENTIAL"));
    assert!(!curl(&app.get(&format!("{path}?skill=pay")).await).contains("YOUR_"));
}

#[tokio::test]
async fn an_endpoint_that_asks_for_more_than_its_card_gets_a_token() {
    let app = TestApp::start().await;
    let (site, id) = list(&app, "Shy", |_| {}).await;
    site.serve("/rpc", Reply::status(401).header("www-authenticate", "Bearer"));
    app.crawl().await;
    assert!(curl(&app.get(&format!("/agents/{id}")).await).contains("Bearer YOUR_CREDENTIAL"));
}

#[tokio::test]
async fn the_form_sends_both_credentials_and_leaves_a_lost_task() {
    let app = TestApp::start().await;
    let (site, path) = guarded(&app, json!([{"key": [], "jwt": []}]), json!([{"tls": []}])).await;
    let path = format!("{path}/try");
    let page = app.admin.get(&path).await;
    page.says(200, "takes a bearer token (jwt) and an API key (key).").omits("internal network");
    app.get(&path).await.says(200, "This agent is on an internal network.");
    app.admin.get(&format!("{path}?skill=pay")).await.says(200, "It takes a client certificate");

    let fields =
        [("text", "Friday"), ("taskId", "t1"), ("credentials.key", "k"), ("credentials.jwt", "t")];
    let refused = submit(&app.admin, &path, &fields).await;
    assert_eq!(refused.says(422, "That task is over").says(422, "Friday").field("taskId"), "");
    let sent = &site.requests("/rpc")[0];
    assert_eq!(["x-key", "authorization"].map(|name| sent.get(name).unwrap()), ["k", "Bearer t"]);
}

#[tokio::test]
async fn a_reload_sends_the_message_no_second_time() {
    let app = TestApp::start().await;
    let (site, path) = guarded(&app, json!([{"key": []}]), json!([])).await;
    site.serve("/rpc", Reply::json(&json!({"result": {"parts": [{"text": "Paid."}]}})));
    let browser = Browser::of_operator(&app).await;
    let page = browser.open(&format!("{path}/try")).await;
    let typed = [("text", "Pay Ann"), ("credentials.key", "k")];
    browser.press(&page, "Send", &typed).await.says(200, "Paid.");
    browser.reload().await.says(200, "Paid.");
    assert_eq!(site.requests("/rpc").len(), 1);
}

#[tokio::test]
async fn a_second_click_sends_nothing_after_an_error_of_the_agents() {
    let app = TestApp::start().await;
    let (site, path) = guarded(&app, json!([]), json!([])).await;
    let browser = Browser::of_operator(&app).await;
    let sent = || site.texts("/rpc").iter().filter(|body| body.contains("Pay Ann")).count();
    let fault = Reply::json(&json!({"error": {"code": -32603, "message": "Internal error"}}));
    let mut page = browser.open(&format!("{path}/try")).await;
    // The form on the page of an error is a new one, and does send.
    for (count, reply) in [(1, fault), (2, Reply::status(504))] {
        site.serve("/rpc", reply);
        let form = page.form("Send", &[("text", "Pay Ann")]);
        browser.send(&form).await;
        page = browser.send(&form).await;
        assert_eq!((page.status, sent()), (422, count));
    }
}

#[tokio::test]
async fn a_reply_that_outlives_its_session_stays_in_its_task() {
    let app = TestApp::start().await;
    let (_site, path) = guarded(&app, json!([]), json!([])).await;
    let browser = Browser::of_operator(&app).await;
    let page = browser.open(&format!("{path}/try")).await;
    browser.press(&page, "Sign out", &[]).await;
    let typed = [("text", "Paris"), ("taskId", "t1"), ("contextId", "c1")];
    let back = browser.sign_in(&browser.press(&page, "Send", &typed).await, ADMIN_TOKEN).await;
    assert_eq!(
        ["taskId", "contextId"].map(|name| back.says(200, "Paris").field(name)),
        ["t1", "c1"]
    );
}

#[tokio::test]
async fn a_key_in_the_query_is_encoded_and_replaces_the_urls_own() {
    let app = TestApp::start().await;
    let (site, id) = list(&app, "Queried", |card| {
        let interface = &mut card["supportedInterfaces"][0];
        interface["url"] = json!(format!("{}?code=abc&key=X", interface["url"].as_str().unwrap()));
        interface["protocolBinding"] = json!("HTTP+JSON");
        card["securitySchemes"] = json!({"k": {"type": "apiKey", "in": "query", "name": "key"}});
        card["security"] = json!([{"k": []}]);
    })
    .await;
    let (page, url) = (app.get(&format!("/agents/{id}")).await, site.url("/rpc"));
    page.says(200, &format!("'{url}/message:send?code=abc'"))
        .says(200, "--url-query 'key=YOUR_CREDENTIAL'")
        .says(200, &format!(r#"url="{url}","#))
        .says(200, r#"params=[("code", "abc"), ("key", "YOUR_CREDENTIAL")]"#)
        .says(200, &format!(r#"url: "{url}","#))
        .says(200, r#"url.searchParams.append("code", "abc");"#)
        .omits(r#"("key", "X")"#);
}
