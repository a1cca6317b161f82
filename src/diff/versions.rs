//! Comparing two versions as a whole: their address, text and signature, and then each part.

use super::changes::Diff;
use super::{auth, calling, members, schemes, signatures, skills};
use crate::model::{CardChange, ListingRecord, is_move};

/// Returns what changed, with breaking and flagged changes first. It is empty only if nothing but
/// formatting did.
pub fn differences(old: &ListingRecord, new: &ListingRecord) -> Vec<CardChange> {
    let mut diff = Diff::default();
    if is_move(&old.card_url, &new.card_url) {
        let message = "The card is served from another address.";
        diff.add("card-moved", "cardUrl", message).between(&old.card_url, &new.card_url).breaks();
    }
    if old.card != new.card || old.verdict.auth != new.verdict.auth {
        calling::compare(&mut diff, &old.card, &new.card);
        let security = [old, new].map(auth::Security::of);
        auth::compare(&mut diff, &security);
        schemes::compare(&mut diff, &old.card, &new.card);
        skills::compare(&mut diff, &old.card, &new.card, &security);
        compare_texts(&mut diff, old, new);
    }
    signatures::compare(&mut diff, &old.verdict.signature, &new.verdict.signature);
    if old.digest != new.digest {
        members::compare(&mut diff, &old.body, &new.body);
    }
    diff.finish()
}

/// Returns all that is said of a change from a version which callers must not read.
pub fn unapproved_replaced() -> Vec<CardChange> {
    let mut diff = Diff::default();
    diff.add("other", "card", "It replaces a version that was never approved.");
    diff.finish()
}

fn compare_texts(diff: &mut Diff, old: &ListingRecord, new: &ListingRecord) {
    let texts = |ListingRecord { card, .. }: &ListingRecord| {
        [
            ("name", card.name.clone()),
            ("description", card.description.clone()),
            ("version", card.version.clone()),
            (
                "provider",
                card.provider
                    .as_ref()
                    .map(|p| format!("{} {}", p.organization, p.url))
                    .unwrap_or_default(),
            ),
            ("documentationUrl", card.documentation_url.clone().unwrap_or_default()),
            ("iconUrl", card.icon_url.clone().unwrap_or_default()),
        ]
    };
    for ((member, before), (_, after)) in texts(old).into_iter().zip(texts(new)) {
        if before != after {
            let what = match member {
                "documentationUrl" => "address of the documentation",
                "iconUrl" => "address of the icon",
                plain => plain,
            };
            diff.add("text-changed", member, &format!("The {what} changed."))
                .between(before, after);
        }
    }
}
