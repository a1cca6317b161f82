//! Signing in, and the operator's pages.

use reqwest::Method;

use super::{list, submit};
use crate::support::{ADMIN_TOKEN, Publisher, Response, TestApp, User};

async fn signed_in(app: &TestApp, token: &str) -> User {
    let answer = submit(app, "/sign-in", &[("token", token)]).await;
    answer.expect(303);
    app.with_header("cookie", answer.header("set-cookie").split(';').next().unwrap())
}

/// Sends an operator's form, and follows it to the page that results.
async fn act(operator: &User, section: &str, fields: &[(&str, &str)]) -> Response {
    let answer = submit(operator, &format!("/admin/{section}"), fields).await;
    answer.expect(303);
    operator.get(answer.header("location")).await
}

#[tokio::test]
async fn a_private_registry_shows_a_sign_in_form_that_leads_back() {
    let app = TestApp::start_with(|config| config.settings.private = true).await;
    let (_site, id) = list(&app, "Skyward", |_| {}).await;
    let path = format!("/agents/{id}");

    let form = app.get(&path).await;
    form.says(401, "A private registry").omits("Skyward");
    submit(&app, "/sign-in", &[("token", "wrong")]).await.says(401, "was revoked");
    let fields = [("token", &*format!(" {ADMIN_TOKEN}\n")), ("next", &form.field("next"))];
    assert_eq!(submit(&app, "/sign-in", &fields).await.header("location"), path);

    let visitor = signed_in(&app, ADMIN_TOKEN).await;
    visitor.get(&path).await.says(200, "Skyward");
    let badge = visitor.get(&format!("{path}/badge.svg")).await;
    assert!(badge.header("cache-control").starts_with("private"));
    submit(&visitor, "/sign-out", &[]).await.expect(303);
    visitor.get(&path).await.says(401, "Sign in");
}

#[tokio::test]
async fn the_cookie_is_guarded_and_signing_in_never_leaves_the_site() {
    let public_url = "https://registry.test".parse().unwrap();
    let app = TestApp::start_with(|config| config.settings.public_url = public_url).await;
    for next in ["//evil.test", "/\\evil.test", "/\t/evil.test", "https://evil.test", ""] {
        let answer = submit(&app, "/sign-in", &[("token", ADMIN_TOKEN), ("next", next)]).await;
        assert_eq!(answer.header("location"), "/", "{next}");
        let cookie = answer.header("set-cookie");
        assert!(["HttpOnly", "SameSite=Lax", "Secure"].iter().all(|flag| cookie.contains(flag)));
        assert!(!cookie.contains(ADMIN_TOKEN));
    }
}

#[tokio::test]
async fn only_an_operator_on_this_site_can_act() {
    let app = TestApp::start().await;
    let operator = signed_in(&app, ADMIN_TOKEN).await;
    let fields = [("action", "create-key"), ("name", "Reader"), ("scope", "read")];
    let made = submit(&operator, "/admin/keys", &fields).await;
    assert_eq!(made.header("cache-control"), "no-store");
    let reader = signed_in(&app, &made.find("(adx_key_[0-9a-z]+)")).await;

    for section in ["status", "pending", "reports", "hidden", "blocks", "sources", "keys", "audit"]
    {
        let path = format!("/admin/{section}");
        operator.get(&path).await.says(200, "Audit log").omits("adx_key_");
        reader.get(&path).await.says(403, "takes the admin scope");
        app.get(&path).await.says(401, "Sign in");
    }
    submit(&reader, "/admin/keys", &fields).await.says(403, "takes the admin scope");
    let forged =
        operator.request(Method::POST, "/admin/blocks").header("sec-fetch-site", "cross-site");
    Response::to(forged.body("action=block&domain=a.test&reason=")).await.says(403, "another site");

    let revoke = [("action", "revoke-key"), ("id", &made.field("id"))];
    act(&operator, "keys", &revoke).await.says(200, "There is no key");
    reader.get("/admin").await.says(401, "Sign in");
}

#[tokio::test]
async fn an_operator_approves_handles_a_report_and_blocks() {
    let app = TestApp::start_with(|config| config.settings.require_approval = true).await;
    let (site, operator) = (Publisher::with_agent("Skyward"), &app.admin);
    let fields = [("action", "create-key"), ("name", "Team"), ("scope", "publish")];
    let key = submit(operator, "/admin/keys", &fields).await.find("(adx_key_[0-9a-z]+)");
    let fields = [("url", &*site.url("")), ("register", "yes")];
    submit(&app.with_token(&key), "/publish", &fields)
        .await
        .says(200, "once the operator approves");

    let queue = operator.get("/admin/pending").await;
    let (id, digest) = (queue.field("id"), queue.field("digest"));
    let stale = [("action", "approve"), ("id", &id), ("digest", "sha256:0")];
    submit(operator, "/admin/pending", &stale).await.says(409, "Review it again");
    act(operator, "pending", &[("action", "approve"), ("id", &id), ("digest", &digest)]).await;
    assert_eq!(app.found("").await, ["Skyward"]);

    let complaint = [("reason", "spam"), ("details", "<i>Ads</i>")];
    submit(&app, &format!("/agents/{id}/report"), &complaint).await.says(200, "Thank you");
    let report = operator.get("/admin/reports").await.says(200, "<i>Ads</i>").field("id");
    act(operator, "reports", &[("action", "close-report"), ("id", &report)]).await.omits("Ads");

    let host = site.address.ip().to_string();
    act(operator, "blocks", &[("action", "block"), ("domain", &host), ("reason", "Ads")]).await;
    operator.get("/admin/hidden").await.says(200, "Its domain is blocked");
    act(operator, "blocks", &[("action", "unblock"), ("id", &host)]).await;
    assert_eq!(app.found("").await, ["Skyward"]);

    let sources =
        act(operator, "sources", &[("action", "add-source"), ("url", &site.url("/list"))]).await;
    let source = sources.says(200, "Not crawled yet").field("id");
    act(operator, "sources", &[("action", "remove-source"), ("id", &source)]).await.omits("/list");
    operator.get("/admin/audit").await.says(200, &format!("approve {id} by operator"));
}
