//! Search through the API and the command line.

mod command_line;
mod facets;
mod filters;
mod findability;
mod limits;
mod meaning;
mod meilisearch;
mod models;
mod paging;
mod route;
mod router;
mod steps;
mod upkeep;
mod words;

use std::time::Duration;

use agentdex::model::search::{ModelSet, SearchQuery};
use agentdex::registry::search::ModelSettings;
use serde_json::{Value, json};

use crate::support::{Publisher, Reply, TestApp};

/// A card for one of the publisher's endpoints. Each skill is a name and a description.
fn agent(publisher: &Publisher, name: &str, description: &str, skills: &[(&str, &str)]) -> Value {
    let skills = skills.iter().map(|(name, description)| {
        let id = name.to_lowercase().replace(' ', "-");
        json!({"id": id, "name": name, "description": description, "tags": []})
    });
    let mut card = publisher.card(name);
    card["supportedInterfaces"][0]["url"] = publisher.url(&format!("/{}", slug(name))).into();
    card["description"] = description.into();
    card["skills"] = skills.collect();
    card
}

fn slug(name: &str) -> String {
    hex::encode(name)
}

/// Serves the card at an address that goes by its name, and returns that address.
fn publish(publisher: &Publisher, card: &Value) -> String {
    publisher.serve(&format!("/{}.json", slug(card["name"].as_str().unwrap())), Reply::json(card))
}

async fn add(app: &TestApp, publisher: &Publisher, card: &Value) -> String {
    app.register(&publish(publisher, card)).await
}

/// Lists five agents with little in common.
async fn add_samples(app: &TestApp) -> Publisher {
    let publisher = Publisher::start();
    let samples: [(_, _, &[_]); 5] = [
        (
            "Sky Watch",
            "Weather forecasts for any city.",
            &[("Forecast", "Predicts rain and temperature."), ("Storm alerts", "Warns of storms.")],
        ),
        (
            "Trip Planner",
            "Arranges travel.",
            &[("bookFlight", "Reserves airline tickets."), ("find_hotel", "Finds a room.")],
        ),
        ("Ledger", "Bookkeeping for a café.", &[("Invoices", "Writes and sends invoices.")]),
        ("Polyglot", "Translation of documents.", &[("Translate", "Puts text into French.")]),
        ("Chef", "Cooking ideas.", &[("Recipes", "Suggests dishes from ingredients.")]),
    ];
    for (name, description, skills) in samples {
        add(app, &publisher, &agent(&publisher, name, description, skills)).await;
    }
    publisher
}

/// The models in the folder that `MODEL_DIR` names. They are downloaded there if missing.
fn models(set: ModelSet) -> ModelSettings {
    let folder = std::env::var("MODEL_DIR").expect("MODEL_DIR is set").into();
    ModelSettings { set, folder, hub: "https://huggingface.co".parse().unwrap() }
}

/// Waits for the models and every card's vectors. A first download may take minutes.
async fn settled(app: &TestApp) {
    let wait = async {
        while app.get("/api/v1/stats").await.expect(200)["settled"] != true {
            tokio::time::sleep(Duration::from_millis(200)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(900), wait).await.expect("the node settles");
}

fn q(text: &str) -> String {
    SearchQuery::new(text).to_query_string()
}

/// One text member of each object in a list.
fn each<'a>(list: &'a Value, member: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|item| item[member].as_str().unwrap()).collect()
}

async fn route(app: &TestApp, request: Value) -> Value {
    app.post("/api/v1/route", request).await.expect(200)["candidates"].take()
}
