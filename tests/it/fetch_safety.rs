//! What the fetcher refuses, and how it explains a failure.

use std::io::Write;
use std::sync::Arc;

use agentdex::a2a::{CallError, Client};
use agentdex::fetch::{Fetcher, NetworkPolicy};
use agentdex::model::{AgentCard, Reach};
use flate2::{Compression, write::GzEncoder};
use serde_json::{Value, json};

use crate::support::{CARD_PATH, FakeDns, Publisher, Reply, TestApp, User, card};

/// The code of the finding with which a submission is refused.
async fn cause(user: &User, url: &str) -> Value {
    let problem = user.submit(url).await.expect(422);
    assert_eq!(problem["detail"], problem["report"]["findings"][0]["message"]);
    problem["report"]["findings"][0]["code"].clone()
}

#[tokio::test]
async fn each_kind_of_failure_is_named() {
    let (app, site) = (TestApp::start().await, Publisher::start());
    site.serve("/loop-b", Reply::redirect("/loop-a"));
    for hop in 0..7 {
        site.serve(&format!("/chain{hop}"), Reply::redirect(&format!("/chain{}", hop + 1)));
    }
    let closed = Publisher::start();
    closed.stop().await;
    let cases = [
        ("http://nowhere.test".to_owned(), "name-not-found"),
        (closed.url(""), "connection"),
        (site.url("").replace("http:", "https:"), "tls"),
        (site.serve("/error", Reply::status(500)), "http-status"),
        (site.serve("/loop-a", Reply::redirect("/loop-b")), "redirect-loop"),
        (site.url("/chain0"), "too-many-redirects"),
        (site.serve("/to-file", Reply::redirect("file:///etc/passwd")), "scheme"),
        (site.serve("/large", Reply::bytes(vec![b' '; (1 << 20) + 1])), "too-large"),
        ("file:///etc/passwd".to_owned(), "scheme"),
        ("not an address".to_owned(), "bad-address"),
    ];
    for (url, code) in cases {
        assert_eq!(cause(&app.admin, &url).await, code, "{url}");
    }
}

#[tokio::test]
async fn a_catch_all_page_is_no_card_and_every_hop_is_recorded_without_its_body() {
    let (app, site) = (TestApp::start().await, Publisher::start());
    site.serve(CARD_PATH, Reply::redirect("/home"));
    site.serve("/home", Reply::bytes("<!doctype html><p>internal secret</p>"));
    let answer = app.admin.submit(&site.url("")).await;
    let problem = answer.expect(422);
    assert!(problem["detail"].as_str().unwrap().contains("HTML"), "{problem}");
    let statuses: Vec<_> =
        problem["report"]["hops"].as_array().unwrap().iter().map(|hop| &hop["status"]).collect();
    assert_eq!(statuses, [302, 200, 404]);
    assert!(!answer.text.contains("internal secret"));
}

#[tokio::test]
async fn gzip_is_read_and_a_gzip_bomb_is_cut_off() {
    let (app, site) = (TestApp::start().await, Publisher::start());
    let gzipped = |bytes: &[u8]| {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(bytes).unwrap();
        Reply::bytes(encoder.finish().unwrap()).header("content-encoding", "gzip")
    };
    app.register(&site.serve("/small", gzipped(site.card("Zipped").to_string().as_bytes()))).await;
    assert_eq!(
        cause(&app.admin, &site.serve("/bomb", gzipped(&vec![b' '; 8 << 20]))).await,
        "too-large"
    );
}

#[tokio::test]
async fn an_endless_drip_times_out() {
    let (app, site) = (TestApp::start().await, Publisher::start());
    site.serve(CARD_PATH, Reply::drip());
    assert_eq!(cause(&app.admin, &site.url("")).await, "timeout");
}

#[tokio::test]
async fn hostile_cards_are_refused_or_defused() {
    let (app, site) = (TestApp::start().await, Publisher::start());
    let deep = format!(r#"{{"name":"Deep","skills":{}{}}}"#, "[".repeat(5000), "]".repeat(5000));
    let mut crowded = site.card("Crowded");
    crowded["skills"] = (0..1001).map(|at| json!({"id": at.to_string(), "name": "s"})).collect();
    let refused = [
        Reply::bytes("not json"),
        Reply::bytes(deep),
        Reply::json(&crowded),
        Reply::json(&site.card("Nul\0")),
        Reply::json(&card("Script", "javascript:alert(1)")),
    ];
    for reply in refused {
        assert!(cause(&app.admin, &site.serve("/card", reply)).await.is_string());
    }
    let mut linked = site.card("Linked");
    linked["documentationUrl"] = "javascript:alert(1)".into();
    let id = app.register(&site.serve("/card", Reply::json(&linked))).await;
    assert_eq!(app.listing(&id).await["card"].get("documentationUrl"), None);
}

#[tokio::test]
async fn reaching_an_allowed_network_takes_a_credential() {
    let (app, site) = (TestApp::start().await, Publisher::with_agent("Inside"));
    app.dns.addresses.lock().insert("inside.test".to_owned(), site.address.ip());
    let by_name = format!("http://inside.test:{}", site.address.port());
    // The operator's request leaves a connection open, which a stranger's must not reuse.
    app.register(&by_name).await;
    for url in [site.url(""), by_name] {
        assert_eq!(cause(&app, &url).await, "needs-credential");
    }
    assert_eq!(site.requests(CARD_PATH).len(), 1);
}

#[tokio::test]
async fn a_redirect_cannot_leave_the_allowed_network() {
    let (allowed, other) = (Publisher::start(), Publisher::with_agent("Other"));
    let rule = allowed.address.ip().to_string().parse().unwrap();
    let app =
        TestApp::start_with(|config| config.settings.policy = NetworkPolicy::new(vec![rule], true))
            .await;
    allowed.serve(CARD_PATH, Reply::redirect(&other.url(CARD_PATH)));
    assert_eq!(cause(&app.admin, &allowed.url("")).await, "internal-address");
    assert!(other.requests(CARD_PATH).is_empty());
}

#[tokio::test]
async fn under_only_allowed_other_names_are_never_looked_up_and_stay_unchecked() {
    let (app, site) = (TestApp::start().await, Publisher::start());
    assert_eq!(cause(&app.admin, "agent.example.com").await, "not-allowed");
    let id = app
        .register(
            &site.serve("/card", Reply::json(&card("Public", "https://agent.example.com/a2a"))),
        )
        .await;
    app.crawl().await;
    let listing = app.listing(&id).await;
    assert_eq!(
        (&listing["health"]["status"], &listing["endpointElsewhere"]),
        (&json!("unchecked"), &json!(true))
    );
    assert!(app.dns.asked.lock().is_empty());
}

#[tokio::test]
async fn a_host_gets_at_most_four_requests_at_once() {
    let (app, site) = (TestApp::start().await, Publisher::start());
    let slow = |at| {
        Reply::json(&site.card(&format!("Agent {at}"))).after(std::time::Duration::from_millis(100))
    };
    let urls: Vec<String> = (0..12).map(|at| site.serve(&format!("/{at}"), slow(at))).collect();
    futures_util::future::join_all(urls.iter().map(|url| app.register(url))).await;
    assert!(site.most_requests_at_once() <= 4);
}

/// Making a client sends nothing, so the public address here is never dialled.
#[tokio::test]
async fn a_credential_goes_over_plain_http_only_inside_an_allowed_network() {
    let dns = Arc::new(FakeDns::default());
    for (name, address) in [("inside.test", [127, 0, 0, 1]), ("outside.test", [1, 2, 3, 4])] {
        dns.addresses.lock().insert(name.to_owned(), address.into());
    }
    let policy = NetworkPolicy::new(vec!["127.0.0.0/8".parse().unwrap()], false);
    let fetcher = Fetcher::new(policy, dns, "test").unwrap();
    for (url, is_sent) in [
        ("http://inside.test/", true),
        ("https://outside.test/", true),
        ("http://outside.test/", false),
        ("http://1.2.3.4/", false),
    ] {
        let interface = json!({"url": url, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"});
        let supported_interfaces = vec![serde_json::from_value(interface).unwrap()];
        let card = AgentCard { supported_interfaces, ..AgentCard::default() };
        let client = Client::new(&fetcher, &card, Reach::Internal, &"secret".into()).await;
        assert_eq!(!matches!(client, Err(CallError::Credential(_))), is_sent, "{url}");
    }
}
