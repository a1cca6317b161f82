//! Changes to what a card's signature proves.

use super::changes::Diff;
use crate::model::{SignatureStatus, SignatureVerdict, TrustReason};

/// Returns how a signature's standing changed. One that stays valid, but no longer ties the card
/// to its publisher, is lost.
pub fn signature_change(old: &SignatureVerdict, new: &SignatureVerdict) -> Option<TrustReason> {
    let [before, after] = [old, new].map(|it| (is_valid(it), it.verified));
    if after < before {
        Some(TrustReason::SignatureLost)
    } else if other_key(old, new).is_some() {
        Some(TrustReason::KeyChanged)
    } else {
        (after > before).then_some(TrustReason::SignatureGained)
    }
}

pub(super) fn compare(diff: &mut Diff, old: &SignatureVerdict, new: &SignatureVerdict) {
    if is_valid(old) && !is_valid(new) {
        let message = "The card no longer has a valid signature.";
        diff.add("signature-lost", "signature", message).between(old.status, new.status).flags();
    } else if !is_valid(old) && is_valid(new) {
        diff.add("signature-added", "signature", "The card now has a valid signature.")
            .between(old.status, new.status);
    } else if let Some([before, after]) = other_key(old, new) {
        let message = "The card is signed with another key.";
        diff.add("key-changed", "signature", message).between(before, after).flags();
    } else if old.verified && !new.verified {
        let message = "The signature no longer ties the card to its publisher.";
        diff.add("verification-lost", "signature", message).flags();
    }
}

fn is_valid(verdict: &SignatureVerdict) -> bool {
    verdict.status == SignatureStatus::Valid
}

/// Returns the thumbprints of the two keys, if both versions are signed and the keys differ.
fn other_key<'a>(old: &'a SignatureVerdict, new: &'a SignatureVerdict) -> Option<[&'a str; 2]> {
    let [before, after] = [old.key.as_ref()?, new.key.as_ref()?].map(|key| key.thumbprint.as_str());
    (before != after).then_some([before, after])
}
