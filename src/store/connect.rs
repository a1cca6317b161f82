//! Opening and migrating the database.

use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use sqlx::any::{AnyConnectOptions, AnyPoolOptions};
use sqlx::migrate::{Migration, MigrationType, Migrator};
use sqlx::{AnyPool, ConnectOptions, Executor, SqlStr};
use tokio::sync::Mutex;

use super::save_queue::SaveQueue;
use super::transaction::Writer;
use super::{Result, Store};
use crate::model::random_token;

/// The files in `migrations`, as the build script lists them.
pub(super) static MIGRATOR: LazyLock<Migrator> = LazyLock::new(|| {
    let migration = |(version, description, sql): (i64, &'static str, _)| {
        Migration::new(
            version,
            description.into(),
            MigrationType::Simple,
            SqlStr::from_static(sql),
            false,
        )
    };
    Migrator::with_migrations(
        include!(concat!(env!("OUT_DIR"), "/migrations.rs")).map(migration).into(),
    )
});

const READERS: u32 = 8;
/// How long a request waits for a connection before it is told that the database is unavailable.
const ACQUIRE_TIMEOUT: Duration = Duration::from_secs(5);

/// `FULL` makes a commit survive a power cut, not only a crash.
const SQLITE_SESSION: &str = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; \
    PRAGMA journal_size_limit = 67108864; PRAGMA wal_autocheckpoint = 4000";
/// A node that freezes in a transaction must not keep the catalog's lock.
const POSTGRES_SESSION: &str =
    "SET idle_in_transaction_session_timeout = '30s'; SET client_min_messages = warning";

impl Store {
    /// Returns the URL of a SQLite file, which is created when missing.
    pub fn sqlite_url(file: &Path) -> String {
        format!(
            "sqlite:{}?mode=rwc",
            utf8_percent_encode(&file.to_string_lossy(), NON_ALPHANUMERIC)
        )
    }

    /// Connects to a database, and migrates it to the newest format.
    pub async fn open(url: &str) -> Result<Self> {
        sqlx::any::install_default_drivers();
        let writer = Writer::new(connect(url, 1).await?);
        // On PostgreSQL the migrator holds an advisory lock, so nodes may start together.
        MIGRATOR.run(&writer.pool).await?;
        let readers = connect(url, READERS).await?;
        let dedicated = if is_sqlite(url) { Some(readers.acquire().await?.detach()) } else { None };
        let dedicated_reader = Arc::new(Mutex::new(dedicated));
        let saves = SaveQueue::start(writer.clone());
        let mut store =
            Self { readers, dedicated_reader, writer, saves, catalog_id: Arc::default() };
        store.catalog_id = store.setting_or_insert("catalog-id", &random_token(12)).await?.into();
        Ok(store)
    }
}

fn is_sqlite(url: &str) -> bool {
    url.starts_with("sqlite:")
}

async fn connect(url: &str, connections: u32) -> sqlx::Result<AnyPool> {
    let session = if is_sqlite(url) { SQLITE_SESSION } else { POSTGRES_SESSION };
    AnyPoolOptions::new()
        .max_connections(connections)
        .acquire_timeout(ACQUIRE_TIMEOUT)
        // Only a server can have gone away since the last use.
        .test_before_acquire(!is_sqlite(url))
        .after_connect(move |connection, _| {
            Box::pin(async move { connection.execute(session).await.map(drop) })
        })
        .connect_with(url.parse::<AnyConnectOptions>()?.disable_statement_logging())
        .await
}
