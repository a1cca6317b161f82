//! What holds for every form: it acts once, keeps what was typed, and gives its secrets to nobody else.

use std::time::Duration;

use regex::Regex;
use serde_json::Value;

use super::browser::{Browser, FilledForm};
use super::list;
use crate::support::{ADMIN_TOKEN, TestApp, sources_under};

const KEY: &str = "(adx_key_[0-9a-z]+)";
const PLANNER: [(&str, &str); 2] = [("name", "Planner"), ("scope", "read")];

async fn keys(app: &TestApp) -> Vec<Value> {
    app.admin.get("/api/v1/admin/keys").await.expect(200).as_array().unwrap().clone()
}

async fn second_node(first: &TestApp) -> TestApp {
    TestApp::start_with(|config| {
        (config.database_url, config.clock) = (first.database_url.clone(), first.clock.clone())
    })
    .await
}

/// The same browser, whose requests now reach another node.
fn balanced_to(node: &TestApp, browser: &Browser) -> Browser {
    Browser { cookies: browser.cookies.lock().clone().into(), ..Browser::on(node) }
}

#[test]
fn every_form_that_posts_has_the_sites_own_fields() {
    let (templates, start) =
        (sources_under("templates"), Regex::new(r#"<form [^\n]*?method="post""#).unwrap());
    assert!(start.find_iter(&templates).count() > 20);
    for found in start.find_iter(&templates) {
        let form = templates[found.start()..].split("</form>").next().unwrap();
        let has_fields =
            ["shell.forms.fields", "form_for(", "ticking("].iter().any(|it| form.contains(it));
        assert!(has_fields, "this needs `{{{{ shell.forms.fields() }}}}`: {form}");
    }
}

#[tokio::test]
async fn a_form_sent_twice_to_two_nodes_and_reloaded_makes_one_key() {
    let first = TestApp::start().await;
    let (second, here) = (second_node(&first).await, Browser::of_operator(&first).await);
    let form = here.open("/admin/keys").await.form("Create key", &PLANNER);
    let there = balanced_to(&second, &here);
    let (one, other) = tokio::join!(here.send(&form), there.send(&form));
    let token = one.find(KEY);
    assert_eq!(
        [other.find(KEY), here.reload().await.find(KEY), there.send(&form).await.find(KEY)],
        [&*token; 3]
    );
    assert_eq!((keys(&first).await.len(), one.header("cache-control")), (1, "no-store"));

    // The same words on a page that was drawn anew are another request.
    assert_ne!(here.press(&one, "Create key", &PLANNER).await.find(KEY), token);
}

#[tokio::test]
async fn a_secret_is_stored_encrypted_and_shown_briefly_to_its_own_browser() {
    let app = TestApp::start().await;
    let (browser, colleague) = (Browser::of_operator(&app).await, Browser::of_operator(&app).await);
    let form = browser.open("/admin/keys").await.form("Create key", &PLANNER);
    let token = browser.send(&form).await.find(KEY);
    let address = browser.address.lock().clone();
    colleague.open(&address).await.says(200, "no longer kept").omits("adx_key_");

    let select = sqlx::query_scalar("SELECT answer FROM form_answers");
    let stored: Vec<Vec<u8>> = select.fetch_all(&mut app.database().await).await.unwrap();
    assert!(stored.len() >= 3 && !String::from_utf8_lossy(&stored.concat()).contains("adx_key_"));
    assert!(browser.cookies.lock().values().chain([&address]).all(|it| !it.contains(&token)));

    app.clock.advance(Duration::from_secs(301));
    browser.reload().await.says(200, "Planner").omits("adx_key_");
    app.clock.advance(Duration::from_secs(3600));
    app.node.registry.maintenance.tidy().await.unwrap();
    let count = async |sql| {
        sqlx::query_scalar::<_, i64>(sql).fetch_one(&mut app.database().await).await.unwrap()
    };
    assert_eq!(count("SELECT COUNT(*) FROM form_answers WHERE LENGTH(answer) > 0").await, 0);

    // The form is remembered for longer than its answer.
    browser.send(&form).await.says(409, "This form was sent already");
    assert_eq!(keys(&app).await.len(), 1);
    app.clock.advance(Duration::from_secs(24 * 3600));
    app.node.registry.maintenance.tidy().await.unwrap();
    assert_eq!(count("SELECT COUNT(*) FROM form_answers").await, 0);
}

#[tokio::test]
async fn a_form_that_outlives_its_session_is_filled_in_again_after_signing_in() {
    for (is_private, signs_out) in [(false, false), (false, true), (true, false), (true, true)] {
        let app = TestApp::start_with(|config| config.settings.private = is_private).await;
        let browser = Browser::of_operator(&app).await;
        let page = browser.open("/admin/keys").await;
        if signs_out {
            browser.press(&page, "Sign out", &[]).await;
        } else {
            app.clock.advance(Duration::from_secs(13 * 3600));
        }
        let sign_in = browser.press(&page, "Create key", &PLANNER).await;
        let back = browser.sign_in(&sign_in, ADMIN_TOKEN).await;
        assert_eq!(
            back.says(200, "Your session had ended, so nothing was done").field("name"),
            "Planner"
        );
        assert!(keys(&app).await.is_empty());
        browser
            .press(&back, "Create key", &[("scope", "read")])
            .await
            .says(200, "Made the key “Planner”");
    }
}

#[tokio::test]
async fn a_private_registry_takes_no_form_from_a_stranger() {
    let app = TestApp::start_with(|config| config.settings.private = true).await;
    let (_site, id) = list(&app, "Skyward", |_| {}).await;
    let operator = Browser::of_operator(&app).await;
    let mut form = operator
        .open(&format!("/agents/{id}/report"))
        .await
        .form("Send report", &[("reason", "spam")]);
    Browser::on(&app).send(&form).await.says(200, "Sign in").omits("Skyward");
    form.fields.retain(|(name, _)| name != "_session");
    Browser::on(&app).send(&form).await.says(401, "Sign in").omits("Skyward");
    operator.open("/admin/reports").await.says(200, "No report is open");
}

#[tokio::test]
async fn a_form_leads_back_only_to_this_site_and_a_signed_in_page_is_not_kept() {
    let app = TestApp::start().await;
    let (_site, id) = list(&app, "Skyward", |_| {}).await;
    let browser = Browser::of_operator(&app).await;
    assert_eq!(browser.open(&format!("/agents/{id}")).await.header("cache-control"), "no-store");
    let typed = [("domain", "a.test"), ("_page", "//elsewhere.test/")];
    browser
        .press(&browser.open("/admin/blocks").await, "Block", &typed)
        .await
        .says(200, "Blocked a.test");
    assert!(browser.address.lock().starts_with("/admin/blocks?answer="));
}

#[tokio::test]
async fn revoking_and_hiding_on_one_node_hold_on_the_other() {
    let first = TestApp::start().await;
    let (second, (_site, id)) = (second_node(&first).await, list(&first, "Skyward", |_| {}).await);
    let here = Browser::of_operator(&first).await;
    let token = here.press(&here.open("/admin/keys").await, "Create key", &PLANNER).await.find(KEY);
    let (program, person) = (second.with_token(&token), Browser::on(&second));
    program.get("/api/v1/subscriptions").await.expect(200);
    person.sign_in(&person.open("/sign-in").await, &token).await.says(200, "Sign out");
    assert_eq!(second.found("").await, ["Skyward"]);

    let question = here.press(&here.open("/admin/keys").await, "Revoke", &[]).await;
    program.get("/api/v1/subscriptions").await.expect(200);
    here.press(question.says(200, "Revoke the key “Planner”?"), "Revoke", &[])
        .await
        .says(200, "Revoked the key “Planner”.");
    program.get("/api/v1/subscriptions").await.expect(401);
    person.open("/").await.omits("Sign out");
    let there = balanced_to(&second, &here);
    there.press(&question, "Revoke", &[]).await.says(200, "Revoked the key “Planner”.");

    let page = format!("/agents/{id}");
    here.press(&here.open(&page).await, "Hide", &[("reason", "Ads")])
        .await
        .says(200, "Hid “Skyward”");
    for path in [page.clone(), format!("/api/v1/agents/{id}"), format!("{page}/badge.svg")] {
        second.get(&path).await.expect(404);
    }
    assert!(second.found("").await.is_empty());
    there
        .press(&there.open("/admin/hidden").await, "Restore", &[])
        .await
        .says(200, "Restored “Skyward”. It is listed.");
    assert_eq!(first.found("").await, ["Skyward"]);
}

/// A form that was cancelled, with one more field.
fn cancelled(number: usize, more: &str) -> FilledForm {
    let number = number.to_string();
    let fields = [("_form", &*number), ("_choice", "cancel"), ("more", more)];
    let fields = fields.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
    FilledForm { path: "/publish".to_owned(), fields }
}

async fn stored_bytes(app: &TestApp) -> i64 {
    let sql = "SELECT CAST(COALESCE(SUM(LENGTH(answer)), 0) AS BIGINT) FROM form_answers";
    sqlx::query_scalar(sql).fetch_one(&mut app.database().await).await.unwrap()
}

#[tokio::test]
async fn nothing_is_kept_for_a_visitor_with_no_cookie_and_little_for_a_cancel() {
    let app = TestApp::start().await;
    let junk: String = (0..20_000_u64).map(|it| (it * it % 9973).to_string()).collect();
    Browser::on(&app).send(&cancelled(0, &junk)).await.says(200, "Nothing was done");
    assert_eq!(stored_bytes(&app).await, 0);
    let browser = Browser::on(&app);
    browser.open("/publish").await;
    browser.send(&cancelled(1, &junk)).await.says(200, "Nothing was done");
    assert!((1..1000).contains(&stored_bytes(&app).await));
}

#[tokio::test]
async fn over_the_total_the_party_that_takes_the_most_loses_answers() {
    let app = TestApp::start().await;
    let (store, now) = (app.store().await, app.clock.now());
    let until = now + Duration::from_secs(3600);
    let large = vec![1; 8 << 20];
    let flood = (0..12).map(|number| (number.to_string(), "flood", &large[..]));
    for (id, party, answer) in [("first".to_owned(), "quiet", &large[..9])].into_iter().chain(flood)
    {
        assert!(store.begin_form(&id, party, now, until).await.unwrap());
        store.finish_form(&id, answer, false, until).await.unwrap();
    }
    assert!(stored_bytes(&app).await <= 64 << 20);
    for id in ["first", "11"] {
        assert!(store.form_answer(id, now).await.unwrap().is_some(), "{id}");
    }
}

#[tokio::test]
async fn a_stranger_at_the_same_address_does_not_displace_a_claims_proof() {
    let app = TestApp::start().await;
    let (owner, stranger) = (Browser::on(&app), Browser::on(&app));
    let (store, now) = (app.store().await, app.clock.now());
    let mut form = cancelled(0, "");
    owner.open("/claim").await;
    form.path = "/claim".to_owned();
    form.fields[1] = ("origin".to_owned(), "https://agent.example".to_owned());
    let proof = owner.send(&form).await.says(200, "agent.example").field("secret");

    let until = now + Duration::from_secs(3600);
    for number in 0..101 {
        let id = number.to_string();
        store.begin_form(&id, "127.0.0.1", now, until).await.unwrap();
        store.finish_form(&id, b"an ordinary answer", false, until).await.unwrap();
    }
    stranger.open("/publish").await;
    for number in 1..102 {
        stranger.send(&cancelled(number, "")).await.says(200, "Nothing was done");
    }
    assert_eq!(owner.reload().await.field("secret"), proof);
    let sql = "SELECT COUNT(*), COUNT(CASE WHEN refused = 1 THEN 1 END) FROM form_answers \
        WHERE LENGTH(answer) > 0";
    let kept: (i64, i64) = sqlx::query_as(sql).fetch_one(&mut app.database().await).await.unwrap();
    assert_eq!(kept, (100, 1));
}

#[tokio::test]
async fn a_form_whose_answer_was_dropped_does_not_act_again() {
    let app = TestApp::start().await;
    let browser = Browser::of_operator(&app).await;
    let form = browser.open("/admin/keys").await.form("Create key", &PLANNER);
    browser.send(&form).await.find(KEY);
    let blocks = browser.open("/admin/blocks").await;
    for number in 0..101 {
        browser.press(&blocks, "Block", &[("domain", &format!("spam{number}.test"))]).await;
    }
    browser.send(&form).await.says(409, "sent already");
    assert_eq!(keys(&app).await.len(), 1);
}

#[tokio::test]
async fn a_parameter_that_names_no_answer_is_ignored() {
    let app = TestApp::start().await;
    app.get("/?answer=42").await.says(200, "Publish").omits("no longer kept");
}

#[tokio::test]
async fn an_answer_that_is_given_to_a_second_copy_says_so() {
    let app = TestApp::start().await;
    let ((_site, id), browser) =
        (list(&app, "Skyward", |_| {}).await, Browser::of_operator(&app).await);
    let note = "This form had been sent before, so this is its earlier answer";
    let hide = browser.open(&format!("/agents/{id}")).await.form("Hide", &[]);
    browser.send(&hide).await.says(200, "Hid “Skyward”").omits(note);
    browser.reload().await.omits(note);
    browser.press(&browser.open("/admin/hidden").await, "Restore", &[]).await;
    let again = browser.send(&hide).await;
    assert_eq!(again.says(200, note).find(r#"class="notice (\w+) stack""#), "info");
    assert_eq!(app.found("").await, ["Skyward"]);

    // An answer that is a whole page.
    let claim = browser.open("/claim").await.form("Start the claim", &[("origin", "a.test")]);
    browser.send(&claim).await.says(200, "Publish this line").omits(note);
    browser.send(&claim).await.says(200, "Publish this line").says(200, note);
}
