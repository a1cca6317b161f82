//! Claiming an origin, and checking that its owner still controls it.

use std::sync::Arc;
use std::time::Duration;

use url::Url;

use super::ProofFinder;
use super::managers::require_owner;
use super::proof::{DNS_LABEL, Evidence, FILE_PATH, proof_for};
use crate::fetch::Fetcher;
use crate::model::{
    Action, Actor, Challenge, Clock, Owner, OwnerToken, Principal, Scope, generate_token, hash_of,
    origin_of, random_token,
};
use crate::registry::edit::{Editor, ListingEdit};
use crate::registry::fetch_limits::{FetchLimits, require_all_fetches};
use crate::registry::input::{address_argument, url_argument};
use crate::registry::{Error, Result, Settings};
use crate::store::Store;

const SECRET_LENGTH: usize = 32;

/// Gives out owner tokens for proofs, and suspends them while the proofs are missing.
pub struct Claims {
    pub(in crate::registry) store: Store,
    pub(in crate::registry) clock: Clock,
    pub(in crate::registry) settings: Arc<Settings>,
    pub(in crate::registry) fetcher: Fetcher,
    pub(in crate::registry) editor: Arc<Editor>,
    pub(in crate::registry) proofs: Arc<ProofFinder>,
    pub(in crate::registry) limits: Arc<FetchLimits>,
}

impl Claims {
    /// Starts a claim. Nothing is stored: the proof is a hash of the origin and the claimant's secret.
    pub async fn start(&self, principal: &Principal, typed: &str) -> Result<Challenge> {
        self.settings.permissions().require_publisher(principal)?;
        let find_scheme = async {
            let url = url_argument(&self.fetcher, typed, principal.reach()).await?;
            require_all_fetches().map(|()| url)
        };
        let url = self.limits.run_for(principal, None, find_scheme).await?;
        Ok(challenge(&origin_in(url.as_str())?, random_token(SECRET_LENGTH)))
    }

    /// Returns the challenge of a claim under way, to show it again.
    pub fn resume(&self, principal: &Principal, origin: &str, secret: &str) -> Result<Challenge> {
        self.settings.permissions().require_publisher(principal)?;
        if secret.trim().len() != SECRET_LENGTH {
            return Err(Error::Invalid(
                "`secret` must be the one that starting the claim gave.".to_owned(),
            ));
        }
        Ok(challenge(&origin_in(origin)?, secret.trim().to_owned()))
    }

    /// Exchanges a published proof for the origin's only token. Pinned keys stay as they are.
    pub async fn finish(
        &self,
        principal: &Principal,
        origin: &str,
        secret: &str,
    ) -> Result<OwnerToken> {
        let (proof, origin) = (self.resume(principal, origin, secret)?.proof, origin_in(origin)?);
        let used = || {
            Error::Conflict(
                "This claim has been used. Start another to get a new token.".to_owned(),
            )
        };
        let find_proof = async {
            match self.store.is_proof_used(&proof).await? {
                true => Err(used()),
                false => Ok(self.proofs.find(&origin, &proof, principal.reach()).await),
            }
        };
        let (method, internal) =
            match self.limits.run_for(principal, Some(&origin), find_proof).await? {
                Evidence::Found { method, internal } => (method, internal),
                Evidence::Absent(why) | Evidence::Unknown(why) => {
                    return Err(Error::Unprocessable(why));
                }
            };
        let (token, owner) = (
            generate_token("owner"),
            Owner { origin, proof, method, internal, is_suspended: false },
        );
        let (actor, origin) = (Actor::owner(&owner), origin_of(&owner.origin));
        let event = actor.did(Action::Claim, &origin, self.clock.now());
        if !self.store.replace_owner(&owner, &hash_of(&token), event).await? {
            return Err(used());
        }
        if let Err(error) = Box::pin(self.drop_pin_requests(&origin, &actor)).await {
            // The token is shown only now, and a request of an ended token never takes effect.
            tracing::warn!(origin, ?error, "a void request to change pins is still shown");
        }
        Ok(OwnerToken { origin, token })
    }

    /// Takes up to `limit` owners whose proofs were last checked a refresh interval ago.
    pub async fn take_due(&self, limit: usize) -> Result<Vec<Owner>> {
        let now = self.clock.now();
        Ok(self
            .store
            .take_unchecked_owners(now - self.settings.refresh_interval, now, limit as i64)
            .await?)
    }

    /// Has an owner's proof checked after a delay.
    pub async fn postpone(&self, owner: &Owner, delay: Duration) -> Result<()> {
        let early = self.settings.refresh_interval.saturating_sub(delay);
        Ok(self.store.set_checked_at(&owner.proof, self.clock.now() - early).await?)
    }

    /// Checks an owner's proof, and returns whether the token holds. It is suspended while the
    /// origin answers without the proof. An origin that is away changes nothing.
    pub async fn recheck(&self, owner: &Owner) -> Result<bool> {
        let holds = Box::pin(self.proofs.is_published(owner)).await.unwrap_or(!owner.is_suspended);
        if holds == owner.is_suspended {
            let action = if holds { Action::ReviveToken } else { Action::SuspendToken };
            let event = Actor::registry().did(action, &origin_of(&owner.origin), self.clock.now());
            self.store.set_suspended(&owner.proof, !holds, event).await?;
        }
        Ok(holds)
    }

    /// Runs `work` for a caller with a scope, or for an owner whose proof holds now, within their limits.
    /// `target` is a URL that the work fetches.
    pub(super) async fn run_for_manager<T>(
        &self,
        principal: &Principal,
        target: Option<&Url>,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        self.settings.permissions().require_publisher(principal)?;
        let checked = async {
            let acts_as_owner = principal.owner().is_some() || principal.scope().is_none();
            if acts_as_owner && !principal.has(Scope::Admin) {
                self.require_proof(require_owner(principal)?).await?;
            }
            work.await
        };
        self.limits.run_for(principal, target, checked).await
    }

    /// Refuses an owner whose origin has dropped its proof.
    pub(super) async fn require_proof(&self, owner: &Owner) -> Result<()> {
        if self.recheck(owner).await? { Ok(()) } else { Err(suspended(owner)) }
    }

    async fn drop_pin_requests(&self, origin: &str, actor: &Actor) -> Result<()> {
        let withdraw = async |mut edit: ListingEdit| {
            edit.record.pins.iter_mut().for_each(|pins| pins.request = None);
            Ok(edit)
        };
        for id in self.store.ids_with_pin_requests(origin).await? {
            self.editor.apply(&id, actor, None, withdraw).await?;
        }
        Ok(())
    }
}

/// Returns the refusal of a suspended token.
pub(in crate::registry) fn suspended(owner: &Owner) -> Error {
    Error::Unauthenticated(format!(
        "{} no longer publishes this token's proof, so the token is suspended. Publish `{}` there \
         again, or claim the origin again for a new token.",
        origin_of(&owner.origin),
        owner.proof
    ))
}

fn origin_in(typed: &str) -> Result<Url> {
    Ok(address_argument(typed)?.url.join("/").map_err(anyhow::Error::from)?)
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
