//! Crawling goes on past bad rows, wrong clocks, greedy neighbours and mixed releases.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use agentdex::fetch::{Dns, FetchError};
use agentdex::jobs::{Scheduler, Supervisor, Trigger};
use serde_json::json;

use crate::support::{CARD_PATH, Publisher, Reply, TestApp, eventually};

const INTERVAL: Duration = Duration::from_secs(1800);

#[tokio::test]
async fn a_damaged_row_is_rebuilt_or_skipped_and_its_batch_is_crawled() {
    let (app, site) = (TestApp::start().await, Publisher::start());
    let serve = |at: usize, word: &str| {
        site.serve(&format!("/{at}"), Reply::json(&site.card(&format!("{word} {at}"))))
    };
    let damage = [
        "UPDATE watches SET memory = '{' WHERE listing_id = $1",
        "UPDATE watches SET status = '' WHERE listing_id = $1",
        "UPDATE watches SET uptime = (SELECT substr(body, 1, 1) FROM listings WHERE id = $1) WHERE listing_id = $1",
        "UPDATE listings SET card = '[]' WHERE id = $1",
        "UPDATE listings SET card_url = 'no URL' WHERE id = $1",
    ];
    for (at, sql) in damage.into_iter().enumerate() {
        let id = app.register(&serve(at, "Old")).await;
        sqlx::query(sql).bind(id).execute(&mut app.database().await).await.unwrap();
        serve(at, "New");
    }
    app.register(&serve(5, "Old")).await;
    serve(5, "New");
    sqlx::query("UPDATE watches SET memory = '' WHERE listing_id LIKE 'old-4-%'")
        .execute(&mut app.database().await)
        .await
        .unwrap();

    app.node.registry.maintenance.rejudge_after_upgrade().await.unwrap();
    app.refresh().await;
    assert_eq!(
        app.found("sort=name").await,
        ["New 0", "New 1", "New 2", "New 3", "New 5", "Old 4"]
    );
}

#[tokio::test]
async fn the_crawl_goes_on_after_the_clock_has_run_ahead() {
    for jump in [INTERVAL * 2, INTERVAL * 48] {
        let (app, site) = (TestApp::start().await, Publisher::with_agent("Before"));
        app.register(&site.url(CARD_PATH)).await;
        let source = json!({"url": site.serve("/list", Reply::json(&json!({"agents": []})))});
        app.admin.post("/api/v1/admin/sources", source).await.expect(200);
        app.crawl_after(jump).await;
        app.clock.set_back(jump);
        let source_fetches = site.requests("/list").len();

        site.serve(CARD_PATH, Reply::json(&site.card("After")));
        let mut app = app.restart_with(|_| {}).await;
        // A write that comes before the jump is noticed must not hide it.
        app.node.registry.maintenance.rejudge_after_upgrade().await.unwrap();
        app.node.start_jobs().await.unwrap();
        eventually("the card is fetched", async || app.found("").await == ["After"]).await;
        eventually("the source is crawled", async || site.requests("/list").len() > source_fetches)
            .await;
    }
}

#[tokio::test]
async fn a_tenants_pauses_hold_its_neighbour_back_for_less_than_four_intervals_and_show_as_lag() {
    let (mut app, site) = (TestApp::start().await, Publisher::with_agent("Neighbour"));
    app.register(&site.serve("/greedy", Reply::json(&site.card("Greedy")))).await;
    app.crawl().await;
    app.clock.advance(INTERVAL / 2);
    let id = app.register(&site.url(CARD_PATH)).await;
    app.crawl().await;
    site.serve("/greedy", Reply::status(429).header("retry-after", "20000"));
    site.serve(CARD_PATH, Reply::json(&site.card("Refreshed")));

    // Judging the cards again at the start would otherwise race with the tenant's crawl, and undo it.
    app.node.registry.maintenance.rejudge_after_upgrade().await.unwrap();
    app.clock.advance(INTERVAL / 2);
    app.node.start_jobs().await.unwrap();
    let load = async || app.admin.get("/api/v1/admin/crawl").await.expect(200);
    eventually("the tenant asks for a pause", async || {
        site.requests("/greedy").len() == 2 && load().await["leased"] == 0
    })
    .await;
    app.clock.advance(INTERVAL);
    let is_postponed = async || {
        let postponed = "SELECT listing_id FROM watches WHERE postponed_from IS NOT NULL";
        sqlx::query(postponed).fetch_optional(&mut app.database().await).await.unwrap().is_some()
    };
    eventually("the neighbour is put off", is_postponed).await;
    assert!(load().await["lagSeconds"].as_f64().unwrap() >= 900.0);
    let listing = app.listing(&id).await;
    assert!(
        listing["overdueSince"].is_string()
            && listing["fetchProblem"].to_string().contains("overdue")
    );
    let page = app.get(&format!("/agents/{id}")).await.text;
    assert!(page.contains("Its refresh is overdue") && !page.contains("fetch failed"));

    app.clock.advance(INTERVAL * 2);
    eventually("the neighbour is fetched", async || app.listing(&id).await["name"] == "Refreshed")
        .await;
    assert_eq!((&load().await["overdue"], site.requests("/greedy").len()), (&json!(0), 2));
}

#[tokio::test]
async fn a_job_that_panics_is_a_failure_of_the_node() {
    let supervisor = Supervisor::default();
    let scheduler = Scheduler::start(supervisor.clone()).await.unwrap();
    let step = async |_| panic!("a fault in the job");
    scheduler.add("faulty", Trigger::Seconds(1), &Arc::new(()), step).await.unwrap();
    assert_eq!(supervisor.failure().await, "faulty");
}

#[tokio::test]
async fn a_crawl_that_panics_costs_only_its_own_listing_a_turn() {
    struct PanickingDns;
    #[async_trait::async_trait]
    impl Dns for PanickingDns {
        async fn addresses(&self, _: &str) -> Result<Vec<IpAddr>, FetchError> {
            panic!("a fault in one crawl")
        }
        async fn texts(&self, _: &str) -> Result<Vec<String>, FetchError> {
            Ok(Vec::new())
        }
    }
    let (app, site) = (TestApp::start().await, Publisher::with_agent("Before"));
    app.dns.addresses.lock().insert("agent.test".to_owned(), site.address.ip());
    app.register(&format!("http://agent.test:{}", site.address.port())).await;
    let id = app.register(&site.url(CARD_PATH)).await;
    site.serve(CARD_PATH, Reply::json(&site.card("After")));
    let mut app = app.restart_with(|config| config.dns = Arc::new(PanickingDns)).await;
    app.clock.advance(INTERVAL);
    app.node.start_jobs().await.unwrap();
    eventually("the other is crawled, and no lease is left", async || {
        app.listing(&id).await["name"] == "After"
            && app.admin.get("/api/v1/admin/crawl").await.expect(200)["leased"] == 0
    })
    .await;
}

#[tokio::test]
async fn a_node_leaves_alone_what_a_newer_release_has_judged() {
    let (app, site) = (TestApp::start().await, Publisher::with_agent("Original"));
    let id = app.register(&site.url(CARD_PATH)).await;
    let reread = "UPDATE listings SET card = replace(card, 'Original', 'Reread')";
    sqlx::query(reread).execute(&mut app.database().await).await.unwrap();
    let store = app.store().await;
    store.put_setting("judged-by", "10.0.0 approval=false").await.unwrap();
    app.node.registry.maintenance.rejudge_after_upgrade().await.unwrap();
    assert_eq!(store.setting("judged-by").await.unwrap().unwrap(), "10.0.0 approval=false");

    // Nor does it answer a node with other settings, round after round.
    store.put_setting("judged-by", "0.0.1 approval=true").await.unwrap();
    app.node.registry.maintenance.rejudge_after_upgrade().await.unwrap();
    assert_eq!(app.listing(&id).await["name"], "Reread");
}

#[tokio::test]
async fn a_fault_in_a_query_is_a_500_and_not_an_outage() {
    let app = TestApp::start().await;
    sqlx::query("DROP TABLE blocks").execute(&mut app.database().await).await.unwrap();
    app.admin.get("/api/v1/admin/blocks").await.expect(500);
}
