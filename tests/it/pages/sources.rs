//! What the console says about sources and their URLs.

use serde_json::{Value, json};

use super::browser::Browser;
use crate::support::{CARD_PATH, Publisher, Reply, Response, TestApp, WEEK};

const MANIFEST_PATH: &str = "/.well-known/ard.json";

fn manifest(cards: &[String]) -> Reply {
    let entry = |url| json!({"type": "application/a2a-agent-card+json", "url": url});
    Reply::json(&json!({"entries": cards.iter().map(entry).collect::<Value>()}))
}

/// Adds a source and crawls it, and returns the operator with the page of sources.
async fn crawled(app: &TestApp, url: &str) -> (Browser, Response) {
    let operator = Browser::of_operator(app).await;
    operator.press(&operator.open("/admin/sources").await, "Add source", &[("url", url)]).await;
    app.crawl().await;
    let page = operator.open("/admin/sources").await;
    (operator, page)
}

#[tokio::test]
async fn each_url_has_its_outcome_and_crawl_now_tries_the_failed_again() {
    let (app, site) = (TestApp::start().await, Publisher::with_agent("Well"));
    let urls =
        [site.url(CARD_PATH), site.url("/gone.json"), site.serve("/page", Reply::bytes("<html>"))];
    let (operator, page) = crawled(&app, &site.serve("/list", manifest(&urls))).await;
    page.says(200, "It gave 3 URLs. Of those, 1 gave a card and 2 failed.");
    operator.open("/admin").await.says(200, "Failing sources");
    let address = page.find(r#"href="(/admin/sources/[^"]*)""#);
    let page = operator.open(&address).await;
    page.says(200, "/gone.json Failed No card is served").says(200, "agent-card.json Listed");
    operator.open(&format!("{address}?q=GONE")).await.says(200, "1 URL for").omits("/page");

    site.serve("/gone.json", Reply::json(&site.card("Back")));
    site.serve("/list", manifest(&urls[..2]));
    operator.press(&page, "Crawl now", &[]).await.says(200, "Still to be tried");
    app.crawl().await;
    assert_eq!(app.found("sort=name").await, ["Back", "Well"]);
    let page = operator.open(&address).await;
    let question =
        operator.press(page.says(200, "It gave 2 URLs.").omits("failed"), "Remove", &[]).await;
    operator.press(&question, "Remove", &[]).await.says(200, "There is no source");
}

#[tokio::test]
async fn a_domain_that_gives_no_manifest_says_why() {
    let (app, site) = (TestApp::start().await, Publisher::start());
    let (operator, mut page) = crawled(&app, &site.url("")).await;
    page.says(200, "No manifest was found");
    let nested = json!({"entries": [{"type": "application/ai-catalog+json", "url": "/more.json"}]});
    for (reply, why) in [
        (Some(Reply::status(500)), "ard.json answers 500."),
        (Some(Reply::status(401)), "ard.json answers 401."),
        (Some(Reply::bytes("{\"entries\": [\n{},]}")), "is not valid JSON: "),
        (Some(Reply::bytes(r#"{"entires": []}"#)), "has no list named entries"),
        (Some(Reply::bytes("<html>")), "No manifest was found"),
        (Some(manifest(&[])), "names no A2A card"),
        (Some(Reply::json(&nested)), "more.json answers 404."),
        (None, "could not be fetched"),
    ] {
        match reply {
            Some(reply) => drop(site.serve(MANIFEST_PATH, reply)),
            None => site.stop().await,
        }
        operator.press(&page, "Crawl now", &[]).await;
        app.crawl().await;
        page = operator.open("/admin/sources").await;
        page.says(200, why).says(200, "Sources 1");
    }
}

#[tokio::test]
async fn a_feed_is_up_to_date_and_what_it_named_under_a_block_appears_when_that_is_lifted() {
    let (upstream, app, site) =
        (TestApp::start().await, TestApp::start().await, Publisher::with_agent("Skyward"));
    upstream.register(&site.url(CARD_PATH)).await;
    let host = site.address.ip().to_string();
    app.admin.post("/api/v1/admin/blocks", json!({"domain": host})).await.expect(200);
    let (operator, page) = crawled(&app, &format!("{}/api/v1/changes", upstream.base)).await;
    operator
        .open(&page.find(r#"href="(/admin/sources/[^"]*)""#))
        .await
        .says(200, "The operator has blocked");

    app.crawl_after(WEEK).await;
    app.node.registry.maintenance.tidy().await.unwrap();
    app.admin.delete(&format!("/api/v1/admin/blocks/{host}")).await.expect(204);
    app.crawl().await;
    assert_eq!(app.found("").await, ["Skyward"]);
    let page = app.admin.get("/admin/sources").await;
    page.says(200, "The feed is up to date")
        .says(200, "1 gave a card and 0 failed")
        .omits("0 URLs");
}

#[tokio::test]
async fn entries_with_no_usable_url_are_counted_and_named() {
    let (app, site) = (TestApp::start().await, Publisher::with_agent("Well"));
    let urls = [site.url(CARD_PATH), "htps://a.test/".into(), "http://127.0.0.1:421010/".into()];
    let (operator, mut page) = crawled(&app, &site.serve("/list", manifest(&urls))).await;
    let named = format!("{}, {}. It gave 1 URL.", urls[1], urls[2]);
    page.says(200, &format!("Read 2 entries give no usable URL, and were skipped: {named}"));
    let failing = r#"Failing 1 entry gives no usable URL, and was skipped: {"uri":"/a"}."#;
    for (document, outcome) in [
        (json!({"agents": [{"uri": "/a"}]}), failing),
        (json!({"changes": [{"uri": "/a"}, {"op": "delete"}]}), failing),
        (json!({"entries": [{"uri": "/a"}, {"type": "mcp", "url": "/b"}]}), failing),
        (json!({"agents": []}), "Read It gave 0 URLs."),
    ] {
        site.serve("/list", Reply::json(&document));
        operator.press(&page, "Crawl now", &[]).await;
        app.crawl().await;
        page = operator.open("/admin/sources").await;
        page.says(200, outcome);
    }
}

#[tokio::test]
async fn unusable_entries_cost_a_source_no_other_url() {
    let (app, site) = (TestApp::start().await, Publisher::with_agent("Well"));
    let (card, list) = (site.url(CARD_PATH), site.url("/list"));
    let crawl_again = async |operator: &Browser| {
        operator.press(&operator.open("/admin/sources").await, "Crawl now", &[]).await;
        app.crawl().await;
        operator.open("/admin/sources").await
    };
    let feed = |row| Reply::json(&json!({"changes": [row], "nextCursor": "1"}));
    site.serve("/list?cursor=1", Reply::json(&json!({"changes": [], "nextCursor": "1"})));
    site.serve("/list", feed(json!({"uri": card})));
    let (operator, _) = crawled(&app, &list).await;
    site.serve("/list", feed(json!({"cardUrl": card})));
    crawl_again(&operator).await.says(200, "The feed gave 1 URL");

    site.serve("/list?cursor=1", manifest(&["htps://a.test/".to_owned()]));
    crawl_again(&operator).await.says(200, "Failing").says(200, "1 gave a card");
}
