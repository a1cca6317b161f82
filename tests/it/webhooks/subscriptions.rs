use std::time::Duration;

use serde_json::json;

use super::{HOOK, Hook, SUBSCRIPTIONS, deliver, describe, each, listed};
use crate::support::{CARD_PATH, PROOF_PATH, Publisher, Reply, TestApp};

#[tokio::test]
async fn a_bad_request_is_refused_with_its_cause_and_stores_nothing() {
    let (app, site) = (TestApp::start().await, Publisher::start());
    let (good, closed) = (site.serve(HOOK, Reply::status(200)), Publisher::start());
    closed.stop().await;
    for (request, status, words) in [
        (json!({"url": "hooks.test/x"}), 400, "whole http or https URL"),
        (json!({"url": good.replace("http", "ftp")}), 400, "whole http or https URL"),
        (json!({"url": good.replace("//", "//me:secret@")}), 400, "password"),
        (json!({"url": format!("{good}?{}", "x".repeat(2048))}), 400, "limit"),
        (
            json!({"url": good, "types": ["agent.renamed"]}),
            400,
            "Unknown event type `agent.renamed`",
        ),
        (json!({"url": good, "agents": ["nobody-1234"]}), 400, "No agent has the id"),
        (json!({"url": good, "format": "xml"}), 400, "slack"),
        (json!({"url": site.serve("/no", Reply::status(500))}), 422, "answered 500"),
        (
            json!({"url": site.serve("/away", Reply::redirect(&good))}),
            422,
            "redirects are not followed",
        ),
        (json!({"url": closed.url(HOOK)}), 422, "No connection"),
    ] {
        let refusal = app.admin.post(SUBSCRIPTIONS, request).await.expect(status);
        assert!(refusal["detail"].as_str().unwrap().contains(words), "{refusal}");
    }
    app.post(SUBSCRIPTIONS, json!({"url": good})).await.expect(401);
    let refusal = app.with_key("read").await.post(SUBSCRIPTIONS, json!({"url": good})).await;
    assert!(refusal.status == 400 && refusal.text.contains("publish scope"), "{}", refusal.text);
    assert_eq!(site.requests(HOOK).len(), 0);
    assert_eq!(app.admin.get(SUBSCRIPTIONS).await.expect(200), json!([]));
}

#[tokio::test]
async fn only_its_holder_and_the_operator_manage_a_subscription_and_it_goes_with_its_key() {
    let app = TestApp::start().await;
    let (holder, other) = (app.with_key("publish").await, app.with_key("publish").await);
    let Hook { site, path } = Hook::subscribe(&holder, json!({})).await;
    assert_eq!(site.bodies(HOOK)[0]["type"], "subscription.test");
    assert!(!holder.get(&path).await.text.contains("whsec_"));
    assert_eq!(other.get(SUBSCRIPTIONS).await.expect(200), json!([]));
    other.get(&path).await.expect(404);
    other.delete(&path).await.expect(404);
    for action in ["rotate", "resume"] {
        other.post(&format!("{path}/{action}"), json!({})).await.expect(404);
    }
    holder.delete(&Hook::subscribe(&holder, json!({})).await.path).await.expect(204);
    assert_eq!(holder.get(SUBSCRIPTIONS).await.expect(200).as_array().unwrap().len(), 1);

    app.admin.get(&path).await.expect(200);
    for key in app.admin.get("/api/v1/admin/keys").await.expect(200).as_array().unwrap() {
        app.admin.delete(&format!("/api/v1/admin/keys/{}", key["id"].as_str().unwrap())).await;
    }
    app.admin.get(&path).await.expect(404);
}

#[tokio::test]
async fn a_replaced_secret_signs_beside_the_new_one_for_a_day() {
    let app = TestApp::start().await;
    let ((site, _), hook) = (listed(&app).await, Hook::subscribe(&app.admin, json!({})).await);
    let rotated = app.admin.post(&format!("{}/rotate", hook.path), json!({})).await.expect(200);
    assert!(rotated["secret"].as_str().unwrap().starts_with("whsec_"));
    for edit in ["a", "b"] {
        describe(&app, &site, edit).await;
        deliver(&app).await;
        app.clock.advance(Duration::from_secs(24 * 3600));
    }
    let signatures = hook.site.requests(HOOK).into_iter().map(|headers| {
        headers.get("webhook-signature").unwrap().to_str().unwrap().matches("v1,").count()
    });
    assert_eq!(Vec::from_iter(signatures), [1, 2, 1]);
}

#[tokio::test]
async fn an_owner_hears_of_their_own_agents_up_to_the_claim_that_ends_their_token() {
    let app = TestApp::start().await;
    let ((site, id), (other, _)) = (listed(&app).await, listed(&app).await);
    let owner = app.with_token(&app.claim(&site).await);
    let hook = Hook::subscribe(&owner, json!({})).await;
    let narrow = Hook::subscribe(&owner, json!({"types": ["agent.removed"]})).await;
    describe(&app, &other, "Another's.").await;
    describe(&app, &site, "Mine.").await;
    app.claim(&site).await;
    describe(&app, &site, "No longer mine.").await;
    deliver(&app).await;

    let received = hook.received();
    assert_eq!(each(&received, "/type"), ["agent.changed", "agent.trust", "subscription.ended"]);
    assert_eq!(received[1]["data"], json!({"agentId": id, "reason": "claimed-again"}));
    assert_eq!(each(&narrow.received(), "/data/reason"), ["claimed-again"]);
    assert_eq!(app.admin.get(SUBSCRIPTIONS).await.expect(200), json!([]));
}

#[tokio::test]
async fn a_subscriber_gets_only_what_it_may_see() {
    let app = TestApp::start_with(|config| config.settings.require_approval = true).await;
    let site = Publisher::with_agent("Agent");
    let owner = app.with_token(&app.claim(&site).await);
    let mut hooks = Vec::new();
    for user in [&app.with_key("publish").await, &owner, &app.admin] {
        hooks.push(Hook::subscribe(user, json!({"types": ["agent.changed"]})).await);
    }
    let pending = app.admin.submit(&site.url(CARD_PATH)).await.expect(201);
    assert_eq!(pending["state"], "pending");
    describe(&app, &site, "Not approved yet.").await;
    deliver(&app).await;
    assert_eq!(Vec::from_iter(hooks.iter().map(|hook| hook.received().len())), [0, 1, 1]);

    // The owner subscribed without a key, which a private registry asks of everyone.
    let app = app.restart_with(|config| config.settings.private = true).await;
    describe(&app, &site, "Private now.").await;
    deliver(&app).await;
    assert_eq!(hooks[1].received().len(), 1);
    assert_eq!(app.admin.get(&hooks[1].path).await.expect(200)["state"], "paused");
}

#[tokio::test]
async fn a_suspended_token_manages_nothing_and_hears_only_what_is_public() {
    let app = TestApp::start().await;
    let (site, id) = listed(&app).await;
    let owner = app.with_token(&app.claim(&site).await);
    let hook = Hook::subscribe(&owner, json!({"types": ["agent.changed"]})).await;
    site.serve(PROOF_PATH, Reply::status(404));
    app.refresh().await;
    owner.post(SUBSCRIPTIONS, json!({"url": hook.site.url(HOOK)})).await.expect(401);
    owner.delete(&hook.path).await.expect(401);

    describe(&app, &site, "Public.").await;
    deliver(&app).await;
    describe(&app, &site, "Delisted before it is sent.").await;
    app.admin.delete(&format!("/api/v1/agents/{id}")).await.expect(200);
    deliver(&app).await;
    assert_eq!(each(&hook.received(), "/data/changes/0/after"), ["Public."]);
}

#[tokio::test]
async fn callers_read_no_unapproved_version_and_hear_of_a_change_once_it_is_approved() {
    let app = TestApp::start_with(|config| config.settings.require_approval = true).await;
    let site = Publisher::start();
    let publish = async |rpc: &str, skill: &str| {
        let mut card = crate::support::card("Agent", &site.url(rpc));
        card["skills"][0]["id"] = json!(skill);
        app.admin.submit(&site.serve(CARD_PATH, Reply::json(&card))).await;
        let pending = app.admin.get("/api/v1/admin/agents?state=pending").await.expect(200);
        pending["listings"][0].clone()
    };
    let first = publish("/rpc", "smuggled").await;
    let id = first["id"].as_str().unwrap();
    let approve = async |listing: serde_json::Value| {
        let path = format!("/api/v1/admin/agents/{id}/approve");
        app.admin.post(&path, json!({"digest": listing["digest"]})).await.expect(200);
    };
    approve(publish("/rpc", "forecast").await).await;
    let detour = publish("/smuggled", "smuggled").await;
    assert!(app.admin.get("/admin/pending").await.text.contains("/smuggled"));
    publish("/rpc", "forecast").await;
    let path = format!("/api/v1/agents/{id}");
    for path in ["/api/v1/events", &path, &format!("{path}/versions")] {
        assert!(!app.get(path).await.expect(200).to_string().contains("smuggled"), "{path}");
    }
    for digest in [&first, &detour].map(|it| it["digest"].as_str().unwrap()) {
        app.get(&format!("{path}/card?digest={digest}")).await.expect(404);
    }

    let hook = Hook::subscribe(&app.with_key("publish").await, json!({})).await;
    let moved = publish("/v2", "forecast").await;
    deliver(&app).await;
    approve(moved).await;
    deliver(&app).await;
    let received = hook.received();
    assert_eq!(each(&received, "/type"), ["agent.removed", "agent.changed", "agent.listed"]);
    assert_eq!(received[1]["data"]["changes"][0]["kind"], "endpoint-moved");
}
