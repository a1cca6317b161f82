//! A release build of `agentdex serve` that reaches only loopback.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use agentdex::app::DataDir;
use agentdex::store::Store;
use reqwest::RequestBuilder;
use serde_json::{Value, json};

use super::load::{CLIENT, fetch_json, send_all};
use super::process::Process;

pub const BINARY: &str = env!("CARGO_BIN_EXE_agentdex");
pub const TOKEN: &str = "a-token-for-benchmarks-only";

pub struct Registry {
    pub process: Process,
    /// From the start until everything was indexed, if anyone waited for that.
    pub settled_after: Duration,
}

impl Registry {
    pub async fn start(data_dir: &Path, arguments: &[&str]) -> anyhow::Result<Self> {
        Self::start_with(Command::new(BINARY), data_dir, arguments).await
    }

    /// Takes a command for [`BINARY`] that has its environment set.
    pub async fn start_with(
        mut command: Command,
        data_dir: &Path,
        arguments: &[&str],
    ) -> anyhow::Result<Self> {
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
            settled_after: Duration::ZERO,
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

    /// Registers the URLs through the API. `members` gives the rest of each one's request.
    pub async fn load(
        &self,
        urls: &[String],
        members: impl Fn(usize) -> Value,
    ) -> anyhow::Result<()> {
        let requests = urls.iter().enumerate().map(|(number, url)| {
            let mut body = members(number);
            body["url"] = json!(url);
            self.post("/api/v1/agents", &body)
        });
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

/// Opens the database of a registry that is stopped.
pub async fn open_store(data_dir: &Path) -> anyhow::Result<Store> {
    Ok(Store::open(&DataDir::at(data_dir).database_url()).await?)
}
