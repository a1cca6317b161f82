//! The API keys that the operator hands out.

use super::input::{plausible_id, require_found, typed_text};
use super::{Error, Result, require_admin};
use crate::model::{
    Action, Actor, ApiKey, Clock, Principal, Scope, generate_token, hash_of, random_token,
};
use crate::store::Store;

/// Makes, lists and revokes API keys.
pub struct ApiKeys {
    pub(super) store: Store,
    pub(super) clock: Clock,
}

impl ApiKeys {
    /// Makes a key. The answer holds its token, which is never shown again.
    pub async fn create(&self, principal: &Principal, name: &str, scope: Scope) -> Result<ApiKey> {
        require_admin(principal)?;
        let name = typed_text("name", name, 100)?;
        if name.is_empty() {
            return Err(Error::Invalid("Give the key a `name` that says who uses it.".to_owned()));
        }
        let (token, created_at) = (generate_token("key"), self.clock.now());
        let key = ApiKey { id: random_token(8), name, scope, created_at, token: None };
        let subject = format!("{} ({}, {scope})", key.id, key.name);
        let event = Actor::of(principal).did(Action::CreateKey, &subject, created_at);
        self.store.add_key(&key, &hash_of(&token), event).await?;
        Ok(ApiKey { token: Some(token), ..key })
    }

    /// Returns a page of keys, without their tokens.
    pub async fn list(&self, principal: &Principal, offset: u32) -> Result<Vec<ApiKey>> {
        require_admin(principal)?;
        Ok(self.store.keys(offset).await?)
    }

    /// Revokes a key at once, on all nodes, and with it the sessions that it signed in.
    pub async fn revoke(&self, principal: &Principal, id: &str) -> Result<()> {
        require_admin(principal)?;
        let event =
            Actor::of(principal).did(Action::RevokeKey, plausible_id(id)?, self.clock.now());
        require_found(self.store.remove_key(event).await?)
    }
}
