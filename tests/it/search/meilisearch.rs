//! The copy in Meilisearch. Tests that need the server take it from `MEILI_URL` and `MEILI_KEY`.

use agentdex::app::Config;
use agentdex::registry::search::MeiliSettings;
use serde_json::{Value, json};

use super::{add, add_samples, agent, each, publish};
use crate::protected::{configuration, profile};
use crate::support::{Publisher, Reply, Response, TestApp, User, eventually};

fn variable(name: &str) -> String {
    std::env::var(name).unwrap()
}

fn use_meilisearch(config: &mut Config) {
    config.search.meili =
        Some(MeiliSettings { url: variable("MEILI_URL"), key: Some(variable("MEILI_KEY")) });
}

fn server() -> User {
    User::anonymous(&variable("MEILI_URL")).with_token(&variable("MEILI_KEY"))
}

async fn index_path(app: &TestApp, kind: &str) -> String {
    format!("/indexes/agentdex-{}-v1-{kind}", app.store().await.catalog_id())
}

/// Waits until Meilisearch holds so many agents and skills.
async fn holds(app: &TestApp, agents: usize, skills: usize) {
    for (kind, count) in [("agents", agents), ("skills", skills)] {
        let path = index_path(app, kind).await + "/documents?limit=0";
        let total =
            async || serde_json::from_str::<Value>(&server().get(&path).await.text).unwrap();
        eventually(kind, async || total().await["total"] == count).await;
    }
}

async fn suggested(app: &TestApp, typed: &str) -> Vec<String> {
    let answer = app.get(&format!("/api/v1/suggest?q={typed}")).await.expect(200);
    each(&answer["suggestions"], "text").into_iter().map(str::to_owned).collect()
}

async fn hide(app: &TestApp, name: &str) {
    let found = app.get(&format!("/api/v1/agents?name={name}")).await.expect(200);
    let path = format!("/api/v1/admin/agents/{}/hide", each(&found["results"], "id")[0]);
    app.admin.post(&path, json!({"reason": "Spam"})).await.expect(200);
}

#[tokio::test]
#[ignore = "needs Meilisearch"]
async fn it_holds_readable_documents_and_answers_suggestions() {
    let app = TestApp::start_with(use_meilisearch).await;
    let publisher = add_samples(&app).await;
    holds(&app, 5, 7).await;
    let path = index_path(&app, "skills").await + "/search";
    let found = server().post(&path, json!({"q": "airline"})).await.expect(200);
    assert_eq!(each(&found["hits"], "agentName"), ["Trip Planner"]);

    // Only Meilisearch corrects two mistakes in a word.
    eventually("it suggests", async || suggested(&app, "Trxnslaxe").await == ["Translate"]).await;
    hide(&app, "Polyglot").await;
    assert_eq!(suggested(&app, "Trxnslaxe").await, [""; 0]);
    holds(&app, 4, 6).await;

    let fewer_skills = agent(&publisher, "Sky Watch", "Weather.", &[("Forecast", "")]);
    app.admin.submit(&publish(&publisher, &fewer_skills)).await.expect(200);
    holds(&app, 4, 5).await;
}

#[tokio::test]
#[ignore = "needs Meilisearch"]
async fn what_is_hidden_while_it_is_away_leaves_it_and_two_nodes_settle() {
    let app = TestApp::start_with(use_meilisearch).await;
    let _publisher = add_samples(&app).await;
    holds(&app, 5, 7).await;
    let app = app.restart_with(|config| config.search.meili = None).await;
    hide(&app, "Chef").await;
    let app = app.restart_with(use_meilisearch).await;
    let other = TestApp::start_with(|config| {
        use_meilisearch(config);
        config.database_url = app.database_url.clone();
    });
    let other = other.await;
    hide(&other, "Ledger").await;
    holds(&app, 3, 5).await;

    let index = index_path(&app, "state").await.replace("/indexes/", "");
    let tasks = async || server().get(&format!("/tasks?indexUids={index}&limit=1")).await.text;
    eventually("neither node writes any more", async || {
        let before = tasks().await;
        tokio::time::sleep(std::time::Duration::from_millis(2500)).await;
        tasks().await == before
    })
    .await;
}

#[tokio::test]
#[ignore = "needs Meilisearch"]
async fn what_it_loses_is_filled_again() {
    let app = TestApp::start_with(use_meilisearch).await;
    let _publisher = add_samples(&app).await;
    let (agents, skills) = (index_path(&app, "agents").await, index_path(&app, "skills").await);
    for lost in [format!("{agents}/documents"), skills, agents] {
        eventually("it is current", async || suggested(&app, "Trxnslaxe").await.len() == 1).await;
        let task = format!("/tasks/{}", server().delete(&lost).await.expect(202)["taskUid"]);
        eventually("it is lost", async || server().get(&task).await.text.contains("succeeded"))
            .await;
        holds(&app, 5, 7).await;
    }
}

#[tokio::test]
async fn no_request_fails_while_it_is_down_or_silent() {
    let (down, silent) = (Publisher::start(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    down.stop().await;
    for url in [down.url(""), format!("http://{}", silent.local_addr().unwrap())] {
        let meili = MeiliSettings { url, key: None };
        let app = TestApp::start_with(|config| config.search.meili = Some(meili)).await;
        let publisher = Publisher::start();
        add(&app, &publisher, &agent(&publisher, "Brolly", "Rain.", &[("x", "")])).await;
        assert_eq!(app.found("q=rain").await, ["Brolly"]);
        assert_eq!(suggested(&app, "bro").await, ["Brolly"]);
    }
}

#[tokio::test]
#[ignore = "needs Meilisearch"]
async fn it_never_holds_a_listing_that_only_a_team_sees() {
    let app = TestApp::start_with(use_meilisearch).await;
    let publisher = add_samples(&app).await;
    let id =
        add(&app, &publisher, &agent(&publisher, "Payroll", "Pays.", &[("Payslips", "")])).await;
    let documents = async |kind| {
        let path = index_path(&app, kind).await + "/documents?limit=100";
        server().get(&path).await.text
    };
    eventually("the copy", async || documents("skills").await.contains("Payslips")).await;
    let hide = app.admin.request(reqwest::Method::PATCH, &format!("/api/v1/agents/{id}"));
    Response::to(hide.json(&json!({"team": "hr", "visibility": "team"}))).await.expect(200);
    for kind in ["agents", "skills"] {
        eventually("the removal", async || !documents(kind).await.contains(&id)).await;
    }
    assert_eq!(suggested(&app, "paysl").await, [""; 0]);
    app.node.registry.search.sync_index().await.unwrap();
    assert!(app.admin.get("/api/v1/suggest?q=paysl").await.text.contains("Payslips"));
}

#[tokio::test]
#[ignore = "needs Meilisearch"]
async fn it_never_holds_the_skills_of_an_extended_card() {
    let site = Publisher::start();
    let folder = tempfile::TempDir::new().unwrap();
    let table = profile(&[&site], "bearer_token_file = 'token'");
    let app = TestApp::start_with(|config| {
        use_meilisearch(config);
        config.settings.fetch_profiles = configuration(&folder, &table).unwrap().fetch;
    })
    .await;
    let mut card = site.card("Ledger");
    card["capabilities"]["extendedAgentCard"] = json!(true);
    let url = site.serve("/card.json", Reply::json(&card));
    card["skills"][0] = json!({"id": "chargebacks", "name": "Chargebacks"});
    site.serve("/rpc", Reply::json(&json!({"result": card})));
    app.admin.post("/api/v1/agents", json!({"url": url, "team": "payments"})).await.expect(201);
    assert_eq!(app.found("q=chargebacks").await, ["Ledger"]);
    holds(&app, 1, 1).await;
    for kind in ["agents", "skills"] {
        let documents = server().get(&(index_path(&app, kind).await + "/documents")).await.text;
        assert!(documents.contains("Ledger") && !documents.contains("hargebacks"), "{documents}");
    }
}
