//! Why a sign-in or a token gives nothing.

/// Why a caller is not let in. Each message is safe to show to that caller.
#[derive(Clone, Debug, thiserror::Error)]
pub enum SsoError {
    /// The token or the sign-in does not prove who they are.
    #[error("{0}")]
    Unproven(String),
    /// It does, and no rights follow from that.
    #[error("{0}")]
    NotGranted(String),
    /// The provider cannot be reached, or its answer cannot be used.
    #[error("The identity provider is unavailable: {0}. Try again shortly.")]
    ProviderAway(String),
}

impl SsoError {
    /// Refuses a token for a fault that reads on from "The token".
    pub(super) fn token(fault: impl std::fmt::Display) -> Self {
        Self::Unproven(format!("The token {fault}."))
    }
}
