//! How much of one listing's past the event log keeps.
//!
//! Each class of event has its own room, so trivial edits never push out a breaking or flagged one.

use std::time::Duration;

use super::{Time, word_enum};

const DAY: Duration = Duration::from_secs(24 * 3600);
/// The room for the data of one class of one listing's events.
const DATA_BYTES: usize = 256 << 10;
/// How many times the usual room is given to events that wait for delivery. It has a limit, because
/// anyone can make a subscription that fails.
const UNDELIVERED_ROOMS: usize = 20;
/// The room for replaced cards of one class, which the listings of a site share evenly.
const SITE_CARD_BYTES: usize = 32 << 20;
const LEAST_CARD_BYTES: usize = 64 << 10;
const MOST_CARD_BYTES: usize = 2 << 20;
/// The number of listings on a site from which each one's room shrinks no further.
pub const CROWDED_SITE: usize = SITE_CARD_BYTES / LEAST_CARD_BYTES;

word_enum! {
    /// A class of events. The first three are versions of a card. `notice` is trust and deprecation,
    /// `status` is health, state and redirects, `action` is what someone other than the operator did, and
    /// `permanent` is the operator's.
    pub enum Retention { Flagged, Breaking, Routine, Notice, Status, Action, Permanent }
}

/// The size and age of a stored event.
#[derive(Clone, Copy, Debug)]
pub struct KeptEvent {
    pub id: i64,
    pub at: Time,
    pub data_bytes: usize,
    /// The size of the replaced card that it holds, or 0.
    pub card_bytes: usize,
}

impl Retention {
    /// Returns the id of the newest event of this class that no longer fits. It and all older ones
    /// go. `events` are one subject's, the newest first, and that one always stays.
    pub fn first_expired(self, events: &[KeptEvent], now: Time) -> Option<i64> {
        self.first_beyond(1, events, now)
    }

    /// Returns the same for the larger room of events that a subscription has still to get.
    pub fn first_expired_undelivered(self, events: &[KeptEvent], now: Time) -> Option<i64> {
        self.first_beyond(UNDELIVERED_ROOMS, events, now)
    }

    fn first_beyond(self, rooms: usize, events: &[KeptEvent], now: Time) -> Option<i64> {
        let (most, longest) = match self {
            Self::Permanent => return None,
            Self::Flagged | Self::Breaking | Self::Notice => (50, None),
            Self::Routine => (50, Some(365 * DAY)),
            Self::Status => (200, Some(90 * DAY)),
            Self::Action => (200, Some(365 * DAY)),
        };
        let mut bytes = 0;
        let expired = events.iter().enumerate().find(|&(newer, event)| {
            bytes += event.data_bytes;
            let is_old = longest.is_some_and(|age| event.at + age < now);
            newer > 0 && (newer >= rooms * most || bytes > rooms * DATA_BYTES || is_old)
        });
        expired.map(|(_, event)| event.id)
    }
}

/// Returns the id of the newest event whose card no longer fits. It and all older ones of its class
/// lose their cards, and keep their diffs.
pub fn first_card_over_budget(events: &[KeptEvent], listings_on_site: usize) -> Option<i64> {
    let room = (SITE_CARD_BYTES / listings_on_site.max(1)).clamp(LEAST_CARD_BYTES, MOST_CARD_BYTES);
    let mut bytes = 0;
    let over = events.iter().find(|event| {
        bytes += event.card_bytes;
        bytes > room
    });
    over.map(|event| event.id)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn what_stays_is_the_newest_and_fits(
            sizes in prop::collection::vec((0..20_000_usize, 0..300_000_usize), 1..80),
            listings in 1..1000_usize,
        ) {
            let now = Time::default() + 1000 * DAY;
            let events: Vec<_> = (0..).zip(&sizes).map(|(age, &(data_bytes, card_bytes))| {
                KeptEvent { id: 100 - i64::from(age), at: now - age * 10 * DAY, data_bytes, card_bytes }
            }).collect();
            let newer_than = |id: Option<i64>| events.iter().filter(move |it| Some(it.id) > id);

            let kept: Vec<_> = newer_than(Retention::Routine.first_expired(&events, now)).collect();
            prop_assert_eq!(kept[0].id, 100);
            prop_assert!(kept.iter().all(|event| event.at + 365 * DAY >= now));
            prop_assert!(kept.iter().map(|event| event.data_bytes).sum::<usize>() <= DATA_BYTES);
            let cards: usize = newer_than(first_card_over_budget(&events, listings)).map(|it| it.card_bytes).sum();
            prop_assert!(cards <= LEAST_CARD_BYTES || cards * listings <= SITE_CARD_BYTES);
            prop_assert_eq!(Retention::Permanent.first_expired(&events, now), None);
        }
    }
}
