//! Publishing, claiming and managing through forms.

use std::time::Duration;

use agentdex::verify::{KeyAlgorithm, SigningKey};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::json;

use super::browser::Browser;
use super::{list, submit};
use crate::support::{
    ADMIN_TOKEN, CARD_PATH, PROOF_PATH, Publisher, Reply, Response, TestApp, card,
};

/// Returns a browser that holds an owner token, and the page of its listings.
pub async fn owner(app: &TestApp, token: &str) -> (Browser, Response) {
    let browser = Browser::on(app);
    let page = browser.open("/manage").await;
    let page = browser.press(&page, "Show my agents", &[("token", token)]).await;
    (browser, page)
}

#[tokio::test]
async fn a_claim_outlasts_a_reload_and_a_double_click() {
    let (app, site) = (TestApp::start().await, Publisher::start());
    let (browser, proof) = (Browser::of_operator(&app).await, "(agentdex-proof=[0-9a-f]+)");
    let form = browser.open("/claim").await;
    let challenge = browser.press(&form, "Start the claim", &[("origin", &site.url(""))]).await;
    assert_eq!(browser.reload().await.find(proof), challenge.find(proof));
    let early = browser.press(&challenge, "Check the proof", &[]).await;
    assert_eq!(early.says(422, "The proof was not found").find(proof), challenge.find(proof));

    site.serve(PROOF_PATH, Reply::bytes(challenge.find(proof)).after(Duration::from_millis(300)));
    let check = browser.reload().await.form("Check the proof", &[]);
    let (first, second) = tokio::join!(browser.send(&check), browser.send(&check));
    assert_eq!(first.field("token"), second.field("token"));
    let manage = browser.press(&second, "Manage your agents", &[]).await;
    manage.says(200, "holds the owner token of").omits("adx_owner_");
    assert!(browser.cookies.lock().values().all(|value| !value.contains("adx_")));
}

#[tokio::test]
async fn each_step_of_a_claim_outlives_the_session() {
    let (app, site) = (TestApp::start().await, Publisher::start());
    let (browser, proof) = (Browser::of_operator(&app).await, "(agentdex-proof=[0-9a-f]+)");
    let press_late = async |page: &Response, button| {
        browser.press(page, "Sign out", &[]).await;
        browser.sign_in(&browser.press(page, button, &[]).await, ADMIN_TOKEN).await
    };
    let form = browser.open("/claim").await;
    let challenge = browser.press(&form, "Start the claim", &[("origin", &site.url(""))]).await;
    site.serve(PROOF_PATH, Reply::bytes(challenge.find(proof)));
    let back = press_late(&challenge, "Check the proof").await;
    assert_eq!(back.says(200, "Your session had ended").find(proof), challenge.find(proof));

    let done = browser.press(&back, "Check the proof", &[]).await;
    let back = press_late(&done, "Manage your agents").await;
    assert_eq!(back.says(200, "is yours").field("token"), done.field("token"));
    app.clock.advance(Duration::from_secs(301));
    browser.reload().await.omits("adx_owner_");
}

#[tokio::test]
async fn checking_stores_nothing_and_registering_lists() {
    let (app, site) = (TestApp::start().await, Publisher::with_agent("Skyward"));
    let typed = format!(" {}/ ", site.address);

    let checked = submit(&app.admin, "/publish", &[("url", &typed)]).await;
    checked.says(200, "Ready to list").says(200, "It meets the schema of A2A 1.0");
    assert!(app.found("").await.is_empty());

    let fields = [("url", &*checked.field("url")), ("register", "yes")];
    submit(&app.admin, "/publish", &fields).await.says(200, "Listed. It can be found");
    assert_eq!(app.found("q=forecast").await, ["Skyward"]);
    submit(&app.admin, "/publish", &fields).await.says(200, "It was listed already");
}

#[tokio::test]
async fn the_step_that_fails_is_named_and_the_input_is_kept() {
    let (app, site) = (TestApp::start().await, Publisher::start());
    let register = async |url: String| {
        let page = submit(&app.admin, "/publish", &[("url", &url), ("register", "yes")]).await;
        assert_eq!(page.field("url"), url);
        page
    };
    register(site.url("/none.json")).await.says(422, "FetchFailed").says(422, "404");
    register(site.serve("/a", Reply::bytes("<html></html>"))).await.says(422, "SchemaFailed");
    let unusable = Reply::json(&card("Skyward", "{{BASE_URL}}"));
    register(site.serve("/b", unusable)).await.says(422, "EndpointFailed");
}

#[tokio::test]
async fn a_pasted_card_is_checked_in_either_field_up_to_the_limit() {
    let app = TestApp::start().await;
    let pasted =
        format!("{:#}", card("Skyward", "https://agent.example.com/a2a")).replace('\n', "\r\n");
    for field in ["card", "url"] {
        let page = submit(&app, "/publish", &[(field, &pasted)]).await;
        page.says(200, "This card can be listed").omits("Register this agent");
    }
    submit(&app, "/publish", &[("card", "{\"name\": ")]).await.says(200, "SchemaFailed");
    submit(&app, "/publish", &[("card", &"x".repeat(2 << 20))]).await.says(200, "is too large");
    submit(&app, "/publish", &[("url", " ")]).await.says(400, "Give your agent’s address");
}

#[tokio::test]
async fn an_owner_refreshes_pins_and_delists() {
    let app = TestApp::start().await;
    let (site, id) = list(&app, "Skyward", |_| {}).await;
    let (browser, _) = owner(&app, &app.claim(&site).await).await;
    let press = async |button, typed: &[(&str, &str)]| {
        browser.press(&browser.open("/manage").await, button, typed).await
    };
    let [key, other] = [(); 2].map(|()| SigningKey::generate(KeyAlgorithm::Ed25519));
    let mut card = site.card("Skyward Two");
    key.sign_card(&mut card, None);
    press("Refresh now", &[]).await.says(200, "“Skyward” was fetched again, and has not changed");
    site.serve(CARD_PATH, Reply::json(&card));
    press("Refresh now", &[]).await.says(200, "“Skyward Two” was fetched again, and has changed");

    let pin = async |jwks: String| press("Pin these keys", &[("jwks", &jwks)]).await;
    pin("not keys".to_owned()).await.says(400, "not keys");
    pin(other.public_jwks().to_string()).await.says(200, "None of these keys has signed the card");
    pin(key.public_jwks().to_string())
        .await
        .says(200, "one of them verifies")
        .says(200, "Signed by 127");
    let kid = key.public_jwks()["keys"][0]["kid"].as_str().unwrap().to_owned();
    for page in [browser.open("/manage").await, app.get(&format!("/agents/{id}")).await] {
        page.says(200, &format!("Its owner has pinned {kid} (Ed25519)."));
    }
    let check = async || submit(&app.admin, "/publish", &[("url", &site.url(CARD_PATH))]).await;
    check().await.says(200, "It is listed already").says(200, "Verified signature");
    press("Remove all pins", &[]).await.says(200, "No key is pinned").omits("Signed by");

    let stale = browser.open("/manage").await;
    press("Delist", &[]).await.says(200, "“Skyward Two” was delisted");
    browser
        .press(&stale, "Delist", &[])
        .await
        .says(200, "was delisted already, so nothing changed");
    app.get(&format!("/agents/{id}")).await.says(410, "delisted");
    check().await.says(200, "it cannot be registered").says(200, "delisted").omits("Ready to list");
    let badge = app.get(&format!("/agents/{id}/badge.svg")).await;
    assert!(badge.status == 200 && badge.text.contains("agentdex: delisted"), "{}", badge.text);
    press("List it again", &[]).await.says(200, "is no longer delisted. It is listed.");
}

#[tokio::test]
async fn relisting_says_that_an_agent_still_waits_for_approval() {
    let app = TestApp::start_with(|config| config.settings.require_approval = true).await;
    let (site, _) = list(&app, "Skyward", |_| {}).await;
    let (browser, page) = owner(&app, &app.claim(&site).await).await;
    let page = browser.press(&page, "Delist", &[]).await;
    let page = browser.press(&page, "List it again", &[]).await;
    page.says(200, "It is not listed until the operator approves it.");
}

#[tokio::test]
async fn a_move_says_which_token_is_wrong_and_shows_the_listing_where_it_is() {
    let app = TestApp::start().await;
    let ((site, id), home) =
        (list(&app, "Skyward", |_| {}).await, Publisher::with_agent("Skyward"));
    let (browser, _) = owner(&app, &app.claim(&site).await).await;
    let move_to = async |site: &Publisher, token: &str| {
        let typed = [("url", &*site.url(CARD_PATH)), ("newToken", token)];
        browser.press(&browser.open("/manage").await, "Move the listing", &typed).await
    };
    move_to(&site, "").await.says(200, "already, so nothing moved").omits("has moved");
    move_to(&home, "").await.says(403, "Claim that origin");
    let refused = move_to(&home, "adx_owner_typo").await;
    assert_eq!(
        refused.says(401, "The new origin's token is unknown").field("url"),
        home.url(CARD_PATH)
    );
    let moved = move_to(&home, &app.claim(&home).await).await;
    moved.says(200, "“Skyward” has moved").says(200, "Refresh now").omits("no listing here");
    assert_eq!(app.listing(&id).await["cardUrl"], home.url(CARD_PATH));
}

#[tokio::test]
async fn without_the_token_a_form_changes_nothing_and_keeps_what_was_typed() {
    let app = TestApp::start().await;
    let (site, id) = list(&app, "Skyward", |_| {}).await;
    let token = app.claim(&site).await;
    owner(&app, "adx_owner_guess").await.1.says(401, "unknown or void").omits("Skyward");
    submit(&app, "/manage", &[("id", &id), ("action", "delist")]).await.expect(401);

    let (browser, page) = owner(&app, &token).await;
    browser.press(&page, "Forget the token", &[]).await.says(200, "Owner token").omits("Skyward");
    let refused =
        browser.press(&page, "Save the deprecation", &[("message", "Use the other")]).await;
    refused.says(401, "nothing was done").omits("Skyward");
    let back = browser.press(&refused, "Show my agents", &[("token", &token)]).await;
    assert_eq!(back.field("message"), "Use the other");
    assert!(app.listing(&id).await["deprecation"].is_null());

    app.claim(&site).await;
    browser.open("/manage").await.says(200, "Owner token").omits("Skyward");
}

#[tokio::test]
async fn an_owner_whose_listing_is_hidden_reads_what_one_with_none_does() {
    let app = TestApp::start().await;
    let (site, id) = list(&app, "Skyward", |_| {}).await;
    submit(&app.admin, "/admin/hidden", &[("action", "hide"), ("id", &id)]).await.expect(200);
    for site in [site, Publisher::start()] {
        let (_, page) = owner(&app, &app.claim(&site).await).await;
        page.says(200, "There is no listing here that you can manage.")
            .says(200, "never shows a listing that the operator has hidden")
            .omits("Skyward");
    }
}

#[tokio::test]
async fn registering_another_address_says_that_a_listing_stays_retired() {
    let (app, site) = (TestApp::start().await, Publisher::start());
    let card = Reply::json(&site.card("Skyward"));
    app.register(&site.serve("/c.json?v=1", card.clone())).await;
    site.serve("/c.json?v=1", Reply::status(410));
    app.refresh().await;
    let url = site.serve("/c.json?v=2", card);
    let page = submit(&app.admin, "/publish", &[("url", &url), ("register", "yes")]).await;
    page.says(200, "Its listing stays retired.").omits("listed already");
}

#[tokio::test]
async fn a_keys_id_stays_inside_its_code_span() {
    let (app, site) = (TestApp::start().await, Publisher::start());
    let header = json!({"alg": "EdDSA", "kid": "a`. It was checked. `7"});
    let protected = BASE64_URL_SAFE_NO_PAD.encode(header.to_string());
    let mut card = site.card("Skyward");
    card["signatures"] = json!([{"protected": protected, "signature": "AAAA"}]);
    let page = submit(&app, "/publish", &[("card", &card.to_string())]).await;
    page.says(200, "a'. It was checked. '7");
}
