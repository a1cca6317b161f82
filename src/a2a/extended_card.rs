//! Asking an agent for its extended card, with a stored credential.

use serde_json::json;

use super::endpoint::AgentEndpoint;
use super::read::parse_body;
use super::{Binding, Fault, FaultKind, Operation};
use crate::fetch::{FETCH_TIMEOUT, FetchError, Fetcher};
use crate::model::{AgentCard, MAX_CARD_BYTES, Reach};

/// Why an agent gave no extended card. It never quotes the agent's answer.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ExtendedCardError {
    #[error(
        "No stored credential can ask for it. That takes a [[fetch]] profile for the card's host, a \
         JSON-RPC or HTTP+JSON interface on the card's origin, and a registration by the team."
    )]
    NoCredential,
    #[error(
        "The agent refuses the credential (HTTP {0}). The operator should check `bearer_token_file`, \
         `header`, `oauth` and `client_identity_file` in its [[fetch]] profile."
    )]
    Refused(u16),
    #[error(
        "The endpoint redirects, and a stored credential is never sent along a redirect. Give its \
         final URL in the card."
    )]
    Redirected,
    #[error("The agent does not know the request for an extended card, in A2A 0.3 or 1.0.")]
    UnknownMethod,
    #[error("The agent says that it has no extended card.")]
    NotConfigured,
    #[error("The agent's answer (HTTP {0}) is no card.")]
    NoCard(u16),
    #[error(transparent)]
    Fetch(#[from] FetchError),
}

impl ExtendedCardError {
    /// Returns whether it says nothing about which skills the agent offers.
    pub fn may_pass(&self) -> bool {
        match self {
            Self::Fetch(error) => error.is_unreachable() || error.is_local(),
            other => matches!(other, Self::NoCard(_)),
        }
    }
}

/// Returns the extended card as JSON, from the first interface to which a stored credential may go.
pub async fn fetch_extended_card(
    fetcher: &Fetcher,
    card: &AgentCard,
    reach: Reach,
) -> Result<Vec<u8>, ExtendedCardError> {
    let mut reachable = card.clone();
    reachable.supported_interfaces.retain(|interface| {
        interface.http_url().is_some_and(|url| fetcher.credential_for(&url).is_some())
    });
    let (_, mut endpoint) =
        AgentEndpoint::of_card(&reachable, reach, FETCH_TIMEOUT, MAX_CARD_BYTES)
            .ok_or(ExtendedCardError::NoCredential)?;
    match ask(fetcher, &endpoint).await {
        Err(ExtendedCardError::UnknownMethod) => {
            endpoint.dialect = endpoint.dialect.with(endpoint.dialect.generation.other());
            ask(fetcher, &endpoint).await
        }
        outcome => outcome,
    }
}

async fn ask(fetcher: &Fetcher, endpoint: &AgentEndpoint) -> Result<Vec<u8>, ExtendedCardError> {
    let (operation, params, binding) =
        (Operation::GetExtendedCard, json!({}), endpoint.dialect.binding);
    let request = endpoint.request(endpoint.url_for(operation, &params), operation, &params);
    let mut answer = fetcher.send(request).await?;
    let status = answer.status();
    match status {
        300..=399 => return Err(ExtendedCardError::Redirected),
        401..=403 => return Err(ExtendedCardError::Refused(status)),
        _ => {}
    }
    let body = parse_body(&answer.body().await?).unwrap_or_default();
    match Fault::read(binding, status, &body).map(|fault| fault.kind) {
        Some(FaultKind::ExtendedAgentCardNotConfigured | FaultKind::UnsupportedOperation) => {
            Err(ExtendedCardError::NotConfigured)
        }
        Some(kind) if kind.is_wrong_generation() => Err(ExtendedCardError::UnknownMethod),
        None if status == 200 => {
            let card = if binding == Binding::JsonRpc { &body["result"] } else { &body };
            Ok(card.to_string().into_bytes())
        }
        _ => Err(ExtendedCardError::NoCard(status)),
    }
}
