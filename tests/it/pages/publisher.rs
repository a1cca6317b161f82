//! Publishing, claiming and managing through forms.

use agentdex::verify::{KeyAlgorithm, SigningKey};

use super::{list, submit};
use crate::support::{CARD_PATH, Publisher, Reply, TestApp, card};

const PROOF_PATH: &str = "/.well-known/agentdex-proof.txt";

/// Goes through the claim's pages, and gives the token.
async fn claim(app: &TestApp, site: &Publisher) -> String {
    let challenge = submit(&app.admin, "/claim", &[("origin", &site.url(CARD_PATH))]).await;
    let (origin, secret) = (challenge.field("origin"), challenge.field("secret"));
    let finish =
        async || submit(&app.admin, "/claim", &[("origin", &origin), ("secret", &secret)]).await;
    let early = finish().await;
    assert_eq!(early.says(422, "The proof was not found").field("secret"), secret);

    site.serve(PROOF_PATH, Reply::bytes(challenge.find("(agentdex-proof=[0-9a-f]+)")));
    let done = finish().await;
    for page in [&challenge, &done] {
        assert_eq!(page.header("cache-control"), "no-store");
    }
    done.field("token")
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
async fn an_owner_refreshes_pins_delists_and_moves() {
    let app = TestApp::start().await;
    let (site, id) = list(&app, "Skyward", |_| {}).await;
    let token = claim(&app, &site).await;
    let act = async |action, more: &[(&str, &str)]| {
        let fields = [&[("token", &*token), ("id", &id), ("action", action)], more].concat();
        submit(&app, "/manage", &fields).await
    };
    let (key, mut card) = (SigningKey::generate(KeyAlgorithm::Ed25519), site.card("Skyward Two"));
    key.sign_card(&mut card, None);
    site.serve(CARD_PATH, Reply::json(&card));

    act("refresh", &[]).await.says(200, "Skyward Two").omits("Verified");
    act("pin", &[("jwks", "not keys")]).await.says(400, "not keys");
    act("pin", &[("jwks", &key.public_jwks().to_string())]).await.says(200, "Signed by 127");
    act("unpin", &[]).await.says(200, "No key is pinned").omits("Verified");
    act("delist", &[]).await.says(200, "List it again");
    app.get(&format!("/agents/{id}")).await.says(410, "Its owner has delisted");
    act("relist", &[]).await.says(200, "The agent is back");

    let home = Publisher::with_agent("Skyward Two");
    let (url, new_token) = (home.url(CARD_PATH), claim(&app, &home).await);
    act("move", &[("url", &url), ("newToken", "")]).await.says(403, "Claim that origin");
    act("move", &[("url", &url), ("newToken", &new_token)]).await.says(200, "has moved");
    assert_eq!(app.listing(&id).await["cardUrl"], url);
}

#[tokio::test]
async fn without_the_token_a_form_changes_nothing() {
    let app = TestApp::start().await;
    let (_site, id) = list(&app, "Skyward", |_| {}).await;
    for token in ["", "adx_owner_guess"] {
        let fields = [("token", token), ("id", &id), ("action", "delist")];
        submit(&app, "/manage", &fields).await.says(401, "Owner token").omits("Skyward");
    }
    assert_eq!(app.listing(&id).await["state"], "listed");
}
