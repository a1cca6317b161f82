//! Manifests, sources and robots.txt.

use serde_json::{Value, json};

use crate::support::{CARD_PATH, Publisher, Reply, TestApp};

fn agent(site: &Publisher, name: &str) -> String {
    site.serve(&format!("/{name}/card.json"), Reply::json(&site.card(name)))
}

fn entry(url: &str) -> Value {
    json!({"identifier": "urn:air:x.test:a", "type": "application/a2a-agent-card+json", "url": url})
}

fn manifest(entries: &[Value]) -> Reply {
    Reply::json(&json!({"specVersion": "1.0", "entries": entries}))
}

async fn add_source(app: &TestApp, url: &str) {
    app.admin.post("/api/v1/admin/sources", json!({"url": url})).await.expect(200);
    app.crawl().await;
}

#[tokio::test]
async fn submitting_a_domain_lists_the_agents_of_its_manifest() {
    let (app, site) = (TestApp::start().await, Publisher::start());
    let nested = json!({"mediaType": "application/ai-catalog+json", "url": "/nested.json"});
    let inline = json!({"type": "application/a2a-agent-card+json", "data": site.card("inline")});
    let old_urn = json!({"identifier": "urn:ai:x.test:a", "mediaType": "application/a2a+json", "url": agent(&site, "a")});
    let dead = entry(&site.url("/dead.json"));
    site.serve(
        "/.well-known/ai-catalog.json",
        manifest(&[dead, entry(&agent(&site, "a")), old_urn, inline, nested.clone()]),
    );
    site.serve("/nested.json", manifest(&[entry(&agent(&site, "b")), nested]));

    let first = app.admin.submit(&site.url("")).await.expect(201);
    assert_eq!((&first["name"], &first["discovered"]), (&json!("a"), &json!(1)));
    app.crawl().await;
    assert_eq!(app.found("sort=name").await, ["a", "b"]);
}

#[tokio::test]
async fn a_domain_with_a_card_also_gives_the_manifest_that_its_home_page_links() {
    let (app, site) = (TestApp::start().await, Publisher::with_agent("root"));
    site.serve("/", Reply::bytes(r#"<html><link rel="ard" href="/agents.json">"#));
    site.serve("/agents.json", manifest(&[entry(&agent(&site, "linked"))]));
    app.register(&site.url("")).await;
    app.crawl().await;
    assert_eq!(app.found("sort=name").await, ["linked", "root"]);
}

#[tokio::test]
async fn robots_txt_binds_what_was_discovered_and_not_what_was_submitted() {
    let (app, site) = (TestApp::start().await, Publisher::start());
    site.serve("/robots.txt", Reply::bytes("User-agent: agentdex\nDisallow: /shy/\n"));
    add_source(
        &app,
        &site.serve(
            "/m.json",
            manifest(&[entry(&agent(&site, "shy")), entry(&agent(&site, "open"))]),
        ),
    )
    .await;
    assert_eq!(app.found("").await, ["open"]);
    assert!(site.requests("/shy/card.json").is_empty());

    app.register(&site.url("/shy/card.json")).await;
    site.serve("/robots.txt", Reply::bytes("User-agent: *\nDisallow: /\n"));
    app.clock.advance(std::time::Duration::from_secs(3 * 3600));
    app.crawl().await;
    assert_eq!(["/shy/card.json", "/open/card.json"].map(|path| site.requests(path).len()), [2, 1]);
}

#[tokio::test]
async fn a_list_source_is_paged_and_crawled_again_on_schedule() {
    let (app, site, directory) = (TestApp::start().await, Publisher::start(), Publisher::start());
    let page = |names: &[&str]| {
        let rows = names.iter().map(
            |name| json!({"name": "the directory's word", "wellKnownURI": agent(&site, name)}),
        );
        Reply::json(&json!({"agents": rows.collect::<Value>()}))
    };
    directory.serve("/api/agents?limit=100&offset=2", page(&["c"]));
    directory.serve("/api/agents?limit=100&offset=3", page(&[]));
    add_source(&app, &directory.serve("/api/agents", page(&["a", "b"]))).await;
    assert_eq!(app.found("sort=name").await, ["a", "b", "c"]);

    // Any other offset gets the first page again, as from a server that ignores it.
    directory.serve("/api/agents?limit=100&offset=3", page(&["d"]));
    directory.serve("/api/agents?limit=100&offset=4", page(&["d"]));
    app.refresh().await;
    assert_eq!(app.found("sort=name").await, ["a", "b", "c", "d"]);
    let sources = app.admin.get("/api/v1/admin/sources").await.expect(200);
    assert_eq!(sources[0]["outcome"], "It gave 4 URLs.");
}

#[tokio::test]
async fn one_registry_follows_the_change_feed_of_another() {
    let (upstream, mirror, site) =
        (TestApp::start().await, TestApp::start().await, Publisher::with_agent("first"));
    upstream.register(&site.url(CARD_PATH)).await;
    add_source(&mirror, &format!("{}/api/v1/changes", upstream.base)).await;
    assert_eq!(mirror.found("").await, ["first"]);
    upstream.register(&agent(&site, "second")).await;
    mirror.refresh().await;
    assert_eq!(mirror.found("sort=name").await, ["first", "second"]);
}

#[tokio::test]
async fn a_failing_source_says_why() {
    let (app, site) = (TestApp::start().await, Publisher::start());
    add_source(&app, &site.serve("/page", Reply::bytes("<html>"))).await;
    let sources = app.admin.get("/api/v1/admin/sources").await.expect(200);
    assert!(sources[0]["outcome"].as_str().unwrap().contains("not a manifest"));
}

#[tokio::test]
async fn a_lead_outlasts_a_brief_outage_and_resubmitting_reads_the_manifest_again() {
    let (app, site) = (TestApp::start().await, Publisher::with_agent("root"));
    app.register(&site.url("")).await;
    app.crawl().await;
    site.serve(
        "/.well-known/ard.json",
        manifest(&[entry(&site.serve("/late/card.json", Reply::status(503)))]),
    );
    app.admin.submit(&site.url("")).await.expect(200);
    app.crawl().await;
    agent(&site, "late");
    app.crawl_after(std::time::Duration::from_secs(60)).await;
    assert_eq!(app.found("sort=name").await, ["late", "root"]);
}
