//! A list of changes that takes bounded room however large the card.

use super::excerpts::{Excerpts, excerpts};
use crate::model::CardChange;

const MAX_CHANGES: usize = 100;
pub(super) const MAX_CHARACTERS: usize = 300;

/// The changes found so far.
#[derive(Default)]
pub(super) struct Diff {
    pub changes: Vec<CardChange>,
    left_out: usize,
}

impl Diff {
    pub(super) fn add(&mut self, kind: &str, subject: &str, message: &str) -> &mut CardChange {
        // A small card can differ in a hundred modes for each of a thousand skills.
        if self.changes.len() == 2 * MAX_CHANGES {
            self.keep_most_severe();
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

    fn keep_most_severe(&mut self) {
        self.changes.sort_by_key(|change| (!change.flagged, !change.breaking));
        // Whether a version is breaking is read from its list, so one such change always stays.
        if let Some(first @ MAX_CHANGES..) = self.changes.iter().position(|it| it.breaking) {
            self.changes.swap(MAX_CHANGES - 1, first);
        }
        self.left_out += self.changes.len().saturating_sub(MAX_CHANGES);
        self.changes.truncate(MAX_CHANGES);
    }

    pub(super) fn finish(mut self) -> Vec<CardChange> {
        self.keep_most_severe();
        if self.left_out > 0 {
            self.add("other", "card", &format!("{} more changes are not shown.", self.left_out));
        }
        self.changes
    }
}

impl CardChange {
    pub(super) fn between(&mut self, before: impl ToString, after: impl ToString) -> &mut Self {
        let Excerpts { texts, is_partial } = excerpts(&before.to_string(), &after.to_string());
        [self.before, self.after] = texts.map(|text| Some(text).filter(|text| !text.is_empty()));
        if is_partial {
            self.message += " Some of the changed text is not shown.";
        }
        self
    }

    pub(super) fn breaks(&mut self) {
        self.breaking = true;
    }

    pub(super) fn flags(&mut self) {
        self.flagged = true;
    }
}

pub(super) fn clipped(text: &str) -> String {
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

    #[test]
    fn flagged_changes_do_not_hide_that_a_version_is_breaking() {
        let mut diff = Diff::default();
        (0..300).for_each(|_| diff.add("security-url-changed", "sso", "").flags());
        diff.add("skill-removed", "forecast", "").breaks();
        assert!(diff.finish().iter().any(|change| change.breaking));
    }

    #[test]
    fn a_change_says_when_its_text_does_not_fit() {
        let mut diff = Diff::default();
        let change = diff.add("text-changed", "name", "It changed.").between("", "x".repeat(2000));
        assert_eq!(change.message, "It changed. Some of the changed text is not shown.");
    }
}
