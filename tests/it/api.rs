//! What holds for the JSON API as a whole: errors, limits, caching and CORS.

use reqwest::Method;
use serde_json::json;

use crate::support::{CARD_PATH, Publisher, Response, TestApp};

#[tokio::test]
async fn every_refusal_is_a_problem_document() {
    let app = TestApp::start().await;
    let raw = async |body: Vec<u8>| {
        Response::to(app.request(Method::POST, "/api/v1/agents").body(body)).await
    };
    let refusals = [
        (app.get("/api/v1/nothing").await, 404),
        (app.get("/api/v1/agents/a%00b").await, 404),
        (app.get("/api/v1/changes?curser=1").await, 400),
        (app.post("/api/v1/route?auth=none", json!({"task": "weather"})).await, 400),
        (app.put("/api/v1/check", json!({})).await, 405),
        (app.with_token("wrong").get("/api/v1/stats").await, 401),
        (app.post("/api/v1/agents", json!({"uri": "a.test"})).await, 400),
        (raw(b"url=a.test".into()).await, 400),
        (raw(vec![b'['; 100_000]).await, 400),
        (raw(vec![b' '; 300_000]).await, 413),
    ];
    for (answer, status) in refusals {
        let problem = answer.expect(status);
        assert_eq!(
            (answer.header("content-type"), &problem["status"]),
            ("application/problem+json", &json!(status))
        );
        assert!(problem["detail"].is_string());
    }
}

#[tokio::test]
async fn anonymous_callers_are_limited_and_forwarded_headers_count_only_from_a_proxy() {
    for (proxies, third_status) in [(vec![], 429), (vec!["127.0.0.0/8".parse().unwrap()], 200)] {
        let app = TestApp::start_with(|config| {
            config.settings.requests_per_minute = 2.try_into().unwrap();
            config.trusted_proxies = proxies;
        })
        .await;
        let from = async |forwarded: &str| {
            app.with_header("x-forwarded-for", forwarded).get("/api/v1/stats").await
        };
        assert_eq!(from("203.0.113.1").await.header("ratelimit-remaining"), "1");
        from("203.0.113.1").await.expect(200);
        from("203.0.113.2").await.expect(third_status);
        // What the client itself puts before the proxy's entry changes nothing.
        let refused = from("203.0.113.9, 203.0.113.1").await;
        refused.expect(429);
        assert!(refused.header("retry-after").parse::<u32>().unwrap() > 0);
        app.admin.get("/api/v1/stats").await.expect(200);
        app.get("/healthz").await.expect(200);
    }
}

#[tokio::test]
async fn resubmitting_from_many_addresses_cannot_hammer_a_host() {
    let site = Publisher::with_agent("Target");
    let app = TestApp::start_with(|config| {
        config.settings.policy.open_to_anyone(&site.url("").parse().unwrap());
        config.trusted_proxies = vec!["127.0.0.0/8".parse().unwrap()];
    })
    .await;
    let mut last_status = 0;
    for at in 0..40 {
        last_status = app
            .with_header("x-forwarded-for", &format!("203.0.113.{at}"))
            .submit(&site.url(CARD_PATH))
            .await
            .status;
    }
    assert_eq!(last_status, 429);
    assert!((12..20).contains(&site.requests(CARD_PATH).len()));

    // A claim with no scheme asks the host which one it speaks.
    let mut statuses = Vec::new();
    for _ in 0..13 {
        statuses.push(
            app.post("/api/v1/claims", json!({"url": site.address.to_string()})).await.status,
        );
    }
    assert!(statuses.contains(&429), "{statuses:?}");
}

#[tokio::test]
async fn reads_have_entity_tags_compression_head_and_cors() {
    let (app, site) = (TestApp::start().await, Publisher::with_agent("Cached"));
    let path = format!("/api/v1/agents/{}", app.register(&site.url(CARD_PATH)).await);
    let first = app.get(&path).await;
    assert_eq!(first.header("access-control-allow-origin"), "*");
    let revalidating = app.with_header("if-none-match", first.header("etag"));
    revalidating.get(&path).await.expect(304);
    let head = Response::to(app.request(Method::HEAD, &path)).await;
    assert_eq!(
        (head.status, head.header("etag"), head.text.as_str()),
        (200, first.header("etag"), "")
    );
    app.crawl().await;
    revalidating.get(&path).await.expect(200);

    let undecoding = agentdex::fetch::trusted_client().no_proxy().no_gzip().build().unwrap();
    for (path, encoding) in [("/openapi.json", "gzip"), ("/", "gzip"), (&path, "")] {
        let request = undecoding.get(format!("{}{path}", app.base));
        let answer = Response::to(request.header("accept-encoding", "gzip")).await;
        assert_eq!((answer.status, answer.header("content-encoding")), (200, encoding), "{path}");
    }
    assert_eq!(app.get(&format!("/{path}/")).await.expect(200), app.get(&path).await.expect(200));
    let preflight = app
        .request(Method::OPTIONS, "/api/v1/route")
        .header("access-control-request-method", "POST");
    assert!(Response::to(preflight).await.header("access-control-allow-methods").contains("POST"));
}

#[tokio::test]
async fn the_reference_is_served_from_the_binary() {
    let app = TestApp::start().await;
    let document = app.get("/openapi.json").await;
    let schemas = &document.expect(200)["components"]["schemas"];
    for reference in document.text.split("#/components/schemas/").skip(1) {
        let name = reference.split('"').next().unwrap();
        assert!(schemas.get(name).is_some(), "{name} is referred to but not defined");
    }
    let page = app.get("/docs").await;
    page.expect(200);
    assert!(page.text.contains("swagger-ui") && !page.text.contains("https://"));
    app.get("/docs/swagger-ui-bundle.js").await.expect(200);
    assert!(
        app.get("/docs/swagger-initializer.js").await.text.contains(r#""validatorUrl": "none""#)
    );
}

#[tokio::test]
async fn metrics_count_requests_by_route_and_show_the_crawl() {
    let app = TestApp::start().await;
    assert_eq!(app.get("/api/v1/agents/missing").await.header("x-request-id").len(), 16);
    app.get("/readyz").await.expect(200);
    let metrics = app.get("/metrics").await.text;
    for line in [
        r#"agentdex_http_requests_total{route="/api/v1/agents/{id}",status="404"} 1"#,
        "agentdex_crawl_lag_seconds 0",
        "agentdex_index_backlog 0",
    ] {
        assert!(metrics.contains(line), "{line} is not in {metrics}");
    }
}
