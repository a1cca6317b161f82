//! Reading a listing for a change, and saving the change.

use std::sync::Arc;

use super::ListingEdit;
use crate::fetch::ProfileAccess;
use crate::judge::{CardSource, Judge};
use crate::model::{Action, Actor, Clock, Listing, ListingRecord, Reach, Visibility};
use crate::registry::fetch_limits::require_all_fetches;
use crate::registry::{Error, Result, Settings};
use crate::store::{Saved, Store};

/// How often a change is tried. A conflict needs another write within one round trip.
pub(in crate::registry) const SAVE_ATTEMPTS: usize = 8;

/// Changes listings for the services. It checks no permission, and so sees every listing.
pub(in crate::registry) struct Editor {
    pub store: Store,
    pub clock: Clock,
    pub settings: Arc<Settings>,
    pub judge: Judge,
}

impl Editor {
    /// Reads a listing in order to change it.
    pub async fn open(&self, id: &str) -> Result<ListingEdit> {
        Ok(self.store.stored_listing(&Visibility::Everything, id).await??.into())
    }

    /// Returns a listing as it now stands, for whoever has just changed it.
    pub async fn listing(&self, id: &str) -> Result<Listing> {
        Ok(self.store.listing(&Visibility::Everything, id).await??)
    }

    /// Saves a change. Returns false if another write got in between.
    pub async fn save(&self, edit: ListingEdit, actor: &Actor) -> Result<bool> {
        require_all_fetches()?;
        match self.store.save(edit.into_save(actor, &self.settings, self.clock.now())).await? {
            Saved::Done => Ok(true),
            Saved::Conflict => Ok(false),
            Saved::Refused(refusal) => Err(refusal.into()),
        }
    }

    /// Applies a change to the stored listing, again if another write gets in between. The action
    /// goes to the audit log in the same transaction.
    pub async fn apply<Changed>(
        &self,
        id: &str,
        actor: &Actor,
        action: Option<Action>,
        change: impl Fn(ListingEdit) -> Changed,
    ) -> Result<()>
    where
        Changed: Future<Output = Result<ListingEdit>>,
    {
        for _ in 0..SAVE_ATTEMPTS {
            let mut edit = Box::pin(change(self.open(id).await?)).await?;
            edit.action = edit.action.or(action);
            if self.save(edit, actor).await? {
                return Ok(());
            }
        }
        Err(contended())
    }

    /// Judges the stored bytes again, with today's keys and rules.
    pub async fn rejudge(&self, mut edit: ListingEdit) -> ListingEdit {
        let ListingRecord { card_url, internal, body, .. } = &edit.record;
        let source = CardSource {
            card_url: Some(card_url),
            reach: Reach::following(*internal),
            access: &ProfileAccess::of(&edit.crawl),
            pins: edit.record.pinned_keys(card_url),
            offline: false,
        };
        let report = self.judge.judge(body, &source).await;
        if report.listable {
            edit.take_report(report, &self.settings);
        } else {
            // The last good card stays, but not a verdict that no longer holds.
            edit.record.verdict = report.verdict;
        }
        edit
    }
}

/// Returns the error for a listing that other writes keep changing.
pub(in crate::registry) fn contended() -> Error {
    Error::Conflict("The listing is being changed by another request. Try again.".to_owned())
}
