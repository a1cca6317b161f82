//! What waits for the operator: the queues of listings, and how long each list is.

use crate::diff::differences;
use crate::model::{
    Attention, CardChange, ListQuery, Listing, ListingPage, ListingQueue, ListingState, Paged,
    Principal, QueueEntry, QueueFilter, ReviewReason, Visibility,
};
use crate::registry::input::cursor_position;
use crate::registry::{ROWS_PER_PAGE, Result, require_admin};
use crate::store::Store;

/// Reads the operator's queues. It changes nothing.
pub struct Queues {
    pub(in crate::registry) store: Store,
}

impl Queues {
    /// Counts what waits for the operator.
    pub async fn attention(&self, principal: &Principal) -> Result<Attention> {
        require_admin(principal)?;
        Ok(Attention {
            pending: self.store.queue_size(ListingQueue::Pending.into()).await?,
            review: self.store.queue_size(ListingQueue::Review.into()).await?,
            failing: self.store.queue_size(ListingQueue::Failing.into()).await?,
            reports: self.store.report_count("").await?,
            sources: self.store.failing_source_count().await?,
        })
    }

    /// Returns a page of the listings in a state other than `listed`, the latest changed first.
    /// Among the pending ones is each version that waits while the approved one stays listed.
    pub async fn withheld_listings(
        &self,
        principal: &Principal,
        state: ListingState,
        cursor: Option<&str>,
    ) -> Result<ListingPage> {
        require_admin(principal)?;
        match ListingQueue::of_state(state) {
            Some(queue) => self.listings(principal, queue.into(), ROWS_PER_PAGE, cursor).await,
            None => Ok(ListingPage::default()),
        }
    }

    /// Returns a page of the listed agents that are flagged, copies or in a clash of names, the latest
    /// changed first.
    pub async fn review_queue(
        &self,
        principal: &Principal,
        reason: Option<ReviewReason>,
        cursor: Option<&str>,
    ) -> Result<ListingPage> {
        self.listings(
            principal,
            QueueFilter { reason, ..ListingQueue::Review.into() },
            ROWS_PER_PAGE,
            cursor,
        )
        .await
    }

    /// Returns the listed agents that most lately began to fail.
    pub async fn latest_failing(&self, principal: &Principal, most: usize) -> Result<Vec<Listing>> {
        Ok(self
            .listings(principal, ListingQueue::Failing.into(), most as i64, None)
            .await?
            .listings)
    }

    /// Returns a counted page of a queue, with what a decision about each listing needs.
    pub async fn page(
        &self,
        principal: &Principal,
        queue: ListingQueue,
        query: &ListQuery,
    ) -> Result<Paged<QueueEntry>> {
        require_admin(principal)?;
        let (visibility, filter) =
            (Visibility::of(principal), QueueFilter { words: &query.words, ..queue.into() });
        let total = self.store.queue_size(filter).await?;
        let offset = query.offset_within(total);
        let page = match total {
            0 => ListingPage::default(),
            _ => {
                self.store
                    .queue_page(&visibility, filter, ListQuery::PAGE_SIZE.into(), offset)
                    .await?
            }
        };
        Ok(Paged { rows: self.entries(&visibility, page.listings).await?, offset, total })
    }

    /// Returns one listing in the same way, as the version that waits if one does.
    pub async fn entry(&self, principal: &Principal, id: &str) -> Result<QueueEntry> {
        require_admin(principal)?;
        let visibility = Visibility::of(principal);
        let mut listing = self.store.listing(&visibility, id).await??;
        self.store.show_waiting_version(&mut listing).await?;
        Ok(self.entries(&visibility, vec![listing]).await?.remove(0))
    }

    async fn listings(
        &self,
        principal: &Principal,
        filter: QueueFilter<'_>,
        most: i64,
        cursor: Option<&str>,
    ) -> Result<ListingPage> {
        require_admin(principal)?;
        let offset = cursor_position(cursor)?.unwrap_or(0);
        Ok(self.store.queue_page(&Visibility::of(principal), filter, most, offset).await?)
    }

    async fn entries(
        &self,
        visibility: &Visibility,
        listings: Vec<Listing>,
    ) -> Result<Vec<QueueEntry>> {
        let (mut histories, mut entries) =
            (self.store.admission_histories(&listings).await?, Vec::new());
        for listing in listings {
            let (submitter, was_approved) = histories.remove(&listing.id).unwrap_or_default();
            let changes = match was_approved && listing.state == ListingState::Pending {
                true => self.changes_since_approval(visibility, &listing.id).await?,
                false => Vec::new(),
            };
            entries.push(QueueEntry { listing, submitter, was_approved, changes });
        }
        Ok(entries)
    }

    /// Compares what was approved with what would be. The record has the approved card, but the
    /// present address and signature.
    async fn changes_since_approval(
        &self,
        visibility: &Visibility,
        id: &str,
    ) -> Result<Vec<CardChange>> {
        let Ok(stored) = self.store.stored_listing(visibility, id).await? else {
            return Ok(Vec::new());
        };
        let (mut approved, mut changes) = (stored.record, Vec::new());
        let waiting = approved.waiting.take();
        let mut new = approved.clone();
        if let Some(source) = stored.crawl.memory.approved {
            (approved.card_url, approved.verdict.signature) = (source.card_url, source.signature);
        } else if waiting.is_none() || approved.approved_terms.is_none() {
            // Data of an earlier release lacks the source. The latest version says how it changed.
            changes = self.store.changes_of_version(id, approved.version).await?;
        }
        if let Some(waiting) = waiting {
            (new.card, new.verdict) =
                (waiting.report.card.unwrap_or_default(), waiting.report.verdict);
            (new.body, new.digest) = (waiting.body, waiting.digest);
        }
        changes.extend(differences(&approved, &new));
        Ok(changes)
    }
}
