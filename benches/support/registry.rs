//! A release build of `agentdex serve` that reaches only loopback.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use reqwest::RequestBuilder;
use serde_json::{Value, json};

use super::load::{CLIENT, fetch_json, send_all};
use super::process::Process;

pub const BINARY: &str = env!("CARGO_BIN_EXE_agentdex");
pub const TOKEN: &str = "a-token-for-benchmarks-only";

pub struct Registry {
    pub process: Process,
}

impl Registry {
    pub async fn start(data_dir: &Path, arguments: &[&str]) -> anyhow::Result<Self> {
        let mut command = Command::new(BINARY);
        command.args([
            "serve",
            "--only-allowed",
            "--allow=127.0.0.0/8",
            "--log=warn",
            "--admin-token",
            TOKEN,
        ]);
        command.arg("--data-dir").arg(data_dir).args(arguments);
        Ok(Self {
            process: Process::start(command, "--listen", "/api/v1/agents?q=report&mode=keyword")
                .await?,
        })
    }

    pub fn get(&self, path: &str) -> RequestBuilder {
        CLIENT.get(self.process.url(path)).bearer_auth(TOKEN)
    }

    pub fn post(&self, path: &str, body: &Value) -> RequestBuilder {
        CLIENT.post(self.process.url(path)).bearer_auth(TOKEN).json(body)
    }

    pub async fn stats(&self) -> anyhow::Result<Value> {
        fetch_json(self.get("/api/v1/stats")).await
    }

    /// Registers the URLs through the API.
    pub async fn load(&self, urls: &[String]) -> anyhow::Result<()> {
        let requests = urls.iter().map(|url| self.post("/api/v1/agents", &json!({"url": url})));
        send_all(requests, 64, |_, _| {}).await.map(drop)
    }

    /// Waits until so many agents are fully indexed, with their vectors unless the model is off.
    pub async fn wait_until_indexed(&self, agents: usize) -> anyhow::Result<()> {
        for poll in 1.. {
            let stats = self.stats().await?;
            if stats["agents"] == agents && stats["settled"] == true {
                break;
            }
            if poll % 600 == 0 {
                eprintln!("waiting: {stats}");
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        Ok(())
    }
}
