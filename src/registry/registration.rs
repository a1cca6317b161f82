//! Storing a card that was submitted or discovered, as a new listing or over the one that it has.

use std::sync::Arc;

use url::Url;

use super::crawl::{Refresher, note_fetched, schedule_probe_now};
use super::edit::{
    Editor, ListingEdit, Quotas, SAVE_ATTEMPTS, ServedCard, contended, find_same_agent,
    should_adopt,
};
use super::placing::RequestedPlacement;
use super::{Error, Result, Settings};
use crate::fetch::Downloaded;
use crate::judge::Inspection;
use crate::model::{
    Action, Actor, CardChange, Clock, Hop, Listing, ListingRecord, ListingState, Placement, Report,
    StoredListing, Visibility, host_of,
};
use crate::store::{Inadmissible, Store};

/// The outcome of a registration.
#[derive(Clone, Debug)]
pub struct Submitted {
    pub listing: Listing,
    /// False if it was listed already, and not removed by its team since.
    pub created: bool,
    /// How the card differs from the one that was listed until this registration.
    pub changes: Vec<CardChange>,
    /// The requests that found the card.
    pub hops: Vec<Hop>,
    /// How many more agents the domain's manifest names. They are listed in the background.
    pub discovered: usize,
}

/// What registering a listable card would come to.
#[derive(Clone, Debug)]
pub enum Prospect {
    /// It would be listed, at once or after the operator's approval.
    New { needs_approval: bool },
    /// It has a listing, in this state, which would be fetched again.
    Known { id: String, state: ListingState },
    /// It would be refused, for this reason.
    Refused(String),
}

/// Who brought a card to the registry, and how.
pub(super) struct Submitter<'a> {
    pub actor: Actor,
    /// `Register`, or `Discover` for a card that a manifest or a source named.
    pub action: Action,
    pub quotas: Quotas,
    /// The caller, with the placement that they ask for. Without one it sees only what anyone does.
    pub caller: Option<RequestedPlacement<'a>>,
}

impl Submitter<'_> {
    /// Refuses the submitter of an agent that has this listing, unless they may change it by
    /// submitting. One that they may not see is refused in the words for any hidden agent.
    fn check(&self, record: &ListingRecord) -> Result<()> {
        let principal = self.caller.as_ref().map(|caller| caller.principal);
        let is_seen = principal.map_or(Visibility::Public, Visibility::of).sees(&record.placement);
        let is_of_own_team = principal
            .zip(record.placement.team.as_ref())
            .is_some_and(|(it, team)| it.acts_for(team));
        match record.state {
            state if !is_seen || state == ListingState::Hidden => Err(Error::not_listable_here()),
            ListingState::Delisted if !is_of_own_team => Err(Error::Forbidden(
                "This agent has been delisted, and only whoever manages it can list it again."
                    .to_owned(),
            )),
            _ => Ok(()),
        }
    }
}

/// Makes and updates listings from the cards that inspections find.
pub(super) struct Registrar {
    pub store: Store,
    pub clock: Clock,
    pub settings: Arc<Settings>,
    pub editor: Arc<Editor>,
    pub refresher: Arc<Refresher>,
}

impl Registrar {
    /// Stores what an inspection found. The listing is durable when this returns.
    pub async fn list(
        &self,
        inspection: Inspection,
        submitter: &Submitter<'_>,
    ) -> Result<Submitted> {
        let (mut page, mut served) = ServedCard::found(inspection)?;
        let hops = std::mem::take(&mut served.report.hops);
        for attempt in 0..SAVE_ATTEMPTS {
            let stored = find_same_agent(&self.store, &served, None).await?;
            let (mut placement, mut was_delisted) = (Placement::default(), false);
            if let Some(StoredListing { record, .. }) = &stored {
                submitter.check(record)?;
                // Its own URL served the card with no credential, whatever the redirect to it took.
                if record.card_url == page.url && page.served_at.is_none() {
                    page.credential.take_if(|sent| sent.was_redirected);
                    served.is_protected = page.credential.is_some();
                }
                (placement, was_delisted) = (record.placement.clone(), record.state.is_withdrawn());
            }
            if let Some(caller) = &submitter.caller {
                placement = caller.given(stored.as_ref().map(|it| &it.record))?;
            }
            let mut edit = match stored {
                // Whoever got in between has stored this very card.
                Some(StoredListing { record, .. })
                    if attempt > 0
                        && !was_delisted
                        && (&record.digest, &record.placement) == (&served.digest, &placement) =>
                {
                    let listing = self.editor.listing(&record.id).await?;
                    let changes = Vec::new();
                    return Ok(Submitted { listing, created: false, changes, hops, discovered: 0 });
                }
                Some(stored) => self.resubmitted(stored, placement, &page, &served).await?,
                None => self.new_listing(placement, &page, &served, submitter),
            };
            if let Some(caller) = &submitter.caller {
                edit.accept_profile_use(caller.principal, &page)?;
            }
            Box::pin(self.refresher.extended_cards.refresh(&mut edit)).await;
            edit.quotas = submitter.quotas;
            edit.crawl.memory.discovered &= submitter.action == Action::Discover;
            schedule_probe_now(&mut edit.crawl, &self.settings, self.clock.now());
            let (id, new_listing) = (edit.record.id.clone(), edit.as_new_listing());
            let next_version = edit.record.version + 1;
            if self.editor.save(edit, &submitter.actor).await? {
                let (listing, created) = match new_listing {
                    Some(listing) => (listing, true),
                    None => (self.editor.listing(&id).await?, false),
                };
                let changes = match created {
                    true => Vec::new(),
                    false => self.store.changes_of_version(&id, next_version).await?,
                };
                let created = created || was_delisted;
                return Ok(Submitted { listing, created, changes, hops, discovered: 0 });
            }
        }
        Err(contended())
    }

    /// Returns the report that an inspected card would have as a listing, whose pinned keys count,
    /// and what a registration would come to. It stores nothing.
    pub async fn preview(
        &self,
        inspection: Inspection,
        submitter: &Submitter<'_>,
    ) -> Result<(Report, Option<Prospect>)> {
        let Inspection { report, page, .. } = inspection;
        let Some(page) = page.filter(|_| report.listable) else { return Ok((report, None)) };
        let served = ServedCard::of(&page, report);
        let Some(stored) = find_same_agent(&self.store, &served, None).await? else {
            let edit = ListingEdit::new(&served, self.clock.now());
            let admission = edit
                .admission(&served.url, &served.digest, served.body.len(), &self.settings)
                .for_actor(&submitter.actor);
            let prospect = match self.store.refusal(&admission).await? {
                Some(refusal) => Prospect::Refused(refusal.to_string()),
                None => Prospect::New { needs_approval: self.settings.require_approval },
            };
            return Ok((served.report, Some(prospect)));
        };
        match submitter.check(&stored.record) {
            Ok(()) => {}
            // A stored credential must not read out a listing that is kept from the caller.
            Err(refusal) if served.is_protected => return Err(refusal),
            Err(refusal) => {
                return Ok((served.report, Some(Prospect::Refused(refusal.to_string()))));
            }
        }
        let prospect = Prospect::Known { id: stored.record.id.clone(), state: stored.record.state };
        let judged = self.refresher.judge_for(&stored.into(), &page, Some(&served.report)).await;
        Ok((Report { hops: served.report.hops, ..judged.report }, Some(prospect)))
    }

    fn new_listing(
        &self,
        placement: Placement,
        page: &Downloaded,
        served: &ServedCard,
        submitter: &Submitter,
    ) -> ListingEdit {
        let mut edit = ListingEdit::new(served, self.clock.now());
        (edit.action, edit.crawl.memory.discovered) = (Some(submitter.action), true);
        edit.set_placement(placement);
        edit.take_card(served.clone(), &self.settings);
        note_fetched(&mut edit.crawl, page, &self.settings, self.clock.now());
        edit
    }

    async fn resubmitted(
        &self,
        stored: StoredListing,
        placement: Placement,
        page: &Downloaded,
        served: &ServedCard,
    ) -> Result<ListingEdit> {
        let mut edit = ListingEdit::from(stored);
        if edit.record.state == ListingState::Delisted {
            edit.end_withdrawal(ListingState::Delisted, &self.settings, self.clock.now());
            edit.action = Some(Action::Relist);
        }
        edit.place(placement, &self.store).await?;
        let is_adoptable =
            |edit: &ListingEdit| should_adopt(edit, served) && edit.may_take_protection_of(page);
        if !is_adoptable(&edit) {
            // The listing is what its own URL serves, unless that turns out to have stopped working.
            edit = self.refresher.refetch(edit).await?;
        }
        if is_adoptable(&edit) {
            let served = self.refresher.judge_for(&edit, page, Some(&served.report)).await;
            if !served.report.listable {
                return Err(Error::Unlistable(Box::new(served.report)));
            }
            edit = self.refresher.adopt(edit, page, served);
        }
        Ok(edit)
    }

    /// Refreshes at once each listing whose URL turned out to have moved or gone.
    pub async fn refresh_moved_or_gone(&self, hops: &[Hop]) -> Result<()> {
        let moved_or_gone = hops.iter().filter(|hop| matches!(hop.status, Some(301 | 308 | 410)));
        for url in moved_or_gone.filter_map(|hop| Url::parse(&hop.url).ok()) {
            let Some(id) = self.store.id_at(&url).await? else { continue };
            let refetch = async |edit: ListingEdit| match edit.record.state.is_withdrawn() {
                true => Ok(edit),
                false => self.refresher.refetch(edit).await,
            };
            self.editor.apply(&id, &Actor::registry(), None, refetch).await?;
        }
        Ok(())
    }

    /// Refuses a URL under a block, before anything is fetched from it.
    pub async fn refuse_blocked(&self, url: &Url) -> Result<()> {
        match self.store.is_blocked(host_of(url)).await? {
            true => Err(Inadmissible::Blocked(host_of(url).to_owned()).into()),
            false => Ok(()),
        }
    }
}
