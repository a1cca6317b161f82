//! Fetching a listed card again, and what each outcome does to the listing.

use std::sync::Arc;
use std::time::Duration;

use url::Position;

use super::{DISALLOWED, ExtendedCards, OutageDetector, Robots, note_fetched, schedule};
use crate::fetch::{Download, Downloaded, FetchError, Fetcher, ProfileAccess};
use crate::judge::{Inspector, explain_status};
use crate::model::{
    Clock, CrawlState, KeyBinding, ListingState, MAX_CARD_BYTES, PinnedKeys, Reach, Report,
    hash_of, origin_of, without_signature,
};
use crate::registry::edit::{Editor, ListingEdit, ServedCard, find_same_agent};
use crate::registry::{Error, Result, Settings};
use crate::store::{Inadmissible, Store};

/// A host that has stopped answering is given the time to wake only once in so many fetches.
const FAILURES_PER_WAKE: u32 = 3;
const RETIRE_AFTER: Duration = Duration::from_secs(14 * 24 * 3600);
/// Two failures with a fortnight of the registry's own downtime between them prove little.
const FAILURES_BEFORE_RETIRING: u32 = 3;

/// The outcome of fetching a listed card again.
pub(super) enum Refetched {
    Unchanged(Downloaded),
    Changed(Downloaded),
    /// An answer with a status that gives no card.
    Refused(Downloaded),
    Failed(FetchError),
    /// By robots.txt.
    Disallowed,
}

/// Fetches listed cards again, and changes their listings to match.
pub(in crate::registry) struct Refresher {
    pub store: Store,
    pub clock: Clock,
    pub settings: Arc<Settings>,
    pub fetcher: Fetcher,
    pub inspector: Arc<Inspector>,
    pub editor: Arc<Editor>,
    pub extended_cards: Arc<ExtendedCards>,
    pub robots: Arc<Robots>,
    pub outages: Arc<OutageDetector>,
}

impl Refresher {
    /// Fetches the card, with a conditional request where it can.
    pub(super) async fn fetch(&self, crawl: &CrawlState) -> Refetched {
        let memory = &crawl.memory;
        let (url, reach) = (crawl.fetch_url(), Reach::following(memory.internal));
        if memory.discovered {
            match self.robots.allow(url, reach).await {
                Ok(true) => {}
                Ok(false) => return Refetched::Disallowed,
                Err(error) => return Refetched::Failed(error),
            }
        }
        let download = Download {
            validators: Some(&memory.validators),
            may_wake: memory.fetch_failures.is_multiple_of(FAILURES_PER_WAKE),
            withholds_credential: !memory.is_protected,
            follow_redirects: !memory.refuses_redirects,
            ..Download::new(url, reach, MAX_CARD_BYTES)
        };
        let page = match Box::pin(self.download(crawl, download)).await {
            Ok(page) => page.at_lasting_url(),
            Err(error) => return Refetched::Failed(error),
        };
        self.outages.note_answer(crawl);
        self.outages.remember_host(crawl);
        let same_place = is_at_listed_place(&page, crawl)
            && (page.internal, page.credential.is_some()) == (memory.internal, memory.is_protected);
        if same_place
            && (page.status == 304 || page.is_success() && hash_of(&page.body) == memory.body_hash)
        {
            Refetched::Unchanged(page)
        } else if page.is_success() {
            Refetched::Changed(page)
        } else {
            Refetched::Refused(page)
        }
    }

    /// Downloads the card with the listing's profile. A card that was public, and is now refused, is
    /// asked for again with the credential.
    async fn download(
        &self,
        crawl: &CrawlState,
        download: Download<'_>,
    ) -> std::result::Result<Downloaded, FetchError> {
        let fetcher = self.fetcher.acting_for(ProfileAccess::of(crawl));
        let fetched = fetcher.download(download.clone(), &mut Vec::new()).await;
        let is_refused = match &fetched {
            Ok(page) => matches!(page.status, 400 | 401 | 403 | 496),
            Err(error) => *error == FetchError::ClientCertificate,
        };
        if is_refused
            && download.withholds_credential
            && fetcher.credential_for(download.url).is_some()
        {
            let again = Download { validators: None, withholds_credential: false, ..download };
            return fetcher.download(again, &mut Vec::new()).await;
        }
        fetched
    }

    /// Fetches the listing's own URL now, and judges the card and its keys even if it is unchanged.
    pub async fn refetch(&self, mut edit: ListingEdit) -> Result<ListingEdit> {
        edit.crawl.memory.validators = Default::default();
        edit.crawl.memory.body_hash.clear();
        let fetched = Box::pin(self.fetch(&edit.crawl)).await;
        Box::pin(self.apply(edit, fetched)).await
    }

    /// Changes the listing according to the outcome of a fetch, and has its extended card follow.
    pub(super) async fn apply(&self, edit: ListingEdit, fetched: Refetched) -> Result<ListingEdit> {
        // A host that has just failed or asked for a pause is left alone.
        let is_served = matches!(fetched, Refetched::Unchanged(_) | Refetched::Changed(_));
        let mut edit = Box::pin(self.apply_to_card(edit, fetched)).await?;
        if is_served || edit.record.retired_reason.is_some() {
            Box::pin(self.extended_cards.refresh(&mut edit)).await;
        }
        Ok(edit)
    }

    async fn apply_to_card(
        &self,
        mut edit: ListingEdit,
        mut fetched: Refetched,
    ) -> Result<ListingEdit> {
        if self.is_led_away_from_owner(&edit, &fetched).await?
            && let Some(own) = Box::pin(self.fetch_directly(&edit.crawl)).await
        {
            (edit.crawl.status.redirected_from, fetched) = (None, own);
        }
        let (problem, page, counts_as_missing) = match fetched {
            Refetched::Unchanged(page) => {
                edit.end_retirement(&self.settings);
                note_fetched(&mut edit.crawl, &page, &self.settings, self.clock.now());
                return Ok(self.editor.rejudge(edit).await);
            }
            Refetched::Changed(page) if page.url == edit.record.card_url => {
                return self.take_page(edit, &page, None).await;
            }
            Refetched::Changed(page) => return self.follow_redirect(edit, &page).await,
            Refetched::Refused(page) if page.status == 410 => {
                return Ok(
                    self.retire(edit, "Its card answers 410 Gone: the publisher has withdrawn it.")
                );
            }
            Refetched::Refused(page) => {
                // A 304 that confirms nothing would otherwise come back for ever.
                if page.status == 304 {
                    edit.crawl.memory.validators = Default::default();
                }
                (explain_status(&page), Some(page), true)
            }
            Refetched::Disallowed => (DISALLOWED.to_owned(), None, true),
            Refetched::Failed(error) => {
                let is_ours = self.outages.may_be_own_fault(&edit.crawl, &error).await;
                (error.to_string(), None, !is_ours)
            }
        };
        self.keep_last_good_card(edit, problem, page.as_ref(), counts_as_missing).await
    }

    /// Returns whether another origin's redirect would change where the card of a claimed origin is
    /// fetched, or withdraw it. Whoever first submitted that redirect has no say over the owner's card.
    async fn is_led_away_from_owner(
        &self,
        edit: &ListingEdit,
        fetched: &Refetched,
    ) -> Result<bool> {
        let stays = match fetched {
            Refetched::Unchanged(_) => true,
            Refetched::Changed(page) => is_at_listed_place(page, &edit.crawl),
            _ => false,
        };
        Ok(!stays
            && edit.crawl.status.redirected_from.is_some()
            && self.store.is_claimed(&origin_of(&edit.record.card_url)).await?)
    }

    /// Fetches a redirected listing's card from its own origin. Returns none if that needs a
    /// signature, which only the redirect can renew. Anyone can make a URL look signed.
    async fn fetch_directly(&self, redirected: &CrawlState) -> Option<Refetched> {
        let (mut crawl, listed) = (redirected.clone(), &redirected.memory.card_url);
        (crawl.status.redirected_from, crawl.memory.card_url) = (None, without_signature(listed));
        (crawl.memory.body_hash, crawl.memory.validators) = Default::default();
        let fetched = self.fetch(&crawl).await;
        let stands_alone = crawl.memory.card_url == *listed
            || match &fetched {
                Refetched::Changed(page) => {
                    self.inspector.judge_page(page, PinnedKeys::None).await.listable
                }
                _ => false,
            };
        stands_alone.then_some(fetched)
    }

    /// Makes a served page the listing's card, if it is listable and its site has room for it.
    async fn take_page(
        &self,
        edit: ListingEdit,
        page: &Downloaded,
        unpinned: Option<&Report>,
    ) -> Result<ListingEdit> {
        let served = self.judge_for(&edit, page, unpinned).await;
        let problem = if !served.report.listable {
            Error::Unlistable(Box::new(served.report)).to_string()
        } else if let Some(refusal) = self.refusal(&edit, &served).await? {
            refusal.to_string()
        } else {
            return Ok(self.adopt(edit, page, served));
        };
        self.keep_last_good_card(edit, problem, None, true).await
    }

    /// Judges a page as this listing's card. `unpinned` is the report on it with no pinned key, where
    /// the caller has one.
    pub async fn judge_for(
        &self,
        edit: &ListingEdit,
        page: &Downloaded,
        unpinned: Option<&Report>,
    ) -> ServedCard {
        let (access, pins) = (ProfileAccess::of(&edit.crawl), edit.record.pinned_keys(&page.url));
        let report = match (unpinned, pins) {
            // Whoever has submitted it again may lack the profile with which its keys are fetched.
            _ if access.vouched_url.is_some() && access != page.access => {
                let mut page = page.clone();
                page.access = access;
                self.inspector.judge_page(&page, pins).await
            }
            (Some(report), PinnedKeys::None) => report.clone(),
            _ => self.inspector.judge_page(page, pins).await,
        };
        ServedCard::of(page, report)
    }

    /// Makes a listable card the listing's own.
    pub fn adopt(
        &self,
        mut edit: ListingEdit,
        page: &Downloaded,
        served: ServedCard,
    ) -> ListingEdit {
        // Or anyone could deprecate a stranger's card, by redirecting a listing of their own to it.
        let (old, new) = (&edit.record.card_url, &served.url);
        if (old.host(), old.port()) != (new.host(), new.port()) {
            edit.record.deprecation = None;
        }
        edit.take_card(served, &self.settings);
        edit.end_retirement(&self.settings);
        note_fetched(&mut edit.crawl, page, &self.settings, self.clock.now());
        edit
    }

    async fn refusal(
        &self,
        edit: &ListingEdit,
        served: &ServedCard,
    ) -> Result<Option<Inadmissible>> {
        let admission =
            edit.admission(&served.url, &served.digest, served.body.len(), &self.settings);
        Ok(self.store.refusal(&admission).await?)
    }

    /// Moves the listing to where its URL now leads, unless that could not be submitted as a new one.
    async fn follow_redirect(
        &self,
        mut edit: ListingEdit,
        page: &Downloaded,
    ) -> Result<ListingEdit> {
        let served = ServedCard::of(page, self.inspector.judge_page(page, PinnedKeys::None).await);
        // A maintenance or login page is a failed fetch, and no move.
        if !served.report.listable {
            let problem = Error::Unlistable(Box::new(served.report)).to_string();
            return self.keep_last_good_card(edit, problem, None, true).await;
        }
        // A withdrawn listing would keep out whatever card it was pointed at.
        let is_closed = edit.record.state.is_withdrawn()
            || self.escapes_pins(&edit, page).await
            || find_same_agent(&self.store, &served, Some(&edit.record.id)).await?.is_some()
            || self.refusal(&edit, &served).await?.is_some();
        if is_closed {
            return Ok(
                self.retire(edit, &format!("Its card's address now redirects to {}.", page.url))
            );
        }
        // Where the new origin itself publishes the key, the pins borrow nothing by vouching there.
        if let Some(holder) = edit.record.pins.as_mut().and_then(|pins| pins.holder.as_mut())
            && served.report.verdict.signature.verified
        {
            holder.origin = origin_of(&page.url);
        }
        self.take_page(edit, page, Some(&served.report)).await
    }

    /// Returns whether a redirect leads a pinned listing to another origin's card that no pinned key
    /// signed. Following it would hand the listing to a thief, or a stranger's pins to that origin.
    async fn escapes_pins(&self, edit: &ListingEdit, page: &Downloaded) -> bool {
        let is_elsewhere = page.url.origin() != edit.record.card_url.origin();
        let Some(pins) = edit.record.pins.as_ref().filter(|_| is_elsewhere) else { return false };
        let report = self.inspector.judge_page(page, PinnedKeys::Set(&pins.jwks)).await;
        report.verdict.signature.binding != Some(KeyBinding::Pinned)
    }

    async fn keep_last_good_card(
        &self,
        mut edit: ListingEdit,
        problem: String,
        page: Option<&Downloaded>,
        counts_as_missing: bool,
    ) -> Result<ListingEdit> {
        let (now, memory) = (self.clock.now(), &mut edit.crawl.memory);
        if counts_as_missing {
            memory.fetch_failures = memory.fetch_failures.saturating_add(1);
            let since = *memory.missing_since.get_or_insert(now);
            edit.crawl.status.is_stale = since + self.settings.refresh_interval / 2 <= now;
            if since + RETIRE_AFTER <= now && memory.fetch_failures >= FAILURES_BEFORE_RETIRING {
                return Ok(
                    self.retire(edit, &format!("Its card has been gone for 14 days. {problem}"))
                );
            }
        }
        let asked = page.and_then(Downloaded::asked_to_wait).unwrap_or_default();
        // Some platforms answer with a gateway's error while they wake a service.
        let may_be_waking =
            memory.fetch_failures == 1 && page.is_some_and(|page| matches!(page.status, 502..=504));
        let wait = match may_be_waking {
            true => self.settings.short_retry(),
            false => schedule::after_failures(&self.settings, memory.fetch_failures),
        };
        memory.fetch_due_at = now + wait.max(asked);
        edit.crawl.status.fetch_problem = Some(problem);
        // A key can be withdrawn while the card is away.
        Ok(if edit.crawl.memory.signed { self.editor.rejudge(edit).await } else { edit })
    }

    /// Retires the listing. It is still crawled, at the longest back-off, and returns when its card does.
    fn retire(&self, mut edit: ListingEdit, reason: &str) -> ListingEdit {
        // What was never approved must not show as retired, which anyone can see.
        if edit.record.state.is_withdrawn() && edit.is_approved() {
            edit.record.retired_reason = Some(reason.to_owned());
        }
        if matches!(edit.record.state, ListingState::Listed | ListingState::Retired) {
            edit.record.retired_reason = Some(reason.to_owned());
            edit.set_state(ListingState::Retired, Some(reason));
        }
        edit.crawl.status.fetch_problem = Some(reason.to_owned());
        edit.crawl.memory.missing_since.get_or_insert(self.clock.now());
        edit.crawl.memory.fetch_due_at =
            self.clock.now() + schedule::after_failures(&self.settings, u32::MAX);
        edit.crawl.forget_health(Some("A retired listing is not probed.".to_owned()));
        edit
    }
}

/// Returns whether a page comes from where the listing's card did. The query of a redirect's target
/// may be a new signature each time.
fn is_at_listed_place(page: &Downloaded, crawl: &CrawlState) -> bool {
    let (old, new) = (&crawl.memory.card_url, &page.url);
    match page.redirected_from {
        Some(_) => old[..Position::AfterPath] == new[..Position::AfterPath],
        None => old == new,
    }
}
