//! Search use cases, on an index that follows the change rows.

mod embed;
mod follow;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::{Mutex, watch};

use super::{Error, Permissions, Result};
use crate::fetch::trusted_client;
use crate::index::{Embedder, Index, Meili, SearchError, Source};
pub use crate::index::{MeiliSettings, highlights};
use crate::model::Principal;
use crate::model::search::{
    AgentResult, Filter, Results, RouteAnswer, RouteRequest, SearchQuery, SkillResult, Stats,
    Suggestion,
};
use crate::store::Store;

/// How long a search waits for this node's own latest writes to reach the index.
const FRESHNESS_WAIT: Duration = Duration::from_millis(25);
const WITHDRAWAL_WAIT: Duration = Duration::from_secs(5);
const MEILI_TIMEOUT: Duration = Duration::from_secs(60);

pub struct SearchSettings {
    pub index_dir: PathBuf,
    /// Where the model is kept. With none, search goes by words alone.
    pub model_dir: Option<PathBuf>,
    pub meili: Option<MeiliSettings>,
}

pub struct Search {
    store: Store,
    permissions: Permissions,
    index: Arc<Index>,
    model_dir: Option<PathBuf>,
    /// Held while changes are applied, so that they arrive in order.
    following: Mutex<()>,
    /// The last change applied, and the last that the snapshot on disk includes.
    applied: watch::Sender<i64>,
    saved: Mutex<i64>,
}

impl Search {
    pub async fn open(
        settings: SearchSettings,
        permissions: Permissions,
        store: &Store,
    ) -> anyhow::Result<Self> {
        let SearchSettings { index_dir, model_dir, meili } = settings;
        let source = Source {
            catalog_id: store.catalog_id().to_owned(),
            last_sequence: store.last_sequence().await?,
        };
        let connect = |settings| {
            // Meilisearch sends a compressed answer in pieces, which Nagle's algorithm holds for 40 ms.
            let client = trusted_client().no_gzip().timeout(MEILI_TIMEOUT).build();
            client.map(|client| Meili::new(settings, client, store.catalog_id()))
        };
        let (meili, embedder) =
            (meili.map(connect).transpose()?, Embedder::new(model_dir.is_some()));
        let open = move || Index::open(&index_dir, source, meili, embedder);
        let index = tokio::task::spawn_blocking(open).await??;
        Ok(Self {
            store: store.clone(),
            permissions,
            applied: watch::Sender::new(index.sequence()),
            saved: Mutex::new(index.sequence()),
            index: Arc::new(index),
            model_dir,
            following: Mutex::default(),
        })
    }
}

impl From<SearchError> for Error {
    fn from(error: SearchError) -> Self {
        match error {
            SearchError::Invalid(message) => Self::Invalid(message),
            SearchError::Unavailable(message) => Self::Unavailable(message),
            SearchError::Failed(cause) => Self::Internal(cause),
        }
    }
}

impl Search {
    pub async fn search_agents(
        &self,
        principal: &Principal,
        query: &SearchQuery,
    ) -> Result<Results<AgentResult>> {
        Ok(self.index_for(principal, query).await?.agents(query).await?)
    }

    pub async fn search_skills(
        &self,
        principal: &Principal,
        query: &SearchQuery,
    ) -> Result<Results<SkillResult>> {
        Ok(self.index_for(principal, query).await?.skills(query).await?)
    }

    pub async fn suggest(
        &self,
        principal: &Principal,
        typed: &str,
        limit: usize,
    ) -> Result<Vec<Suggestion>> {
        let query = SearchQuery { limit, ..SearchQuery::new(typed) };
        Ok(self.index_for(principal, &query).await?.suggest(typed, limit).await?)
    }

    /// The listed agents most like a listed one.
    pub async fn similar(
        &self,
        principal: &Principal,
        id: &str,
        limit: usize,
    ) -> Result<Vec<AgentResult>> {
        let query = SearchQuery { limit, ..SearchQuery::default() };
        self.index_for(principal, &query).await?.similar(id, limit).await?.ok_or(Error::NotFound)
    }

    /// A stretch of the listed ids, the oldest first.
    pub async fn listed_ids(
        &self,
        principal: &Principal,
        offset: usize,
        limit: usize,
    ) -> Result<Vec<String>> {
        Ok(self.index_for(principal, &SearchQuery::default()).await?.ids(offset, limit))
    }

    pub async fn route(
        &self,
        principal: &Principal,
        request: &RouteRequest,
    ) -> Result<RouteAnswer> {
        let (limit, filters) = (request.limit, request.filters.clone());
        let query = SearchQuery { limit, filters, ..SearchQuery::new(&request.task) };
        let index = self.index_for(principal, &query).await?;
        if request.task.trim().is_empty() {
            return Err(Error::Invalid("`task` must say what is to be done.".to_owned()));
        }
        Ok(index.route(request).await?)
    }

    pub async fn stats(&self, principal: &Principal) -> Result<Stats> {
        let index = self.index_for(principal, &SearchQuery::default()).await?;
        // Read in this order, a change is counted twice rather than missed.
        let committed = self.store.last_sequence().await.unwrap_or(*self.store.changed().borrow());
        let unapplied = usize::try_from(committed - index.sequence()).unwrap_or(0);
        let stats = index.stats();
        Ok(Stats { backlog: stats.backlog + unapplied, ..stats })
    }

    /// Whoever is told that a listing is withdrawn must not find it in the next search, even while
    /// the index is busy with a large card.
    pub(super) async fn wait_until_unsearchable(&self) {
        self.wait_for_index(WITHDRAWAL_WAIT).await;
    }

    async fn wait_for_index(&self, at_most: Duration) {
        let committed = *self.store.changed().borrow();
        if *self.applied.borrow() < committed {
            let mut applied = self.applied.subscribe();
            let caught_up = applied.wait_for(|applied| *applied >= committed);
            _ = tokio::time::timeout(at_most, caught_up).await;
        }
    }

    /// The index, for a caller who may read and a query within the limits. Whoever has just
    /// registered a listing normally sees the effect.
    async fn index_for(&self, principal: &Principal, query: &SearchQuery) -> Result<&Index> {
        self.permissions.require_reader(principal)?;
        query.check()?;
        self.wait_for_index(FRESHNESS_WAIT).await;
        let index = &self.index;
        query.filters.check_bindings(|binding| index.has_value(Filter::Binding, binding))?;
        Ok(index)
    }
}
