//! Comparing two versions as a whole: their address, text and signature, and then each part.

use super::changes::Diff;
use super::{auth, calling, skills};

use crate::model::{CardChange, ListingRecord, SignatureStatus, SignatureVerdict, place_of};

/// Returns what changed, with breaking and flagged changes first. It is empty only if nothing but
/// formatting did.
pub fn differences(old: &ListingRecord, new: &ListingRecord) -> Vec<CardChange> {
    let mut diff = Diff::default();
    if old.card_url != new.card_url && place_of(&old.card_url) != place_of(&new.card_url) {
        let message = "The card is served from another address.";
        diff.add("card-moved", "cardUrl", message).between(&old.card_url, &new.card_url).breaks();
    }
    if old.card != new.card || old.verdict.auth != new.verdict.auth {
        calling::compare(&mut diff, &old.card, &new.card);
        let security = [old, new].map(auth::Security::of);
        auth::compare(&mut diff, &security);
        skills::compare(&mut diff, &old.card, &new.card, &security);
        compare_texts(&mut diff, old, new);
    }
    compare_signatures(&mut diff, &old.verdict.signature, &new.verdict.signature);
    if diff.changes.is_empty() && old.digest != new.digest {
        diff.add("other", "card", "Something else changed in the served card.");
    }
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
            diff.add("text-changed", member, &format!("The {member} changed."))
                .between(before, after);
        }
    }
}

fn compare_signatures(diff: &mut Diff, old: &SignatureVerdict, new: &SignatureVerdict) {
    let is_valid = |verdict: &SignatureVerdict| verdict.status == SignatureStatus::Valid;
    match (&old.key, &new.key) {
        _ if is_valid(old) && !is_valid(new) => {
            let message = "The card no longer has a valid signature.";
            diff.add("signature-lost", "signature", message)
                .between(old.status, new.status)
                .flags();
        }
        _ if !is_valid(old) && is_valid(new) => {
            diff.add("signature-added", "signature", "The card now has a valid signature.")
                .between(old.status, new.status);
        }
        (Some(before), Some(after)) if before.thumbprint != after.thumbprint => {
            let message = "The card is signed with another key.";
            diff.add("key-changed", "signature", message)
                .between(&before.thumbprint, &after.thumbprint)
                .flags();
        }
        _ if old.verified && !new.verified => {
            let message = "The signature no longer ties the card to its publisher.";
            diff.add("verification-lost", "signature", message).flags();
        }
        _ => {}
    }
}
