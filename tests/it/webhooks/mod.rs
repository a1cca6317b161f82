//! The events API, subscriptions and their deliveries.

mod deliveries;
mod feed;
mod subscriptions;

use futures_util::future::join_all;
use serde_json::{Value, json};

use crate::support::{CARD_PATH, Publisher, Reply, TestApp, User};

const HOOK: &str = "/hook";
const SUBSCRIPTIONS: &str = "/api/v1/subscriptions";

/// A subscription, and the server that receives its deliveries.
pub struct Hook {
    site: Publisher,
    pub path: String,
}

impl Hook {
    pub async fn subscribe(user: &User, mut request: Value) -> Self {
        let site = Publisher::start();
        request["url"] = site.serve(HOOK, Reply::status(204)).into();
        let made = user.post(SUBSCRIPTIONS, request).await.expect(201);
        Self { site, path: format!("{SUBSCRIPTIONS}/{}", made["id"].as_str().unwrap()) }
    }

    /// The bodies that it was sent after the test event.
    pub fn received(&self) -> Vec<Value> {
        self.site.bodies(HOOK).split_off(1)
    }

    fn answer(&self, reply: Reply) {
        self.site.serve(HOOK, reply);
    }
}

/// Does all deliveries that are due now.
pub async fn deliver(app: &TestApp) {
    let deliveries = &app.node.registry.deliveries;
    while let due @ [_, ..] = &deliveries.take_due(100).await.unwrap()[..] {
        join_all(due.iter().map(async |it| deliveries.deliver(it.clone()).await.unwrap())).await;
    }
}

/// Serves the agent's card with another description, and has it fetched.
async fn describe(app: &TestApp, site: &Publisher, description: &str) -> Value {
    let mut card = site.card("Agent");
    card["description"] = json!(description);
    app.admin.submit(&site.serve(CARD_PATH, Reply::json(&card))).await.expect(200)
}

async fn listed(app: &TestApp) -> (Publisher, String) {
    let site = Publisher::with_agent("Agent");
    let id = app.register(&site.url(CARD_PATH)).await;
    (site, id)
}

/// Returns one member of each event.
pub fn each(events: &[Value], pointer: &str) -> Vec<Value> {
    events.iter().map(|event| event.pointer(pointer).cloned().unwrap_or_default()).collect()
}

async fn events(user: &User, query: &str) -> Vec<Value> {
    let page = user.get(&format!("/api/v1/events?{query}")).await.expect(200);
    page["events"].as_array().unwrap().clone()
}
