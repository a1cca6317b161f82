//! The events that a change to a listing causes.

use crate::diff::{differences, renamed_skills, signature_change, unapproved_replaced};
use crate::model::{
    EventKind, HealthStatus, ListingRecord, ListingState, NewVersion, Placement, Time, TrustReason,
};

/// Makes the record a new version if it differs from the one before, and returns the event.
/// Unless the one before `was_public`, nothing of it is quoted.
pub(super) fn version_event(
    before: Option<&ListingRecord>,
    was_public: bool,
    record: &mut ListingRecord,
    now: Time,
) -> Option<EventKind> {
    let mut changes = before.map(|before| differences(before, record)).unwrap_or_default();
    if before.is_some() && changes.is_empty() {
        return None;
    }
    if !was_public {
        changes = unapproved_replaced();
    }
    record.version += 1;
    let previous_digest = before.map(|before| before.digest.clone());
    let has_flagged_text = before.is_some_and(|it| it.flagged) || record.flagged;
    let new = NewVersion {
        version: record.version,
        digest: record.digest.clone(),
        previous_digest,
        changes,
        has_flagged_text,
    };
    let Some(before) = before else { return Some(EventKind::Registered(new)) };
    if was_public {
        record.renamed_skills = renamed_skills(&before.renamed_skills, &before.card, &record.card);
    }
    record.updated_at = now;
    Some(EventKind::Changed(new))
}

/// Returns the event for a signature that was lost, gained, or made with another key.
pub(super) fn signature_event(before: &ListingRecord, record: &ListingRecord) -> Option<EventKind> {
    let reason = signature_change(&before.verdict.signature, &record.verdict.signature)?;
    Some(EventKind::Trust { reason })
}

/// Returns the event for pins that changed, or whose change was requested.
pub(super) fn pins_event(before: &ListingRecord, record: &ListingRecord) -> Option<EventKind> {
    let [old, new] = [before, record].map(|it| it.pins.as_ref());
    let [old_request, new_request] = [old, new].map(|pins| pins.and_then(|it| it.request.as_ref()));
    let reason = if old.map(|it| &it.jwks) != new.map(|it| &it.jwks) {
        Some(TrustReason::PinsChanged)
    } else {
        (new_request.is_some() && new_request != old_request)
            .then_some(TrustReason::PinChangeRequested)
    };
    reason.map(|reason| EventKind::Trust { reason })
}

/// Returns the event for a listing whose text has become flagged.
pub(super) fn flag_event(
    before: Option<&ListingRecord>,
    record: &ListingRecord,
) -> Option<EventKind> {
    (record.flagged && !before.is_some_and(|it| it.flagged))
        .then_some(EventKind::Trust { reason: TrustReason::Flagged })
}

/// Returns the event for a deprecation that was made, changed or undone.
pub(super) fn deprecation_event(
    before: &ListingRecord,
    record: &ListingRecord,
) -> Option<EventKind> {
    (before.deprecation != record.deprecation)
        .then(|| EventKind::Deprecated { deprecation: record.deprecation.clone() })
}

/// Returns the events for a listing that enters or leaves search, for everyone or for some.
pub(super) fn listing_events(
    before: Option<&ListingRecord>,
    record: &ListingRecord,
) -> [Option<EventKind>; 2] {
    let before = before.filter(|it| it.state == ListingState::Listed).map(|it| &it.placement);
    let after = &record.placement;
    let removed = |state, before: &Placement, after| EventKind::Removed {
        state,
        before: before.clone(),
        after,
    };
    match (before, record.state) {
        (None, ListingState::Listed) => [Some(EventKind::Listed { before: None }), None],
        (None, _) => [None, None],
        (Some(before), ListingState::Listed) => [
            before
                .hides_more_than(after)
                .then(|| EventKind::Listed { before: Some(before.clone()) }),
            after.hides_more_than(before).then(|| removed(None, before, Some(after.clone()))),
        ],
        (Some(before), state) => [None, Some(removed(Some(state), before, None))],
    }
}

/// Returns the event for a listed agent's health, if that has changed.
pub(in crate::registry) fn health_event(from: HealthStatus, to: HealthStatus) -> Option<EventKind> {
    (from != to).then_some(EventKind::Health { from, to })
}
