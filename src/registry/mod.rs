//! Use cases and authorisation. Every door calls these, so all see the same catalog and limits.

mod access;
mod address;
mod admin;
pub mod console;
mod crawl;
mod discovery;
mod draft;
mod error;
mod history;
mod identity;
pub mod inspect;
pub mod judge;
mod limits;
mod ownership;
mod permissions;
mod read;
pub mod search;
mod settings;
mod submit;
mod twins;
mod upkeep;

use std::sync::Arc;

pub use access::{Access, SESSION_LIFETIME};
pub use crawl::{HostSignal, Postponement, VISITS_PER_HOST, VisitResult};
pub use discovery::read_directory;
pub use error::{Error, Result};
pub use limits::{Allowance, Limiter};
pub use permissions::{Permissions, require_admin};
pub use read::{ChangePage, Dossier};
pub use settings::Settings;
pub use submit::Submitted;

use crate::fetch::{Dns, Fetcher};
use crate::model::Clock;
use crate::store::Store;

pub struct Registry {
    settings: Settings,
    pub(crate) clock: Clock,
    pub(crate) store: Store,
    pub search: Arc<search::Search>,
    pub access: Arc<Access>,
    fetcher: Fetcher,
    inspector: inspect::Inspector,
    limits: limits::Limits,
    crawler: crawl::Crawler,
    console: console::Console,
    identity: identity::Identity,
}

impl Registry {
    pub async fn open(
        settings: Settings,
        search: search::SearchSettings,
        store: Store,
        dns: Arc<dyn Dns>,
        clock: Clock,
    ) -> anyhow::Result<Self> {
        let user_agent =
            format!("agentdex/{} (+{})", env!("CARGO_PKG_VERSION"), settings.url("/crawler"));
        let fetcher = Fetcher::new(settings.policy.clone(), dns, &user_agent)?;
        let judge = judge::Judge::new(fetcher.clone(), clock.clone(), settings.key_set_lifetime());
        Ok(Self {
            search: Arc::new(search::Search::open(search, settings.permissions(), &store).await?),
            access: Arc::new(Access::new(&settings, store.clone(), clock.clone())),
            inspector: inspect::Inspector::new(fetcher.clone(), judge),
            limits: limits::Limits::new(),
            crawler: crawl::Crawler::default(),
            console: console::Console::default(),
            identity: identity::Identity::open(&settings, &store).await?,
            settings,
            clock,
            store,
            fetcher,
        })
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn clock(&self) -> &Clock {
        &self.clock
    }

    pub async fn close(&self) {
        self.store.close().await;
    }
}
