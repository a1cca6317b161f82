//! What a caller needs when a call fails: replicas, `exclude`, `recheck` and prompt probes.

use std::collections::HashSet;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::{CARD_PATH, Publisher, Reply, TestApp, User, card};

const TASK: &str = "weather forecast";

/// Lists one agent three times on one site, each with an endpoint of its own.
async fn replicas(app: &TestApp) -> (Publisher, Vec<(String, Publisher)>) {
    let (site, mut replicas) = (Publisher::start(), Vec::new());
    for number in 0..3 {
        let endpoint = Publisher::with_agent("Sky");
        let url = site.serve(&format!("/{number}/card"), Reply::json(&endpoint.card("Sky")));
        replicas.push((app.register(&url).await, endpoint));
    }
    app.crawl().await;
    (site, replicas)
}

async fn route(user: &User, mut request: Value) -> Vec<Value> {
    request["task"] = TASK.into();
    let answer = user.post("/api/v1/route", request).await.expect(200);
    answer["candidates"].as_array().unwrap().clone()
}

/// The ids of a candidate and its alternatives.
fn ids(candidate: &Value) -> Vec<&str> {
    let all = [candidate].into_iter().chain(candidate["alternatives"].as_array().unwrap());
    all.map(|it| it["agentId"].as_str().unwrap()).collect()
}

async fn recheck(user: &User, id: &str) -> crate::support::Response {
    user.post(&format!("/api/v1/agents/{id}/recheck"), json!({})).await
}

#[tokio::test]
async fn replicas_take_one_place_and_take_turns_in_it() {
    let app = TestApp::start().await;
    let (_site, replicas) = replicas(&app).await;
    let mut firsts = HashSet::new();
    for _ in 0..80 {
        let candidates = route(&app, json!({})).await;
        assert_eq!((candidates.len(), ids(&candidates[0]).len()), (1, 3));
        let (id, endpoint) = replicas.iter().find(|it| candidates[0]["agentId"] == it.0).unwrap();
        assert_eq!(candidates[0]["interface"]["url"], endpoint.url("/rpc"));
        firsts.insert(id);
    }
    assert_eq!(firsts.len(), 3);

    let rest = route(&app, json!({"exclude": [replicas[0].0, replicas[1].0, "nobody"]})).await;
    assert_eq!(ids(&rest[0]), [&replicas[2].0]);
    app.post("/api/v1/route", json!({"task": TASK, "exclude": [7]})).await.expect(400);
}

#[tokio::test]
#[cfg(target_os = "linux")]
async fn another_site_or_version_is_no_replica() {
    let (app, site) = (TestApp::start().await, Publisher::with_agent("Sky"));
    let stranger = Publisher::with_agent("Sky");
    let mut newer = card("Sky", &site.url("/v2"));
    newer["version"] = "2.0.0".into();
    for url in [site.url(CARD_PATH), site.serve("/v2/card", Reply::json(&newer))] {
        app.register(&url).await;
    }
    app.register(&stranger.url(CARD_PATH)).await;
    let candidates = route(&app, json!({})).await;
    assert!(candidates.len() >= 2 && candidates.iter().all(|it| ids(it).len() == 1));
}

#[tokio::test]
async fn a_recheck_takes_a_dead_replica_out_at_once_and_only_a_dead_one() {
    let app = TestApp::start().await;
    let (_site, mut replicas) = replicas(&app).await;
    assert_eq!(recheck(&app, &replicas[1].0).await.expect(200)["health"]["status"], "up");
    let (dead, endpoint) = &mut replicas[0];
    endpoint.stop().await;
    assert_eq!(recheck(&app, dead).await.expect(200)["health"]["status"], "down");
    let candidates = route(&app, json!({})).await;
    assert!(ids(&candidates[0]).len() == 2 && !ids(&candidates[0]).contains(&dead.as_str()));

    endpoint.resume();
    app.crawl_after(Duration::from_secs(60)).await;
    assert_eq!(ids(&route(&app, json!({})).await[0]).len(), 3);
}

#[tokio::test]
async fn a_recheck_at_a_bad_moment_keeps_an_agent_out_for_only_a_minute() {
    let (app, site) = (TestApp::start().await, Publisher::with_agent("Sky"));
    let id = app.register(&site.url(CARD_PATH)).await;
    app.crawl().await;
    site.serve("/rpc", Reply::status(500));
    assert_eq!(recheck(&app, &id).await.expect(200)["health"]["status"], "broken");
    site.serve("/rpc", Reply::task_not_found());
    app.crawl_after(Duration::from_secs(60)).await;
    assert_eq!(app.listing(&id).await["health"]["status"], "up");
}

#[tokio::test]
async fn rechecks_are_limited_and_leave_the_uptime_alone() {
    let (app, site) = (TestApp::start().await, Publisher::with_agent("Sky"));
    let id = app.register(&site.url(CARD_PATH)).await;
    app.crawl().await;
    recheck(&app, "nobody").await.expect(404);
    let mut statuses = Vec::new();
    for _ in 0..40 {
        statuses.push(recheck(&app, &id).await.status);
    }
    assert!(statuses[0] == 200 && statuses.contains(&429), "{statuses:?}");
    let uptime = app.get(&format!("/api/v1/agents/{id}/uptime")).await.expect(200);
    assert_eq!(uptime["last24Hours"]["checks"], 1);

    let app = app.restart_with(|config| config.settings.private = true).await;
    recheck(&app, &id).await.expect(401);
    recheck(&app.with_key("read").await, &id).await.expect(200);
}

#[tokio::test]
async fn a_failed_relay_causes_a_probe() {
    let app = TestApp::start().await;
    let (_site, replicas) = replicas(&app).await;
    let (id, endpoint) = &replicas[0];
    endpoint.stop().await;
    let path = format!("/api/v1/agents/{id}/messages");
    app.admin.post(&path, json!({"text": "Rain?"})).await.expect(422);
    assert_eq!(app.listing(id).await["health"]["status"], "up");
    app.crawl().await;
    assert_eq!(app.listing(id).await["health"]["status"], "down");
}

#[tokio::test]
async fn probes_keep_an_interval_of_their_own() {
    for (minutes, step, expected) in [(1, 1, (1, 5)), (120, 30, (5, 2))] {
        let interval = Duration::from_secs(minutes * 60);
        let app = TestApp::start_with(|config| config.settings.probe_interval = interval).await;
        let site = Publisher::with_agent("Sky");
        app.register(&site.url(CARD_PATH)).await;
        app.crawl().await;
        for _ in 0..4 {
            app.crawl_after(Duration::from_secs(step * 60)).await;
        }
        assert_eq!((site.requests(CARD_PATH).len(), site.requests("/rpc").len()), expected);
    }
}

#[tokio::test]
async fn an_agent_known_to_work_comes_before_an_unchecked_one() {
    let (app, site) = (TestApp::start().await, Publisher::with_agent("Tried"));
    app.register(&site.url(CARD_PATH)).await;
    app.crawl().await;
    for name in ["Alpha", "Bravo", "Delta", "Gamma", "Omega", "Sigma"] {
        let card = card(name, &site.url(&format!("/{name}")));
        app.register(&site.serve(&format!("/{name}/card"), Reply::json(&card))).await;
    }
    let candidates = route(&app, json!({})).await;
    assert_eq!((&candidates[0]["name"], candidates.len()), (&json!("Tried"), 5));
}

#[tokio::test]
async fn each_protocol_gives_a_working_interface_and_all_that_a_call_needs() {
    let (app, site) = (TestApp::start().await, Publisher::with_agent("Sky"));
    let mut card = site.card("Sky");
    let working = card["supportedInterfaces"][0].clone();
    card["supportedInterfaces"] = json!([working, working]);
    card["supportedInterfaces"][0]["url"] = site.url("/dead").into();
    card["capabilities"]["extensions"] =
        json!([{"uri": "urn:needed", "required": true}, {"uri": "urn:optional"}]);
    let id = app.register(&site.serve(CARD_PATH, Reply::json(&card))).await;
    app.crawl().await;
    let listing = app.listing(&id).await;
    assert!(listing["findings"].to_string().contains("interface-failing"));

    let rpc =
        |method, params| json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
    let mcp = async |name, arguments| {
        let user = app.with_header("accept", "application/json, text/event-stream");
        let call = rpc("tools/call", json!({"name": name, "arguments": arguments}));
        user.post("/mcp", call).await.expect(200)["result"]["structuredContent"].take()
    };
    let a2a = async |data| {
        let call = rpc("message/send", json!({"message": {"parts": [{"data": data}]}}));
        app.post("/a2a", call).await.expect(200)["result"]["parts"][1]["data"].take()
    };
    let ask = async |request: Value| {
        let api = app.post("/api/v1/route", request.clone()).await.expect(200);
        [api, mcp("route_task", request.clone()).await, a2a(request).await]
    };
    for answer in ask(json!({"task": TASK, "includeCard": true})).await {
        let candidate = &answer["candidates"][0];
        let expected = json!({
            "interface": working, "digest": listing["digest"], "version": "1.0.0", "verified": false,
            "health": {"status": "up"}, "requiredExtensions": ["urn:needed"], "alternatives": [],
        });
        for (member, value) in expected.as_object().unwrap() {
            assert_eq!(&candidate[member], value, "{member} of {answer}");
        }
        assert_eq!(candidate["card"]["supportedInterfaces"], json!([working]));
    }
    for answer in ask(json!({"task": TASK, "exclude": [id]})).await {
        assert_eq!(answer["candidates"], json!([]));
    }
    assert_eq!(mcp("recheck_agent", json!({"id": id})).await["health"]["status"], "up");
    assert_eq!(a2a(json!({"recheck": id})).await["health"]["status"], "up");
}

#[tokio::test]
async fn large_cards_have_limited_room_in_a_route_and_take_none_from_others() {
    let (app, site) = (TestApp::start().await, Publisher::start());
    for (name, bytes) in [("Sky", 1_040_000), ("Sun", 1_040_000), ("Fog", 20_000), ("Dew", 20_000)]
    {
        let mut card = site.card(name);
        let extension = json!({"uri": "urn:large", "params": {"text": "a".repeat(bytes)}});
        card["capabilities"]["extensions"] = json!([extension]);
        app.register(&site.serve(&format!("/{name}/card"), Reply::json(&card))).await;
    }
    app.node.registry.search.sync_index().await.unwrap();
    assert_eq!(app.found("").await.len(), 4);
    let names = async |request| {
        Vec::from_iter(route(&app, request).await.iter().map(|it| it["name"].clone()))
    };
    let mut expected = names(json!({})).await;
    assert_eq!(expected.len(), 4);
    expected.remove(expected.iter().rposition(|name| name == "Sky" || name == "Sun").unwrap());
    assert_eq!(names(json!({"includeCard": true})).await, expected);
}

#[tokio::test]
async fn a_stale_card_shows_in_results_and_can_be_filtered() {
    let (app, site) = (TestApp::start().await, Publisher::with_agent("Sky"));
    app.register(&site.url(CARD_PATH)).await;
    site.serve(CARD_PATH, Reply::status(404));
    app.refresh().await;
    assert_eq!(app.found("stale=false").await, ["Sky"]);
    app.refresh().await;
    assert_eq!(app.found("stale=true&health=up").await, ["Sky"]);
    assert_eq!(app.get("/api/v1/agents").await.expect(200)["results"][0]["stale"], true);

    site.serve(CARD_PATH, Reply::json(&site.card("Sky")));
    app.crawl_after(Duration::from_secs(3600)).await;
    assert_eq!(app.found("stale=false").await, ["Sky"]);
}
