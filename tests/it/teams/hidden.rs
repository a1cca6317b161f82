//! A listing that only its team may see does not exist for anyone else.

use std::collections::BTreeSet;
use std::time::Duration;

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use regex::Regex;
use reqwest::Method;
use serde_json::{Value, json};

use super::{AGENTS, each, found, key, listed, patch, publisher_of, submit};
use crate::support::{CARD_PATH, Publisher, Reply, Response, TestApp, User, sources_under};

const COMMON: [&str; 10] = [
    "invoice",
    "weather",
    "travel",
    "refund",
    "payment",
    "ledger",
    "translate",
    "salad",
    "contract",
    "report",
];
/// Only hidden cards have these. Each is a slip away from a common word, or starts like one.
const SECRET: [&str; 4] = ["payroll", "salary", "contrast", "ledges"];

fn text(random: &mut StdRng, words: &[&str], count: usize) -> String {
    Vec::from_iter((0..count).map(|_| *words.choose(random).unwrap())).join(" ")
}

fn random_card(random: &mut StdRng, site: &Publisher, words: &[&str]) -> Value {
    let mut card = site.card(&text(random, words, 2));
    card["description"] = text(random, words, 8).into();
    card["skills"] = json!([{
        "id": "main", "name": text(random, words, 2), "description": text(random, words, 6),
        "tags": [text(random, words, 1), text(random, words, 1)],
    }]);
    card
}

/// Returns every path that the web layer names, for each of the ids.
fn paths(ids: &[String]) -> BTreeSet<String> {
    let literal = Regex::new(r#""(/[\w./{}:*-]*)""#).unwrap();
    let (sources, placeholder) = (sources_under("src/web"), Regex::new(r"\{[^}]*\}").unwrap());
    let patterns = literal.captures_iter(&sources).map(|path| path[1].to_owned());
    let filled = patterns.flat_map(|pattern| {
        Vec::from_iter(ids.iter().map(|id| placeholder.replace_all(&pattern, id).into_owned()))
    });
    filled.chain(["/sitemap-0.xml", "/api/v1/teams/hr/agents"].map(Into::into)).collect()
}

/// Returns requests to every readable route, with the words and ids that could tell of a hidden agent.
fn requests(random: &mut StdRng, ids: &[String]) -> Vec<(String, Option<Value>)> {
    let mut requests = Vec::from_iter(paths(ids).into_iter().map(|path| (path, None)));
    let mut queries = Vec::from_iter(SECRET.map(String::from));
    queries.extend(["pay", "sala", "payrol", "salry", "payroll salary"].map(String::from));
    queries.extend((0..4).map(|_| text(random, &[&COMMON[..], &SECRET].concat(), 2)));
    for q in queries {
        let gets = [
            "/api/v1/agents?facets=true&q=",
            "/api/v1/skills?facets=true&q=",
            "/api/v1/suggest?q=",
            "/api/v1/agents?facets=true&tag=",
            "/?q=",
        ];
        requests.extend(gets.map(|path| (format!("{path}{q}"), None)));
        let call = |method: &str, params| json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
        let message = json!({"messageId": "1", "role": "ROLE_USER", "parts": [{"text": q}]});
        let posts = [
            ("/api/v1/route", json!({"task": q})),
            ("/ard/search", json!({"query": {"text": q}})),
            (
                "/mcp",
                call("tools/call", json!({"name": "search_agents", "arguments": {"query": q}})),
            ),
            ("/a2a", call("SendMessage", json!({"message": message}))),
        ];
        requests.extend(posts.map(|(path, body)| (path.to_owned(), Some(body))));
    }
    let gets = [
        "/api/v1/agents?facets=true",
        "/api/v1/agents?team=hr",
        "/api/v1/agents?label=secret:yes",
        "/api/v1/changes?limit=3",
        "/api/v1/events?limit=3",
    ];
    requests.extend(gets.map(|path| (path.to_owned(), None)));
    for id in ids {
        requests.push((format!("/api/v1/events?agent={id}"), None));
        requests.push((format!("/compare?id={id}&id={}", ids[0]), None));
    }
    requests
}

/// Returns each answer, without its cursors, what is new in every answer, and the metrics of the
/// node's own work.
async fn answers(user: &User, requests: &[(String, Option<Value>)]) -> Vec<String> {
    let varying = r#""(nextCursor|pageToken|messageId|contextId|requestId)":"[^"]*"|[0-9a-f-]{36}|name="_form" value="[^"]*"|\d+ minutes? ago|just now|agentdex_(http|crawl)_.*"#;
    let (varying, mut answers) = (Regex::new(varying).unwrap(), Vec::new());
    let user = user.with_header("accept", "application/json, text/event-stream");
    for (path, body) in requests {
        let answer = match body {
            Some(body) => user.with_header("a2a-version", "1.0").post(path, body.clone()).await,
            None if path.starts_with("/static/") => continue,
            None => user.get(path).await,
        };
        assert!(body.is_none() || answer.status == 200, "{path}: {}", answer.text);
        let text = varying.replace_all(&answer.text, "");
        let mut lines = Vec::from_iter(text.lines().filter(|line| !line.is_empty()));
        if path == "/metrics" {
            lines.sort_unstable();
        }
        answers.push(format!("{path} {body:?}: {} {}", answer.status, lines.join("\n")));
    }
    answers
}

async fn register(
    user: &User,
    site: &Publisher,
    at: usize,
    card: &Value,
    mut body: Value,
) -> String {
    body["url"] = site.serve(&format!("/{at}/card.json"), Reply::json(card)).into();
    user.post(AGENTS, body).await.expect(201)["id"].as_str().unwrap().to_owned()
}

#[tokio::test]
async fn every_readable_route_answers_an_outsider_alike_with_and_without_hidden_listings() {
    for seed in 0..2 {
        let mut random = StdRng::seed_from_u64(seed);
        // Meilisearch suggests in another order, and only when it is quick, so two rounds could differ
        // by chance. `search::meilisearch` tests that it holds nothing hidden.
        let app = TestApp::start_with(|config| config.search.meili = None).await;
        // Uptime and charts are counted in hours and days, so none may begin between the two rounds.
        let into_hour = app.clock.now().timestamp() as u64 % 3600;
        app.clock.advance(Duration::from_secs(3600 - into_hour));
        let (sites, mut open) = ([Publisher::start(), Publisher::start()], Vec::new());
        for at in 0..6 {
            let card = random_card(&mut random, &sites[at % 2], &COMMON);
            open.push((register(&app.admin, &sites[at % 2], at, &card, json!({})).await, card));
        }
        let outsider = match seed {
            0 => app.with_header("owner-token", &app.claim(&sites[0]).await),
            _ => publisher_of(&app, "ops").await,
        };
        let (team, absent) = (publisher_of(&app, "hr").await, "no-such-agent-00000000".to_owned());
        let requests = requests(&mut random, &[open[0].0.clone(), absent.clone()]);
        let settle = async || {
            app.compare().await;
            app.node.registry.search.sync_index().await.unwrap();
        };
        settle().await;
        let without = answers(&outsider, &requests).await;

        // A copy of an open card on a host of its own, and cards beside the open ones.
        let placement = json!({"visibility": "team", "labels": {"secret": "yes"}});
        let mut hidden =
            vec![register(&team, &Publisher::start(), 0, &open[0].1, placement.clone()).await];
        for at in 10..14 {
            let mut card =
                random_card(&mut random, &sites[at % 2], &[&COMMON[..3], &SECRET].concat());
            card["name"] = SECRET[at - 10].into();
            hidden.push(register(&team, &sites[at % 2], at, &card, placement.clone()).await);
        }
        let path = |at: usize| format!("{AGENTS}/{}", hidden[at]);
        team.put(&format!("{}/deprecation", path(1)), json!({"successor": open[0].0}))
            .await
            .expect(200);
        patch(&team, &path(2), json!({"labels": {"secret": "more"}})).await.expect(200);
        team.delete(&path(4)).await.expect(200);
        settle().await;
        assert_eq!(found(&app, &team, "team=hr").await.len(), 4);

        // The id of a hidden listing takes the place of one that never existed.
        let id = &hidden[random.random_range(0..hidden.len())];
        let renamed = requests.iter().map(|(path, body)| (path.replace(&absent, id), body.clone()));
        let with = answers(&outsider, &Vec::from_iter(renamed)).await;
        assert!(with.len() > 200);
        for (with, without) in with.iter().zip(&without) {
            let (with, request) = (with.replace(id, &absent), without.lines().next().unwrap());
            let difference =
                with.lines().zip(without.lines()).find(|(with, without)| with != without);
            assert!(with == *without, "seed {seed}, {request:.80}: {difference:#?}");
        }
    }
}

#[tokio::test]
async fn acting_on_a_hidden_listing_is_answered_as_for_one_that_never_existed() {
    for outsider in ["anonymous", "owner", "other team", "reader"] {
        let app = TestApp::start().await;
        let team = publisher_of(&app, "hr").await;
        let (site, path) = listed(&team, "Payroll", json!({"visibility": "team"})).await;
        let user = match outsider {
            "owner" => app.with_token(&app.claim(&site).await),
            "other team" => publisher_of(&app, "ops").await,
            "reader" => app.with_key("read").await,
            _ => (*app).clone(),
        };
        let url = json!({"url": site.url(CARD_PATH)});
        for (method, ending, body) in [
            (Method::PATCH, "", json!({"visibility": "everyone"})),
            (Method::DELETE, "", json!({})),
            (Method::POST, "/refresh", json!({})),
            (Method::POST, "/relist", json!({})),
            (Method::POST, "/recheck", json!({})),
            (Method::POST, "/move", url.clone()),
            (Method::POST, "/reports", json!({"reason": "spam"})),
            (Method::PUT, "/keys", json!({"keys": []})),
            (Method::PUT, "/deprecation", json!({})),
        ] {
            let send = async |path: &str| {
                let request = user.request(method.clone(), &format!("{path}{ending}"));
                let answer = Response::to(request.json(&body)).await;
                (answer.status, answer.text)
            };
            let answer = send(&path).await;
            assert_eq!(answer, send("/api/v1/agents/absent").await, "{method} {ending}");
            assert!(matches!(answer.0, 401 | 404), "{outsider}: {answer:?}");
        }
    }
}

#[tokio::test]
async fn submitting_its_url_neither_shows_it_nor_takes_it_over() {
    let app = TestApp::start().await;
    let (team, other) = (publisher_of(&app, "hr").await, publisher_of(&app, "ops").await);
    let (site, path) = listed(&team, "Payroll", json!({"visibility": "team"})).await;
    let (spam, spam_path) = listed(&app.admin, "Spam", json!({})).await;
    let hide = spam_path.replace("/agents", "/admin/agents") + "/hide";
    app.admin.post(&hide, json!({"reason": "Spam"})).await.expect(200);
    let usual = submit(&other, &spam, json!({})).await.expect(403);
    for placement in [json!({}), json!({"team": "ops", "visibility": "everyone"})] {
        assert_eq!(submit(&other, &site, placement).await.expect(403), usual);
    }
    let list = Publisher::start();
    let source = list.serve("/agents.json", Reply::json(&json!([site.url(CARD_PATH)])));
    app.admin.post("/api/v1/admin/sources", json!({"url": source})).await;
    app.crawl().await;
    assert_eq!(found(&app, &other, "").await, [""; 0]);
    let listing = team.get(&path).await.expect(200);
    assert_eq!([&listing["team"], &listing["visibility"]], ["hr", "team"]);
}

#[tokio::test]
async fn hiding_a_listing_is_a_removal_for_outsiders_and_no_news_for_its_team() {
    let app = TestApp::start().await;
    let team = publisher_of(&app, "hr").await;
    let (site, path) = listed(&team, "Payroll", json!({})).await;
    let reader = key(&app, json!({"scope": "read", "teams": ["hr"]})).await;
    let mut cursors = Vec::new();
    for feed in ["changes", "events"] {
        let page = app.get(&format!("/api/v1/{feed}")).await.expect(200);
        cursors.push(format!("/api/v1/{feed}?cursor={}", page["nextCursor"].as_str().unwrap()));
    }
    let news = async |user: &User| {
        let changes = each(&user.get(&cursors[0]).await.expect(200)["changes"], "/op");
        (changes, each(&user.get(&cursors[1]).await.expect(200)["events"], "/type"))
    };
    patch(&team, &path, json!({"visibility": "team"})).await.expect(200);
    assert_eq!(app.get(AGENTS).await.expect(200)["total"], 0);
    assert_eq!(news(&reader).await, (vec!["upsert".to_owned()], vec![]));
    let removal = (vec!["delete".to_owned()], vec!["agent.removed".to_owned()]);
    assert_eq!(news(&app).await, removal);

    // What then happens to it is the team's business.
    let page = app.get(&cursors[0]).await.expect(200)["changes"].take();
    team.delete(&path).await.expect(200);
    submit(&team, &site, json!({})).await.expect(201);
    assert_eq!(news(&app).await, removal);
    assert_eq!(app.get(&cursors[0]).await.expect(200)["changes"], page);

    patch(&team, &path, json!({"visibility": "everyone"})).await.expect(200);
    let (changes, events) = news(&app).await;
    assert_eq!(
        (changes, events.last().unwrap().as_str()),
        (vec!["upsert".to_owned()], "agent.listed")
    );
}

#[tokio::test]
async fn a_listing_stops_being_the_namesake_of_one_that_becomes_hidden() {
    let app = TestApp::start().await;
    let team = publisher_of(&app, "hr").await;
    let (_site, first) = listed(&team, "Payroll", json!({})).await;
    app.compare().await;
    let (_site, second) = listed(&app.admin, "Payroll", json!({})).await;
    app.compare().await;
    assert!(app.get(&second).await.expect(200)["namesakeOf"].is_string());
    patch(&team, &first, json!({"visibility": "team"})).await.expect(200);
    app.compare().await;
    assert!(!app.get(&second).await.text.contains(first.rsplit('/').next().unwrap()));
}
