//! Why a search gave no answer.

/// The result of reading the index.
pub type Result<T> = std::result::Result<T, SearchError>;

/// Why a search gave no answer. The first two messages are safe to show to the caller.
#[derive(Debug, thiserror::Error)]
pub enum SearchError {
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    Unavailable(String),
    #[error(transparent)]
    Failed(#[from] anyhow::Error),
}
