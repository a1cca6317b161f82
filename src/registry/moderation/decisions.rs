//! The operator's decisions about single listings, and the log of all that was done.

use std::sync::Arc;

use crate::model::{
    Action, Actor, AuditDetails, AuditEvent, AuditFilter, Clock, Listing, ListingRecord,
    ListingState, Principal,
};
use crate::registry::edit::{Editor, ListingEdit};
use crate::registry::input::typed_text;
use crate::registry::search::Search;
use crate::registry::{Error, Result, Settings, require_admin};
use crate::store::Store;

/// The most characters in the reason for hiding or blocking.
pub(super) const MAX_REASON: usize = 500;

/// What the operator was shown of a listing. A decision is refused once that has changed.
#[derive(Clone, Copy)]
pub struct Reviewed<'a> {
    pub digest: &'a str,
    /// Another host can serve the same bytes, so the digest does not show a move.
    pub card_url: Option<&'a str>,
}

impl Reviewed<'_> {
    fn require_current(self, digest: &str, card_url: &str) -> Result<()> {
        let change = if self.digest != digest {
            "The card has changed since that digest."
        } else if self.card_url.is_some_and(|reviewed| reviewed != card_url) {
            "The card has moved to another address."
        } else {
            return Ok(());
        };
        Err(Error::Conflict(format!("{change} Review it again.")))
    }
}

/// Approves, clears, marks, hides and restores listings for the operator.
pub struct Moderation {
    pub(in crate::registry) store: Store,
    pub(in crate::registry) clock: Clock,
    pub(in crate::registry) settings: Arc<Settings>,
    pub(in crate::registry) editor: Arc<Editor>,
    pub(in crate::registry) search: Arc<Search>,
}

impl Moderation {
    /// Approves the version that was reviewed. If the card has changed or moved, it refuses.
    pub async fn approve(
        &self,
        principal: &Principal,
        id: &str,
        reviewed: Reviewed<'_>,
    ) -> Result<Listing> {
        require_admin(principal)?;
        let actor = Actor::of(principal);
        let approved = self.editor.apply(id, &actor, Some(Action::Approve), |mut edit| async {
            let waiting = edit.record.waiting.as_ref();
            let digest = waiting.map_or(&edit.record.digest, |it| &it.digest);
            reviewed.require_current(digest, edit.record.card_url.as_str())?;
            if let Some(problem) = &edit.crawl.status.fetch_problem {
                return Err(Error::Conflict(format!("Its card cannot be fetched now. {problem}")));
            }
            let has_waited = edit.take_waiting_version(&self.settings);
            edit.approve();
            if edit.record.state == ListingState::Pending {
                edit.release(&self.settings);
            }
            // Its keys and the pins may have changed while it waited.
            Ok(if has_waited { self.editor.rejudge(edit).await } else { edit })
        });
        approved.await?;
        self.editor.listing(id).await
    }

    /// Lets programs see the flagged text of the version that was reviewed. Later versions stay
    /// cleared while their flagged text is the same.
    pub async fn clear(
        &self,
        principal: &Principal,
        id: &str,
        reviewed: Reviewed<'_>,
    ) -> Result<Listing> {
        self.decide(principal, id, Action::ClearText, |record| {
            reviewed.require_current(&record.digest, record.card_url.as_str())?;
            record.cleared_text = Some(record.card.hash_of_instructions());
            record.update_flag();
            Ok(())
        })
        .await
    }

    /// Says that the reviewed version of a listing is neither a copy nor a namesake. That gives it no
    /// precedence, and holds until its words, name or endpoints change.
    pub async fn mark_distinct(
        &self,
        principal: &Principal,
        id: &str,
        reviewed: Reviewed<'_>,
    ) -> Result<Listing> {
        require_admin(principal)?;
        let listing = self.editor.listing(id).await?;
        reviewed.require_current(&listing.digest, &listing.card_url)?;
        let (details, now) = (AuditDetails::named(&listing.name), self.clock.now());
        let event = Actor::of(principal).did_with(Action::MarkDistinct, &listing.id, details, now);
        if !self.store.mark_distinct(&listing.digest, event).await? {
            return Err(Error::Conflict(
                "This version has not been compared with the others yet.".to_owned(),
            ));
        }
        self.editor.listing(id).await
    }

    /// Marks a listing as official: as it was reviewed or, with no review, as it stands. The mark
    /// lapses when the listing takes another name, origin or endpoint site, or changes to a card that
    /// is no longer verified.
    pub async fn mark_official(
        &self,
        principal: &Principal,
        id: &str,
        reviewed: Option<Reviewed<'_>>,
    ) -> Result<Listing> {
        self.decide(principal, id, Action::MarkOfficial, |record| {
            if let Some(reviewed) = reviewed {
                reviewed.require_current(&record.digest, record.card_url.as_str())?;
            }
            record.official = true;
            Ok(())
        })
        .await
    }

    /// Takes the official mark away.
    pub async fn unmark_official(&self, principal: &Principal, id: &str) -> Result<Listing> {
        self.decide(principal, id, Action::UnmarkOfficial, |record| {
            record.official = false;
            Ok(())
        })
        .await
    }

    async fn decide(
        &self,
        principal: &Principal,
        id: &str,
        action: Action,
        change: impl Fn(&mut ListingRecord) -> Result<()>,
    ) -> Result<Listing> {
        require_admin(principal)?;
        let edited = |mut edit: ListingEdit| async { change(&mut edit.record).map(|()| edit) };
        self.editor.apply(id, &Actor::of(principal), Some(action), edited).await?;
        self.editor.listing(id).await
    }

    /// Hides a listing from everyone. It has left search when this returns.
    pub async fn hide(&self, principal: &Principal, id: &str, reason: &str) -> Result<Listing> {
        require_admin(principal)?;
        let (actor, reason) = (Actor::of(principal), typed_text("reason", reason, MAX_REASON)?);
        let reason = if reason.is_empty() { "The operator has hidden it." } else { &reason };
        let hidden = self.editor.apply(id, &actor, Some(Action::Hide), |mut edit| async {
            // Restoring it would otherwise undo its owner's choice.
            if edit.record.state == ListingState::Delisted {
                let advice = "It is delisted. Block the domain to keep it out.";
                return Err(Error::Conflict(advice.to_owned()));
            }
            edit.set_state(ListingState::Hidden, Some(reason));
            Ok(edit)
        });
        hidden.await?;
        self.search.wait_until_unsearchable().await;
        self.editor.listing(id).await
    }

    /// Returns a hidden listing to the state that it would otherwise have.
    pub async fn restore(&self, principal: &Principal, id: &str) -> Result<Listing> {
        require_admin(principal)?;
        let actor = Actor::of(principal);
        let restored = self.editor.apply(id, &actor, Some(Action::Restore), |mut edit| async {
            edit.end_withdrawal(ListingState::Hidden, &self.settings, self.clock.now());
            Ok(edit)
        });
        restored.await?;
        self.editor.listing(id).await
    }

    /// Returns a page of the audit log, the newest first, from the entry below `before`.
    pub async fn audit_log(
        &self,
        principal: &Principal,
        filter: &AuditFilter,
        before: Option<i64>,
    ) -> Result<Vec<AuditEvent>> {
        require_admin(principal)?;
        Ok(self.store.audit_events(filter, before.unwrap_or(i64::MAX)).await?)
    }
}
