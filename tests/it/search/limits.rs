//! Search beside very large cards, a backlog and a database that cannot be read.

use std::time::Duration;

use serde_json::{Value, json};
use sqlx::{AnyConnection, Connection};

use super::{add, add_samples, agent, each, publish, route};
use crate::support::{Publisher, TestApp, eventually};

/// A card with so many skills, each described by so many words that nothing else has.
pub(super) fn large_card(publisher: &Publisher, name: &str, skills: usize, words: usize) -> Value {
    let skill = |at: usize| {
        let words: Vec<_> = (0..words).map(|word| format!("w{at}x{word}")).collect();
        json!({"id": format!("s{at}"), "name": "Bulk", "description": words.join(" "), "tags": []})
    };
    let mut card = agent(publisher, name, "Bulk goods.", &[]);
    card["skills"] = (0..skills).map(skill).collect();
    card
}

async fn execute(app: &TestApp, sql: &'static str) {
    let mut database = AnyConnection::connect(&app.database_url).await.unwrap();
    sqlx::query(sql).execute(&mut database).await.unwrap();
}

#[tokio::test]
async fn a_card_of_real_size_is_searchable_to_its_last_word_and_a_larger_one_is_cut() {
    let (app, publisher) = (TestApp::start().await, Publisher::start());
    let mut real = large_card(&publisher, "Real", 365, 12);
    for skill in real["skills"].as_array_mut().unwrap() {
        skill["examples"] =
            json!(["Sends the monthly report to every regional office. ".repeat(9)]);
    }
    assert!(real.to_string().len() > 211_000);
    add(&app, &publisher, &real).await;
    add(&app, &publisher, &large_card(&publisher, "Huge", 1000, 100)).await;

    assert_eq!(app.found("q=w364x11").await[0], "Real");
    assert_eq!(app.found("skill=s999").await, ["Huge"]);
    assert_eq!(app.found("q=w999x99").await, [""; 0]);
}

#[tokio::test]
async fn answers_stay_small_whatever_a_card_holds() {
    let (app, publisher) = (TestApp::start().await, Publisher::start());
    let mut card = agent(&publisher, "Wide", &"wide ".repeat(20_000), &[("Wide", "Wide.")]);
    let interface = |at| {
        let url = publisher.url(&format!("/{at}{}", "p".repeat(1900)));
        json!({"url": url, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"})
    };
    card["supportedInterfaces"] = (0..32).map(interface).collect();
    card["skills"][0]["tags"] = (0..100).map(|at| format!("wide{at}{}", "𝒜".repeat(240))).collect();
    add(&app, &publisher, &card).await;
    for path in ["agents?q=wide&facets=true", "skills?facets=true", "suggest?q=wide&limit=100"] {
        let answer = app.get(&format!("/api/v1/{path}")).await;
        assert!(answer.text.contains("Wide") && answer.text.len() < 16_000, "{path}");
    }
    let candidates = route(&app, json!({"task": "Wide"})).await.to_string();
    assert!(candidates.contains("Wide") && candidates.len() < 4000);
}

#[tokio::test]
async fn removals_and_newcomers_go_ahead_of_another_sites_backlog() {
    let (app, flood) = (TestApp::start().await, Publisher::start());
    let mut ids = Vec::new();
    for at in 0..12 {
        let card = large_card(&flood, &format!("Flood {at}"), 300, 200);
        ids.push(app.admin.submit(&publish(&flood, &card)).await.expect(201)["id"].take());
    }
    let _samples = add_samples(&app).await;

    // With no index, all seventeen wait again, and the samples have the newest changes.
    let app = app.restart_with(|it| std::fs::remove_dir_all(&it.search.index_dir).unwrap()).await;
    let total =
        async |q: &str| app.get(&format!("/api/v1/agents?{q}")).await.expect(200)["total"].take();
    eventually("a flood card is indexed", async || total("name=Flood+0").await == 1).await;
    assert_eq!(total("q=rain").await, 1);
    for (at, id) in ids.iter().enumerate().rev().step_by(11) {
        let hide = format!("/api/v1/admin/agents/{}/hide", id.as_str().unwrap());
        app.admin.post(&hide, json!({"reason": "Spam"})).await.expect(200);
        assert_eq!(total(&format!("name=Flood+{at}")).await, 0);
    }
    assert_eq!(app.found("q=bulk").await.len(), 10);
}

#[tokio::test]
async fn a_node_that_cannot_follow_the_database_refuses_until_it_can() {
    let app = TestApp::start().await;
    let _publisher = add_samples(&app).await;
    let status = async || app.post("/api/v1/route", json!({"task": "Sky Watch"})).await.status;
    app.clock.advance(Duration::from_secs(86_400));
    assert_eq!(status().await, 200);

    execute(&app, "ALTER TABLE changes RENAME TO unreachable").await;
    eventually("routing is refused", async || status().await == 503).await;
    for path in ["agents?q=rain", "agents", "skills", "suggest?q=sky"] {
        app.get(&format!("/api/v1/{path}")).await.expect(503);
    }
    execute(&app, "ALTER TABLE unreachable RENAME TO changes").await;
    eventually("routing works again", async || status().await == 200).await;
}

#[tokio::test]
async fn vectors_leave_with_their_listing_and_are_read_in_bounded_pages() {
    let app = TestApp::start().await;
    let _publisher = add_samples(&app).await;
    let (store, listed) = (app.store().await, app.get("/api/v1/agents").await.expect(200));
    let (ids, bytes) = (each(&listed["results"], "id"), vec![0; 3 << 20]);
    store.save_vectors(&Vec::from_iter(ids.iter().map(|&id| (id, &*bytes)))).await.unwrap();
    assert_eq!(store.vectors_after("", 1000).await.unwrap().len(), 2);

    execute(
        &app,
        "INSERT INTO vectors (listing_id, vectors) SELECT 'erased', vectors FROM vectors LIMIT 1",
    )
    .await;
    let hide = format!("/api/v1/admin/agents/{}/hide", ids[0]);
    app.admin.post(&hide, json!({"reason": "Spam"})).await.expect(200);
    let gone = [ids[0].to_owned(), "erased".to_owned()];
    eventually("they are collected", async || store.vectors(&gone).await.unwrap().is_empty()).await;
    assert_eq!(store.vectors(&[ids[1].to_owned()]).await.unwrap().len(), 1);
}
