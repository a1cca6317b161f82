//! A registry whose public URL has a path.

use std::collections::BTreeSet;

use regex::Regex;
use serde_json::json;

use super::{list, submit, unescaped};
use crate::support::{ADMIN_TOKEN, Publisher, Response, TestApp, agentdex, sources_under};

async fn start_under(prefix: &str) -> TestApp {
    TestApp::start_with(|config| config.settings.public_url.set_path(prefix)).await
}

/// The addresses on this host that an answer names, as paths, each with whether a GET can follow it.
fn addresses_in(answer: &Response, base: &str) -> Vec<(String, bool)> {
    let text = format!("{} {}", answer.text, answer.header("link"));
    let all = |pattern: &str| -> Vec<(String, String)> {
        let part = |text: &str| unescaped(text).replace("&amp;", "&");
        let pattern = Regex::new(pattern).unwrap();
        pattern.captures_iter(&text).map(|found| (part(&found[1]), part(&found[2]))).collect()
    };
    let mut addresses = Vec::new();
    if answer.header("content-type").starts_with("text/html") {
        // Any attribute counts, so that one which the server does not know of fails here.
        let attributes = all(r#"\s([a-z-]+)="(/[^"]*)""#).into_iter();
        let links = attributes.filter(|(name, _)| name != "value");
        addresses.extend(links.map(|(name, path)| (path, name == "href" || name == "src")));
    }
    let absolute = format!(r#"({})([^\s"'<>)`]*)"#, regex::escape(base));
    for pattern in [r"(<)(/[^>]*)>; rel", r"(?m)(llow: )(/[^\s<]*)$", &absolute] {
        addresses.extend(all(pattern).into_iter().map(|(_, path)| (path, false)));
    }
    addresses
}

#[tokio::test]
async fn no_page_or_document_names_an_address_outside_the_prefix() {
    let app = start_under("/portal/registry").await;
    let (_site, id) = list(&app, "Skyward", |_| {}).await;
    let documents = [
        "",
        "/robots.txt",
        "/sitemap.xml",
        "/sitemap-0.xml",
        "/llms.txt",
        "/sign-in",
        "/.well-known/agent-card.json",
        "/.well-known/api-catalog",
        "/ard/agents",
    ];
    let mut waiting = documents.map(|path| format!("/portal/registry{path}")).to_vec();
    let (mut seen, values) = (BTreeSet::new(), Regex::new("=[^&]*|#.*").unwrap());
    // Reading a large answer can outlast the time for which the server keeps an idle connection.
    let operator = app.admin.with_header("connection", "close");
    while let Some(path) = waiting.pop() {
        // Queries combine without end, so each page is read with each set of parameters once.
        let shape = values.replace_all(&path, "").into_owned();
        if !seen.insert(shape) {
            continue;
        }
        let answer = operator.get(&path).await;
        assert!(answer.status < 400, "{path}: {}", answer.status);
        let mut addresses = addresses_in(&answer, &app.base);
        if answer.header("location").starts_with('/') {
            addresses.push((answer.header("location").to_owned(), true));
        }
        for (address, is_link) in addresses {
            let rest = address.strip_prefix("/portal/registry");
            assert!(rest.is_some_and(|rest| !rest.starts_with("/portal")), "{path}: {address}");
            waiting.extend(is_link.then_some(address));
        }
    }
    for page in [&format!("/agents/{id}/try"), "/admin/keys", "/docs/swagger-ui.css", "/feed.xml"] {
        assert!(seen.contains(&format!("/portal/registry{page}")), "{page} is not in {seen:#?}");
    }
    app.get("/portal/registry/nowhere").await.find(r#"href="(/portal/registry/)""#);
    let document = app.get("/portal/registry/openapi.json").await.expect(200);
    assert_eq!(document["servers"], json!([{"url": "/portal/registry"}]));
    let start = app.get("/portal/registry/docs/swagger-initializer.js").await;
    assert_eq!(start.find(r#""url": *"([^"]*)""#), "/portal/registry/openapi.json");
}

/// The server cannot add the prefix to these, so they start from the script's or the style's own URL.
#[test]
fn scripts_and_styles_name_no_address_from_the_root() {
    let from_root = Regex::new(
        r#"(\b(fetch|assign|url|URL|EventSource)\(|\b(href|src|action)( =|:) |from )["'`]?/"#,
    );
    let sources = sources_under("static");
    assert_eq!(from_root.unwrap().find(&sources).map(|found| found.as_str()), None);
}

#[tokio::test]
async fn the_proxy_may_keep_the_prefix_or_remove_it() {
    // This prefix is also the start of the registry's own routes.
    let app = start_under("/agents/").await;
    for sent in ["/agents", ""] {
        let site = Publisher::with_agent("Skyward");
        let url = json!({"url": site.address.to_string()});
        let added = app.admin.post(&format!("{sent}/api/v1/agents"), url).await;
        let id = added.expect(201)["id"].as_str().unwrap().to_owned();
        assert_eq!(added.header("location"), format!("/agents/api/v1/agents/{id}"));

        let page = app.get(&format!("{sent}/agents/{id}")).await;
        let canonical = page.says(200, "Skyward").find(r#"rel="canonical" href="([^"]*)""#);
        assert_eq!(canonical, format!("{}/agents/agents/{id}", app.base));
        let crawler = format!("{sent}/crawler");
        let known = app.with_header("if-none-match", app.get(&crawler).await.header("etag"));
        known.get(&crawler).await.expect(304);
        app.get(&format!("{sent}/?q=nothing")).await.says(200, "nothing");

        let fields = [("token", ADMIN_TOKEN), ("next", "/admin")];
        let signed_in = submit(&app, &format!("{sent}/sign-in"), &fields).await;
        assert_eq!(signed_in.header("location"), "/agents/admin");
        let cookie: Vec<_> = signed_in.header("set-cookie").split("; ").collect();
        assert!(cookie.contains(&"Path=/agents") && cookie.contains(&"HttpOnly"), "{cookie:?}");

        let mcp = app.with_header("accept", "application/json, text/event-stream");
        let ping = json!({"jsonrpc": "2.0", "id": 1, "method": "ping"});
        mcp.post(&format!("{sent}/mcp"), ping).await.expect(200);
    }
}

#[test]
fn a_public_url_with_more_than_a_plain_path_is_refused() {
    for url in ["a.test/x?y", "a.test/x#y", "a.test/a%22b", "a.test//x", "https://me@a.test/"] {
        // With `--help`, a URL that is wrongly accepted starts no server.
        let refused = agentdex().args(["serve", "--public-url", url, "--help"]).output().unwrap();
        let message = String::from_utf8_lossy(&refused.stderr);
        assert!(refused.status.code() == Some(2) && message.contains("such as"), "{message}");
    }
}
