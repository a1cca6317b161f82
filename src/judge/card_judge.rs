//! From a card's bytes to its report: parse, find the keys, verify, then read what is covered.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use tokio::sync::Semaphore;
use url::Url;

use super::key_cache::{Freshness, KeyCache};
use super::keys::KeyFinder;
use super::signature_findings::{self, Shortcomings};
use super::{CardSource, essentials};
use crate::card::{self, Surroundings};
use crate::fetch::Fetcher;
use crate::model::format::{Document, Json};
use crate::model::{Clock, KeyBinding, PinnedKeys, Reach, Report};
use crate::verify::{self, Attempt, Signature, SignatureError};

/// A larger card is read on a thread that may block, as is every signature.
const INLINE_BYTES: usize = 32 << 10;
/// Reading a card takes several times its size, so large ones take turns.
const LARGE_CARDS_AT_ONCE: usize = 2;

/// Turns a card's bytes into a report. Clones share one cache of key sets.
#[derive(Clone)]
pub struct Judge {
    fetcher: Fetcher,
    clock: Clock,
    keys: Arc<KeyCache>,
    large_cards: Arc<Semaphore>,
}

enum Parsed {
    Done(Box<Report>),
    Signed(Vec<Result<Signature, SignatureError>>),
}

impl Judge {
    /// Makes a judge that uses a fetched key set for at most `key_ttl` while its host answers.
    pub fn new(fetcher: Fetcher, clock: Clock, key_ttl: Duration) -> Self {
        let keys = Arc::new(KeyCache::new(clock.clone(), key_ttl));
        Self { fetcher, clock, keys, large_cards: Arc::new(Semaphore::new(LARGE_CARDS_AT_ONCE)) }
    }

    /// Judges a card, with cached key sets where they are recent enough.
    pub async fn judge(&self, bytes: &[u8], source: &CardSource<'_>) -> Report {
        Box::pin(self.judge_with(bytes, source, Freshness::Cached)).await
    }

    /// Judges a card for someone who waits for the answer, and may just have changed its keys.
    pub async fn judge_afresh(&self, bytes: &[u8], source: &CardSource<'_>) -> Report {
        Box::pin(self.judge_with(bytes, source, self.keys.newer_than_cached())).await
    }

    async fn judge_with(&self, bytes: &[u8], source: &CardSource<'_>, first: Freshness) -> Report {
        let newer = self.keys.newer_than_cached();
        let parsed = match bytes.len() <= INLINE_BYTES {
            true => self.context(source).parse(bytes),
            false => self.off_thread(bytes, source, ReadingContext::parse).await,
        };
        let signatures = match parsed {
            Parsed::Done(report) => return *report,
            Parsed::Signed(signatures) => signatures,
        };
        let access = source.card_url.map(|card_url| source.access.for_card_at(card_url));
        let fetcher = self.fetcher.acting_for(access.unwrap_or_default());
        let finder = KeyFinder::new(&self.keys, &fetcher, source, self.clock.now());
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

    /// Returns the report, and whether some signature is not valid.
    async fn conclude(
        &self,
        bytes: &[u8],
        source: &CardSource<'_>,
        attempts: Vec<Attempt>,
    ) -> (Report, bool) {
        self.off_thread(bytes, source, move |context, bytes| match card::parse(bytes) {
            Ok(document) => context.verified_report(&document, &attempts),
            Err(refusal) => (refusal.into(), false),
        })
        .await
    }

    async fn off_thread<T: Send + 'static>(
        &self,
        bytes: &[u8],
        source: &CardSource<'_>,
        work: impl FnOnce(&ReadingContext, &[u8]) -> T + Send + 'static,
    ) -> T {
        let is_large = bytes.len() > INLINE_BYTES;
        let _turn = if is_large { self.large_cards.acquire().await.ok() } else { None };
        let (context, bytes) = (self.context(source), Bytes::copy_from_slice(bytes));
        match tokio::task::spawn_blocking(move || work(&context, &bytes)).await {
            Ok(outcome) => outcome,
            Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
            // Only a runtime that is shutting down cancels the work, and it drops this task too.
            Err(_) => std::future::pending().await,
        }
    }

    fn context(&self, source: &CardSource) -> ReadingContext {
        ReadingContext {
            fetcher: self.fetcher.clone(),
            card_url: source.card_url.cloned(),
            reach: source.reach,
            has_pins: source.pins != PinnedKeys::None,
            are_pins_elsewhere: source.pins == PinnedKeys::OfOtherOrigin,
        }
    }
}

/// What the reader needs of a [`CardSource`], owned so that it can move to another thread.
struct ReadingContext {
    fetcher: Fetcher,
    card_url: Option<Url>,
    reach: Reach,
    has_pins: bool,
    /// The pins were set for another origin than the one that now serves the card.
    are_pins_elsewhere: bool,
}

impl ReadingContext {
    fn parse(&self, bytes: &[u8]) -> Parsed {
        let document = match card::parse(bytes) {
            Ok(document) => document,
            Err(refusal) => return Parsed::Done(Box::new(refusal.into())),
        };
        match verify::signatures_of(&document.root) {
            none if none.is_empty() => Parsed::Done(Box::new(self.read(&document, None))),
            signatures => Parsed::Signed(signatures),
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
        let gap = covered
            .as_ref()
            .and_then(|covered| essentials::gap(&document.root, covered, &verdict.uncovered));
        let weakest = if self.has_pins { KeyBinding::Pinned } else { KeyBinding::Origin };
        let is_bound = verdict.binding.is_some_and(|binding| binding <= weakest);
        verdict.verified = is_bound && gap.is_none();
        let has_valid_kid = |index: usize| {
            let kid = attempts[index].as_ref().ok().map(|(signature, _)| &signature.kid);
            kid.is_some() && kid == verdict.key.as_ref().map(|key| &key.kid)
        };
        let shortcomings = Shortcomings {
            gap,
            is_unpinned: self.has_pins && !is_bound,
            are_pins_elsewhere: self.are_pins_elsewhere,
            faults: faults.iter().map(|(at, fault)| (*at, fault, has_valid_kid(*at))).collect(),
        };
        report.verdict.signature = verdict;
        signature_findings::add(&mut report.verdict, &shortcomings);
        (report, !faults.is_empty())
    }
}
