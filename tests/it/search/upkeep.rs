use std::path::Path;

use serde_json::json;
use sqlx::{AnyConnection, Connection};

use super::{add, add_samples, agent, publish, route};
use crate::support::{Publisher, TestApp, eventually};

#[tokio::test]
async fn the_index_follows_a_changing_card_by_itself() {
    let (app, publisher) = (TestApp::start().await, Publisher::start());
    let total = async |words: &str| {
        app.get(&format!("/api/v1/agents?q={words}")).await.expect(200)["total"].take()
    };
    for (status, subject, former) in [(201, "violins", "pianos"), (200, "pianos", "violins")] {
        let card = agent(&publisher, "Tuner", subject, &[("x", "")]);
        app.admin.submit(&publish(&publisher, &card)).await.expect(status);
        eventually("the card is found", async || total(subject).await == 1).await;
        assert_eq!(total(former).await, 0);
        let stats = async || app.get("/api/v1/stats").await.expect(200);
        eventually("the backlog is gone", async || stats().await["backlog"] == 0).await;
        assert_eq!((total(subject).await, total(former).await), (json!(1), json!(0)));
        assert_eq!(stats().await["semantic"], "off");
    }
}

#[tokio::test]
async fn a_hidden_listing_leaves_no_trace() {
    let app = TestApp::start().await;
    let publisher = add_samples(&app).await;
    let mut card = agent(&publisher, "Zebra", "Zebra weather.", &[("Zebra count", "Counts rain.")]);
    card["skills"][0]["tags"] = json!(["zebras"]);
    let id = add(&app, &publisher, &card).await;
    let hide = format!("/api/v1/admin/agents/{id}/hide");
    app.admin.post(&hide, json!({"reason": "Spam"})).await.expect(200);
    assert_eq!(app.found("q=zebra+weather").await, ["Sky Watch"]);

    for path in ["agents?facets=true", "skills?facets=true", "skills?q=rain", "suggest?q=ze"] {
        let answer = app.get(&format!("/api/v1/{path}")).await;
        assert!(answer.status == 200 && !answer.text.to_lowercase().contains("zebra"), "{path}");
    }
    assert_eq!(route(&app, json!({"task": "Zebra"})).await, json!([]));
    app.get(&format!("/api/v1/agents/{id}/similar")).await.expect(404);
    let stats = app.get("/api/v1/stats").await.expect(200);
    assert_eq!((&stats["agents"], &stats["skills"]), (&json!(5), &json!(7)));
}

fn damage_files(folder: &Path) {
    for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        match std::fs::read(&path) {
            Ok(bytes) if path.extension().is_some_and(|it| it == "json") || bytes.is_empty() => {}
            Ok(mut bytes) => {
                let middle = bytes.len() / 3;
                bytes[middle] ^= 0xFF;
                std::fs::write(path, bytes).unwrap();
            }
            Err(_) => damage_files(&path),
        }
    }
}

#[tokio::test]
async fn a_restart_gives_the_same_answers_whatever_became_of_the_index() {
    let mut app = TestApp::start().await;
    let _publisher = add_samples(&app).await;
    let path = "/api/v1/agents?q=rain+hotel+invoice&facets=true";
    let before = app.get(path).await.expect(200);
    assert_eq!(before["total"], 3);
    let mishaps: [fn(&Path); 3] = [|_| {}, damage_files, |it| std::fs::remove_dir_all(it).unwrap()];
    for mishap in mishaps {
        app = app.restart_with(|config| mishap(&config.search.index_dir)).await;
        assert_eq!(app.get(path).await.expect(200), before);
    }
}

#[tokio::test]
async fn a_damaged_record_keeps_no_other_out_of_the_index() {
    let app = TestApp::start().await;
    let publisher = add_samples(&app).await;
    let id =
        add(&app, &publisher, &agent(&publisher, "Zebra", "Zebra weather.", &[("x", "")])).await;
    let mut database = AnyConnection::connect(&app.database_url).await.unwrap();
    let damage = sqlx::query("UPDATE listings SET card = '{' WHERE id = $1").bind(id);
    damage.execute(&mut database).await.unwrap();

    let app = app.restart_with(|it| std::fs::remove_dir_all(&it.search.index_dir).unwrap()).await;
    assert_eq!(app.found("q=zebra+weather").await, ["Sky Watch"]);
}

#[tokio::test]
async fn the_index_of_another_database_is_not_believed() {
    let first = TestApp::start().await;
    let _publisher = add_samples(&first).await;
    let index_dir = agentdex::app::DataDir::at(first.folder.path()).index_dir();
    first.node.stop().await;

    let second = TestApp::start_with(|config| config.search.index_dir = index_dir).await;
    let publisher = Publisher::start();
    add(&second, &publisher, &agent(&publisher, "Brolly", "Rain.", &[("x", "")])).await;
    assert_eq!(second.found("q=rain").await, ["Brolly"]);
}
