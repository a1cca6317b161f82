//! Every route that the application registers is inside the budget of a request.

use std::collections::BTreeSet;

use actix_web::dev::ServiceResponse;
use actix_web::{HttpResponse, test as actix_test};
use agentdex::web::Application;
use futures_util::future::join_all;
use regex::Regex;

use super::wire::{Wire, assert_refused, head, with_body};
use crate::support::TestApp;

/// The patterns in actix's own route table, which it shows only in its `Debug` form.
async fn registered_patterns(app: &TestApp) -> BTreeSet<String> {
    let application = Application::new(app.node.registry.clone(), Vec::new());
    let service = actix_test::init_service(application.build().wrap_fn(|request, _| {
        let table = HttpResponse::Ok().body(format!("{:#?}", request.resource_map()));
        std::future::ready(Ok::<ServiceResponse, _>(request.into_response(table)))
    }))
    .await;
    let table =
        actix_test::call_and_read_body(&service, actix_test::TestRequest::get().to_request()).await;

    let resource = Regex::new(r"(?s)( +)patterns: (.*?)is_prefix: (\w+)").unwrap();
    let quoted = Regex::new(r#""(.*)""#).unwrap();
    let (mut scopes, mut patterns) = (Vec::<(usize, String)>::new(), BTreeSet::new());
    for (_, [indent, listed, is_scope]) in
        resource.captures_iter(str::from_utf8(&table).unwrap()).map(|one| one.extract())
    {
        scopes.retain(|(depth, _)| *depth < indent.len());
        let prefix = scopes.last().map(|(_, prefix)| prefix.clone()).unwrap_or_default();
        for pattern in quoted.captures_iter(listed).map(|one| format!("{prefix}{}", &one[1])) {
            if is_scope == "true" {
                scopes.push((indent.len(), pattern));
            } else {
                patterns.insert(pattern);
            }
        }
    }
    patterns
}

/// A path for each route, and two that no route has.
async fn all_paths(app: &TestApp) -> Vec<String> {
    let patterns = registered_patterns(app).await;
    let document = app.get("/openapi.json").await.expect(200);
    let documented = document["paths"].as_object().unwrap().keys().map(String::as_str);
    for known in documented.chain(["/", "/mcp", "/a2a", "/healthz", "/static/{name}", "/publish"]) {
        assert!(patterns.contains(known), "{known} is not among {patterns:?}");
    }
    let parameter = Regex::new(r"\{[^}]*\}").unwrap();
    let paths = patterns.iter().map(|pattern| parameter.replace_all(pattern, "x").into_owned());
    paths.chain(["/nowhere", "/api/v1/nowhere"].map(String::from)).collect()
}

#[tokio::test]
async fn every_route_refuses_a_body_past_a_limit_and_names_it() {
    let app = TestApp::start().await;
    let (many, deep) = (format!("[{}0]", "0,".repeat(20_000)), "[".repeat(65));
    for path in all_paths(&app).await {
        for method in ["GET", "POST", "PUT", "PATCH", "DELETE"] {
            let compressed = "content-encoding: gzip\r\ncontent-length: 20\r\n";
            for (request, status, words) in [
                (head(method, &path, "content-length: 4194305\r\n"), 413, "KiB"),
                (with_body(method, &path, &many), 413, "JSON values than the limit of 20000"),
                (with_body(method, &path, &deep), 400, "deeper than the limit of 64"),
                (head(method, &path, compressed), 400, "Content-Encoding"),
            ] {
                assert_refused(&Wire::send(&app, 1, request).await.answer().await, status, words);
            }
        }
    }
}

#[tokio::test]
async fn every_route_gives_up_on_a_body_that_never_ends() {
    let app = TestApp::start().await;
    join_all(all_paths(&app).await.iter().zip(1..).map(async |(path, host)| {
        let framing =
            ["content-length: 9\r\n", "transfer-encoding: chunked\r\n"][host as usize % 2];
        let mut wire = Wire::send(&app, host, head("POST", path, framing) + "9\r\n{").await;
        assert_refused(&wire.answer().await, 400, "limit of 15 s");
        assert_eq!(wire.bytes_until_closed().await, 0);
    }))
    .await;
}

#[tokio::test]
async fn a_refusal_has_the_form_of_the_interface_that_was_asked() {
    let app = TestApp::start().await;
    let body = format!("[{}0]", "0,".repeat(20_000));
    let refusal =
        async |path| Wire::send(&app, 1, with_body("POST", path, &body)).await.answer().await;
    for path in ["/mcp", "/a2a", "//mcp/", "/%6dcp"] {
        assert_eq!(refusal(path).await.expect(413)["error"]["code"], -32600);
    }
    assert_eq!(refusal("/ard/search").await.expect(413)["errorCode"], "INVALID_ARGUMENT");
    assert_eq!(refusal("/api/v1/route").await.expect(413)["status"], 413);
    assert!(refusal("/publish").await.header("content-type").starts_with("text/html"));
}
