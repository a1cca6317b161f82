//! One site cannot fill the registry, and one caller cannot turn it on a site.

use agentdex::verify::{KeyAlgorithm, SigningKey};
use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::support::{CARD_PATH, Publisher, Reply, TestApp};

fn padded(site: &Publisher, name: &str, kilobytes: usize) -> Reply {
    let mut card = site.card(name);
    card["description"] = json!("word ".repeat(kilobytes * 200));
    Reply::json(&card)
}

#[tokio::test]
async fn one_card_under_many_query_strings_is_one_listing_also_in_a_race() {
    let (app, site) = (TestApp::start().await, Publisher::with_agent("Victim"));
    let stranger = app.with_key("publish").await;
    let urls: Vec<_> = (0..24).map(|at| site.url(&format!("{CARD_PATH}?v={at}"))).collect();
    let answers = join_all(urls.iter().map(|url| stranger.submit(url))).await;
    assert_eq!(answers.iter().filter(|answer| answer.status == 201).count(), 1);

    // A card that differs at each fetch is still the same agent.
    let mut stamped = site.card("Victim");
    stamped["servedAt"] = json!(1);
    stranger
        .submit(&site.serve(&format!("{CARD_PATH}?v=99"), Reply::json(&stamped)))
        .await
        .expect(200);
    assert_eq!(stranger.submit(&site.url("")).await.expect(200)["cardUrl"], site.url(CARD_PATH));
    assert_eq!(app.found("").await, ["Victim"]);
}

#[tokio::test]
async fn a_server_that_answers_every_path_with_its_card_gets_three_listings() {
    let (app, site) = (TestApp::start().await, Publisher::start());
    let (stranger, mut statuses) = (app.with_key("publish").await, Vec::new());
    for at in 0..4 {
        let url = site.serve(&format!("/{at}"), Reply::json(&site.card("Everywhere")));
        statuses.push(stranger.submit(&url).await.status);
    }
    assert_eq!(statuses, [201, 201, 201, 403]);
}

#[tokio::test]
async fn withdrawn_listings_use_no_quota_but_cannot_pile_up_without_end() {
    let app = TestApp::start_with(|config| config.settings.site_quota = 1).await;
    let (site, publisher) = (Publisher::start(), app.with_key("publish").await);
    let owner = app.with_header("owner-token", &app.claim(&site).await);
    let submit = async |name: &str| {
        publisher.submit(&site.serve(&format!("/{name}"), Reply::json(&site.card(name)))).await
    };
    let mut paths = Vec::new();
    for name in ["a", "b", "c", "d", "e"] {
        paths.push(format!(
            "/api/v1/agents/{}",
            submit(name).await.expect(201)["id"].as_str().unwrap()
        ));
        if name == "b" {
            owner.post(&format!("{}/relist", paths[0]), json!({})).await.expect(403);
        }
        owner.delete(paths.last().unwrap()).await.expect(200);
    }
    assert!(submit("f").await.expect(403)["detail"].to_string().contains("5 times its quota"));
    owner.post(&format!("{}/relist", paths[0]), json!({})).await.expect(200);
}

#[tokio::test]
async fn a_sites_large_cards_share_a_budget_when_submitted_and_when_they_grow() {
    let app = TestApp::start_with(|config| config.settings.site_budget = 1 << 20).await;
    let (site, publisher) = (Publisher::start(), app.with_key("publish").await);
    publisher.submit(&site.serve("/first", padded(&site, "First", 700))).await.expect(201);
    let refusal =
        publisher.submit(&site.serve("/second", padded(&site, "Second", 700))).await.expect(403);
    assert!(refusal["detail"].to_string().contains("budget of 1 MiB"));
    let small =
        publisher.submit(&site.serve("/small", padded(&site, "Small", 1))).await.expect(201);

    let url = site.serve("/small", padded(&site, "Grown", 700));
    app.refresh().await;
    let listing = app.listing(small["id"].as_str().unwrap()).await;
    assert_eq!(listing["name"], "Small");
    assert!(listing["fetchProblem"].to_string().contains("budget"));
    publisher.submit(&url).await.expect(403);
    assert_eq!(app.admin.submit(&url).await.expect(200)["name"], "Grown");
}

#[tokio::test]
async fn lists_of_large_cards_come_in_small_pages() {
    let (app, site) = (TestApp::start().await, Publisher::start());
    let mut ids = Vec::new();
    for name in ["a", "b", "c", "d", "e"] {
        ids.push(app.register(&site.serve(&format!("/{name}"), padded(&site, name, 400))).await);
    }
    let owner = app.with_header("owner-token", &app.claim(&site).await);
    for (path, expected) in [
        (format!("/api/v1/agents/{}/duplicates", ids[0]), &ids[1..]),
        ("/api/v1/owner/agents".to_owned(), &ids),
    ] {
        let (mut cursor, mut seen) = (Some(String::new()), Vec::new());
        while let Some(next) = cursor {
            let answer = owner.get(&format!("{path}?cursor={next}")).await;
            assert!(answer.text.len() < 1_100_000);
            let page = answer.expect(200);
            seen.extend(page["listings"].as_array().unwrap().iter().map(|it| it["id"].clone()));
            cursor = page["nextCursor"].as_str().map(str::to_owned);
        }
        assert_eq!(seen, expected);
        owner.get(&format!("{path}?cursor=x")).await.expect(400);
    }
}

/// A card with 16 signatures, each of which names another key set on `target`.
fn naming_key_sets_on(target: &Publisher) -> Value {
    let key = SigningKey::generate(KeyAlgorithm::Ed25519);
    let mut card = crate::support::card("Relay", "https://agent.example.com/a2a");
    let signature = |at| {
        let mut signed = card.clone();
        key.sign_card(&mut signed, Some(&target.url(&format!("/keys?n={at}"))));
        signed["signatures"][0].take()
    };
    card["signatures"] = (0..16).map(signature).collect();
    card
}

async fn open_to_anyone(sites: &[&Publisher]) -> TestApp {
    TestApp::start_with(|config| {
        sites
            .iter()
            .for_each(|site| config.settings.policy.open_to_anyone(&site.url("").parse().unwrap()));
    })
    .await
}

#[tokio::test]
async fn the_key_sets_that_a_pasted_card_names_count_against_their_site() {
    let target = Publisher::start();
    let app = open_to_anyone(&[&target]).await;
    let pasted = json!({"cardText": naming_key_sets_on(&target).to_string()});
    app.post("/api/v1/check", pasted).await.expect(200);
    assert_eq!(target.requests("/keys").len(), 12);
    app.post("/api/v1/check", json!({"url": target.url("/keys")})).await.expect(429);
}

#[tokio::test]
async fn a_card_whose_keys_were_not_all_fetched_is_not_stored() {
    let (site, target) = (Publisher::start(), Publisher::start());
    let app = open_to_anyone(&[&site, &target]).await;
    let url = site.serve(CARD_PATH, Reply::json(&naming_key_sets_on(&target)));
    app.submit(&url).await.expect(429);
    assert!(app.found("").await.is_empty());
}

#[tokio::test]
async fn guessing_the_admin_token_is_slowed_and_locks_out_no_key() {
    let app = TestApp::start().await;
    let reader = app.with_key("read").await;
    for at in 0..20 {
        app.with_token(&format!("guess-{at}")).get("/api/v1/admin/keys").await.expect(401);
    }
    for user in [&app.with_token("guess"), &app.admin] {
        user.get("/api/v1/admin/keys").await.expect(429);
    }
    let form = format!("token={}", crate::support::ADMIN_TOKEN);
    let sign_in = app.request(reqwest::Method::POST, "/sign-in").body(form);
    crate::support::Response::to(sign_in).await.expect(429);
    reader.get("/api/v1/agents").await.expect(200);
}
