use std::net::TcpListener;
use std::ops::Deref;
use std::sync::Arc;
use std::time::Duration;

use agentdex::app::{Config, DataDir, Node};
use agentdex::fetch::{NetworkPolicy, trusted_client};
use agentdex::model::{Clock, random_token};
use agentdex::registry::Settings;
use agentdex::registry::search::{MeiliSettings, SearchSettings};
use agentdex::store::Store;
use futures_util::future::join_all;
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, Connection};
use tempfile::TempDir;

use super::dns::FakeDns;
use super::{PROOF_PATH, Publisher, Reply, Response};

pub const ADMIN_TOKEN: &str = "test-admin-token";
const REFRESH_INTERVAL: Duration = Duration::from_secs(1800);

/// A caller of one registry.
#[derive(Clone)]
pub struct User {
    pub base: String,
    client: reqwest::Client,
    headers: Vec<(String, String)>,
}

impl User {
    pub fn anonymous(base: &str) -> Self {
        let client = trusted_client()
            .no_proxy()
            .tls_certs_only([])
            // On a busy machine, a request could otherwise meet the node closing an idle connection.
            .pool_idle_timeout(Duration::from_secs(1))
            .redirect(reqwest::redirect::Policy::none());
        Self { base: base.to_owned(), client: client.build().unwrap(), headers: Vec::new() }
    }

    pub fn with_header(&self, name: &str, value: &str) -> Self {
        let mut user = self.clone();
        user.headers.push((name.to_owned(), value.to_owned()));
        user
    }

    pub fn with_token(&self, token: &str) -> Self {
        self.with_header("authorization", &format!("Bearer {token}"))
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.client.request(method, format!("{}{path}", self.base));
        self.headers.iter().fold(request, |request, (name, value)| request.header(name, value))
    }

    pub async fn get(&self, path: &str) -> Response {
        Response::to(self.request(Method::GET, path)).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Response {
        Response::to(self.request(Method::POST, path).json(&body)).await
    }

    pub async fn put(&self, path: &str, body: Value) -> Response {
        Response::to(self.request(Method::PUT, path).json(&body)).await
    }

    pub async fn delete(&self, path: &str) -> Response {
        Response::to(self.request(Method::DELETE, path)).await
    }

    pub async fn submit(&self, url: &str) -> Response {
        self.post("/api/v1/agents", json!({"url": url})).await
    }
}

/// A node that reaches only loopback and `*.test`. No worker runs: a test calls `crawl` and moves
/// the clock. Requests made on the app itself are anonymous.
pub struct TestApp {
    pub node: Node,
    pub clock: Clock,
    pub dns: Arc<FakeDns>,
    pub admin: User,
    anonymous: User,
    pub database_url: String,
    pub folder: Arc<TempDir>,
}

impl Deref for TestApp {
    type Target = User;

    fn deref(&self) -> &User {
        &self.anonymous
    }
}

impl TestApp {
    pub async fn start() -> Self {
        Self::start_with(|_| {}).await
    }

    pub async fn start_with(adjust: impl FnOnce(&mut Config)) -> Self {
        let folder = Arc::new(TempDir::new().unwrap());
        let database_url =
            fresh_postgres().await.unwrap_or_else(|| DataDir::at(folder.path()).database_url());
        Self::start_on(folder, database_url, Clock::default(), adjust).await
    }

    /// Stops this node, and starts another on the same data.
    pub async fn restart_with(self, adjust: impl FnOnce(&mut Config)) -> Self {
        let Self { node, clock, admin, anonymous, database_url, folder, .. } = self;
        drop((admin, anonymous));
        node.stop().await;
        Self::start_on(folder, database_url, clock, adjust).await
    }

    async fn start_on(
        folder: Arc<TempDir>,
        database_url: String,
        clock: Clock,
        adjust: impl FnOnce(&mut Config),
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let anonymous = User::anonymous(&format!("http://{}", listener.local_addr().unwrap()));
        let dns = Arc::new(FakeDns::default());
        let meili = std::env::var("AGENTDEX_TEST_MEILI_URL")
            .ok()
            .map(|url| MeiliSettings { url, key: None });
        let mut config = Config {
            listener,
            trusted_proxies: Vec::new(),
            database_url: database_url.clone(),
            settings: Settings {
                public_url: anonymous.base.parse().unwrap(),
                admin_token: ADMIN_TOKEN.to_owned(),
                sso: Default::default(),
                policy: NetworkPolicy::new(
                    ["127.0.0.0/8", "*.test"].map(|rule| rule.parse().unwrap()).into(),
                    true,
                ),
                fetch_profiles: Vec::new(),
                refresh_interval: REFRESH_INTERVAL,
                max_refresh_interval: REFRESH_INTERVAL,
                probes: true,
                probe_interval: REFRESH_INTERVAL,
                private: false,
                require_approval: false,
                site_quota: 200,
                site_budget: 16 << 20,
                requests_per_minute: 100_000.try_into().unwrap(),
                ard_peers: Vec::new(),
                kubernetes: None,
                branding: Arc::default(),
            },
            search: SearchSettings {
                index_dir: DataDir::at(folder.path()).index_dir(),
                models: None,
                router: None,
                meili,
            },
            dns: dns.clone(),
            clock: clock.clone(),
        };
        adjust(&mut config);
        let node = Node::start(config).await.unwrap();
        Self {
            node,
            clock,
            dns,
            admin: anonymous.with_token(ADMIN_TOKEN),
            anonymous,
            database_url,
            folder,
        }
    }

    /// Registers a new agent as the operator, waits until it is searchable, and returns its id.
    pub async fn register(&self, url: &str) -> String {
        let listing = self.admin.submit(url).await.expect(201);
        self.node.registry.search.sync_index().await.unwrap();
        listing["id"].as_str().unwrap().to_owned()
    }

    /// Claims the site's origin, which on loopback takes a credential, and returns the owner token.
    pub async fn claim(&self, site: &Publisher) -> String {
        let challenge = self
            .admin
            .post("/api/v1/claims", json!({"url": site.address.to_string()}))
            .await
            .expect(200);
        let proof = challenge["proof"].as_str().unwrap();
        site.serve(PROOF_PATH, Reply::bytes(format!("\u{feff}other line\r\n{proof}\r\n")));
        let claimed = self.admin.post("/api/v1/claims/verify", challenge).await.expect(200);
        claimed["token"].as_str().unwrap().to_owned()
    }

    /// A caller with a new key of this scope.
    pub async fn with_key(&self, scope: &str) -> User {
        let key = self
            .admin
            .post("/api/v1/admin/keys", json!({"name": scope, "scope": scope}))
            .await
            .expect(200);
        self.with_token(key["token"].as_str().unwrap())
    }

    /// A connection for SQL of the test's own.
    pub async fn database(&self) -> sqlx::AnyConnection {
        sqlx::AnyConnection::connect(&self.database_url).await.unwrap()
    }

    /// Another store on the node's database.
    pub async fn store(&self) -> Store {
        Store::open(&self.database_url).await.unwrap()
    }

    /// As the operator sees it.
    pub async fn listing(&self, id: &str) -> Value {
        self.admin.get(&format!("/api/v1/agents/{id}")).await.expect(200)
    }

    /// The names that a search with this query string finds, once the index is current.
    pub async fn found(&self, query: &str) -> Vec<String> {
        self.node.registry.search.sync_index().await.unwrap();
        let page = self.admin.get(&format!("/api/v1/agents?{query}")).await.expect(200);
        page["results"]
            .as_array()
            .unwrap()
            .iter()
            .map(|result| result["name"].as_str().unwrap().to_owned())
            .collect()
    }

    /// Does all work that is due now: sources, discovered URLs, listings and proofs.
    pub async fn crawl(&self) {
        let registry = &self.node.registry;
        self.crawl_sources().await;
        while let urls @ [_, ..] = &registry.discovery.take_due(100).await.unwrap()[..] {
            join_all(urls.iter().map(async |url| registry.discovery.follow(url).await.unwrap()))
                .await;
        }
        let due = registry.crawler.lease_due(1, Duration::from_secs(60), 10_000).await.unwrap();
        join_all(due.into_iter().map(async |crawl| {
            registry.crawler.finish(registry.crawler.crawl(crawl).await.unwrap().1).await.unwrap()
        }))
        .await;
        for owner in registry.claims.take_due(10_000).await.unwrap() {
            registry.claims.recheck(&owner).await.unwrap();
        }
        registry.search.sync_index().await.unwrap();
    }

    /// Looks for copies and namesakes until nothing changes any more.
    pub async fn compare(&self) {
        let (registry, mut settled_at) = (&self.node.registry, None);
        let store = self.store().await;
        while settled_at != Some(store.last_sequence().await.unwrap()) {
            settled_at = Some(store.last_sequence().await.unwrap());
            registry.search.sync_index().await.unwrap();
            while registry.comparer.compare_batch().await.unwrap() {}
        }
        store.close().await;
    }

    pub async fn crawl_sources(&self) {
        let sources = &self.node.registry.sources;
        for source in sources.take_due(100).await.unwrap() {
            sources.crawl(source).await.unwrap();
        }
    }

    pub async fn crawl_after(&self, time: Duration) {
        self.clock.advance(time);
        self.crawl().await;
    }

    /// Lets a refresh interval pass, and crawls.
    pub async fn refresh(&self) {
        self.crawl_after(self.node.registry.settings.refresh_interval).await;
    }
}

/// A schema of its own on the PostgreSQL under test, if there is one.
pub async fn fresh_postgres() -> Option<String> {
    let url = std::env::var("AGENTDEX_TEST_DATABASE_URL").ok()?;
    let schema = format!("test_{}", random_token(12));
    let mut connection = sqlx::PgConnection::connect(&url).await.unwrap();
    sqlx::query(AssertSqlSafe(format!("CREATE SCHEMA {schema}")))
        .execute(&mut connection)
        .await
        .unwrap();
    Some(format!("{url}?options=-c%20search_path%3D{schema}"))
}
