//! Fetched key sets and DID documents: one fetch at a time for each, kept for a bounded time.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use quick_cache::sync::Cache;
use tokio::sync::Mutex;
use url::Url;

use crate::fetch::{Download, FetchError, Fetcher, Meter, ProfileChoice};
use crate::model::{CLOCK_SKEW, Clock, Reach, Time};
use crate::verify::{KeySet, MAX_KEY_SET_BYTES, did};

/// How long past its time to live the last good set stands in for one that cannot be reached.
const GRACE: Duration = Duration::from_secs(3600);
/// How long a failure is remembered.
const RETRY_AFTER: Duration = Duration::from_secs(30);
/// Anyone can serve a card that names an unknown key, so fetches ahead of time are limited.
const EARLY_FETCHES_PER_MINUTE: u32 = 10;
const MINUTE: Duration = Duration::from_secs(60);
const CACHE_BYTES: u64 = 32 << 20;
/// What an entry weighs beside its keys.
const ENTRY_BYTES: usize = 1024;

/// Where keys are fetched from. The reach and the profile are part of it, so that a card learns
/// nothing that was fetched with more than its own rights.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    pub url: Url,
    /// The DID whose document this is; otherwise it is a JWK Set.
    pub did: Option<String>,
    pub reach: Reach,
    pub profile: Option<ProfileChoice>,
}

/// A key set, and how it was served.
#[derive(Debug)]
pub struct FetchedKeys {
    pub keys: KeySet,
    /// The URL that finally served them.
    pub url: Url,
    /// No redirect on the way left the origin.
    pub stayed_on_origin: bool,
    pub is_secure: bool,
}

/// The keys, or why there are none.
pub type Lookup = Result<Arc<FetchedKeys>, String>;

/// How recent the keys must be.
#[derive(Clone, Copy, Debug)]
pub enum Freshness {
    Cached,
    /// From a fetch with at least this number, if the limit on early fetches allows one.
    SinceFetch(u64),
}

/// The key sets that were fetched lately.
pub struct KeyCache {
    clock: Clock,
    ttl: Duration,
    fetches: AtomicU64,
    slots: Cache<Location, Slot, SlotWeight>,
}

#[derive(Clone)]
struct Slot {
    state: Arc<Mutex<Option<State>>>,
    bytes: usize,
}

#[derive(Clone)]
struct SlotWeight;

impl quick_cache::Weighter<Location, Slot> for SlotWeight {
    fn weight(&self, location: &Location, slot: &Slot) -> u64 {
        (ENTRY_BYTES + location.url.as_str().len() + slot.bytes) as u64
    }
}

struct State {
    lookup: Lookup,
    fetch_number: u64,
    fetched_at: Time,
    fresh_until: Time,
    /// When keys that can no longer be fetched are given up.
    grace_until: Time,
    early_fetches: u32,
    early_since: Time,
}

struct Failure {
    reason: String,
    /// It says nothing about which keys the publisher stands by.
    is_transient: bool,
}

impl KeyCache {
    /// Makes an empty cache whose entries last for `ttl`.
    pub fn new(clock: Clock, ttl: Duration) -> Self {
        let slots =
            Cache::with_weighter(CACHE_BYTES as usize / (4 * ENTRY_BYTES), CACHE_BYTES, SlotWeight);
        Self { clock, ttl, fetches: AtomicU64::new(0), slots }
    }

    /// Asks for keys whose fetch starts after this call.
    pub fn newer_than_cached(&self) -> Freshness {
        Freshness::SinceFetch(self.fetches.load(Ordering::Relaxed))
    }

    /// Returns the keys at a location, fetching them if those in the cache will not do.
    pub async fn get(
        &self,
        fetcher: &Fetcher,
        location: &Location,
        freshness: Freshness,
    ) -> Lookup {
        let empty = || Ok::<_, Infallible>(Slot { state: Arc::default(), bytes: 0 });
        let Ok(slot) = self.slots.get_or_insert_with(location, empty);
        let mut state = slot.state.lock().await;
        let now = self.clock.now();
        // Keys fetched while the clock ran ahead would stay fresh for as long as it did.
        state.take_if(|known| known.fetched_at > now + CLOCK_SKEW);
        if let Some(known) = state.as_mut()
            && known.suffices(freshness, now)
        {
            return known.lookup.clone();
        }

        // One caller's limit says nothing about the keys, so it is not cached.
        if let Err(refusal) = Meter::count_key_set(&location.url) {
            return Err(refusal.to_string().trim_end_matches('.').to_owned());
        }
        let fetch_number = self.fetches.fetch_add(1, Ordering::Relaxed);
        let fetched = Self::fetch(fetcher, location).await;
        if let (Err(Failure { reason, .. }), Some(_)) = (&fetched, Meter::refusal()) {
            return Err(reason.clone());
        }
        let retry_at = self.clock.now() + self.ttl.min(RETRY_AFTER);
        let (early_fetches, early_since) =
            state.as_ref().map_or((0, now), |old| (old.early_fetches, old.early_since));
        let (lookup, fresh_until, grace_until) = match (fetched, state.take()) {
            (Ok(keys), _) => (Ok(Arc::new(keys)), now + self.ttl, now + self.ttl + GRACE),
            (Err(Failure { is_transient: true, .. }), Some(old)) if now < old.grace_until => {
                (old.lookup, retry_at.min(old.grace_until), old.grace_until)
            }
            (Err(Failure { reason, .. }), _) => (Err(reason), retry_at, now),
        };
        let bytes = lookup.as_ref().map_or(0, |fetched| fetched.keys.footprint());
        self.slots.insert(location.clone(), Slot { bytes, ..slot.clone() });
        let new = State {
            lookup,
            fetch_number,
            fetched_at: now,
            fresh_until,
            grace_until,
            early_fetches,
            early_since,
        };
        state.insert(new).lookup.clone()
    }

    async fn fetch(fetcher: &Fetcher, location: &Location) -> Result<FetchedKeys, Failure> {
        let failure = |problem: String, is_transient| Failure {
            reason: format!(
                "no keys could be read from {}: {}",
                location.url,
                problem.trim_end_matches('.')
            ),
            is_transient,
        };
        let mut hops = Vec::new();
        let download = Download::new(&location.url, location.reach, MAX_KEY_SET_BYTES);
        let page = fetcher.download(download, &mut hops).await.map_err(|error: FetchError| {
            failure(error.to_string(), error.is_unreachable() || error.is_local())
        })?;
        if !page.is_success() {
            let is_transient = matches!(page.status, 408 | 429 | 500..);
            let fix = match page.status {
                _ if is_transient => "",
                401 | 403 => {
                    "; publish the public keys there, or on the card's origin, which a [[fetch]] profile can reach"
                }
                _ => "; publish the public keys there",
            };
            return Err(failure(format!("the server answered {}{fix}", page.status), is_transient));
        }
        let keys = match &location.did {
            Some(did) => did::document_keys(did, &page.body),
            None => KeySet::parse(&page.body),
        };
        let is_on_origin =
            |url: &str| Url::parse(url).is_ok_and(|url| url.origin() == page.url.origin());
        Ok(FetchedKeys {
            keys: keys.map_err(|error| match page.credential {
                // The error may quote the page, and a public card's verdict is shown to anyone.
                Some(_) => failure("it is no valid set of public keys".to_owned(), false),
                None => failure(error.to_string(), false),
            })?,
            stayed_on_origin: hops.iter().all(|hop| is_on_origin(&hop.url)),
            is_secure: page.is_secure(),
            url: page.url.clone(),
        })
    }
}

impl State {
    /// Returns whether to answer from this state. If not, an early fetch is counted.
    fn suffices(&mut self, freshness: Freshness, now: Time) -> bool {
        if now >= self.early_since + MINUTE {
            (self.early_fetches, self.early_since) = (0, now);
        }
        match freshness {
            Freshness::SinceFetch(number) if self.fetch_number >= number => true,
            _ if now >= self.fresh_until => false,
            Freshness::SinceFetch(_) if self.early_fetches < EARLY_FETCHES_PER_MINUTE => {
                self.early_fetches += 1;
                false
            }
            _ => true,
        }
    }
}
