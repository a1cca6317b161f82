//! From a card's bytes to its report: parse, find the keys, verify, then read what is covered.

mod key_cache;
mod keys;
mod signature_findings;

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use url::Url;

use self::key_cache::{Freshness, KeyCache};
use self::keys::KeyFinder;
use crate::card::{self, Surroundings};
use crate::fetch::Fetcher;
use crate::model::format::{Document, Json};
use crate::model::{Clock, KeyBinding, Reach, Report, SignatureVerdict};
use crate::verify::{self, Attempt, Signature, SignatureError};

/// A larger card is read on a thread that may block, as is every signature.
const INLINE_BYTES: usize = 32 << 10;

/// Where a card came from, which decides whose keys count and which endpoints are usable.
#[derive(Clone, Copy, Debug)]
pub struct CardSource<'a> {
    pub card_url: Option<&'a Url>,
    /// `Internal` only if the card came from an allowed network, or from a credentialed caller.
    pub reach: Reach,
    /// A JWK Set that the owner or the operator vouches for.
    pub pinned_jwks: Option<&'a str>,
    /// Makes no request at all.
    pub offline: bool,
}

/// Clones share one cache of key sets.
#[derive(Clone)]
pub struct Judge {
    fetcher: Fetcher,
    clock: Clock,
    keys: Arc<KeyCache>,
}

enum FirstLook {
    Done(Box<Report>),
    Signed(Vec<Result<Signature, SignatureError>>),
}

impl Judge {
    /// A fetched key set is used for at most `key_ttl` while its host answers.
    pub fn new(fetcher: Fetcher, clock: Clock, key_ttl: Duration) -> Self {
        let keys = Arc::new(KeyCache::new(fetcher.clone(), clock.clone(), key_ttl));
        Self { fetcher, clock, keys }
    }

    /// Judges a card, with cached key sets where they are recent enough.
    pub async fn judge(&self, bytes: &[u8], source: &CardSource<'_>) -> Report {
        self.judge_with(bytes, source, Freshness::Cached).await
    }

    /// Judges a card for someone who waits for the answer, and may just have changed its keys.
    pub async fn judge_afresh(&self, bytes: &[u8], source: &CardSource<'_>) -> Report {
        self.judge_with(bytes, source, self.keys.newer_than_cached()).await
    }

    async fn judge_with(&self, bytes: &[u8], source: &CardSource<'_>, first: Freshness) -> Report {
        let newer = self.keys.newer_than_cached();
        let look = match bytes.len() <= INLINE_BYTES {
            true => self.setting(source).first_look(bytes),
            false => self.off_thread(bytes, source, Setting::first_look).await,
        };
        let signatures = match look {
            FirstLook::Done(report) => return *report,
            FirstLook::Signed(signatures) => signatures,
        };
        let finder = KeyFinder::new(&self.keys, source, self.clock.now());
        let attempts = finder.attempts(&signatures, first).await;
        let (report, some_failed) = self.conclude(bytes, source, attempts.clone()).await;
        if report.verdict.signature.verified || !some_failed {
            return report;
        }
        // The keys may have been rotated since they were cached, which must not read as forgery.
        match finder.attempts(&signatures, newer).await {
            renewed if renewed == attempts => report,
            renewed => self.conclude(bytes, source, renewed).await.0,
        }
    }

    /// The report, and whether some signature is not valid.
    async fn conclude(
        &self,
        bytes: &[u8],
        source: &CardSource<'_>,
        attempts: Vec<Attempt>,
    ) -> (Report, bool) {
        self.off_thread(bytes, source, move |setting, bytes| match card::parse(bytes) {
            Ok(document) => setting.verified_report(&document, &attempts),
            Err(refusal) => (refusal.into(), false),
        })
        .await
    }

    async fn off_thread<T: Send + 'static>(
        &self,
        bytes: &[u8],
        source: &CardSource<'_>,
        work: impl FnOnce(&Setting, &[u8]) -> T + Send + 'static,
    ) -> T {
        let (setting, bytes) = (self.setting(source), Bytes::copy_from_slice(bytes));
        match tokio::task::spawn_blocking(move || work(&setting, &bytes)).await {
            Ok(outcome) => outcome,
            Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
            // Only a runtime that is shutting down cancels the work, and it drops this task too.
            Err(_) => std::future::pending().await,
        }
    }

    fn setting(&self, source: &CardSource) -> Setting {
        Setting {
            fetcher: self.fetcher.clone(),
            card_url: source.card_url.cloned(),
            reach: source.reach,
        }
    }
}

/// What the reader needs of a [`CardSource`], owned so that it can move to another thread.
struct Setting {
    fetcher: Fetcher,
    card_url: Option<Url>,
    reach: Reach,
}

impl Setting {
    fn first_look(&self, bytes: &[u8]) -> FirstLook {
        let document = match card::parse(bytes) {
            Ok(document) => document,
            Err(refusal) => return FirstLook::Done(Box::new(refusal.into())),
        };
        match verify::signatures_of(&document.root) {
            none if none.is_empty() => FirstLook::Done(Box::new(self.read(&document, None))),
            signatures => FirstLook::Signed(signatures),
        }
    }

    fn read(&self, document: &Document, covered: Option<&Json>) -> Report {
        let policy = self.fetcher.policy();
        let admits_endpoint = &|url: &Url| policy.admits_endpoint(url, self.reach);
        card::read(
            document,
            Surroundings { card_url: self.card_url.as_ref(), admits_endpoint, covered },
        )
    }

    fn verified_report(&self, document: &Document, attempts: &[Attempt]) -> (Report, bool) {
        let verify::Verification { mut verdict, covered, faults } =
            verify::verify(document, attempts);
        let mut report = self.read(document, covered.as_ref());
        let gap = covered.as_ref().and_then(|covered| essential_gap(&verdict, covered));
        let is_bound = matches!(verdict.binding, Some(KeyBinding::Pinned | KeyBinding::Origin));
        verdict.verified = is_bound && gap.is_none();
        report.verdict.signature = verdict;
        signature_findings::add(&mut report.verdict, gap, &faults);
        (report, !faults.is_empty())
    }
}

/// The first of the name, the skills and an endpoint that a valid signature does not cover.
fn essential_gap(verdict: &SignatureVerdict, covered: &Json) -> Option<&'static str> {
    let is_whole_skill = |pointer: &String| {
        let rest = pointer.strip_prefix("/skills");
        rest.is_some_and(|rest| rest.is_empty() || rest.rfind('/') == Some(0))
    };
    [
        (covered.get("name").is_none_or(Json::is_empty), "the name"),
        (verdict.uncovered.iter().any(is_whole_skill), "every skill"),
        (!card::declares_endpoint(covered), "any endpoint"),
    ]
    .into_iter()
    .find_map(|(is_missing, part)| is_missing.then_some(part))
}
