//! A caller's credential for an agent, and its place in a request.

use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;

use super::CallError;
use super::endpoint::AgentEndpoint;
use crate::model::{AgentCard, SecurityScheme};

/// A card chooses the name of its key's header, and must not get to redirect or frame the request.
const RESERVED_HEADERS: [&str; 6] =
    ["host", "content-length", "transfer-encoding", "connection", "upgrade", "te"];

/// A credential that a caller typed for an agent. It can be neither printed nor serialised, so it
/// stays out of logs and answers.
#[derive(Clone, Default, Deserialize)]
pub struct Secret(String);

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}

impl From<&str> for Secret {
    fn from(typed: &str) -> Self {
        Self(typed.to_owned())
    }
}

impl Secret {
    /// Returns whether nothing but white space was typed.
    pub fn is_blank(&self) -> bool {
        self.0.trim().is_empty()
    }

    /// Replaces the credential wherever the text quotes it, as agents do when they refuse a key.
    pub(super) fn hide_in(&self, text: &str) -> String {
        let token = self.0.split_whitespace().next_back();
        token.map_or_else(|| text.to_owned(), |token| text.replace(token, "[credential]"))
    }

    /// Adds the credential where the card's scheme says, or else as a bearer token.
    pub(super) fn place(
        &self,
        card: &AgentCard,
        endpoint: &mut AgentEndpoint,
    ) -> Result<(), CallError> {
        let secret = self.0.trim();
        if secret.chars().any(char::is_control) {
            return Err(CallError::Credential(
                "It holds a line break or another control character.",
            ));
        }
        let (name, value) = match scheme_of(card) {
            Some(SecurityScheme::ApiKey { location, name, .. }) => match location.as_str() {
                "query" => {
                    endpoint.url.query_pairs_mut().append_pair(name, secret);
                    return Ok(());
                }
                "cookie" => ("cookie", format!("{name}={secret}")),
                _ => (name.as_str(), secret.to_owned()),
            },
            Some(SecurityScheme::Http { scheme, .. }) => {
                ("authorization", authorization(scheme, secret))
            }
            _ => ("authorization", authorization("bearer", secret)),
        };
        let is_token =
            name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
        if !is_token || RESERVED_HEADERS.iter().any(|reserved| name.eq_ignore_ascii_case(reserved))
        {
            return Err(CallError::Credential(
                "The card asks for it in a header that is invalid or reserved.",
            ));
        }
        endpoint.headers.push((name.to_owned(), value));
        Ok(())
    }
}

/// The first scheme that a typed value can meet, those that the card requires first.
fn scheme_of(card: &AgentCard) -> Option<&SecurityScheme> {
    let required = card.security_requirements.iter().flat_map(|it| it.schemes.keys());
    let required = required.filter_map(|name| card.security_schemes.get(name));
    let mut schemes = required.chain(card.security_schemes.values());
    schemes.find(|scheme| match scheme {
        SecurityScheme::ApiKey { name, .. } => !name.is_empty(),
        SecurityScheme::Mtls { .. } => false,
        _ => true,
    })
}

/// People paste a token with or without its scheme, and `user:password` for Basic.
fn authorization(scheme: &str, secret: &str) -> String {
    let with_scheme = secret.split_once(' ').filter(|(word, _)| word.eq_ignore_ascii_case(scheme));
    let token = with_scheme.map_or(secret, |(_, token)| token.trim_start());
    match scheme.to_ascii_lowercase().as_str() {
        "basic" if token.contains(':') => format!("Basic {}", BASE64_STANDARD.encode(token)),
        "basic" => format!("Basic {token}"),
        "bearer" | "" => format!("Bearer {token}"),
        _ => format!("{scheme} {token}"),
    }
}
