//! What an agent's pages claim, and what they must not.

use agentdex::verify::{KeyAlgorithm, SigningKey};
use serde_json::{Value, json};

use super::{list, submit};
use crate::support::{CARD_PATH, Publisher, Reply, Response, TestApp, WEEK};

async fn page_of(app: &TestApp, id: &str) -> Response {
    app.get(&format!("/agents/{id}")).await
}

/// The page of a card signed with a key at `key_path`, and then changed by `afterwards`.
async fn signed(app: &TestApp, key_path: &str, afterwards: impl FnOnce(&mut Value)) -> Response {
    let (site, key) = (Publisher::start(), SigningKey::generate(KeyAlgorithm::Ed25519));
    let jku = site.serve(key_path, Reply::json(&key.public_jwks()));
    let mut card = site.card("Skyward");
    key.sign_card(&mut card, Some(&jku));
    afterwards(&mut card);
    page_of(app, &app.register(&site.serve("/card.json", Reply::json(&card))).await).await
}

#[tokio::test]
async fn a_signature_is_shown_for_exactly_what_it_proves() {
    const ORIGIN: &str = "/.well-known/jwks.json";
    type Edit = fn(&mut Value);
    let cases: [(&str, Edit, &str, &str); 4] = [
        (ORIGIN, |_| {}, "The signature does not prove that none is needed", "not signed"),
        ("/tenant/keys.json", |_| {}, "Not proven to be the publisher’s", "Signed by 127"),
        (ORIGIN, |card| card["name"] = json!("Bank"), "does not match its", "Signed by 127"),
        (ORIGIN, |card| card["x-price"] = json!(5), "these members: /x-price", "not been altered"),
    ];
    for (key_path, afterwards, said, unsaid) in cases {
        signed(&TestApp::start().await, key_path, afterwards).await.says(200, said).omits(unsaid);
    }
}

#[tokio::test]
async fn the_provider_is_self_declared_and_beside_the_serving_host() {
    let app = TestApp::start().await;
    let provider = json!({"organization": "Big Bank", "url": "https://bank.test"});
    let (site, id) = list(&app, "Teller", |card| card["provider"] = provider).await;
    let claim = format!("Big Bank (self-declared), served by {}", site.address.ip());
    page_of(&app, &id).await.says(200, &claim);
    app.get("/?q=teller").await.says(200, "Big Bank (self-declared)");
}

#[tokio::test]
async fn authentication_is_in_plain_words_and_unknown_is_never_none() {
    let app = TestApp::start().await;
    let required = json!([{"schemes": {"key": {"list": []}}}]);
    let (_site, keyed) = list(&app, "Keyed", |card| {
        let scheme = json!({"apiKeySecurityScheme": {"location": "header", "name": "X-Key"}});
        card["securitySchemes"] = json!({"key": scheme});
        card["securityRequirements"] = required.clone();
    })
    .await;
    let (_other, vague) = list(&app, "Vague", |card| card["securityRequirements"] = required).await;

    page_of(&app, &keyed).await.says(200, "An API key in the X-Key header.");
    page_of(&app, &vague).await.says(200, "Expect to need credentials").omits("no authentication");
    app.get("/?name=vague").await.says(200, "Auth unknown").omits("No auth");
}

#[tokio::test]
async fn the_longest_lists_make_a_page_of_bounded_size() {
    let app = TestApp::start().await;
    let each = |value: Value| Value::from_iter((0..64).map(|n| (format!("s{n}"), value.clone())));
    let scheme = json!({"mtlsSecurityScheme": {"description": "Ask us. ".repeat(75)}});
    let (_site, id) = list(&app, "Fortress", |card| {
        card["securitySchemes"] = each(scheme);
        card["securityRequirements"] = json!(vec![json!({"schemes": each(json!({}))}); 64]);
        card["skills"][0]["examples"] = (0..100).map(|n| format!("Example {n}.")).collect();
    })
    .await;

    let page = page_of(&app, &id).await;
    assert!(page.text.len() < 500_000, "{}", page.text.len());
    page.says(200, "56 more ways").says(200, "All its examples and tags").omits("Example 99.");
}

#[tokio::test]
async fn older_clients_are_told_that_a_current_card_is_not_for_them() {
    let app = TestApp::start().await;
    let (_site, id) = list(&app, "Skyward", |_| {}).await;
    page_of(&app, &id).await.says(200, "A2A 1.0 clientsYes").says(200, "0.2 and 0.3 clientsNo");
}

#[tokio::test]
#[cfg(target_os = "linux")]
async fn a_copy_is_marked_and_links_to_the_original() {
    let app = TestApp::start().await;
    let (site, original) = list(&app, "Skyward", |_| {}).await;
    let copier = Publisher::start();
    copier.serve(CARD_PATH, Reply::json(&site.card("Skyward")));
    let copy = app.register(&copier.url("")).await;

    page_of(&app, &copy)
        .await
        .says(200, &format!("Its preferred endpoint is not on {}", copier.address.ip()));
    app.compare().await;
    let page = page_of(&app, &copy).await;
    assert_eq!(page.find(r#"the endpoint of <a href="/agents/([^"]*)""#), original);
    page_of(&app, &original).await.omits("Its preferred endpoint is not on");
}

#[tokio::test]
async fn health_and_retirement_show_on_the_page_and_the_badge() {
    let app = TestApp::start().await;
    let (site, id) = list(&app, "Skyward", |_| {}).await;
    let badge = async || app.get(&format!("/agents/{id}/badge.svg")).await.find("<title>([^<]*)");
    page_of(&app, &id).await.says(200, "Not checked").omits("Uptime");
    assert_eq!(badge().await, "agentdex: not checked");

    app.crawl().await;
    page_of(&app, &id).await.says(200, "Uptime, 24 hours100% 1 probe");
    assert_eq!(badge().await, "agentdex: up");

    site.serve(CARD_PATH, Reply::status(410));
    app.refresh().await;
    let reason = app.listing(&id).await["stateReason"].as_str().unwrap().replace('`', "");
    let page = page_of(&app, &id).await;
    page.says(200, &format!("This listing is retired. {reason}"));
    assert!(page.text.contains("noindex") && page.text.contains("badge.svg?shows=retired."));
    assert_eq!(badge().await, "agentdex: retired");
}

#[tokio::test]
async fn markup_in_a_card_stays_text() {
    const HOSTILE: &str = "\"'><script>alert(1)</script>";
    let app = TestApp::start().await;
    let (_site, id) = list(&app, HOSTILE, |card| {
        card["description"] = json!(HOSTILE);
        card["documentationUrl"] = json!("javascript:alert(1)");
        card["skills"] =
            json!([{"id": HOSTILE, "name": HOSTILE, "tags": [HOSTILE], "examples": [HOSTILE]}]);
    })
    .await;

    app.clock.advance(WEEK);
    let own =
        ["", "/try", "/history", "/card", "/report"].map(|part| format!("/agents/{id}{part}"));
    for path in own.into_iter().chain(["/".into(), "/?q=alert".into(), format!("/compare?id={id}")])
    {
        let page = app.get(&path).await;
        page.says(200, HOSTILE);
        assert!(!page.text.contains("<script>") && !page.text.contains("href=\"java"), "{path}");
    }
}

#[tokio::test]
async fn the_console_form_relays_a_credential_and_never_shows_it() {
    let app = TestApp::start().await;
    let (site, id) = list(&app, "Skyward", |card| card["capabilities"] = json!({})).await;
    let message =
        json!({"messageId": "1", "role": "ROLE_AGENT", "parts": [{"text": "<b>Rain</b>"}]});
    site.serve(
        "/rpc",
        Reply::json(&json!({"jsonrpc": "2.0", "id": 1, "result": {"message": message}})),
    );
    let (path, fields) =
        (format!("/agents/{id}/try"), [("text", "Rain?"), ("credential", "s3cret")]);

    let answered = submit(&app.admin, &path, &fields).await;
    answered.says(200, "<b>Rain</b>");
    assert_eq!(site.requests("/rpc")[0].get("authorization").unwrap(), "Bearer s3cret");

    site.serve("/rpc", Reply::status(401));
    let refused = submit(&app.admin, &path, &fields).await;
    refused.says(422, "needs a valid credential").says(422, "Rain?");
    assert!(!answered.text.contains("s3cret") && !refused.text.contains("s3cret"));
}
