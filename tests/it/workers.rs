//! The real scheduler and workers, on the real clock.

use std::time::Duration;

use crate::support::{CARD_PATH, Publisher, Reply, TestApp, eventually};

async fn working(interval_seconds: u64) -> TestApp {
    let interval = Duration::from_secs(interval_seconds);
    let mut app = TestApp::start_with(|config| {
        (config.settings.refresh_interval, config.settings.max_refresh_interval) =
            (interval, interval)
    })
    .await;
    app.node.start_jobs().await.unwrap();
    app
}

#[tokio::test]
async fn the_schedule_probes_and_refreshes_by_itself() {
    let (app, site) = (working(1).await, Publisher::with_agent("Before"));
    let id = app.register(&site.url(CARD_PATH)).await;
    eventually("it is probed", async || app.listing(&id).await["health"]["status"] == "up").await;
    site.serve(CARD_PATH, Reply::json(&site.card("Afterwards")));
    eventually("the index follows", async || {
        app.get("/api/v1/agents?q=afterwards").await.expect(200)["total"] == 1
    })
    .await;
}

#[tokio::test]
async fn a_hanging_host_holds_up_nobody_and_is_paused_after_three_timeouts() {
    let (app, hanging, quick) =
        (working(1800).await, Publisher::start(), Publisher::with_agent("Quick"));
    hanging.serve("/rpc", Reply::task_not_found());
    let paths: Vec<String> = (0..10).map(|at| format!("/{at}")).collect();
    for path in &paths {
        app.register(&hanging.serve(path, Reply::json(&hanging.card(path)))).await;
    }
    app.register(&quick.url(CARD_PATH)).await;
    eventually("all are probed", async || app.found("health=up").await.len() == 11).await;

    paths.iter().for_each(|path| drop(hanging.serve(path, Reply::drip())));
    quick.serve(CARD_PATH, Reply::json(&quick.card("Quicker")));
    app.clock.advance(Duration::from_secs(1800));
    let fetches = || paths.iter().map(|path| hanging.requests(path).len() - 1).sum::<usize>();
    eventually("the quick host is refreshed", async || {
        app.found("q=quicker").await == ["Quicker"] && fetches() >= 4
    })
    .await;
    assert_eq!(fetches(), 4);

    // Two more start in the slots of the first two timeouts, before the third begins the pause.
    eventually("the rest wait", async || app.found("health=unchecked").await.len() >= 4).await;
    assert!(fetches() <= 6);
}

#[tokio::test]
async fn a_shorter_interval_takes_effect_at_a_restart() {
    let (app, site) = (working(1800).await, Publisher::with_agent("Waiting"));
    let id = app.register(&site.url(CARD_PATH)).await;
    eventually("it is probed", async || app.listing(&id).await["health"]["status"] == "up").await;
    let mut app =
        app.restart_with(|config| config.settings.refresh_interval = Duration::from_secs(1)).await;
    app.node.start_jobs().await.unwrap();
    eventually("it is fetched again", async || site.requests(CARD_PATH).len() > 1).await;
}

#[tokio::test]
async fn a_tenant_that_always_asks_for_a_pause_does_not_starve_its_neighbour() {
    let (app, site) = (working(1).await, Publisher::with_agent("Neighbour"));
    app.register(&site.url(CARD_PATH)).await;
    app.register(&site.serve("/greedy", Reply::json(&site.card("Greedy")))).await;
    site.serve("/greedy", Reply::status(429).header("retry-after", "4"));
    eventually("it has asked twice", async || site.requests("/greedy").len() >= 3).await;
    let fetches = site.requests(CARD_PATH).len();
    eventually("the neighbour is fetched", async || site.requests(CARD_PATH).len() > fetches).await;
}
