//! Fetching a listed card again, and what each outcome does to the listing.

use std::time::Duration;

use super::{DISALLOWED, schedule};
use crate::fetch::{Download, Downloaded, FetchError};
use crate::model::{
    CrawlState, ListingState, MAX_CARD_BYTES, Reach, Report, hash_of, host_of, site_of,
};
use crate::registry::draft::{ListingEdit, Served};
use crate::registry::inspect::explain_status;
use crate::registry::{Error, Registry, Result};

const RETIRE_AFTER: Duration = Duration::from_secs(14 * 24 * 3600);
/// Two failures with a fortnight of the registry's own downtime between them prove little.
const FAILURES_BEFORE_RETIRING: u32 = 3;

pub(super) enum Fetched {
    Unchanged(Downloaded),
    Changed(Downloaded),
    /// An answer with a status that gives no card.
    Refused(Downloaded),
    Failed(FetchError),
    /// By robots.txt.
    Disallowed,
}

impl Registry {
    pub(super) async fn fetch_again(&self, watch: &CrawlState) -> Fetched {
        let memory = &watch.memory;
        let (url, reach) = (&memory.card_url, Reach::following(memory.internal));
        if memory.discovered {
            match self.robots_allow(url, reach).await {
                Ok(true) => {}
                Ok(false) => return Fetched::Disallowed,
                Err(error) => return Fetched::Failed(error),
            }
        }
        let download = Download {
            validators: Some(&memory.validators),
            ..Download::new(url, reach, MAX_CARD_BYTES)
        };
        let page = match self.fetcher.download(download, &mut Vec::new()).await {
            Ok(page) => page,
            Err(error) => return Fetched::Failed(error),
        };
        self.witnesses(watch).note_answer(self.clock.now());
        self.witnesses(watch).remember(url);
        let same_place = page.url == *url && page.internal == memory.internal;
        if same_place
            && (page.status == 304 || page.is_success() && hash_of(&page.body) == memory.body_hash)
        {
            Fetched::Unchanged(page)
        } else if page.is_success() {
            Fetched::Changed(page)
        } else {
            Fetched::Refused(page)
        }
    }

    /// Fetches the listing's own URL now, and judges the card and its keys even if it is unchanged.
    pub(in crate::registry) async fn refetch(&self, mut draft: ListingEdit) -> Result<ListingEdit> {
        draft.watch.memory.validators = Default::default();
        draft.watch.memory.body_hash.clear();
        let fetched = self.fetch_again(&draft.watch).await;
        self.apply_fetch(draft, fetched).await
    }

    pub(super) async fn apply_fetch(
        &self,
        mut draft: ListingEdit,
        fetched: Fetched,
    ) -> Result<ListingEdit> {
        let (problem, page, counts_as_missing) = match fetched {
            Fetched::Unchanged(page) => {
                if draft.record.state == ListingState::Retired {
                    draft.release(&self.settings);
                }
                self.note_fetched(&mut draft.watch, &page);
                return self.rejudge(draft).await;
            }
            Fetched::Changed(page) if page.url == draft.record.card_url => {
                return self.take_page(draft, &page, None).await;
            }
            Fetched::Changed(page) if page.is_permanent => {
                return self.follow_redirect(draft, &page).await;
            }
            Fetched::Changed(page) => {
                let problem = format!(
                    "Its card's address redirects to {} for now. A 301 or 308 would move the listing there.",
                    page.url
                );
                (problem, None, true)
            }
            Fetched::Refused(page) if page.status == 410 => {
                return Ok(self
                    .retire(draft, "Its card answers 410 Gone: the publisher has withdrawn it."));
            }
            Fetched::Refused(page) => {
                // A 304 that confirms nothing would otherwise come back for ever.
                if page.status == 304 {
                    draft.watch.memory.validators = Default::default();
                }
                (explain_status(&page), Some(page), true)
            }
            Fetched::Disallowed => (DISALLOWED.to_owned(), None, true),
            Fetched::Failed(error) => {
                let is_ours = self.may_be_own_fault(&draft.watch, &error).await;
                (error.to_string(), None, !is_ours)
            }
        };
        self.keep_last_good_card(draft, problem, page.as_ref(), counts_as_missing).await
    }

    /// Makes a served page the listing's card, if it is listable. `unpinned` is the report on it
    /// with no pinned key, where the caller has one.
    pub(in crate::registry) async fn take_page(
        &self,
        mut draft: ListingEdit,
        page: &Downloaded,
        unpinned: Option<&Report>,
    ) -> Result<ListingEdit> {
        // Pinned keys were the word of the old origin's owner.
        let pins = draft
            .record
            .pinned_keys
            .clone()
            .filter(|_| page.url.origin() == draft.record.card_url.origin());
        let report = match unpinned {
            Some(report) if pins.is_none() => report.clone(),
            _ => self.inspector.judge_page(page, pins.as_deref()).await,
        };
        if !report.listable {
            let problem = Error::Unlistable(Box::new(report)).to_string();
            return self.keep_last_good_card(draft, problem, None, true).await;
        }
        draft.record.pinned_keys = pins;
        draft.take_card(Served::of(page, report), &self.settings);
        self.note_fetched(&mut draft.watch, page);
        Ok(draft)
    }

    pub(in crate::registry) fn note_fetched(&self, watch: &mut CrawlState, page: &Downloaded) {
        let (now, memory) = (self.clock.now(), &mut watch.memory);
        if page.is_success() {
            memory.validators = page.validators.clone();
        }
        (memory.fetch_failures, memory.missing_since) = (0, None);
        memory.fetch_due_at = now + schedule::after_success(&self.settings, page.max_age);
        (watch.status.fetched_at, watch.status.fetch_problem) = (now, None);
    }

    /// Moves the listing to where its URL now leads, unless that could not be submitted as a new one.
    async fn follow_redirect(&self, draft: ListingEdit, page: &Downloaded) -> Result<ListingEdit> {
        let served = Served::of(page, self.inspector.judge_page(page, None).await);
        let site = site_of(&page.url);
        // A withdrawn listing would keep out whatever card it was pointed at.
        let is_closed = draft.record.state.is_withdrawn()
            || self.twin(&served, Some(&draft.record.id)).await?.is_some()
            || self.store.is_blocked(host_of(&page.url)).await?
            || site != site_of(&draft.record.card_url) && self.is_over_quota(site).await?;
        if is_closed {
            return Ok(
                self.retire(draft, &format!("Its card's address now redirects to {}.", page.url))
            );
        }
        self.take_page(draft, page, Some(&served.report)).await
    }

    async fn keep_last_good_card(
        &self,
        mut draft: ListingEdit,
        problem: String,
        page: Option<&Downloaded>,
        counts_as_missing: bool,
    ) -> Result<ListingEdit> {
        let (now, memory) = (self.clock.now(), &mut draft.watch.memory);
        if counts_as_missing {
            memory.fetch_failures = memory.fetch_failures.saturating_add(1);
            let since = *memory.missing_since.get_or_insert(now);
            if since + RETIRE_AFTER <= now && memory.fetch_failures >= FAILURES_BEFORE_RETIRING {
                return Ok(
                    self.retire(draft, &format!("Its card has been gone for 14 days. {problem}"))
                );
            }
        }
        let asked = page.and_then(Downloaded::asked_to_wait).unwrap_or_default();
        memory.fetch_due_at =
            now + schedule::after_failures(&self.settings, memory.fetch_failures).max(asked);
        draft.watch.status.fetch_problem = Some(problem);
        // A key can be withdrawn while the card is away.
        if draft.watch.memory.signed { self.rejudge(draft).await } else { Ok(draft) }
    }

    /// It is still visited, at the longest back-off, and returns when its card does.
    fn retire(&self, mut draft: ListingEdit, reason: &str) -> ListingEdit {
        if matches!(draft.record.state, ListingState::Listed | ListingState::Retired) {
            draft.set_state(ListingState::Retired, Some(reason));
        }
        draft.watch.status.fetch_problem = Some(reason.to_owned());
        draft.watch.memory.missing_since.get_or_insert(self.clock.now());
        draft.watch.memory.fetch_due_at =
            self.clock.now() + schedule::after_failures(&self.settings, u32::MAX);
        draft.watch.forget_health(Some("A retired listing is not probed.".to_owned()));
        draft
    }
}
