//! The full set of models: getting them, and searching and routing across languages.

use agentdex::app::Config;
use agentdex::model::search::ModelSet;
use agentdex::registry::search::ModelSettings;
use serde_json::{Value, json};

use super::steps::{add_exchange, add_pretenders};
use super::{add, add_samples, agent, each, facets, models, q, route, settled};
use crate::support::{Publisher, Reply, TestApp, eventually};

fn use_all_models(config: &mut Config) {
    config.search.models = Some(models(ModelSet::Full));
}

async fn stats(app: &TestApp) -> Value {
    app.get("/api/v1/stats").await.expect(200)
}

#[tokio::test]
async fn a_wrong_download_is_not_kept_and_words_serve_meanwhile() {
    let (hub, folder) = (Publisher::start(), tempfile::tempdir().unwrap());
    let path = "/hf/Xenova/all-MiniLM-L6-v2/resolve/751bff37182d3f1213fa05d7196b954e230abad9/*";
    hub.serve(path, Reply::bytes("not the pinned file"));
    let (set, hub_url) = (ModelSet::Full, hub.url("/hf/").parse().unwrap());
    let settings = ModelSettings { set, folder: folder.path().into(), hub: hub_url };
    let app = TestApp::start_with(|config| config.search.models = Some(settings)).await;
    let _publisher = add_samples(&app).await;
    eventually("the failure shows", async || {
        stats(&app).await["semanticDetail"] == "a model could not be downloaded; trying again"
    })
    .await;
    assert!(!hub.requests(&path.replace('*', "tokenizer.json")).is_empty());
    assert!(!folder.path().join("tokenizer.json").exists());
    assert_eq!(stats(&app).await["settled"], false);
    assert_eq!(app.found("q=rain").await, ["Sky Watch"]);
}

#[tokio::test]
#[ignore = "needs the models"]
async fn any_language_finds_any_other_also_among_cards_that_the_small_model_embedded() {
    let app = TestApp::start_with(|it| it.search.models = Some(models(ModelSet::Small))).await;
    let publisher = add_samples(&app).await;
    for (name, text) in [
        ("Hikaya", "يروي القصص للأطفال قبل النوم"),
        ("Werkstatt", "Findet eine Werkstatt, die das Auto repariert."),
    ] {
        add(&app, &publisher, &agent(&publisher, name, text, &[("Main", text)])).await;
    }
    settled(&app).await;
    let app = app.restart_with(use_all_models).await;
    settled(&app).await;
    for (task, name) in [
        ("北京的天气怎么样", "Sky Watch"),
        ("какая погода завтра в Москве", "Sky Watch"),
        ("Wettervorhersage", "Sky Watch"),
        ("quiero reservar un vuelo", "Trip Planner"),
        ("tell my kids a bedtime story", "Hikaya"),
        ("отремонтировать машину", "Werkstatt"),
        ("wether forcast", "Sky Watch"),
    ] {
        assert_eq!(app.found(&q(task)).await[0], name, "{task}");
        assert_eq!(route(&app, json!({"task": task})).await[0]["name"], name, "{task}");
    }
    for task in ["Renew my passport", "Сыграй со мной в нарды", "asdfgh qwrtzp"] {
        assert_eq!(route(&app, json!({"task": task})).await, json!([]), "{task}");
    }
    assert!(app.found("q=asdfgh+qwrtzp").await.is_empty());
    let rows = app.store().await.vectors_after("", 10).await.unwrap();
    assert!(rows.iter().all(|it| it.2.is_some()));
    // A rebuilt index reads these, and without the stamp would go over every agent again.
    assert_eq!(app.store().await.vectors(&[rows[0].0.clone()]).await.unwrap(), rows[..1]);
}

#[tokio::test]
#[ignore = "needs the models"]
async fn names_tags_and_examples_win_no_task_with_either_set() {
    for set in [ModelSet::Small, ModelSet::Full] {
        let app = TestApp::start_with(|config| config.search.models = Some(models(set))).await;
        let publisher = Publisher::start();
        add_pretenders(&app, &publisher).await;
        settled(&app).await;
        let task = json!({"task": "Convert 250 dollars to euros"});
        assert_eq!(route(&app, task.clone()).await, json!([]), "{set}");
        add_exchange(&app, &publisher).await;
        settled(&app).await;
        assert_eq!(each(&route(&app, task).await, "name"), ["Tally"], "{set}");
    }
}

#[tokio::test]
#[ignore = "needs the models"]
async fn facets_hold_for_matches_by_meaning_and_a_filter_finds_the_last_of_them() {
    let app = TestApp::start_with(|it| it.search.models = Some(models(ModelSet::Small))).await;
    let publisher = facets::add_mixed(&app, 70).await;
    let text = "Advises farmers on frost, sunshine and wind.";
    let mut card = agent(&publisher, "Almanac", text, &[("Advise", text)]);
    card["skills"][0]["tags"] = json!(["rare"]);
    add(&app, &publisher, &card).await;
    settled(&app).await;
    assert!(!app.found("q=weather&limit=50").await.contains(&"Almanac".into()));
    assert_eq!(app.found("q=weather&tag=rare").await, ["Almanac"]);
    for search in ["q=weather", "q=will+it+snow+or+rain&protocol=0.3"] {
        facets::assert_true_facets(&app, search).await;
    }
}
