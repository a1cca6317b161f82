//! People who sign in at the provider.

use agentdex::registry::SESSION_LIFETIME;

use super::*;

const KEYS_API: &str = "/api/v1/admin/keys";

#[tokio::test]
async fn a_sign_in_begun_on_one_node_ends_on_another_at_the_page_that_was_asked_for() {
    let provider = Provider::start();
    let app = provider.registry().await;
    let other = TestApp::start_with(|config| {
        provider.configure(CONFIG, config);
        config.database_url = app.database_url.clone();
    })
    .await;
    assert_refused(&app.get("/?q=a").await, 401, "/sign-in/provider?next=%2F%3Fq%3Da");
    let flow = Flow::start(&app, "/?q=a").await;
    assert_eq!(flow.parameter("redirect_uri"), format!("{}/sign-in/callback", app.base));
    assert_eq!(flow.parameter("code_challenge_method"), "S256");
    assert_eq!(flow.parameter("scope"), "openid profile email");

    provider.vouch(&app, &flow, json!({}));
    let answer = flow.finish(&other).await;
    assert_eq!((answer.status, answer.header("location")), (303, "/?q=a"));
    let sent = provider.site.requests("/token").remove(0);
    assert_eq!(sent.get("authorization").unwrap(), "Basic Y2xpZW50Omh1bnRlcjI=");
    let page = browser(&app, &answer).get("/sign-in").await.text;
    assert!(page.contains("u1@corp.example") && page.contains("team payments it is publish"));

    assert_eq!(browser(&app, &answer).post("/sign-out", json!({})).await.status, 303);
    browser(&other, &answer).get(AGENTS).await.expect(401);
}

#[tokio::test]
async fn it_never_leads_on_to_another_site() {
    let provider = Provider::start();
    let app = provider.registry().await;
    for next in ["//a.test", "https://a.test", "/\\a.test", &"/a".repeat(3000)] {
        let flow = Flow::start(&app, next).await;
        provider.vouch(&app, &flow, json!({}));
        assert_eq!(flow.finish(&app).await.header("location"), "/");
    }
}

#[tokio::test]
async fn an_answer_with_another_state_is_never_taken_to_the_provider() {
    let provider = Provider::start();
    let app = provider.registry().await;
    let (own, other) = (Flow::start(&app, "/").await, Flow::start(&app, "/").await);
    provider.vouch(&app, &own, json!({}));
    let state = own.parameter("state");
    for (query, why) in [
        (format!("code=c&state={}", other.parameter("state")), "another browser"),
        ("code=c".to_owned(), "another browser"),
        (format!("code=c&state={state}0"), "another sign-in"),
        (format!("code=c&state={state}&iss=https://a.test"), "another sign-in"),
    ] {
        assert_refused(&own.come_back(&app, &query).await, 401, why);
    }
    assert!(provider.site.requests("/token").is_empty());
    assert_eq!(own.finish(&app).await.status, 303);
}

#[tokio::test]
async fn a_wrong_id_token_signs_nobody_in() {
    let provider = Provider::start();
    let app = provider.registry().await;
    for (changes, fault) in [
        (json!({"aud": "agentdex"}), "audience"),
        (json!({"aud": ["client", "other"], "azp": "other"}), "audience"),
        (json!({"iss": "https://a.test"}), "has the issuer"),
        (json!({"nonce": "other"}), "nonce"),
        (json!({"nonce": null}), "nonce"),
        (json!({"exp": app.clock.now().timestamp() - 61}), "expired at"),
    ] {
        assert_refused(&provider.sign_in(&app, changes).await, 401, fault);
    }
    let flow = Flow::start(&app, "/").await;
    let claims = provider.claims(&app, json!({"aud": "client", "nonce": flow.parameter("nonce")}));
    for (token, fault) in wrongly_signed(&provider, &claims) {
        provider.answer_with(&token);
        assert_refused(&flow.finish(&app).await, 401, fault);
    }
}

#[tokio::test]
async fn a_key_that_is_rotated_during_a_sign_in_is_fetched() {
    let mut provider = Provider::start();
    let app = provider.registry().await;
    let flow = Flow::start(&app, "/").await;
    provider.key = new_key("second");
    provider.publish_key();
    provider.vouch(&app, &flow, json!({}));
    assert_eq!(flow.finish(&app).await.status, 303);
}

#[tokio::test]
async fn the_page_says_why_a_provider_refused_or_failed() {
    let provider = Provider::start();
    let app = provider.registry().await;
    let flow = Flow::start(&app, "/").await;
    let denial =
        format!("error=access_denied&error_description=<i>No&state={}", flow.parameter("state"));
    let denied = flow.come_back(&app, &denial).await;
    assert_refused(&denied, 401, "access_denied");
    assert!(!denied.text.contains("<i>No"));

    let bad_secret = Reply::json(&json!({"error": "invalid_client"})).with_status(401);
    provider.site.serve("/token", bad_secret);
    assert_refused(&flow.finish(&app).await, 401, "invalid_client");
    provider.site.serve("/token", Reply::status(502));
    assert_refused(&flow.finish(&app).await, 503, "502");

    provider.describe(json!({"issuer": provider.issuer() + "/"}));
    assert_refused(&app.get("/sign-in/provider").await, 503, "calls itself");
    provider.describe(json!({"authorization_endpoint": "javascript:alert(1)"}));
    assert_refused(&app.get("/sign-in/provider").await, 503, "must be an https URL");
}

#[tokio::test]
async fn groups_are_asked_for_when_the_id_token_has_none() {
    let provider = Provider::start();
    let app = provider.registry().await;
    for (subject, status) in [("u2", 503), ("u1", 303)] {
        provider
            .site
            .serve("/userinfo", Reply::json(&json!({"sub": subject, "groups": ["staff"]})));
        assert_eq!(provider.sign_in(&app, json!({"groups": null})).await.status, status);
    }
}

#[tokio::test]
async fn a_failure_of_user_info_cannot_free_a_person_from_labels() {
    let provider = Provider::start();
    let confining = "[[grants]]\nissuer = 'ISSUER'\nclaim = 'roles'\nvalue = 'r'\nscope = 'read'";
    let app = provider.registry_with(&format!("{CONFIG}{confining}\nlabels.env = 'prod'")).await;
    for status in [200, 403, 429] {
        provider.site.serve("/userinfo", Reply::status(status));
        assert_refused(&provider.sign_in(&app, json!({})).await, 503, "UserInfo");
    }
    assert_eq!(provider.sign_in(&app, json!({"roles": []})).await.status, 303);
}

#[tokio::test]
async fn someone_with_too_many_groups_is_told_so() {
    let provider = Provider::start();
    let by_role = "[[grants]]\nissuer = 'ISSUER'\nclaim = 'roles'\nvalue = 'r'\nscope = 'read'";
    let app = provider.registry_with(&format!("{CONFIG}{by_role}")).await;
    let mut claims = json!({"groups": null, "_claim_names": {"groups": "src1"}});
    assert_refused(&provider.sign_in(&app, claims.clone()).await, 403, "too many groups");
    claims["roles"] = json!(["r"]);
    let answer = provider.sign_in(&app, claims).await;
    assert!(answer.text.contains("too many groups"), "{}", answer.text);
    browser(&app, &answer).get(AGENTS).await.expect(200);
}

#[tokio::test]
async fn every_session_follows_the_latest_sign_in() {
    let provider = Provider::start();
    let app = provider.registry().await;
    let first = browser(&app, &provider.sign_in(&app, json!({"groups": ["operators"]})).await);
    provider.sign_in(&app, json!({"sub": "u2", "groups": []})).await;
    provider.caller(&app, json!({"groups": []})).get(AGENTS).await.expect(403);
    first.get(KEYS_API).await.expect(200);

    provider.sign_in(&app, json!({"groups": ["staff"]})).await;
    first.get(KEYS_API).await.expect(403);
    let refusal = provider.sign_in(&app, json!({"groups": ["visitors"]})).await;
    assert_refused(&refusal, 403, "No grant matches");
    first.get(AGENTS).await.expect(401);
}

#[tokio::test]
async fn a_session_ends_with_its_grant_or_its_time() {
    let provider = Provider::start();
    let app = provider.registry().await;
    let operator = provider.sign_in(&app, json!({"groups": ["operators"]})).await;
    let member = provider.sign_in(&app, json!({"sub": "u2"})).await;
    let without = CONFIG.replace("operators", "others");
    let app = app.restart_with(|config| provider.configure(&without, config)).await;
    browser(&app, &operator).get(AGENTS).await.expect(401);
    browser(&app, &member).get(AGENTS).await.expect(200);
    app.clock.advance(SESSION_LIFETIME);
    browser(&app, &member).get(AGENTS).await.expect(401);
}
