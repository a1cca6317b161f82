//! Ownership with no accounts: whoever proves control of an origin manages its listings.

mod manage;
mod proof;

use futures_util::{StreamExt, TryStreamExt, stream};
use url::Url;

use self::proof::{DNS_LABEL, Evidence, FILE_PATH, proof_for};
use super::address::Address;
use super::{Error, Registry, Result};
use crate::model::{
    Challenge, Owner, OwnerToken, Principal, hash_of, origin_of, random_token, site_of,
};

const SECRET_LENGTH: usize = 32;
const RECHECKS_AT_ONCE: usize = 32;

impl Registry {
    /// Starts a claim. Nothing is stored: the proof is a hash of the origin and the claimant's secret.
    pub async fn start_claim(&self, principal: &Principal, typed: &str) -> Result<Challenge> {
        self.settings.permissions().require_publisher(principal)?;
        let _errand = self.begin_errand(principal, None)?;
        let url = self.url_in(principal, typed).await?;
        Ok(challenge(&origin_in(url.as_str())?, random_token(SECRET_LENGTH)))
    }

    /// The challenge of a claim under way, to show it again.
    pub fn resume_claim(
        &self,
        principal: &Principal,
        origin: &str,
        secret: &str,
    ) -> Result<Challenge> {
        self.settings.permissions().require_publisher(principal)?;
        if secret.trim().len() != SECRET_LENGTH {
            return Err(Error::Invalid(
                "`secret` must be the one that starting the claim gave.".to_owned(),
            ));
        }
        Ok(challenge(&origin_in(origin)?, secret.trim().to_owned()))
    }

    /// Exchanges a published proof for the origin's only token. The new owner has no pinned keys.
    pub async fn finish_claim(
        &self,
        principal: &Principal,
        origin: &str,
        secret: &str,
    ) -> Result<OwnerToken> {
        let proof = self.resume_claim(principal, origin, secret)?.proof;
        let origin = origin_in(origin)?;
        let _errand = self.begin_errand(principal, Some(&origin))?;
        let used = || {
            Error::Conflict(
                "This claim has been used. Start another to get a new token.".to_owned(),
            )
        };
        if self.store.is_proof_used(&proof).await? {
            return Err(used());
        }
        let (method, internal) = match self.look_for_proof(&origin, &proof, principal.reach()).await
        {
            Evidence::Found { method, internal } => (method, internal),
            Evidence::Absent(why) | Evidence::Unknown(why) => {
                return Err(Error::Unprocessable(why));
            }
        };
        let token = format!("adx_owner_{}", random_token(40));
        let owner = Owner { origin, proof, method, internal };
        // Pins go first: if the second step fails, no old owner's key is left vouching.
        self.drop_pins(&owner.origin).await?;
        if !self.store.replace_owner(&owner, &hash_of(&token), self.clock.now()).await? {
            return Err(used());
        }
        self.audit(&owner.name(), "claim", &origin_of(&owner.origin)).await?;
        Ok(OwnerToken { origin: origin_of(&owner.origin), token })
    }

    /// Checks some of the proofs that are a refresh interval old. True if there may be more.
    pub async fn recheck_owners(&self) -> Result<bool> {
        let now = self.clock.now();
        let stale = now - self.settings.refresh_interval;
        let owners = self.store.take_unchecked_owners(stale, now, RECHECKS_AT_ONCE as i64).await?;
        let is_full = owners.len() == RECHECKS_AT_ONCE;
        let checks = stream::iter(owners)
            .map(|owner| async move { self.still_owns(&owner).await.map(drop) });
        checks.buffer_unordered(RECHECKS_AT_ONCE).try_collect::<()>().await?;
        Ok(is_full)
    }

    /// The holder of a token, with the proof checked again now.
    async fn owner(&self, token: &str) -> Result<Owner> {
        let void = |why: &str| {
            Error::Unauthenticated(format!("{why} Claim the origin again for a new one."))
        };
        let owner = self.store.owner(&hash_of(token.trim())).await?;
        let owner = owner.ok_or_else(|| void("This owner token is unknown or void."))?;
        if !self.still_owns(&owner).await? {
            return Err(void("The origin no longer publishes its proof, so this token is void."));
        }
        Ok(owner)
    }

    /// Voids the token if the origin answers and has dropped its proof. A dead origin keeps it.
    async fn still_owns(&self, owner: &Owner) -> Result<bool> {
        if !self.has_dropped_proof(owner).await {
            return Ok(true);
        }
        if self.store.void_owner(&owner.proof).await? {
            self.drop_pins(&owner.origin).await?;
            self.audit("registry", "void-token", &origin_of(&owner.origin)).await?;
        }
        Ok(false)
    }

    async fn drop_pins(&self, origin: &Url) -> Result<()> {
        for id in self.store.pinned_ids_of_origin(site_of(origin), &origin_of(origin)).await? {
            self.set_pins(&id, None).await?;
        }
        Ok(())
    }
}

fn origin_in(typed: &str) -> Result<Url> {
    Ok(Address::parse_argument(typed)?.url.join("/").map_err(anyhow::Error::from)?)
}

fn challenge(origin_url: &Url, secret: String) -> Challenge {
    let origin = origin_of(origin_url);
    Challenge {
        proof: proof_for(&origin, &secret),
        file_url: format!("{origin}{FILE_PATH}"),
        dns_name: origin_url.domain().map(|domain| format!("{DNS_LABEL}.{domain}")),
        origin,
        secret,
    }
}
