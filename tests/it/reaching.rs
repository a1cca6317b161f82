//! Cards behind redirects, codings, sleeping hosts and manifests are found, and kept fresh.

use std::io::Write;
use std::time::Duration;

use agentdex::verify::{KeyAlgorithm, SigningKey};
use flate2::Compression;
use flate2::write::{DeflateEncoder, GzEncoder, ZlibEncoder};
use ruzstd::encoding::{CompressionLevel, compress_to_vec};
use serde_json::{Value, json};

use crate::support::{CARD_PATH, Publisher, Reply, TestApp, card};

fn version(site: &Publisher, version: &str) -> Reply {
    let mut card = site.card("Sky");
    card["version"] = version.into();
    Reply::json(&card)
}

async fn resubmitted(app: &TestApp, url: &str) -> Value {
    app.admin.submit(url).await.expect(200)["id"].take()
}

#[tokio::test]
async fn a_temporary_redirect_is_followed_anew_and_makes_one_listing() {
    let (site, store) = (Publisher::start(), Publisher::start());
    for (server, targets) in [
        (&site, ["/rev1", "/rev2", "/rev3"]),
        (&store, ["/rev1", "/rev2", "/rev3"]),
        (&store, ["/card?sig=1", "/card?sig=2", "/card?sig=3"]),
    ] {
        let app = TestApp::start().await;
        let publish = |at: usize| {
            targets.iter().for_each(|old| drop(server.serve(old, Reply::status(403))));
            let target = server.serve(targets[at], version(&site, &at.to_string()));
            site.serve("/latest", Reply::status(307).header("location", &target))
        };
        let id = app.register(&publish(0)).await;
        publish(1);
        app.refresh().await;
        let listing = app.listing(&id).await;
        assert_eq!(
            json!([listing["card"]["version"], listing["fetchProblem"]]),
            json!(["1", null])
        );
        assert_eq!(listing["host"], server.address.ip().to_string());

        assert_eq!(resubmitted(&app, &publish(2)).await, id);
        assert_eq!(app.listing(&id).await["card"]["version"], "2");
    }
}

#[tokio::test]
async fn a_listed_url_that_redirects_for_a_while_keeps_its_listing_and_its_address() {
    let (app, site, stand_in) =
        (TestApp::start().await, Publisher::with_agent("Sky"), Publisher::start());
    let id = app.register(&site.url(CARD_PATH)).await;
    let target = stand_in.serve("/card", version(&site, "2"));
    site.serve(CARD_PATH, Reply::redirect(&target));
    app.refresh().await;
    let listing = app.listing(&id).await;
    assert_eq!(
        json!([listing["cardUrl"], listing["redirectedFrom"]]),
        json!([target, site.url(CARD_PATH)])
    );
    let versions = app.get(&format!("/api/v1/agents/{id}/versions")).await.expect(200);
    assert_eq!(versions["versions"][0]["breaking"], true, "{versions}");

    site.serve(CARD_PATH, version(&site, "3"));
    app.refresh().await;
    let listing = app.listing(&id).await;
    assert_eq!(
        json!([listing["cardUrl"], listing["redirectedFrom"]]),
        json!([site.url(CARD_PATH), null])
    );
}

#[tokio::test]
async fn a_redirect_to_anothers_card_gives_no_hold_on_its_listing() {
    for way in ["listed before", "submitted after", "claimed after"] {
        let (app, owner, stranger) =
            (TestApp::start().await, Publisher::with_agent("Sky"), Publisher::with_agent("Fake"));
        if way == "listed before" {
            app.register(&owner.url(CARD_PATH)).await;
        }
        let redirect = stranger.serve("/go", Reply::redirect(&owner.url(CARD_PATH)));
        let listing: Value = serde_json::from_str(&app.admin.submit(&redirect).await.text).unwrap();
        match way {
            "submitted after" => drop(resubmitted(&app, &owner.url(CARD_PATH)).await),
            "claimed after" => drop(app.claim(&owner).await),
            _ => {}
        }
        stranger.serve("/go", Reply::redirect(CARD_PATH));
        app.refresh().await;
        let listing = app.listing(listing["id"].as_str().unwrap()).await;
        assert_eq!(listing["cardUrl"], owner.url(CARD_PATH), "{way}");
    }
}

#[tokio::test]
async fn a_query_gives_a_redirect_no_hold_on_a_claimed_card() {
    for (query, kept) in [("?a=1", "?a=1"), ("?sig=1", ""), ("?a=1&sig=1", "?a=1")] {
        let (app, owner, stranger) =
            (TestApp::start().await, Publisher::with_agent("Sky"), Publisher::with_agent("Fake"));
        let card_url = owner.url(CARD_PATH);
        let redirect = stranger.serve("/go", Reply::redirect(&format!("{card_url}{query}")));
        let id = app.register(&redirect).await;
        app.claim(&owner).await;
        stranger.serve("/go", Reply::redirect(CARD_PATH));
        app.refresh().await;
        assert_eq!(app.listing(&id).await["cardUrl"], card_url + kept);
    }
}

#[tokio::test]
async fn a_claimed_origins_signed_urls_are_still_renewed() {
    let (app, site, store) = (TestApp::start().await, Publisher::start(), Publisher::start());
    let publish = |path, number| {
        site.serve("/card", Reply::redirect(&store.serve(path, version(&site, number))))
    };
    let id = app.register(&publish("/rev1?sig=1", "1")).await;
    app.claim(&store).await;
    publish("/rev2?sig=2", "2");
    app.refresh().await;
    assert_eq!(app.listing(&id).await["card"]["version"], "2");
}

#[tokio::test]
async fn a_deprecation_does_not_follow_a_redirect_onto_anothers_card() {
    for redirect in [Reply::redirect, Reply::moved] {
        let (app, owner, stranger) =
            (TestApp::start().await, Publisher::with_agent("Sky"), Publisher::with_agent("Fake"));
        let id = app.register(&stranger.url(CARD_PATH)).await;
        let manager = app.with_header("owner-token", &app.claim(&stranger).await);
        let path = format!("/api/v1/agents/{id}/deprecation");
        manager.put(&path, json!({"message": "We have closed."})).await.expect(200);
        stranger.serve(CARD_PATH, redirect(&owner.url(CARD_PATH)));
        app.refresh().await;
        let listing = app.listing(&id).await;
        assert_eq!(json!([listing["name"], listing["deprecation"]]), json!(["Sky", null]));
    }
}

#[tokio::test]
async fn a_redirect_to_a_maintenance_page_retires_no_pinned_listing() {
    let (app, site, status) =
        (TestApp::start().await, Publisher::with_agent("Sky"), Publisher::start());
    let id = app.register(&site.url(CARD_PATH)).await;
    let keys = SigningKey::generate(KeyAlgorithm::Ed25519).public_jwks();
    app.admin.put(&format!("/api/v1/agents/{id}/keys"), keys).await.expect(200);
    site.serve(CARD_PATH, Reply::redirect(&status.serve("/", Reply::bytes("<h1>Back soon</h1>"))));
    app.refresh().await;
    let listing = app.listing(&id).await;
    assert!(listing["state"] == "listed" && listing["fetchProblem"].is_string(), "{listing}");
}

#[tokio::test]
async fn a_listing_keyed_by_an_expired_url_is_renewed_by_the_address_that_signs() {
    let (app, site, store) = (TestApp::start().await, Publisher::start(), Publisher::start());
    let id = app.register(&store.serve("/card?sig=1", version(&site, "1"))).await;
    store.serve("/card?sig=1", Reply::status(403));
    let address =
        site.serve("/card", Reply::redirect(&store.serve("/card?sig=2", version(&site, "1"))));
    assert_eq!(resubmitted(&app, &address).await, id);
    let listing = app.listing(&id).await;
    assert_eq!(json!([listing["redirectedFrom"], listing["fetchProblem"]]), json!([address, null]));
}

/// Brotli's stored form: blocks of up to 64 KiB that are not compressed.
fn brotli(bytes: &[u8]) -> Vec<u8> {
    let mut stream = Vec::new();
    for (at, block) in bytes.chunks(1 << 16).enumerate() {
        let head = ((block.len() as u32 - 1) << 3 | 1 << 19) << u32::from(at == 0);
        stream.extend(&head.to_le_bytes()[..3]);
        stream.extend(block);
    }
    stream.push(0b11);
    stream
}

fn codings(bytes: &[u8]) -> Vec<(&'static str, Vec<u8>)> {
    let level = Compression::fast();
    let mut gzip = GzEncoder::new(Vec::new(), level);
    let mut zlib = ZlibEncoder::new(Vec::new(), level);
    let mut raw = DeflateEncoder::new(Vec::new(), level);
    for encoder in [&mut gzip as &mut dyn Write, &mut zlib, &mut raw] {
        encoder.write_all(bytes).unwrap();
    }
    let gzip = gzip.finish().unwrap();
    vec![
        ("br", brotli(bytes)),
        ("gzip, br", brotli(&gzip)),
        ("X-Gzip", gzip),
        ("deflate", zlib.finish().unwrap()),
        ("deflate", raw.finish().unwrap()),
        ("zstd", compress_to_vec(bytes, CompressionLevel::Fastest)),
        ("identity", bytes.to_vec()),
    ]
}

#[tokio::test]
async fn every_standard_coding_is_decoded_within_the_size_limit() {
    let (app, site) = (TestApp::start().await, Publisher::start());
    let check = async |coding, body| {
        let url = site.serve("/card", Reply::bytes(body).header("content-encoding", coding));
        app.admin.post("/api/v1/check", json!({"url": url})).await.expect(200)
    };
    let text = site.card("Sky").to_string();
    for (coding, body) in codings(text.as_bytes()) {
        assert_eq!(check(coding, body).await["listable"], true, "{coding}");
    }
    for (coding, body) in codings((text + &" ".repeat(1 << 20)).as_bytes()) {
        assert_eq!(check(coding, body).await["findings"][0]["code"], "too-large", "{coding}");
    }
    for coding in ["br", "zstd", "compress"] {
        assert_eq!(check(coding, vec![0xff; 9]).await["findings"][0]["code"], "coding", "{coding}");
    }
}

#[tokio::test]
async fn a_host_that_sleeps_between_requests_is_listed_and_kept_fresh() {
    const WAKING: Duration = Duration::from_millis(15_500);
    let (app, site) = (TestApp::start().await, Publisher::with_agent("Sky"));
    let refusal = app.admin.submit(&site.serve(CARD_PATH, version(&site, "1").after(WAKING))).await;
    assert!(refusal.status == 422 && refusal.text.contains("try again"), "{}", refusal.text);
    app.crawl().await;
    site.serve(CARD_PATH, version(&site, "2").after(WAKING));
    app.refresh().await;
    let found = app.get("/api/v1/agents?health=up").await.expect(200);
    assert_eq!(found["results"][0]["version"], "2", "{found}");
}

fn manifest(member: &str, entry: Value) -> Reply {
    Reply::json(&json!({member: [entry]}))
}

#[tokio::test]
async fn the_start_of_a_long_robots_txt_counts() {
    let (app, site) = (TestApp::start().await, Publisher::start());
    let url = site.serve("/a.json", version(&site, "1"));
    site.serve("/.well-known/ard.json", manifest("entries", json!({"type": "a2a", "url": url})));
    let rules = format!("User-agent: *\nDisallow: /\n{}", "# padding\n".repeat(70_000));
    site.serve("/robots.txt", Reply::bytes(rules));
    let refusal = app.admin.submit(&site.url("")).await;
    assert!(refusal.status == 403 && refusal.text.contains("robots.txt"), "{}", refusal.text);
}

#[tokio::test]
async fn a_manifest_is_found_by_each_sign_and_an_empty_one_is_explained() {
    let app = TestApp::start().await;
    for (path, sign) in [
        ("/robots.txt", Reply::bytes("User-agent: *\nagentmap: /map.json # ours\n")),
        (
            "/",
            Reply::bytes("Hello")
                .header("link", r#"</a.css>; rel=preload, </map.json>; rel="ard""#),
        ),
    ] {
        let site = Publisher::start();
        site.serve(path, sign);
        site.serve("/a.json", version(&site, "1"));
        site.serve(
            "/map.json",
            manifest("resources", json!({"type": "a2a-agent-card", "url": "/a.json"})),
        );
        app.register(&site.url("")).await;
    }
    let site = Publisher::start();
    for (entry, cause) in [
        (json!({"type": "application/a2a-agent-card+json", "data": site.card("Sky")}), "inline"),
        (json!({"type": "application/mcp-server-card+json", "url": "/mcp"}), "names no A2A card"),
    ] {
        site.serve("/.well-known/ard.json", manifest("entries", entry));
        let refusal = app.admin.submit(&site.url("")).await;
        assert!(refusal.status == 422 && refusal.text.contains(cause), "{}", refusal.text);
    }
}

#[tokio::test]
async fn an_endpoint_leads_to_the_card_that_its_framework_keeps_beside_it() {
    let app = TestApp::start().await;
    for (endpoint, place) in [
        ("/api/a2a/x", "/api/.well-known/x/agent-card.json"),
        ("/a2a/x", "/.well-known/agent-card.json?assistant_id=x"),
        ("/a2a/agents/x/v1/message:stream", "/a2a/agents/x/.well-known/agent-card.json"),
        ("/shop/rpc", "/shop/.well-known/agent-card.json"),
    ] {
        let site = Publisher::start();
        let url = site.serve(place, Reply::json(&card("Sky", &site.url(endpoint))));
        assert_eq!(app.admin.submit(&site.url(endpoint)).await.expect(201)["cardUrl"], url);
    }
}

#[tokio::test]
async fn the_registrys_own_card_can_be_cached_and_mcp_refuses_other_sites() {
    let app = TestApp::start().await;
    let card = app.get(CARD_PATH).await;
    assert_eq!(card.header("cache-control"), "max-age=300");
    app.with_header("if-modified-since", card.header("last-modified"))
        .get(CARD_PATH)
        .await
        .expect(304);

    for (origin, status) in
        [(app.base.as_str(), 200), ("http://localhost:6274", 200), ("https://evil.test", 403)]
    {
        let user = app
            .with_header("origin", origin)
            .with_header("accept", "application/json, text/event-stream");
        user.post("/mcp", json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"}))
            .await
            .expect(status);
    }
}
