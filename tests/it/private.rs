//! A private registry gives an anonymous caller nothing.

use regex::Regex;
use reqwest::Method;

use crate::support::{CARD_PATH, Publisher, Response, TestApp, sources_under};

#[tokio::test]
async fn every_route_but_sign_in_assets_and_health_checks_needs_a_credential() {
    let (app, site) = (
        TestApp::start_with(|config| config.settings.private = true).await,
        Publisher::with_agent("Classified"),
    );
    let id = app.register(&site.url(CARD_PATH)).await;
    let document = app.admin.get("/openapi.json").await.expect(200);
    let mut paths: Vec<String> = document["paths"].as_object().unwrap().keys().cloned().collect();
    // Every string in the web layer that looks like a path, so that new routes are covered too.
    let literal = Regex::new(r#""(/[\w./{}:*-]*)""#).unwrap();
    paths.extend(literal.captures_iter(&sources_under("src/web")).map(|path| path[1].to_owned()));
    paths.extend(
        [
            "/ard/search",
            "/%61pi/v1/agents",
            "//api/v1/agents",
            "/static/..%2fapi/v1/agents",
            "/sign-in/x",
        ]
        .map(Into::into),
    );
    paths.sort();
    paths.dedup();
    assert!(paths.len() > 50, "{paths:?}");

    let placeholder = Regex::new(r"\{[^}]*\}").unwrap();
    for path in paths.iter().map(|path| placeholder.replace_all(path, id.as_str())) {
        let is_open =
            ["/healthz", "/readyz", "/sign-in"].contains(&&*path) || path.starts_with("/static/");
        for method in [Method::GET, Method::POST, Method::PUT, Method::PATCH, Method::DELETE] {
            let answer = Response::to(app.request(method.clone(), &path)).await;
            assert!(is_open || answer.status == 401, "{method} {path} gave {}", answer.status);
            assert!(!answer.text.contains("Classified"), "{method} {path} leaks");
        }
    }
    app.get("/sign-in").await.expect(200);
}
