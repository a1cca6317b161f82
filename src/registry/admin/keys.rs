//! API keys.

use super::typed_text;
use crate::model::{ApiKey, Principal, Scope, hash_of, random_token};
use crate::registry::draft::plausible_id;
use crate::registry::{Error, Registry, Result};

impl Registry {
    /// The answer holds the key's token, which is never shown again.
    pub async fn create_key(
        &self,
        principal: &Principal,
        name: &str,
        scope: Scope,
    ) -> Result<ApiKey> {
        crate::registry::require_admin(principal)?;
        let name = typed_text("name", name, 100)?;
        if name.is_empty() {
            return Err(Error::Invalid("Give the key a `name` that says who uses it.".to_owned()));
        }
        let token = format!("adx_key_{}", random_token(40));
        let key =
            ApiKey { id: random_token(8), name, scope, created_at: self.clock.now(), token: None };
        self.store.add_key(&key, &hash_of(&token)).await?;
        self.audit(&principal.name(), "create-key", &format!("{} ({}, {scope})", key.id, key.name))
            .await?;
        Ok(ApiKey { token: Some(token), ..key })
    }

    pub async fn keys(&self, principal: &Principal) -> Result<Vec<ApiKey>> {
        crate::registry::require_admin(principal)?;
        Ok(self.store.keys().await?)
    }

    /// It stops working at once, on all nodes, and so do the sessions signed in with it.
    pub async fn revoke_key(&self, principal: &Principal, id: &str) -> Result<()> {
        crate::registry::require_admin(principal)?;
        let was_there = self.store.remove_key(plausible_id(id)?).await?;
        self.audit_removal(principal, was_there, "revoke-key", id).await
    }
}
