//! Signing in, and the operator's pages.

use regex::Regex;
use reqwest::Method;

use super::browser::Browser;
use super::{list, submit};
use crate::support::{ADMIN_TOKEN, Publisher, Response, TestApp, User, eventually};

async fn signed_in(app: &TestApp, token: &str) -> User {
    let answer = submit(app, "/sign-in", &[("token", token)]).await;
    answer.expect(303);
    app.with_header("cookie", answer.header("set-cookie").split(';').next().unwrap())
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
    let (operator, reader) = (signed_in(&app, ADMIN_TOKEN).await, app.with_key("read").await);
    let (_site, id) = list(&app, "Skyward", |_| {}).await;
    let links = Regex::new(r#"href="(/admin[a-z/]*)""#).unwrap();
    let overview = operator.get("/admin").await;
    let sections: Vec<_> =
        links.captures_iter(&overview.text).map(|found| found[1].to_owned()).collect();
    assert!(sections.len() >= 12);
    for path in sections.iter().chain(&[format!("/admin/pending/{id}")]) {
        operator.get(path).await.says(200, "Audit log").omits("adx_key_");
        reader.get(path).await.says(403, "takes the admin scope");
        app.get(path).await.says(401, "Sign in");
    }
    for (section, action) in [
        ("keys", "create-key"),
        ("keys", "revoke-key"),
        ("hidden", "hide"),
        ("blocks", "block"),
        ("sources", "add-source"),
        ("sources", "crawl-source"),
        ("reports", "close-report"),
    ] {
        let fields = [
            ("action", action),
            ("id", &id),
            ("name", "a"),
            ("scope", "read"),
            ("domain", "a.test"),
        ];
        submit(&reader, &format!("/admin/{section}"), &fields)
            .await
            .says(403, "takes the admin scope");
    }
    let forged =
        operator.request(Method::POST, "/admin/blocks").header("sec-fetch-site", "cross-site");
    Response::to(forged.body("action=block&domain=a.test&reason=")).await.says(403, "another site");
}

#[tokio::test]
async fn a_key_has_teams_labels_an_end_and_a_last_use() {
    let app = TestApp::start().await;
    let operator = Browser::of_operator(&app).await;
    let typed = |labels| {
        [
            ("name", "Planner"),
            ("scope", "publish"),
            ("teams", "Payments, search"),
            ("labels", labels),
            ("expiresAt", "2099-01-31"),
        ]
    };
    let refused =
        operator.press(&operator.open("/admin/keys").await, "Create key", &typed("prod")).await;
    assert_eq!(refused.says(400, "is no label").field("teams"), "Payments, search");
    let made = operator.press(&refused, "Create key", &typed("env=prod")).await;
    made.says(200, "Teams: payments, search")
        .says(200, "Labels: env:prod")
        .says(200, "Expires on 31 Jan 2099");
    app.with_token(&made.says(200, "No use is recorded").find("(adx_key_[0-9a-z]+)"))
        .get("/api/v1/agents")
        .await
        .expect(200);
    eventually("the use shows", async || {
        operator.open("/admin/keys").await.words().contains("Last used just now")
    })
    .await;
}

#[tokio::test]
async fn a_block_that_hides_listings_or_covers_a_suffix_is_confirmed_first() {
    let app = TestApp::start().await;
    let ((site, _), operator) =
        (list(&app, "Skyward", |_| {}).await, Browser::of_operator(&app).await);
    let block = async |domain: &str| {
        operator
            .press(
                &operator.open("/admin/blocks").await,
                "Block",
                &[("domain", domain), ("reason", "Ads")],
            )
            .await
    };
    let question = block("com").await;
    question.says(200, "Block com?").says(200, "Many unrelated sites");
    let back = operator.press(&question, "Cancel", &[]).await;
    assert_eq!(
        back.says(200, "Nothing was done").says(200, "No domain is blocked").field("reason"),
        "Ads"
    );

    let host = site.address.ip().to_string();
    let question = block(&host).await;
    let done = operator.press(question.says(200, "hides 1 listing now"), "Block", &[]).await;
    done.says(200, &format!("Blocked {host}, which hid 1 listing."));
    operator.open("/admin/hidden").await.says(200, "Its domain is blocked");
    operator.press(&done, "Unblock", &[]).await.says(200, "which restored 1 listing.");
    assert_eq!(app.found("").await, ["Skyward"]);
    block("spam.test").await.says(200, "Blocked spam.test, which hid 0 listings.");
}

#[tokio::test]
async fn a_report_names_its_agent_and_shows_what_was_done_about_it() {
    let app = TestApp::start().await;
    let ((_site, id), operator) =
        (list(&app, "Skyward", |_| {}).await, Browser::of_operator(&app).await);
    for details in ["<i>Ads</i>", "More ads"] {
        let complaint = [("reason", "spam"), ("details", details)];
        submit(&app, &format!("/agents/{id}/report"), &complaint).await.says(200, "Thank you");
    }
    operator.open("/admin").await.says(200, "2 open reports");
    let page = operator.open("/admin/reports?q=skyward+%3Ci%3E").await;
    page.says(200, "1 report for").says(200, "Skyward").says(200, "<i>Ads</i>").omits(&id);
    let page = operator.press(&page, "Hide the listing", &[]).await;
    page.says(200, "Hid “Skyward”")
        .says(200, "The listing is hidden now")
        .omits("Hide the listing");
    let question = operator.press(&page, "Close the report", &[]).await;
    operator.press(&question, "Close", &[]).await.says(200, "Closed the report about “Skyward”.");
    operator.open("/admin/reports").await.says(200, "More ads").omits("<i>");
}

#[tokio::test]
async fn the_audit_log_reads_as_sentences_with_names_reasons_and_links() {
    let (app, site) = (TestApp::start().await, Publisher::with_agent("Skyward"));
    let id = app.with_key("publish").await.submit(&site.url("")).await.expect(201)["id"]
        .as_str()
        .unwrap()
        .to_owned();
    let act = async |section: &str, fields: &[(&str, &str)]| {
        submit(
            &app.admin,
            &format!("/admin/{section}"),
            &[fields, &[("_choice", "confirm")]].concat(),
        )
        .await
        .expect(200);
    };
    act("hidden", &[("action", "hide"), ("id", &id), ("reason", "It sells ads")]).await;
    act("hidden", &[("action", "restore"), ("id", &id)]).await;
    act("sources", &[("action", "add-source"), ("url", &site.url("/list?token=s3cret"))]).await;
    let key = app.admin.get("/admin/keys").await.field("id");
    act("keys", &[("action", "revoke-key"), ("id", &key)]).await;
    app.admin.delete(&format!("/api/v1/agents/{id}")).await.expect(200);
    assert_eq!(app.listing(&id).await["stateReason"], "The operator has delisted it.");
    app.get(&format!("/agents/{id}")).await.says(410, "has been delisted").omits("owner");

    let log = app.admin.get("/admin/audit").await;
    for sentence in [
        "The key “publish” published Skyward.",
        "The operator hid Skyward. Reason: It sells ads",
        &format!("The operator added the source {}.", site.url("/list")),
        "The operator revoked the key publish.",
        "The operator delisted Skyward.",
    ] {
        log.says(200, sentence);
    }
    assert!(
        log.omits(&id)
            .omits(&key)
            .omits("s3cret")
            .text
            .contains(&format!(r#"href="/agents/{id}""#))
    );
    app.admin.get("/admin/audit?by=operators").await.says(200, "hid Skyward").omits("published");
    app.admin
        .get(&format!("/admin/audit?agent={id}"))
        .await
        .says(200, "published")
        .omits("revoked");
}
