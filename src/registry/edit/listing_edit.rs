//! One change to a listing, made in memory. No I/O.

use url::Url;

use super::ServedCard;
use super::approval::{
    has_approved_card, has_approved_terms, stays_official, terms_of, waits_on_approved_terms,
};
use super::events::{
    deprecation_event, flag_event, health_event, listing_events, pins_event, signature_event,
    version_event,
};
use super::id::new_id;
use crate::a2a;
use crate::model::{
    Action, Actor, ApprovedSource, AuditDetails, AuthKind, CrawlState, CrawlStatus, Listing,
    ListingRecord, ListingState, Report, SERVICE_LABEL, SignatureStatus, Standing, StoredListing,
    Time, WaitingVersion, hash_of, host_of, is_move, site_of,
};
use crate::registry::Settings;
use crate::store::{Admission, CARD_ALLOWANCE, Merged, ReplacedCard, Save};

/// Which of a site's quotas hold for a change. None holds for what the operator does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::registry) enum Quotas {
    All,
    /// The operator chose the source that named the card, but not the card's size.
    BytesOnly,
}

/// A listing that is being changed.
pub(in crate::registry) struct ListingEdit {
    pub record: ListingRecord,
    pub crawl: CrawlState,
    /// The record as it is stored; none for a new listing.
    before: Option<ListingRecord>,
    status_before: CrawlStatus,
    /// False when only the registry's reading of the same bytes changes.
    pub makes_history: bool,
    pub quotas: Quotas,
    /// What the audit log says was done.
    pub action: Option<Action>,
    pub merged: Option<Merged>,
}

impl From<StoredListing> for ListingEdit {
    fn from(StoredListing { record, crawl }: StoredListing) -> Self {
        Self::of(Some(record.clone()), record, crawl)
    }
}

impl ListingEdit {
    /// Starts a new listing, which `take_card` completes.
    pub fn new(served: &ServedCard, now: Time) -> Self {
        let id = new_id(served.name());
        let crawl = CrawlState::new(id.clone(), served.url.clone(), now);
        Self::of(None, ListingRecord::new(id, served.url.clone(), now), crawl)
    }

    fn of(before: Option<ListingRecord>, record: ListingRecord, crawl: CrawlState) -> Self {
        let (status_before, quotas) = (crawl.status.clone(), Quotas::All);
        Self {
            record,
            crawl,
            before,
            status_before,
            makes_history: true,
            quotas,
            action: None,
            merged: None,
        }
    }

    /// Returns what a new listing will read as once it is saved, or none for a stored one.
    pub fn as_new_listing(&self) -> Option<Listing> {
        let (record, status) = (&self.record, &self.crawl.status);
        self.before.is_none().then(|| Listing {
            id: record.id.clone(),
            name: record.card.name.clone(),
            card_url: record.card_url.to_string(),
            host: host_of(&record.card_url).to_owned(),
            state: record.state,
            state_reason: record.state_reason.clone(),
            deprecation: None,
            renamed_skills: record.renamed_skills.clone(),
            endpoint_elsewhere: record.card.is_endpoint_elsewhere(&record.card_url),
            standing: Standing { flagged: record.flagged, ..Standing::default() },
            placement: record.placement.clone(),
            pins: None,
            pins_change_at: None,
            waiting_digest: None,
            internal: record.internal,
            created_at: record.created_at,
            updated_at: record.updated_at,
            redirected_from: status.redirected_from.clone().map(Into::into),
            fetched_at: status.fetched_at,
            fetch_problem: status.fetch_problem.clone(),
            overdue_since: None,
            due_at: self.crawl.due_at,
            digest: record.digest.clone(),
            health: status.health.clone(),
            listable: true,
            card: record.card.clone(),
            extended_card: None,
            verdict: record.verdict.clone(),
        })
    }

    /// Makes this the listing's card, or its waiting version if it would replace an approved one.
    /// So the history holds only what was approved, and callers hear of a change when it is.
    pub fn take_card(&mut self, served: ServedCard, settings: &Settings) {
        let ServedCard { url, internal, is_protected, body, digest, report, .. } = served;
        let record = &mut self.record;
        // Callers see the card's address too.
        if settings.require_approval && is_move(&record.card_url, &url) {
            record.approved_terms = None;
        }
        let must_wait =
            settings.require_approval && digest != record.digest && has_approved_card(record);
        let is_unchanged = (&record.card_url, &record.body) == (&url, &body);
        record.official &= record.card_url.origin() == url.origin();
        (record.card_url, record.internal) = (url, internal);
        // It stays protected, as its history keeps this version.
        record.placement.is_protected |= is_protected;
        let memory = &mut self.crawl.memory;
        memory.is_protected = is_protected;
        (memory.card_url, memory.internal) = (record.card_url.clone(), internal);
        memory.body_hash = hash_of(&body);
        if must_wait {
            let report = Report { hops: Vec::new(), ..report };
            record.waiting = Some(Box::new(WaitingVersion { digest, body, report }));
            let must_leave = !record.state.is_withdrawn() && !waits_on_approved_terms(record);
            if must_leave || record.state == ListingState::Pending {
                self.release(settings);
            }
        } else {
            (record.body, record.digest, record.waiting) = (body, digest, None);
            self.set_report(report, is_unchanged, settings);
        }
    }

    /// Makes the waiting version the listing's card, and returns whether there was one.
    pub fn take_waiting_version(&mut self, settings: &Settings) -> bool {
        let Some(waiting) = self.record.waiting.take() else { return false };
        (self.record.body, self.record.digest) = (waiting.body, waiting.digest);
        self.set_report(waiting.report, false, settings);
        true
    }

    /// Takes a new report on the stored bytes.
    pub fn take_report(&mut self, report: Report, settings: &Settings) {
        // With approval switched off, the next fetch brings the version that waited.
        if self.record.waiting.take_if(|_| !settings.require_approval).is_some() {
            let memory = &mut self.crawl.memory;
            (memory.body_hash, memory.validators) = Default::default();
            memory.fetch_due_at = self.record.updated_at;
            self.crawl.due_at = None;
        }
        self.set_report(report, true, settings);
    }

    /// Sets the card and its verdict. The state follows, unless the listing is withdrawn.
    fn set_report(&mut self, report: Report, is_of_same_bytes: bool, settings: &Settings) {
        let (record, card) = (&mut self.record, report.card.unwrap_or_default());
        // Keys that cannot be fetched just now are not another key, which would need approval.
        let keeps_approval = record.state == ListingState::Listed
            && report.verdict.signature.status == SignatureStatus::Unverifiable
            && is_of_same_bytes
            && record.card == card;
        record.official &= is_of_same_bytes || stays_official(record, &card, &report.verdict);
        (record.card, record.verdict) = (card, report.verdict);
        record.update_flag();
        if !record.state.is_withdrawn() && !keeps_approval {
            self.release(settings);
        }

        let (record, memory) = (&self.record, &mut self.crawl.memory);
        memory.signed = record.verdict.signature.status != SignatureStatus::Unsigned;
        memory.has_scheme =
            !record.card.security_schemes.is_empty() || record.verdict.auth != [AuthKind::None];
        memory.has_extended_card = record.card.has_extended_card();
        self.crawl.set_probe_targets(a2a::probe_targets(&record.card));
    }

    /// Notes that the origin serves the card, which ends a retirement.
    pub fn end_retirement(&mut self, settings: &Settings) {
        if self.record.retired_reason.take().is_some() && !self.record.state.is_withdrawn() {
            self.release(settings);
        }
    }

    /// Gives the listing the state that it has when nobody withdraws it: retired if its card is
    /// gone, pending until the operator approves it, and otherwise listed.
    pub fn release(&mut self, settings: &Settings) {
        if !settings.require_approval {
            self.approve();
        }
        if let Some(reason) = self.record.retired_reason.clone() {
            self.set_state(ListingState::Retired, Some(&reason));
        } else if !settings.require_approval || self.is_approved() {
            self.set_state(ListingState::Listed, None);
        } else {
            self.set_state(ListingState::Pending, Some("It waits for the operator's approval."));
        }
    }

    /// Ends the given withdrawal, and has the card fetched and the endpoint probed at once.
    pub fn end_withdrawal(&mut self, withdrawal: ListingState, settings: &Settings, now: Time) {
        if self.record.state == withdrawal {
            self.release(settings);
            self.crawl.forget_health(None);
            (self.crawl.due_at, self.crawl.memory.fetch_due_at) = (Some(now), now);
            self.crawl.memory.probe_pending = false;
        }
    }

    /// Records the listing's present version and key as approved.
    pub fn approve(&mut self) {
        self.record.approved_terms = Some(terms_of(&self.record));
        self.record.approved_digest = Some(self.record.digest.clone());
    }

    /// Returns whether the present version and key are the approved ones, and still safe to call.
    pub fn is_approved(&self) -> bool {
        has_approved_card(&self.record)
            && has_approved_terms(&self.record)
            && waits_on_approved_terms(&self.record)
    }

    /// Sets the state, with the reason for any but `listed`.
    pub fn set_state(&mut self, state: ListingState, reason: Option<&str>) {
        (self.record.state, self.record.state_reason) = (state, reason.map(str::to_owned));
        self.crawl.memory.retired = state == ListingState::Retired;
    }

    /// Returns the checks that the listing must pass to have a card of this size at this URL.
    pub fn admission(
        &self,
        url: &Url,
        digest: &str,
        card_bytes: usize,
        settings: &Settings,
    ) -> Admission {
        let (before, site) = (self.before.as_ref(), site_of(url));
        // What already counts against the site, unless the listing is only now coming to.
        let is_withdrawn = self.record.state.is_withdrawn();
        let present = before.filter(|it| is_withdrawn || !it.state.is_withdrawn());
        let counted = present.filter(|it| site_of(&it.card_url) == site);
        let is_new_host = present.is_none_or(|it| host_of(&it.card_url) != host_of(url));
        let has_grown = card_bytes > counted.map_or(0, |it| it.body.len()).max(CARD_ALLOWANCE);
        let merged_id = self.merged.as_ref().map(|merged| merged.id.clone()).unwrap_or_default();
        Admission {
            own_ids: [self.record.id.clone(), merged_id],
            host: is_new_host.then(|| host_of(url).to_owned()),
            site: site.to_owned(),
            listing_quota: (counted.is_none() && self.quotas == Quotas::All)
                .then_some(settings.site_quota),
            digest: digest.to_owned(),
            byte_budget: has_grown.then_some(settings.site_budget),
            card_bytes,
        }
    }

    /// Finishes the change: works out its checks, its version and its events.
    pub fn into_save(self, actor: &Actor, settings: &Settings, now: Time) -> Save {
        let ListingRecord { card_url, digest, body, .. } = &self.record;
        let admission = self.admission(card_url, digest, body.len(), settings).for_actor(actor);
        let Self {
            mut record,
            mut crawl,
            before,
            status_before,
            makes_history,
            action,
            merged,
            ..
        } = self;
        crawl.memory.refuses_redirects = record.placement.labels.get(SERVICE_LABEL).is_some();
        if record.state.is_withdrawn() {
            (crawl.due_at, crawl.postponed_from) = (None, None);
        } else {
            crawl.due_at.get_or_insert(now);
        }

        let before = before.as_ref();
        if !settings.require_approval || has_approved_terms(&record) {
            crawl.memory.approved = None;
        } else if let Some(approved) = before.filter(|it| has_approved_terms(it)) {
            let (card_url, signature) =
                (approved.card_url.clone(), approved.verdict.signature.clone());
            crawl.memory.approved = Some(Box::new(ApprovedSource { card_url, signature }));
        }
        let is_listed = |record: &ListingRecord| record.state == ListingState::Listed;
        // The history becomes public with the listing, so a card that never was approved stays out.
        let was_public = !settings.require_approval
            || before.is_none_or(|it| is_listed(it) || has_approved_card(it));
        let version =
            makes_history.then(|| version_event(before, was_public, &mut record, now)).flatten();
        let [listed, removed] = listing_events(before, &record);
        let health = health_event(status_before.health.status, crawl.status.health.status)
            .filter(|_| is_listed(&record));
        let signature = before.and_then(|before| signature_event(before, &record));
        let deprecation = before.and_then(|before| deprecation_event(before, &record));
        let (pins, flag) =
            (before.and_then(|it| pins_event(it, &record)), flag_event(before, &record));
        let kinds = [version, signature, pins, flag, deprecation, listed, removed, health]
            .into_iter()
            .flatten();
        let mut events: Vec<_> = kinds.map(|kind| actor.caused(kind, &record.id, now)).collect();
        let is_news = !events.is_empty()
            || crawl.status.differs_for_search(&status_before)
            || before.is_some_and(|it| it.placement != record.placement)
            || before.is_some_and(|it| it.extended_skills() != record.extended_skills())
            || before.is_some_and(|it| {
                (&it.card_url, &it.card, &it.verdict, it.official, it.flagged)
                    != (
                        &record.card_url,
                        &record.card,
                        &record.verdict,
                        record.official,
                        record.flagged,
                    )
            });
        // Only a redirect leads a listing elsewhere without anyone asking for that.
        let is_redirected = action != Some(Action::Move)
            && before.is_some_and(|it| is_move(&it.card_url, &record.card_url));
        let actions = action.into_iter().chain(is_redirected.then_some(Action::FollowRedirect));
        events.extend(actions.map(|action| {
            let reason = record.state_reason.as_deref().filter(|_| action == Action::Hide);
            let details =
                AuditDetails::named(&record.card.name).because(reason.unwrap_or_default());
            let details = match before
                .filter(|_| matches!(action, Action::Move | Action::FollowRedirect))
            {
                Some(before) => details.moved(before.card_url.as_str(), record.card_url.as_str()),
                None => details,
            };
            actor.did_with(action, &record.id, details, now)
        }));

        let replaced = before.filter(|it| was_public && it.digest != record.digest);
        Save {
            at: now,
            replaced_card: replaced.map(|it| ReplacedCard::new(it.version, &it.body)),
            // A listing that was never visible leaves no trace in the feed.
            is_announced: is_news && (is_listed(&record) || before.is_some_and(is_listed)),
            concealed_from: before
                .filter(|it| {
                    is_listed(it)
                        && is_listed(&record)
                        && record.placement.hides_more_than(&it.placement)
                })
                .map(|it| it.placement.clone()),
            record: (before != Some(&record)).then(|| Box::new(record)),
            crawl,
            admission,
            events,
            merged,
        }
    }
}
