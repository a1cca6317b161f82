//! What changed between two versions of a card, and whether it breaks callers.

mod auth;
mod calling;
mod skills;

use crate::model::{CardChange, ListingRecord, SignatureStatus, SignatureVerdict, place_of};

/// With these, one version takes bounded room however large the card.
const MAX_CHANGES: usize = 100;
const MAX_CHARACTERS: usize = 300;

/// Empty only if nothing but formatting changed. Breaking and flagged changes come first.
pub(super) fn differences(old: &ListingRecord, new: &ListingRecord) -> Vec<CardChange> {
    let mut diff = Diff::default();
    if old.card_url != new.card_url && place_of(&old.card_url) != place_of(&new.card_url) {
        let message = "The card is served from another address.";
        diff.add("card-moved", "cardUrl", message).between(&old.card_url, &new.card_url).breaks();
    }
    if old.card != new.card || old.verdict.auth != new.verdict.auth {
        calling::compare(&mut diff, &old.card, &new.card);
        let access = [old, new].map(auth::Access::of);
        auth::compare(&mut diff, &access);
        skills::compare(&mut diff, &old.card, &new.card, &access);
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

#[derive(Default)]
struct Diff {
    changes: Vec<CardChange>,
    left_out: usize,
}

impl Diff {
    fn add(&mut self, kind: &str, subject: &str, message: &str) -> &mut CardChange {
        // A small card can differ in a hundred modes for each of a thousand skills.
        if self.changes.len() == 2 * MAX_CHANGES {
            self.keep_the_gravest();
        }
        let (kind, subject, message) = (kind.to_owned(), clipped(subject), clipped(message));
        self.changes.push(CardChange {
            kind,
            subject,
            before: None,
            after: None,
            breaking: false,
            flagged: false,
            message,
        });
        self.changes.last_mut().expect("just pushed")
    }

    fn keep_the_gravest(&mut self) {
        self.changes.sort_by_key(|change| (!change.flagged, !change.breaking));
        self.left_out += self.changes.len().saturating_sub(MAX_CHANGES);
        self.changes.truncate(MAX_CHANGES);
    }

    fn finish(mut self) -> Vec<CardChange> {
        self.keep_the_gravest();
        if self.left_out > 0 {
            self.add("other", "card", &format!("{} more changes are not shown.", self.left_out));
        }
        self.changes
    }
}

impl CardChange {
    fn between(&mut self, before: impl ToString, after: impl ToString) -> &mut Self {
        let shown = |text: String| (!text.is_empty()).then(|| clipped(&text));
        (self.before, self.after) = (shown(before.to_string()), shown(after.to_string()));
        self
    }

    fn breaks(&mut self) {
        self.breaking = true;
    }

    fn flags(&mut self) {
        self.flagged = true;
    }
}

fn clipped(text: &str) -> String {
    crate::model::shortened(text, MAX_CHARACTERS)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_of_changes_takes_bounded_room_and_keeps_the_breaking_one() {
        let mut diff = Diff::default();
        for at in 0..1000 {
            let change = diff.add("mode-added", &at.to_string(), "");
            change.breaking = at == 500;
            assert!(diff.changes.len() <= 2 * MAX_CHANGES);
        }
        let changes = diff.finish();
        assert_eq!([&changes[0].subject, &changes[1].subject], ["500", "0"]);
        assert_eq!(changes[MAX_CHANGES].message, "900 more changes are not shown.");
    }
}
