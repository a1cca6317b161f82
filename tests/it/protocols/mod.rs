//! The A2A wire protocol, the console and the standard protocols, against the demo's agents.

mod ard;
mod console;
mod credentials;
mod mcp;
mod probes;
mod registry_agent;

use std::collections::HashMap;
use std::ops::Deref;

use agentdex::demo;
use serde_json::{Value, json};

use crate::support::{Response, TestApp};

/// A registry that lists the demo's agents, and lets anyone call them.
struct Demo {
    app: TestApp,
    ids_by_name: HashMap<String, String>,
}

impl Demo {
    async fn start() -> Self {
        let urls = demo::start().await.unwrap().urls();
        let app = TestApp::start_with(|config| {
            urls.iter().for_each(|url| config.settings.policy.open_to_anyone(url));
        })
        .await;
        let mut ids_by_name = HashMap::new();
        for url in urls {
            let listing = app.admin.submit(url.as_str()).await.expect(201);
            ids_by_name.insert(text(&listing["name"]), text(&listing["id"]));
        }
        app.crawl().await;
        Self { app, ids_by_name }
    }

    fn id(&self, name: &str) -> &str {
        &self.ids_by_name[name]
    }

    fn path(&self, name: &str, rest: &str) -> String {
        format!("/api/v1/agents/{}/{rest}", self.id(name))
    }
}

impl Deref for Demo {
    type Target = TestApp;

    fn deref(&self) -> &TestApp {
        &self.app
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap().to_owned()
}

#[track_caller]
fn events(response: &Response) -> Vec<Value> {
    response.expect(200);
    response.text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn rpc(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": 7, "method": method, "params": params})
}
