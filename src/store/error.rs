//! What can go wrong in the store.

use std::sync::Arc;

use sqlx::migrate::MigrateError;

/// It can be cloned, because one failed commit answers many saves.
#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    #[error("{0}")]
    Database(Arc<sqlx::Error>),
    /// sqlx retries a refused connection until its time is up, and then names no cause.
    #[error("no connection came in time: its server is down, out of reach or overloaded")]
    NoConnection,
    #[error(
        "this database was written by a newer release of agentdex (it has migration {0}); \
         run that release, or restore a backup made by this one"
    )]
    NewerFormat(i64),
    #[error("a stored value cannot be read: {0}")]
    Damaged(String),
    #[error("the database is closed")]
    Closed,
}

impl StoreError {
    pub(super) fn damaged(cause: impl ToString) -> Self {
        Self::Damaged(cause.to_string())
    }
}

impl From<sqlx::Error> for StoreError {
    fn from(error: sqlx::Error) -> Self {
        match error {
            sqlx::Error::PoolTimedOut => Self::NoConnection,
            other => Self::Database(Arc::new(other)),
        }
    }
}

impl From<MigrateError> for StoreError {
    fn from(error: MigrateError) -> Self {
        match error {
            MigrateError::VersionMissing(version) => Self::NewerFormat(version),
            other => sqlx::Error::from(other).into(),
        }
    }
}
