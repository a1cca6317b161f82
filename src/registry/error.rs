//! Why a use case was refused. A bad card is a finding in a report, not an error of its own.

use std::time::Duration;

use crate::model::search::QueryError;
use crate::model::{Report, Unseen};
use crate::store::{Inadmissible, StoreError};

/// The outcome of a use case.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a use case failed. Each message is safe to show to the caller.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    Unauthenticated(String),
    #[error("{0}")]
    Forbidden(String),
    #[error("There is nothing at this address.")]
    NotFound,
    #[error("{0}")]
    Conflict(String),
    #[error("{0}")]
    Gone(String),
    #[error("{0}")]
    TooLarge(String),
    #[error("{}", .0.cause().map_or("The card cannot be listed.", |cause| &cause.message))]
    Unlistable(Box<Report>),
    /// Well-formed, but something outside the registry does not bear it out.
    #[error("{0}")]
    Unprocessable(String),
    /// A call named a task that the agent has ended or lost.
    #[error("{0}")]
    TaskOver(String),
    #[error("{message}")]
    RateLimited { message: String, retry_after: Duration },
    #[error("{0}")]
    Unavailable(String),
    #[error("Something went wrong in the registry. Its log has the cause.")]
    Internal(#[from] anyhow::Error),
}

impl Error {
    /// Refuses an agent whose listing the caller may not see, in words that do not say why.
    pub fn not_listable_here() -> Self {
        Self::Forbidden("This agent cannot be listed here.".to_owned())
    }
}

impl From<QueryError> for Error {
    fn from(error: QueryError) -> Self {
        Self::Invalid(error.0)
    }
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        if !error.is_unavailable() {
            return Self::Internal(error.into());
        }
        tracing::warn!(%error, "the database is unavailable");
        Self::Unavailable("The database is unavailable or full. Try again shortly.".to_owned())
    }
}

impl From<Unseen> for Error {
    fn from(unseen: Unseen) -> Self {
        match unseen {
            Unseen::Absent | Unseen::Pending => Self::NotFound,
            Unseen::Delisted => Self::Gone("This agent has been delisted.".to_owned()),
        }
    }
}

impl From<Inadmissible> for Error {
    fn from(refusal: Inadmissible) -> Self {
        Self::Forbidden(refusal.to_string())
    }
}
