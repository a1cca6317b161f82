//! Wiring one node together, and taking it down in order. The binary and the tests both start here.

mod data_dir;

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;

use actix_web::dev::ServerHandle;
use anyhow::Context;
pub use data_dir::DataDir;
use ipnet::IpNet;
use tokio::task::JoinHandle;
use tokio_util::sync::CancellationToken;

use crate::fetch::Dns;
use crate::jobs::Jobs;
use crate::model::Clock;
use crate::registry::search::SearchSettings;
use crate::registry::{Registry, Settings};
use crate::store::Store;
use crate::web;

pub struct Config {
    pub listener: TcpListener,
    pub trusted_proxies: Vec<IpNet>,
    pub database_url: String,
    pub settings: Settings,
    pub search: SearchSettings,
    pub dns: Arc<dyn Dns>,
    pub clock: Clock,
}

/// A node that is serving. It crawls once `start_jobs` is called.
pub struct Node {
    pub address: SocketAddr,
    pub registry: Arc<Registry>,
    server: ServerHandle,
    indexer: JoinHandle<()>,
    stop_indexer: CancellationToken,
    jobs: Option<Jobs>,
}

impl Node {
    pub async fn start(config: Config) -> anyhow::Result<Self> {
        let store = Store::open(&config.database_url).await.context("cannot open the database")?;
        let registry = Arc::new(
            Registry::open(config.settings, config.search, store, config.dns, config.clock).await?,
        );
        // With an index server down the rest still works, and the indexer catches up later.
        if let Err(error) = registry.sync_index().await {
            tracing::warn!(%error, "search is not up to date yet");
        }
        let stop_indexer = CancellationToken::new();
        let indexer = tokio::spawn(registry.clone().keep_index_current(stop_indexer.clone()));

        let address = config.listener.local_addr()?;
        let running = web::serve(registry.clone(), config.listener, config.trusted_proxies)?;
        let server = running.handle();
        tokio::spawn(running);
        Ok(Self { address, registry, server, indexer, stop_indexer, jobs: None })
    }

    pub async fn start_jobs(&mut self) -> anyhow::Result<()> {
        self.jobs = Some(Jobs::start(self.registry.clone()).await?);
        Ok(())
    }

    /// Lets requests under way finish, then gives up leases and closes the index and the database.
    pub async fn stop(self) {
        self.server.stop(true).await;
        if let Some(jobs) = self.jobs {
            jobs.stop().await;
        }
        self.stop_indexer.cancel();
        if let Err(error) = self.indexer.await {
            tracing::warn!(%error, "the indexer had failed");
        }
        self.registry.close().await;
    }
}
