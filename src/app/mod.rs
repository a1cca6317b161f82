//! Wiring one node together, and taking it down in order. The binary and the tests both start here.

mod config_file;
mod data_dir;

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;

use actix_web::dev::ServerHandle;
use anyhow::Context;
pub use config_file::ConfigFile;
pub use data_dir::DataDir;
use ipnet::IpNet;

use crate::fetch::Dns;
use crate::jobs::{Scheduler, Supervisor, Workers, schedule_indexing};
use crate::model::Clock;
use crate::registry::search::SearchSettings;
use crate::registry::{Registry, Settings};
use crate::store::Store;
use crate::web;

/// Everything that a node is built from.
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
    store: Store,
    server: ServerHandle,
    supervisor: Supervisor,
    scheduler: Scheduler,
    workers: Option<Workers>,
}

impl Node {
    /// Opens the database and the index, and starts to serve.
    pub async fn start(config: Config) -> anyhow::Result<Self> {
        let store = Store::open(&config.database_url).await.context("cannot open the database")?;
        let registry = Arc::new(
            Registry::open(config.settings, config.search, store.clone(), config.dns, config.clock)
                .await?,
        );
        let supervisor = Supervisor::default();
        let scheduler = Scheduler::start(supervisor.clone()).await?;
        schedule_indexing(&scheduler, &registry.search).await?;

        let address = config.listener.local_addr()?;
        let running = web::serve(registry.clone(), config.listener, config.trusted_proxies)?;
        let server = running.handle();
        supervisor.spawn("http", async { _ = running.await });
        let writer = store.clone();
        supervisor.spawn("saves", async move { writer.writer_failure().await });
        Ok(Self { address, registry, store, server, supervisor, scheduler, workers: None })
    }

    /// Starts crawling, sending webhooks and the other background jobs.
    pub async fn start_jobs(&mut self) -> anyhow::Result<()> {
        self.workers = Some(Workers::start(&self.scheduler, &self.registry).await?);
        Ok(())
    }

    /// Waits until a task that the node cannot do without has ended, and returns its name.
    pub async fn failure(&self) -> &'static str {
        self.supervisor.failure().await
    }

    /// Lets requests under way finish, then gives up leases and closes the index and the database.
    pub async fn stop(self) {
        self.server.stop(true).await;
        self.scheduler.stop().await;
        if let Some(workers) = self.workers {
            workers.give_up_leases().await;
        }
        self.registry.search.close().await;
        self.store.close().await;
    }
}
