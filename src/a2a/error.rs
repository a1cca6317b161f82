//! The ways in which a call to an agent fails.

use super::Fault;
use crate::fetch::FetchError;
use crate::model::format::JsonExcess;

/// Why a call to an agent failed, in words for the caller.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CallError {
    #[error("The agent has no JSON-RPC or HTTP+JSON interface.")]
    NoInterface,
    #[error("The credential was not sent. {0}")]
    Credential(&'static str),
    #[error(transparent)]
    Fetch(#[from] FetchError),
    #[error("The agent refused the call (HTTP {0}): it needs a valid credential.")]
    Refused(u16),
    #[error("The agent answered with an error: {0}")]
    Fault(Fault),
    #[error("The agent's answer (HTTP {0}) is not A2A.")]
    NotA2a(u16),
    #[error("The agent's answer was not read: {0}.")]
    Excess(#[from] JsonExcess),
}
