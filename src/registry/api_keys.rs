//! The API keys that the operator hands out.

use super::input::{plausible_id, require_found, typed_text};
use super::{Error, Result, require_admin};
use crate::model::search::parse_time;
use crate::model::{
    Action, Actor, ApiKey, AuditDetails, Clock, KeyRequest, Principal, Scope, Time, generate_token,
    hash_of, random_token,
};
use crate::store::Store;

const MAX_TEAMS: usize = 200;

/// Makes, lists and revokes API keys.
pub struct ApiKeys {
    pub(super) store: Store,
    pub(super) clock: Clock,
}

impl ApiKeys {
    /// Makes a key. The answer holds its token, which is never shown again.
    pub async fn create(&self, principal: &Principal, request: KeyRequest) -> Result<ApiKey> {
        require_admin(principal)?;
        let KeyRequest { name, scope, teams, labels, expires_at } = request;
        let (name, created_at) = (typed_text("name", &name, 100)?, self.clock.now());
        let refuse = |message: &str| Err(Error::Invalid(message.to_owned()));
        if name.is_empty() {
            return refuse("Give the key a `name` that says who uses it.");
        } else if teams.len() > MAX_TEAMS {
            return refuse(&format!("A key can have at most {MAX_TEAMS} `teams`."));
        } else if scope == Scope::Admin && !labels.is_empty() {
            return refuse("An admin key sees every listing, so `labels` cannot confine it.");
        }
        let expires_at = end_of_key(expires_at.as_deref(), created_at)?;
        let (id, token) = (random_token(8), generate_token("key"));
        let key = ApiKey {
            id,
            name,
            scope,
            teams,
            labels,
            created_at,
            expires_at,
            last_used_at: None,
            token: None,
        };
        let subject = format!("{} ({}, {scope})", key.id, key.name);
        let event = Actor::of(principal).did_with(
            Action::CreateKey,
            &subject,
            AuditDetails::named(&key.name),
            created_at,
        );
        self.store.add_key(&key, &hash_of(&token), event).await?;
        Ok(ApiKey { token: Some(token), ..key })
    }

    /// Returns a page of keys, without their tokens.
    pub async fn list(&self, principal: &Principal, offset: u32) -> Result<Vec<ApiKey>> {
        require_admin(principal)?;
        Ok(self.store.keys(offset).await?)
    }

    /// Returns one key, without its token.
    pub async fn get(&self, principal: &Principal, id: &str) -> Result<ApiKey> {
        require_admin(principal)?;
        self.store.key_with_id(plausible_id(id)?).await?.ok_or(Error::NotFound)
    }

    /// Revokes a key at once, on all nodes, and with it the sessions that it signed in.
    pub async fn revoke(&self, principal: &Principal, id: &str) -> Result<()> {
        let details = AuditDetails::named(&self.get(principal, id).await?.name);
        let event = Actor::of(principal).did_with(Action::RevokeKey, id, details, self.clock.now());
        require_found(self.store.remove_key(event).await?)
    }
}

/// Reads when a key is to expire. A blank, as an untouched form field sends, is never.
fn end_of_key(typed: Option<&str>, now: Time) -> Result<Option<Time>> {
    let Some(typed) = typed.filter(|typed| !typed.trim().is_empty()) else { return Ok(None) };
    let fault = match parse_time(typed) {
        Some(end) if end > now => return Ok(Some(end)),
        Some(_) => "`expiresAt` has passed already.",
        None => "`expiresAt` must be a date such as 2040-01-31, or an RFC 3339 time.",
    };
    Err(Error::Invalid(fault.to_owned()))
}
