//! The operator's queues: what waits, what fails, and deciding about many at once.

use regex::Regex;
use serde_json::json;

use super::browser::Browser;
use super::{list, submit};
use crate::support::{ADMIN_TOKEN, CARD_PATH, Publisher, Reply, Response, TestApp};

async fn with_approval() -> TestApp {
    TestApp::start_with(|config| config.settings.require_approval = true).await
}

/// The boxes that are ticked on a page.
fn ticked(page: &Response) -> Vec<String> {
    let boxes = Regex::new(r#"name="pick" value="([^"]*)"[^>]* checked"#).unwrap();
    boxes.captures_iter(&page.text).map(|found| found[1].to_owned()).collect()
}

#[tokio::test]
async fn a_queue_is_counted_searched_paged_and_approved_in_bulk() {
    let (app, site) = (with_approval().await, Publisher::start());
    let serve = |number, name: &str| {
        site.serve(&format!("/{number}/card.json"), Reply::json(&site.card(name)))
    };
    for number in 0..27 {
        let name = if number == 0 { "Éclair 100%".to_owned() } else { format!("Agent {number}") };
        app.admin.submit(&serve(number, &name)).await.expect(201);
    }
    let operator = Browser::of_operator(&app).await;
    operator.open("/admin").await.says(200, "27 to approve");
    let first = operator.open("/admin/pending").await;
    first
        .says(200, "1 to 25 of 27 listings")
        .says(200, "Never approved")
        .says(200, "Submitted by the operator");
    let second = operator.open(&first.find(r#"href="([^"]*)">Next page"#)).await;
    second.says(200, "26 to 27 of 27 listings").says(200, "Éclair").omits("Next page");
    for words in ["%C3%A9CLAIR", "%25", "card.json+100%25"] {
        operator
            .open(&format!("/admin/pending?q={words}"))
            .await
            .says(200, "1 listing for")
            .says(200, "Éclair");
    }
    operator.open("/admin/pending?q=_%00'").await.says(200, "0 listings for");
    operator.press(&first, "Approve the ticked", &[]).await.says(400, "Tick at least one");

    let page = operator.open(&first.find(r#"href="([^"]*)">Tick all"#)).await;
    app.admin.submit(&serve(26, "Swapped")).await.expect(200);
    let picks = ticked(&page);
    let picks: Vec<_> = picks.iter().map(|pick| ("pick", &**pick)).collect();
    let done = operator.press(&page, "Approve the ticked", &picks).await;
    done.says(200, "Approved 24 listings.")
        .says(200, "“Swapped” stays as it was. The card has changed");
    assert!(ticked(done.says(200, "3 listings")).is_empty());
    operator.open("/admin/pending?cursor=25").await.says(200, "Swapped");
}

#[tokio::test]
async fn a_waiting_version_shows_its_changes_and_approving_says_what_became_of_it() {
    let app = with_approval().await;
    let ((site, id), operator) =
        (list(&app, "Skyward", |_| {}).await, Browser::of_operator(&app).await);
    let badge = async || app.get(&format!("/agents/{id}/badge.svg")).await;
    assert!(badge().await.text.contains("agentdex: pending"));
    let (page, stale) =
        (operator.open("/admin/pending").await, operator.open("/admin/pending").await);
    operator
        .press(&page, "Approve this version", &[])
        .await
        .says(200, "Approved “Skyward”. It is listed.");
    operator.press(&stale, "Approve this version", &[]).await.says(200, "was approved already");

    let mut card = site.card("Skyward");
    card["description"] = json!("Now sells ads.");
    app.admin.submit(&site.serve(CARD_PATH, Reply::json(&card))).await.expect(200);
    let public = app.get(&format!("/agents/{id}")).await;
    assert_eq!(public.find(r#"class="([^"]*)"><b>A newer version waits"#), "notice info");
    let page = operator.open("/admin/pending").await;
    page.says(200, "Approved before")
        .says(200, "1 change since the approved version")
        .says(200, "After: Now sells ads.");
    operator
        .open(&page.find(r#"href="([^"]*)">Everything"#))
        .await
        .says(200, r#""description": "Now sells ads.""#);
    submit(&app.admin, "/admin/hidden", &[("action", "hide"), ("id", &id)]).await.expect(200);
    operator
        .press(&page, "Approve this version", &[])
        .await
        .says(200, "It is hidden, and not listed");
}

#[tokio::test]
async fn the_console_opens_on_the_failing_agents_and_their_reasons() {
    let app = TestApp::start().await;
    let [(broken, id), (silent, _), (_well, _)] = [
        list(&app, "Broken", |_| {}).await,
        list(&app, "Silent", |_| {}).await,
        list(&app, "Well", |_| {}).await,
    ];
    app.crawl().await;
    app.admin.get("/admin").await.says(200, "Nothing needs attention");
    broken.serve("/rpc", Reply::bytes("<html>"));
    silent.serve(CARD_PATH, Reply::status(503));
    app.refresh().await;
    let evidence = app.listing(&id).await["health"]["evidence"].as_str().unwrap().replace('`', "");
    for path in ["/admin", "/admin/failing"] {
        let page = app.admin.get(path).await;
        page.says(200, "Failing agents 2")
            .says(200, &evidence)
            .says(200, "Silent")
            .says(200, "503")
            .omits("Well");
    }
    app.admin
        .get("/admin/failing?q=not+fetched")
        .await
        .says(200, "1 listing for")
        .says(200, "Silent");

    submit(&app.admin, "/admin/hidden", &[("action", "hide"), ("id", &id)]).await.expect(200);
    silent.serve(CARD_PATH, Reply::json(&silent.card("Silent")));
    app.refresh().await;
    app.admin.get("/admin/failing").await.says(200, "No listed agent is failing");
}

#[tokio::test]
async fn a_listing_that_moved_with_the_same_bytes_is_not_approved_unseen() {
    let (app, elsewhere) = (with_approval().await, Publisher::start());
    let ((site, id), operator) =
        (list(&app, "Skyward", |_| {}).await, Browser::of_operator(&app).await);
    let path = format!("/api/v1/admin/agents/{id}/approve");
    let seen = app.admin.get(&format!("/api/v1/agents/{id}")).await.expect(200);
    let page = operator.open("/admin/pending?ticked=all").await;
    let url = elsewhere.serve(CARD_PATH, Reply::json(&site.card("Skyward")));
    for _ in 0..2 {
        let moved = app.admin.post(&format!("/api/v1/agents/{id}/move"), json!({"url": url})).await;
        assert_eq!(moved.expect(200)["digest"], seen["digest"]);
    }

    let pick = ticked(&page).remove(0);
    operator.press(&page, "Approve the ticked", &[("pick", &pick)]).await.says(409, "has moved");
    operator.press(&page, "Approve this version", &[]).await.says(409, "has moved");
    let review = json!({"digest": seen["digest"], "cardUrl": seen["cardUrl"]});
    app.admin.post(&path, review).await.expect(409);
    assert!(app.found("").await.is_empty());
    app.admin.post(&path, json!({"digest": seen["digest"], "cardUrl": url})).await.expect(200);

    let log = operator.open("/admin/audit").await;
    log.says(200, &format!("From {} to {url}", site.url(CARD_PATH)));
    assert_eq!(log.words().matches("moved Skyward").count(), 1);
}

#[tokio::test]
async fn a_move_is_shown_from_the_approved_address() {
    let (app, second, third) = (with_approval().await, Publisher::start(), Publisher::start());
    let ((site, id), operator) =
        (list(&app, "Skyward", |_| {}).await, Browser::of_operator(&app).await);
    let mut page = operator.open("/admin/pending").await;
    let (mut approved, mut card) = (site.url(CARD_PATH), site.card("Skyward"));
    for (path, version) in [("/same/card.json", None), ("/edited/card.json", Some("9.9"))] {
        operator.press(&page, "Approve this version", &[]).await.says(200, "It is listed.");
        if let Some(version) = version {
            card["version"] = json!(version);
        }
        for host in [&second, &third] {
            let url = host.serve(path, Reply::json(&card));
            let moved = json!({"url": url});
            app.admin.post(&format!("/api/v1/agents/{id}/move"), moved).await.expect(200);
            page = operator.open("/admin/pending").await;
            page.says(200, &format!("Before: {approved} After: {url}"))
                .says(200, if version.is_some() { "2 changes since" } else { "1 change since" });
        }
        approved = third.url(path);
    }
}

#[tokio::test]
async fn a_card_that_changed_after_the_page_was_drawn_is_not_marked_official() {
    let app = TestApp::start().await;
    let ((site, id), operator) =
        (list(&app, "Skyward", |_| {}).await, Browser::of_operator(&app).await);
    let path = format!("/agents/{id}");
    let page = operator.open(&path).await;
    app.admin.submit(&site.serve(CARD_PATH, Reply::json(&site.card("Bank")))).await.expect(200);
    operator.press(&page, "Mark as official", &[]).await.says(409, "The card has changed");
    let page = operator.open(&path).await;
    operator.press(&page, "Mark as official", &[]).await.says(200, "Marked “Bank” as official");
}

#[tokio::test]
async fn ticks_outlive_the_session() {
    let app = with_approval().await;
    let _sites = [list(&app, "One", |_| {}).await, list(&app, "Two", |_| {}).await];
    let operator = Browser::of_operator(&app).await;
    let page = operator.open("/admin/pending?ticked=all").await;
    let pick = ticked(&page).remove(0);
    operator.press(&page, "Sign out", &[]).await;
    let sign_in = operator.press(&page, "Approve the ticked", &[("pick", &pick)]).await;
    assert_eq!(ticked(&operator.sign_in(&sign_in, ADMIN_TOKEN).await), [pick]);
}

#[tokio::test]
async fn neither_an_answer_nor_the_log_reports_what_did_not_happen() {
    let app = with_approval().await;
    let (_site, id) = list(&app, "Skyward", |_| {}).await;
    let manage = async |action: &str| {
        submit(&app.admin, "/manage", &[("action", action), ("id", &id)]).await
    };
    manage("unpin").await.says(200, "had no pinned keys, so nothing changed");
    manage("delist").await.says(200, "was delisted.").omits("left search");
    let block = async |reason: &str| {
        let fields = [("action", "block"), ("domain", "spam.test"), ("reason", reason)];
        submit(&app.admin, "/admin/blocks", &fields).await
    };
    block("Ads").await.says(200, "Blocked spam.test");
    for reason in ["Ads", ""] {
        block(reason).await.says(200, "blocked already, so nothing changed");
    }
    let log = app.admin.get("/admin/audit").await;
    assert_eq!(log.omits("pinned keys").words().matches("blocked spam.test").count(), 1);
    block("Fraud").await.says(200, "Its reason was changed");
    app.admin.get("/admin/blocks").await.says(200, "Fraud");
}

#[tokio::test]
async fn the_log_of_a_listing_has_its_redirects_and_what_blocks_did_to_it() {
    let (app, elsewhere) = (TestApp::start().await, Publisher::start());
    let (site, id) = list(&app, "Skyward", |_| {}).await;
    let url = elsewhere.serve(CARD_PATH, Reply::json(&site.card("Skyward")));
    site.serve(CARD_PATH, Reply::moved(&url));
    app.refresh().await;
    let host = elsewhere.address.ip().to_string();
    app.admin.post("/api/v1/admin/blocks", json!({"domain": host})).await.expect(200);
    app.admin.delete(&format!("/api/v1/admin/blocks/{host}")).await.expect(204);
    let log = app.admin.get(&format!("/admin/audit?agent={id}")).await;
    log.says(200, "The registry followed a redirect of Skyward to another address.")
        .says(200, &format!("From {} to {url}", site.url(CARD_PATH)))
        .says(200, "The operator hid Skyward. Reason: Its domain is blocked.")
        .says(200, "The operator restored Skyward.");

    // Redirects take none of the room for what people did.
    let select =
        sqlx::query_scalar("SELECT retention FROM events WHERE data LIKE '%follow-redirect%'");
    let class: String = select.fetch_one(&mut app.database().await).await.unwrap();
    assert_eq!(class, "status");
}
