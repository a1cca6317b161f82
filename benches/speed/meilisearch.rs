//! Bare Meilisearch with the same cards, as the peer to measure against.

use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::ensure;
use reqwest::RequestBuilder;
use serde_json::{Value, json};

use crate::support::load::{CLIENT, fetch_json};
use crate::support::process::Process;
use crate::support::publisher::HOSTS;

/// Those that agentdex counts, of which a site would ask Meilisearch for the first two. Both
/// give up to 100 values of each.
pub const FACETS: [&str; 12] = [
    "tags",
    "capabilities",
    "auth",
    "input",
    "output",
    "binding",
    "protocol",
    "signature",
    "verified",
    "health",
    "host",
    "provider",
];

pub struct Meilisearch {
    pub process: Process,
}

impl Meilisearch {
    /// Starts a server that holds the cards.
    pub async fn start(binary: &Path, folder: &Path, cards: &[String]) -> anyhow::Result<Self> {
        let mut command = Command::new(binary);
        command.args(["--no-analytics", "--log-level=ERROR"]).stderr(Stdio::null());
        command.arg("--db-path").arg(folder.join("db")).arg("--dump-dir").arg(folder.join("dumps"));
        let server = Self { process: Process::start(command, "--http-addr", "/health").await? };
        server.load(cards).await?;
        Ok(server)
    }

    /// Loads the cards, unless an earlier run left them there.
    async fn load(&self, cards: &[String]) -> anyhow::Result<()> {
        let stats = fetch_json(CLIENT.get(self.process.url("/stats"))).await?;
        if stats["indexes"]["bare"]["numberOfDocuments"] == cards.len() {
            return Ok(());
        }
        let settings = json!({
            "searchableAttributes": ["name", "tags", "skills", "description", "provider"],
            "displayedAttributes": ["id", "name", "description", "provider", "interfaces", "tags"],
            "filterableAttributes": FACETS,
        });
        let mut tasks = vec![
            fetch_json(CLIENT.patch(self.process.url("/indexes/bare/settings")).json(&settings))
                .await?,
        ];
        let documents = cards
            .iter()
            .enumerate()
            .map(|(id, card)| document(id, card))
            .collect::<anyhow::Result<Vec<_>>>()?;
        for batch in documents.chunks(10_000) {
            tasks.push(
                fetch_json(
                    CLIENT
                        .post(self.process.url("/indexes/bare/documents?primaryKey=id"))
                        .json(batch),
                )
                .await?,
            );
        }
        for task in tasks {
            self.finish(&task["taskUid"]).await?;
        }
        Ok(())
    }

    pub fn search(&self, query: &str, facets: &[&str]) -> RequestBuilder {
        CLIENT
            .post(self.process.url("/indexes/bare/search"))
            .json(&json!({"q": query, "limit": 20, "facets": facets}))
    }

    async fn finish(&self, task: &Value) -> anyhow::Result<()> {
        loop {
            let task = fetch_json(CLIENT.get(self.process.url(&format!("/tasks/{task}")))).await?;
            ensure!(task["status"] != "failed", "{task}");
            if task["status"] == "succeeded" {
                return Ok(());
            }
            tokio::time::sleep(Duration::from_millis(500)).await;
        }
    }
}

fn document(id: usize, card: &str) -> anyhow::Result<Value> {
    let card: Value = serde_json::from_str(card)?;
    let skills = card["skills"].as_array().map_or(&[][..], Vec::as_slice);
    let offered =
        card["capabilities"].as_object().into_iter().flatten().filter(|(_, is_on)| **is_on == true);
    Ok(json!({
        "id": id,
        "name": card["name"],
        "description": card["description"],
        "provider": card["provider"]["organization"],
        "interfaces": card["supportedInterfaces"],
        "tags": skills.iter().flat_map(|skill| skill["tags"].as_array()).flatten().collect::<Vec<_>>(),
        "skills": skills.iter().map(|skill| [&skill["name"], &skill["description"], &skill["examples"]]).collect::<Vec<_>>(),
        "capabilities": offered.map(|(name, _)| name).collect::<Vec<_>>(),
        "auth": if card["securitySchemes"].is_null() { "none" } else { "http" },
        "input": card["defaultInputModes"],
        "output": card["defaultOutputModes"],
        "binding": "JSONRPC",
        "protocol": "1.0",
        "signature": "unsigned",
        "verified": false,
        "health": "unchecked",
        "host": format!("host{}", id % HOSTS),
    }))
}
