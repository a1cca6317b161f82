//! What can go wrong in the store.

use std::sync::Arc;

use sqlx::migrate::MigrateError;

pub(super) type Result<T> = std::result::Result<T, StoreError>;

/// A failure of the store. It can be cloned, because one failed commit answers many saves.
#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    #[error("{0}{advice}", advice = pooler_advice(.0))]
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
    /// Returns whether the database is away, busy or full, so that the same request may work later.
    /// Anything else is a fault in a query or a stored value.
    pub fn is_unavailable(&self) -> bool {
        use sqlx::Error::{Database, Io, PoolClosed, Protocol, Tls, WorkerCrashed};
        match self {
            Self::NoConnection | Self::Closed => true,
            Self::NewerFormat(_) | Self::Damaged(_) => false,
            Self::Database(error) => match &**error {
                Database(error) => error.code().is_some_and(|code| is_transient(&code)),
                other => matches!(other, Io(_) | Tls(_) | Protocol(_) | PoolClosed | WorkerCrashed),
            },
        }
    }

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

/// Returns what to add to the errors that PgBouncer causes, whose own words do not name it.
fn pooler_advice(error: &sqlx::Error) -> &'static str {
    /// A prepared statement already exists, or does not: the session is another client's.
    const SHARED_SESSION: [&str; 2] = ["42P05", "26000"];
    let cause = match error {
        sqlx::Error::Migrate(error) => match &**error {
            MigrateError::Execute(cause) | MigrateError::ExecuteMigration(cause, _) => cause,
            _ => return "",
        },
        other => other,
    };
    let is_poolers = cause.as_database_error().is_some_and(|cause| {
        cause.code().is_some_and(|code| SHARED_SESSION.contains(&&*code))
            || cause.message().starts_with("unsupported startup parameter")
    });
    if is_poolers {
        ". PgBouncer needs session mode: set pool_mode = session and \
         ignore_startup_parameters = extra_float_digits"
    } else {
        ""
    }
}

/// Tells by its code whether an error comes from the database's condition and not from the query.
fn is_transient(code: &str) -> bool {
    /// Connection, transaction state, authorisation, unknown database, rollback, resources, locks,
    /// shutdown and system errors.
    const SQLSTATE_CLASSES: [&str; 9] = ["08", "25", "28", "3D", "40", "53", "55", "57", "58"];
    /// BUSY, LOCKED, NOMEM, READONLY, IOERR, FULL, CANTOPEN and PROTOCOL.
    const SQLITE_CODES: [u32; 8] = [5, 6, 7, 8, 10, 13, 14, 15];
    match code.len() {
        5 => SQLSTATE_CLASSES.iter().any(|class| code.starts_with(class)),
        _ => code.parse::<u32>().is_ok_and(|extended| SQLITE_CODES.contains(&(extended & 0xff))),
    }
}
