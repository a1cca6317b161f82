//! The search use cases, on an index that follows the database.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use tokio::time::{Instant, timeout};

use super::blocking::with_index;
use super::cards::CandidateCards;
use super::mirror::MeiliMirror;
use super::models::{ModelLoader, ModelSettings};
use super::progress::{MAX_LAG, Progress};
use super::router::{Router, RouterSettings};
use super::routing::Routing;
use crate::index::{Embedder, Hit, Index, MeiliSettings, SearchError};
use crate::model::search::{
    AgentResult, Filter, Results, RouteAnswer, RouteRequest, SearchQuery, Stats, Suggestion,
};
use crate::model::{Principal, Time, Visibility};
use crate::registry::{Error, Permissions, Result};
use crate::store::Store;

/// How long a search waits for this node's own latest writes to reach the index.
const OWN_WRITES_WAIT: Duration = Duration::from_millis(25);
/// How long a search waits for a node that lags only because it is busy.
const BUSY_WAIT: Duration = Duration::from_secs(3);

/// Where search keeps its files, and what it may use.
pub struct SearchSettings {
    pub index_dir: PathBuf,
    /// With none, search goes by words alone.
    pub models: Option<ModelSettings>,
    pub router: Option<RouterSettings>,
    pub meili: Option<MeiliSettings>,
}

/// The service that answers searches, suggestions and routing.
pub struct Search {
    pub(super) store: Store,
    pub(super) index: Arc<Index>,
    pub(super) progress: watch::Sender<Progress>,
    permissions: Permissions,
    routing: Routing,
    loader: Option<Arc<ModelLoader>>,
    mirror: Option<Arc<MeiliMirror>>,
}

impl Search {
    /// Opens the index as it was last saved. It answers once an indexer has begun to follow changes.
    pub async fn open(
        settings: SearchSettings,
        permissions: Permissions,
        store: &Store,
    ) -> anyhow::Result<Self> {
        let SearchSettings { index_dir, models, router, meili } = settings;
        let embedder = Embedder::new(models.as_ref().map(|it| it.set));
        let (catalog_id, last) = (store.catalog_id().to_owned(), store.last_sequence().await?);
        let open = move || Index::open(&index_dir, &catalog_id, last, embedder);
        let index = Arc::new(tokio::task::spawn_blocking(open).await??);
        let saved = index.sequence();
        let progress =
            Progress { followed: saved, indexed: saved, last_insert: saved, ..Progress::default() };
        Ok(Self {
            store: store.clone(),
            routing: Routing::new(
                store.clone(),
                index.clone(),
                router.map(Router::new).transpose()?,
            ),
            loader: models.map(|settings| Arc::new(ModelLoader::new(index.clone(), settings))),
            index,
            progress: watch::Sender::new(progress),
            permissions,
            mirror: meili.map(|it| MeiliMirror::new(it, store)).transpose()?.map(Arc::new),
        })
    }

    /// Returns the service that gets the models, unless search goes by words alone.
    pub fn loader(&self) -> Option<&Arc<ModelLoader>> {
        self.loader.as_ref()
    }

    /// Returns the service that keeps Meilisearch current, if there is a Meilisearch.
    pub fn mirror(&self) -> Option<&Arc<MeiliMirror>> {
        self.mirror.as_ref()
    }

    /// Saves the index, so that the next start is quick.
    pub async fn close(&self) {
        if let Err(error) = with_index(&self.index, |index| index.save(0.0)).await {
            tracing::warn!("the index was not saved, so the next start is slower: {error:#}");
        }
    }

    /// Searches agents, or lists them when the query has no text.
    pub async fn search_agents(
        &self,
        principal: &Principal,
        query: &SearchQuery,
    ) -> Result<Results<AgentResult>> {
        let hits = self.index.agents(&self.admit(principal, query).await?, query).await?;
        Ok(hits.map(Hit::into_agent))
    }

    /// Returns the same as JSON, which costs far less than building each result.
    pub async fn agents_json(&self, principal: &Principal, query: &SearchQuery) -> Result<Vec<u8>> {
        Ok(Hit::agents_json(self.index.agents(&self.admit(principal, query).await?, query).await?))
    }

    /// Searches agents in an order other than relevance, which would mix loose matches in with the
    /// close ones. It leaves those out unless no match is close, and returns how many match in all.
    pub async fn close_agents(
        &self,
        principal: &Principal,
        query: &SearchQuery,
    ) -> Result<(Results<AgentResult>, usize)> {
        Ok(self.index.close_agents(&self.admit(principal, query).await?, query).await?)
    }

    /// Lists the agents that are official, or have gone unchanged since a time and need no review.
    pub async fn established_agents(
        &self,
        principal: &Principal,
        query: &SearchQuery,
        unchanged_since: Time,
    ) -> Result<Results<AgentResult>> {
        Ok(self.index.established(&self.admit(principal, query).await?, query, unchanged_since)?)
    }

    /// Searches skills, or lists them when the query has no text. The page comes as JSON.
    pub async fn skills_json(&self, principal: &Principal, query: &SearchQuery) -> Result<Vec<u8>> {
        Ok(Hit::skills_json(self.index.skills(&self.admit(principal, query).await?, query).await?))
    }

    /// Completes what someone has typed. Meilisearch finds the names when it is there and current
    /// and no filter is given, and otherwise the embedded index does.
    pub async fn suggest(
        &self,
        principal: &Principal,
        query: &SearchQuery,
    ) -> Result<Vec<Suggestion>> {
        let (typed, limit) = (&query.q, query.limit);
        let visibility = self.admit(principal, query).await?;
        let needed = self.progress.borrow().last_insert;
        if let Some(mirror) = &self.mirror
            && query.filters.is_empty()
            && typed.contains(char::is_alphanumeric)
            && !self.index.shows_restricted(&visibility)
            && let Some(found) = mirror.find_names(typed, limit, needed).await
            && let Some(suggestions) = self.index.suggest_from(&visibility, &found, typed, limit)
        {
            return Ok(suggestions);
        }
        Ok(self.index.suggest(&visibility, query).await?)
    }

    /// Returns the listed agents most like a listed one.
    pub async fn similar(
        &self,
        principal: &Principal,
        id: &str,
        limit: usize,
    ) -> Result<Vec<AgentResult>> {
        let query = SearchQuery { limit, ..SearchQuery::default() };
        self.index.similar(&self.admit(principal, &query).await?, id, limit).ok_or(Error::NotFound)
    }

    /// Counts the listed agents that were first listed before each of some rising times.
    pub async fn count_listed_before(
        &self,
        principal: &Principal,
        times: &[Time],
    ) -> Result<Vec<usize>> {
        let visibility = self.admit(principal, &SearchQuery::default()).await?;
        Ok(self.index.count_listed_before(&visibility, times))
    }

    /// Returns a stretch of the listed ids, the oldest first.
    pub async fn listed_ids(
        &self,
        principal: &Principal,
        offset: usize,
        limit: usize,
    ) -> Result<Vec<String>> {
        Ok(self.index.ids(&self.admit(principal, &SearchQuery::default()).await?, offset, limit))
    }

    /// Returns the agents, skills and interfaces to call for a task.
    pub async fn route(
        &self,
        principal: &Principal,
        request: &RouteRequest,
    ) -> Result<RouteAnswer> {
        let (limit, filters) = (request.limit, request.filters.clone());
        let query = SearchQuery { limit, filters, ..SearchQuery::new(&request.task) };
        let visibility = self.admit(principal, &query).await?;
        if request.task.trim().is_empty() {
            return Err(Error::Invalid("`task` must say what is to be done.".to_owned()));
        }
        let mut answer = Box::pin(self.routing.answer(&visibility, request)).await?;
        if request.include_card {
            let mut cards = CandidateCards::new(&self.store, &visibility);
            cards.attach(&mut answer.candidates).await?;
            for step in &mut answer.steps {
                cards.attach(&mut step.candidates).await?;
            }
        }
        Ok(answer)
    }

    /// Counts what the index holds. It names no agent, so it answers even while the node lags.
    pub async fn stats(&self, principal: &Principal) -> Result<Stats> {
        let visibility = self.permissions.visibility(principal)?;
        self.wait_for_own_writes().await;
        // Read in this order, a change is counted twice rather than missed.
        let progress = *self.progress.borrow();
        let committed = self.store.last_sequence().await.unwrap_or(self.committed_here());
        let Progress { followed, queued, compared, .. } = progress;
        let unread = usize::try_from(committed - followed).unwrap_or(0);
        let uncompared = usize::try_from(followed - compared.unwrap_or(followed)).unwrap_or(0);
        let stats = self.index.stats(&visibility);
        let backlog = stats.backlog + queued.max(uncompared) + unread;
        Ok(Stats { backlog, settled: stats.settled && backlog == 0, ..stats })
    }

    /// Waits until every change committed so far is searchable.
    pub async fn sync_index(&self) -> Result<()> {
        let committed = self.store.last_sequence().await?;
        self.wait_until(|it| it.indexed >= committed && it.current_at.is_some()).await;
        Ok(())
    }

    /// Waits until no later search on this node can find a listing that it has withdrawn.
    ///
    /// Removals wait for no backlog, so that normally takes a millisecond. If the node cannot read
    /// the change, then after [`MAX_LAG`] it refuses every search until it has.
    pub async fn wait_until_unsearchable(&self) {
        let committed = self.committed_here();
        _ = timeout(MAX_LAG, self.wait_until(|progress| progress.followed >= committed)).await;
    }

    /// Waits until searches on this node show what it has written, unless the index is far behind.
    pub async fn wait_until_indexed(&self) {
        let committed = self.committed_here();
        _ = timeout(BUSY_WAIT, self.wait_until(|progress| progress.indexed >= committed)).await;
    }

    /// Returns what a principal may see, if they may read, the query is within the limits and the
    /// index is fresh enough to be believed.
    async fn admit(&self, principal: &Principal, query: &SearchQuery) -> Result<Visibility> {
        let visibility = self.permissions.visibility(principal)?;
        query.check()?;
        self.require_fresh().await?;
        self.wait_for_own_writes().await;
        query
            .filters
            .check_bindings(|it| self.index.has_value(&visibility, Filter::Binding, it))?;
        Ok(visibility)
    }

    async fn require_fresh(&self) -> Result<()> {
        let now = Instant::now();
        let is_fresh = || self.progress.borrow().is_fresh_at(now);
        if !is_fresh() {
            _ = timeout(BUSY_WAIT, self.wait_until(|it| it.is_failing || it.is_fresh_at(now)))
                .await;
        }
        let message = "This node has lost touch with the database, so it could offer an agent \
            that has been withdrawn. Try again shortly.";
        if is_fresh() { Ok(()) } else { Err(Error::Unavailable(message.to_owned())) }
    }

    /// Lets whoever has just registered a listing normally find it.
    async fn wait_for_own_writes(&self) {
        let committed = self.committed_here();
        if self.progress.borrow().indexed < committed {
            _ = timeout(OWN_WRITES_WAIT, self.wait_until(|it| it.indexed >= committed)).await;
        }
    }

    fn committed_here(&self) -> i64 {
        *self.store.changed().borrow()
    }

    async fn wait_until(&self, holds: impl FnMut(&Progress) -> bool) {
        _ = self.progress.subscribe().wait_for(holds).await;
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
