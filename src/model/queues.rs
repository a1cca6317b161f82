//! The lists through which an operator works.

use super::{CardChange, Listing, ListingState, ReviewReason, word_enum};

word_enum! {
    /// A list of listings in the operator's console. `pending` includes each version that waits while
    /// the approved one stays listed. `review` and `failing` hold listed agents only.
    pub enum ListingQueue { Pending, Review, Failing, Hidden, Retired, Delisted }
}

impl ListingQueue {
    /// Returns the queue of the listings in a state other than `listed`.
    pub fn of_state(state: ListingState) -> Option<Self> {
        state.as_str().parse().ok()
    }
}

/// Some of one queue's listings.
#[derive(Clone, Copy)]
pub struct QueueFilter<'a> {
    pub queue: ListingQueue,
    /// Words that must all be in the name, the id, the card's URL or the reason.
    pub words: &'a str,
    /// Narrows the queue `review`.
    pub reason: Option<ReviewReason>,
}

impl From<ListingQueue> for QueueFilter<'_> {
    fn from(queue: ListingQueue) -> Self {
        Self { queue, words: "", reason: None }
    }
}

/// A search in a list, and a place in its results.
#[derive(Clone, Debug, Default)]
pub struct ListQuery {
    pub words: String,
    pub offset: u32,
}

impl ListQuery {
    /// The most rows on a page, which is also the most that one form acts on.
    pub const PAGE_SIZE: u32 = 25;

    /// Returns the offset or, if the list has since become shorter than that, its last page's.
    pub fn offset_within(&self, total: i64) -> u32 {
        let last_row = u32::try_from(total - 1).unwrap_or(0);
        if self.offset <= last_row { self.offset } else { last_row - last_row % Self::PAGE_SIZE }
    }
}

/// One page of a counted list.
pub struct Paged<T> {
    pub rows: Vec<T>,
    pub offset: u32,
    pub total: i64,
}

/// A listing with what the operator needs in order to decide about it.
pub struct QueueEntry {
    pub listing: Listing,
    /// The actor who first brought it to the registry, while the log has that.
    pub submitter: Option<String>,
    /// Some version of it has been approved.
    pub was_approved: bool,
    /// How what waits for approval differs from that version.
    pub changes: Vec<CardChange>,
}

/// How many things of each kind wait for the operator.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Attention {
    pub pending: i64,
    pub reports: i64,
    pub review: i64,
    pub failing: i64,
    /// Sources that cannot be read, or that name a URL which failed.
    pub sources: i64,
}

impl Attention {
    /// Returns whether nothing waits.
    pub fn is_quiet(&self) -> bool {
        *self == Self::default()
    }
}
