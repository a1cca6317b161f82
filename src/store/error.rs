//! What can go wrong in the store.

use std::sync::Arc;

use sqlx::migrate::MigrateError;

/// It can be cloned, because one failed commit answers many saves.
#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    #[error("database: {0}")]
    Database(Arc<sqlx::Error>),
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
        Self::Database(Arc::new(error))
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
