//! Invented agents on loopback, each on a port of its own, for the demo to crawl and call.
//!
//! A file in `agents/` holds one agent: its card, and the scripts from which it answers. Between
//! them they show each protocol version, binding, signature verdict and task state.

mod agent;
mod http;
mod script;
mod tasks;

use std::net::{Ipv4Addr, TcpListener};

use actix_web::dev::ServerHandle;
use actix_web::{App, HttpServer, web};
use url::Url;

use agent::DemoAgent;
use http::AgentsByPort;

const DEFINITIONS: [&str; 13] = [
    include_str!("agents/images.json"),
    include_str!("agents/wallet.json"),
    include_str!("agents/calendar.json"),
    include_str!("agents/parcels.json"),
    include_str!("agents/recipes.json"),
    include_str!("agents/translator.json"),
    include_str!("agents/invoices.json"),
    include_str!("agents/code-review.json"),
    include_str!("agents/currency.json"),
    include_str!("agents/summaries.json"),
    include_str!("agents/research.json"),
    include_str!("agents/trips.json"),
    include_str!("agents/weather.json"),
];

/// The running demo agents.
pub struct DemoAgents {
    urls: Vec<Url>,
    server: ServerHandle,
}

/// Starts every demo agent, each on a free loopback port.
pub async fn start() -> anyhow::Result<DemoAgents> {
    let (mut agents, mut listeners, mut urls) = (AgentsByPort::new(), Vec::new(), Vec::new());
    for definition in DEFINITIONS {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let address = listener.local_addr()?;
        let origin = format!("http://{address}");
        agents.insert(address.port(), DemoAgent::new(definition, &origin)?);
        urls.push(origin.parse()?);
        listeners.push(listener);
    }
    let agents = web::Data::new(agents);
    let app = move || App::new().app_data(agents.clone()).default_service(web::to(http::answer));
    let server = HttpServer::new(app).workers(1).disable_signals();
    let server = listeners.into_iter().try_fold(server, HttpServer::listen)?.run();
    let handle = server.handle();
    tokio::spawn(server);
    Ok(DemoAgents { urls, server: handle })
}

impl DemoAgents {
    /// Returns each agent's origin.
    pub fn urls(&self) -> Vec<Url> {
        self.urls.clone()
    }

    /// Stops the agents without waiting for their requests.
    pub async fn stop(self) {
        self.server.stop(false).await;
    }
}
