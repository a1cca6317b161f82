//! Finds the keys that a signature names, and says whose each one is.

use futures_util::future::join_all;
use url::Url;

use super::CardSource;
use super::key_cache::{FetchedKeys, Freshness, KeyCache, Location};
use crate::fetch::Fetcher;
use crate::model::{KEY_SET_PATH, KeyBinding, PinnedKeys, Time, as_code};
use crate::verify::{Attempt, CandidateKey, KeySet, Signature, SignatureError, did};

/// Finds the keys for one card's signatures.
pub struct KeyFinder<'a> {
    cache: &'a KeyCache,
    fetcher: &'a Fetcher,
    source: &'a CardSource<'a>,
    pinned: KeySet,
    now: Time,
}

impl<'a> KeyFinder<'a> {
    /// Makes a finder for a card from this source.
    pub fn new(
        cache: &'a KeyCache,
        fetcher: &'a Fetcher,
        source: &'a CardSource<'a>,
        now: Time,
    ) -> Self {
        // Pinned sets are validated when they are given.
        let pinned = match source.pins {
            PinnedKeys::Set(jwks) => KeySet::parse(jwks.as_bytes()).unwrap_or_default(),
            PinnedKeys::None | PinnedKeys::OfOtherOrigin => KeySet::default(),
        };
        Self { cache, fetcher, source, pinned, now }
    }

    /// Returns each signature with the keys that may have made it.
    pub async fn attempts(
        &self,
        signatures: &[Result<Signature, SignatureError>],
        freshness: Freshness,
    ) -> Vec<Attempt> {
        join_all(signatures.iter().map(|signature| self.attempt(signature, freshness))).await
    }

    async fn attempt(
        &self,
        signature: &Result<Signature, SignatureError>,
        freshness: Freshness,
    ) -> Attempt {
        let signature = signature.clone()?;
        let kid = signature.kid.as_str();
        let candidate = |key, binding, source| CandidateKey { key, binding, source };
        let pinned =
            self.pinned.named(kid).map(|key| candidate(key.clone(), KeyBinding::Pinned, None));
        let mut candidates: Vec<_> = pinned.collect();
        let mut problem = None;

        let locations = self.locations(&signature);
        let lookups = join_all(
            locations.iter().map(|location| self.cache.get(self.fetcher, location, freshness)),
        );
        for lookup in lookups.await {
            match lookup {
                Ok(fetched) => {
                    let (binding, url) = (self.binding(&fetched), &fetched.url);
                    let named = fetched.keys.named(kid);
                    candidates.extend(
                        named.map(|key| candidate(key.clone(), binding, Some(url.to_string()))),
                    );
                    problem.get_or_insert_with(|| {
                        format!("{url} has no key {}; publish it there", as_code(kid))
                    });
                }
                Err(reason) => drop(problem.get_or_insert(reason)),
            }
        }
        let own_did = || Some(did::without_fragment(kid).to_owned());
        candidates.extend(
            did::embedded_key(kid).map(|key| candidate(key, KeyBinding::SelfIssued, own_did())),
        );

        let withdrawal = candidates.iter().find_map(|one| one.key.withdrawal(self.now));
        let keys: Vec<_> = candidates.iter().map(|one| one.key.clone()).collect();
        candidates.retain(|one| {
            one.key.withdrawal(self.now).is_none() && !keys.iter().any(|key| key.revokes(&one.key))
        });
        if !candidates.is_empty() {
            return Ok((signature, candidates));
        }
        let withdrawal = withdrawal.map(|reason| format!("the key {} {reason}", as_code(kid)));
        Err(SignatureError::Unverifiable(
            withdrawal.or(problem).unwrap_or_else(|| self.nowhere_to_look(kid)),
        ))
    }

    fn nowhere_to_look(&self, kid: &str) -> String {
        let kid = as_code(kid);
        match (self.source.pins, self.source.offline) {
            (PinnedKeys::Set(_) | PinnedKeys::OfOtherOrigin, _) => {
                format!("the pinned key set has no key {kid}")
            }
            (PinnedKeys::None, true) => {
                format!("a file is checked offline, so give the key {kid} with --jwks")
            }
            (PinnedKeys::None, false) => {
                format!("no usable `jku` says where to find the key {kid}")
            }
        }
    }

    /// Returns the document of a `did:web`, and the `jku` or else the origin's default key set.
    fn locations(&self, signature: &Signature) -> Vec<Location> {
        let CardSource { card_url, reach, offline, .. } = *self.source;
        if offline {
            return Vec::new();
        }
        let location =
            |url: Url, did| Location { profile: self.fetcher.profile_for(&url), url, did, reach };
        let document = did::document_url(&signature.kid).map(|url| {
            let did = Some(did::without_fragment(&signature.kid).to_owned());
            location(with_scheme_of_card(url, card_url), did)
        });
        let set = Url::options()
            .base_url(card_url)
            .parse(signature.jku.as_deref().unwrap_or(KEY_SET_PATH));
        document.into_iter().chain(set.ok().map(|url| location(url, None))).collect()
    }

    fn binding(&self, fetched: &FetchedKeys) -> KeyBinding {
        let is_own =
            |card_url: &&Url| fetched.stayed_on_origin && fetched.url.origin() == card_url.origin();
        match self.source.card_url.filter(is_own) {
            None => KeyBinding::Foreign,
            Some(card_url)
                if fetched.is_secure
                    && (is_well_known(card_url) || is_well_known(&fetched.url)) =>
            {
                KeyBinding::Origin
            }
            Some(_) => KeyBinding::Path,
        }
    }
}

/// A `did:web` cannot say `http`, which is all that some internal networks serve.
fn with_scheme_of_card(mut url: Url, card_url: Option<&Url>) -> Url {
    if let Some(own) = card_url.filter(|card_url| card_url.authority() == url.authority()) {
        // Both are `http` or `https`, between which a change cannot fail.
        let _ = url.set_scheme(own.scheme());
    }
    url
}

/// Directly under the root `/.well-known/`, where only the origin's operator can publish. An
/// escape or a query could make the server look somewhere else.
fn is_well_known(url: &Url) -> bool {
    let is_plain = |name: &str| {
        name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
    };
    url.query().is_none() && url.path().strip_prefix("/.well-known/").is_some_and(is_plain)
}
