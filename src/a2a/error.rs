//! The ways in which a call to an agent fails.

use super::{Fault, FaultKind};
use crate::fetch::FetchError;
use crate::model::format::JsonExcess;

/// Why a call to an agent failed, in words for the caller.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CallError {
    #[error("The agent has no JSON-RPC or HTTP+JSON interface.")]
    NoInterface,
    #[error("The credential was not sent. {0}")]
    Credential(String),
    #[error(transparent)]
    Fetch(#[from] FetchError),
    #[error("The agent refused the call (HTTP {0}): it needs a valid credential.")]
    Refused(u16),
    #[error("The agent answered with an error: {0}")]
    Fault(Fault),
    /// The task that the call names is lost, or has ended.
    #[error("That task is over, or the agent has lost it. {0}")]
    TaskOver(Box<CallError>),
    #[error("The agent's answer (HTTP {0}) is not A2A.")]
    NotA2a(u16),
    #[error("The agent's answer was not read: {0}.")]
    Excess(#[from] JsonExcess),
}

impl CallError {
    /// Returns whether the endpoint gave no answer at all.
    pub fn is_silence(&self) -> bool {
        match self {
            Self::Fetch(cause) => cause.is_unreachable(),
            Self::NotA2a(status) => matches!(status, 502..=504),
            _ => false,
        }
    }

    /// Returns whether the agent may be at fault, and not the caller or the registry.
    pub fn casts_doubt_on_agent(&self) -> bool {
        match self {
            Self::Fetch(cause) => cause.is_unreachable(),
            Self::Fault(fault) => {
                matches!(fault.kind, FaultKind::InternalError | FaultKind::Other)
                    || fault.kind.is_wrong_generation()
            }
            Self::Refused(_) | Self::NotA2a(_) => true,
            Self::NoInterface | Self::Credential(_) | Self::TaskOver(_) | Self::Excess(_) => false,
        }
    }
}
