//! Moving a listing to another URL. A move keeps the id, and never erases another agent.

use std::sync::Arc;

use super::Claims;
use super::claims::suspended;
use super::managers::{managing_team, refuse_hidden, require_manager, require_owner};
use crate::fetch::FetchError;
use crate::judge::{Address, Inspector};
use crate::model::{
    Action, Actor, AgentCard, AuditDetails, Clock, EventKind, Hop, Listing, ListingRecord, Owner,
    PinnedKeys, Principal, Reach, Scope, StoredListing, Visibility, origin_of, site_of,
};
use crate::registry::crawl::{note_fetched, schedule_probe_now};
use crate::registry::edit::{Editor, ListingEdit, ServedCard, find_same_agent, refuse_hidden_card};
use crate::registry::fetch_limits::FetchLimits;
use crate::registry::search::Search;
use crate::registry::{Error, Result, Settings};
use crate::store::{Merged, Store};

const ADVICE: &str = "Give the full URL of this agent's own card.";

/// Moves listings for whoever manages them.
pub struct Moves {
    pub(in crate::registry) store: Store,
    pub(in crate::registry) clock: Clock,
    pub(in crate::registry) settings: Arc<Settings>,
    pub(in crate::registry) claims: Arc<Claims>,
    pub(in crate::registry) editor: Arc<Editor>,
    pub(in crate::registry) inspector: Arc<Inspector>,
    pub(in crate::registry) search: Arc<Search>,
    pub(in crate::registry) limits: Arc<FetchLimits>,
}

impl Moves {
    /// Gives a listing another card URL. `new_owner` has proved the new origin, and is needed only
    /// if that is another. The old host need not answer, and the old token may be suspended if the old
    /// URL serves no card.
    pub async fn move_listing(
        &self,
        principal: &Principal,
        id: &str,
        typed: &str,
        new_owner: Option<&Owner>,
    ) -> Result<Listing> {
        self.settings.permissions().require_publisher(principal)?;
        let address = Address::parse(typed).map_err(Error::Unlistable)?;
        let moved = Box::pin(self.move_to(principal, id, &address, new_owner));
        self.limits.run_for(principal, Some(&address.url), moved).await?;
        self.search.wait_until_unsearchable().await;
        self.editor.listing(id).await
    }

    async fn move_to(
        &self,
        principal: &Principal,
        id: &str,
        address: &Address,
        new_owner: Option<&Owner>,
    ) -> Result<()> {
        if principal.scope().is_none() {
            require_owner(principal)?;
        }
        let visibility = Visibility::of(principal);
        // A listing that has followed a redirect is already its new origin's to manage.
        let require_mover = |record: &ListingRecord| match new_owner {
            _ if !visibility.sees(&record.placement) => Err(Error::NotFound),
            Some(new) if new.owns(&record.card_url) => refuse_hidden(record),
            _ => require_manager(principal, record),
        };
        let old = self.editor.open(id).await?.record;
        require_mover(&old)?;
        let needs_proof =
            !principal.has(Scope::Admin) && managing_team(principal, &old.placement).is_none();
        let owner = needs_proof.then(|| require_owner(principal)).transpose()?;
        if let Some(owner) = new_owner {
            self.claims.require_proof(owner).await?;
        }
        if let Some(owner) = owner
            && !self.claims.recheck(owner).await?
            && (new_owner.is_none() || !self.has_left(owner, &old, address).await)
        {
            return Err(suspended(owner));
        }
        let new_owner = new_owner.or(principal.owner());
        let is_inside =
            principal.has(Scope::Publish) || new_owner.is_some_and(|owner| owner.internal);
        let inspector = self.inspector.for_caller(principal, old.placement.team.as_ref());
        let inspection =
            inspector.inspect(address, Reach::following(is_inside), PinnedKeys::None).await;
        refuse_hidden_card(&self.store, principal, &inspection).await?;
        let (page, served) = ServedCard::found(inspection)?;
        let is_proved = new_owner.is_some_and(|owner| owner.owns(&page.url));
        if !is_proved && needs_proof {
            return Err(Error::Forbidden(format!(
                "The card is served from {}. Claim that origin, and send its token as well.",
                origin_of(&page.url)
            )));
        }
        self.refuse_neighbours_card(principal, &old, &served).await?;

        let actor = Actor::of(principal);
        let change = |mut edit: ListingEdit| async {
            require_mover(&edit.record)?;
            // Pins pass to the new origin's token only from the token that set them.
            if let Some(holder) = edit.record.pins.as_mut().and_then(|pins| pins.holder.as_mut()) {
                holder.origin = origin_of(&served.url);
                if let Some((old, new)) = principal.owner().zip(new_owner)
                    && holder.proof == old.proof
                {
                    holder.proof.clone_from(&new.proof);
                }
            }
            if let Some(other) = find_same_agent(&self.store, &served, Some(id)).await? {
                require_right_to_merge(principal, &other.record, is_proved)?;
                self.merge(&mut edit, other, &served, &actor).await?;
            }
            if edit.record.card_url != served.url || edit.merged.is_some() {
                edit.action = Some(Action::Move);
            }
            edit.take_card(served.clone(), &self.settings);
            note_fetched(&mut edit.crawl, &page, &self.settings, self.clock.now());
            edit.accept_profile_use(principal, &page)?;
            if edit.record.pins.is_some() {
                edit = self.editor.rejudge(edit).await;
            }
            edit.end_retirement(&self.settings);
            edit.crawl.memory.discovered = false;
            schedule_probe_now(&mut edit.crawl, &self.settings, self.clock.now());
            Ok(edit)
        };
        self.editor.apply(id, &actor, None, change).await
    }

    /// Returns whether the owner's origin has given up serving a listing's card. An outage is not
    /// that, and neither is a redirect to anywhere but the move's own target.
    async fn has_left(&self, owner: &Owner, old: &ListingRecord, target: &Address) -> bool {
        if !owner.owns(&old.card_url) || old.retired_reason.is_some() {
            return true;
        }
        let Ok(address) = Address::parse(old.card_url.as_str()) else { return false };
        let found = self
            .inspector
            .inspect(&address, Reach::following(old.internal), PinnedKeys::None)
            .await;
        let is_transient = |hop: &Hop| matches!(hop.status, Some(401 | 403 | 408 | 429 | 500..));
        match (found.page.filter(|_| found.report.listable), found.error) {
            (Some(page), _) => {
                page.url.origin() != old.card_url.origin()
                    && page.url.origin() == target.url.origin()
            }
            (None, Some(FetchError::Timeout(_))) => false,
            (None, Some(error)) if error.is_local() => false,
            (None, _) => !found.report.hops.iter().any(is_transient),
        }
    }

    /// Refuses a card that belongs to another listing of the old origin. A domain alone leads to
    /// the card at its root, which is only one of the agents that move there.
    async fn refuse_neighbours_card(
        &self,
        principal: &Principal,
        old: &ListingRecord,
        served: &ServedCard,
    ) -> Result<()> {
        let (site, origin) = (site_of(&old.card_url), origin_of(&old.card_url));
        let (rights, owned_origin) = (principal.rights().cloned(), Some(origin.clone()));
        let visibility = Visibility::Caller { rights, owned_origin };
        let mut offset = (served.name() != old.card.name).then_some(0);
        while let Some(from) = offset {
            let page = self.store.listings_of_origin(&visibility, site, &origin, from).await?;
            if let Some(other) = page.listings.iter().find(|other| other.name == served.name()) {
                let (url, id) = (&served.url, &other.id);
                return Err(Error::Conflict(format!(
                    "{url} serves the card of another listing, {id}. {ADVICE}"
                )));
            }
            offset = page.next_cursor.and_then(|cursor| cursor.parse().ok());
        }
        Ok(())
    }

    /// Merges the listing that already has the new URL into the moving one. Anyone may have
    /// submitted that URL meanwhile, but only a newer listing of the same agent gives way.
    async fn merge(
        &self,
        edit: &mut ListingEdit,
        other: StoredListing,
        served: &ServedCard,
        actor: &Actor,
    ) -> Result<()> {
        let StoredListing { record: other, crawl } = other;
        refuse_hidden(&other)?;
        let refuse = |why: &str| {
            Err(Error::Conflict(format!("{} is listed as {}, {why}", served.url, other.id)))
        };
        if !is_one_agent(&edit.record.card, &other.card) {
            return refuse(&format!("which is another agent. {ADVICE}"));
        }
        let has_own_past = other.created_at < edit.record.created_at
            || other.card_url.origin() != served.url.origin()
            || self.store.was_done(Action::Move, &other.id).await?;
        if has_own_past {
            return refuse(
                "whose history a move would erase. Keep that listing, and delist this one.",
            );
        }
        if other.pins.is_some()
            && edit.record.pins.as_ref().map(|it| &it.jwks)
                != other.pins.as_ref().map(|it| &it.jwks)
        {
            return refuse("whose pinned keys a move would erase. Remove those pins first.");
        }
        if other.official {
            return refuse(
                "which the operator has marked official. Keep that listing, and delist this one.",
            );
        }
        let now = self.clock.now();
        let removed = actor.caused(EventKind::erased(&other.placement), &other.id, now);
        let events = vec![
            removed,
            actor.did_with(Action::Merge, &other.id, AuditDetails::named(&other.card.name), now),
        ];
        edit.merged = Some(Merged { id: other.id, revision: crawl.revision, events });
        Ok(())
    }
}

/// Refuses to erase a listing that is not the mover's: one that they may not see, another team's, or
/// without proof of its origin one with no team.
fn require_right_to_merge(
    principal: &Principal,
    other: &ListingRecord,
    is_proved: bool,
) -> Result<()> {
    let is_own = other.placement.team.as_ref().map_or(is_proved, |team| principal.acts_for(team));
    if principal.has(Scope::Admin) || is_own && Visibility::of(principal).sees(&other.placement) {
        return Ok(());
    }
    Err(Error::Conflict("The listing cannot move to that address. Ask the operator.".to_owned()))
}

/// Returns whether two cards have one name and, if they list skills, share one.
fn is_one_agent(one: &AgentCard, other: &AgentCard) -> bool {
    let is_shared = |id: &str| other.skills.iter().any(|skill| skill.id == id);
    one.name == other.name
        && (one.skills.is_empty() || one.skills.iter().any(|skill| is_shared(&skill.id)))
}
