//! The findings on one card, bounded in number and size.

use std::fmt::Display;

use crate::model::format::Pointer;
use crate::model::{Finding, PROMPT_INJECTION, Severity, as_code, cut, reads_as_instruction};

/// A fault repeated in every skill must not crowd out the others.
const MAX_PER_CODE: usize = 10;
const MAX_FINDINGS: usize = 100;
const MAX_POINTER_BYTES: usize = 400;
const MAX_QUOTED_BYTES: usize = 80;

/// Collects the findings on one card.
#[derive(Default)]
pub struct Findings {
    list: Vec<Finding>,
    left_out: usize,
}

impl Findings {
    /// Adds a finding that makes the card unlistable.
    pub fn error(&mut self, code: &str, place: &Pointer, message: impl Display) {
        self.add(Severity::Error, code, place, message);
    }

    /// Adds a warning.
    pub fn warn(&mut self, code: &str, place: &Pointer, message: impl Display) {
        self.add(Severity::Warning, code, place, message);
    }

    /// Adds a finding that is only for information.
    pub fn inform(&mut self, code: &str, place: &Pointer, message: impl Display) {
        self.add(Severity::Info, code, place, message);
    }

    /// Adds a finding, unless it repeats one or there are too many.
    pub fn add(
        &mut self,
        severity: Severity,
        code: &str,
        place: &dyn Display,
        message: impl Display,
    ) {
        let alike = || self.list.iter().filter(|finding| finding.code == code);
        // The registry acts on these, so no number of lesser faults may crowd them out.
        let is_essential = severity == Severity::Error || code == PROMPT_INJECTION;
        let is_full = !is_essential && self.list.len() >= MAX_FINDINGS;
        if is_full || alike().count() >= MAX_PER_CODE {
            self.left_out += 1;
            return;
        }
        let mut pointer = place.to_string();
        let is_cut = pointer.len() > MAX_POINTER_BYTES;
        if is_cut {
            let start = cut(&pointer, MAX_POINTER_BYTES);
            pointer.truncate(start.rfind('/').unwrap_or(0));
        }
        if is_cut || alike().all(|finding| finding.pointer != pointer) {
            self.list.push(Finding::new(severity, code, pointer, message.to_string()));
        }
    }

    /// Returns whether any finding makes the card unlistable.
    pub fn has_error(&self) -> bool {
        self.list.iter().any(|finding| finding.severity == Severity::Error)
    }

    /// Returns the findings, the most severe first.
    pub fn finish(mut self) -> Vec<Finding> {
        self.list.sort_by_key(|finding| finding.severity);
        if self.left_out > 0 {
            let message =
                format!("{} more findings are left out. Fix these and check again.", self.left_out);
            self.list.push(Finding::new(Severity::Info, "more-findings", "", message));
        }
        self.list
    }
}

/// Returns the publisher's text as a message may repeat it: short, with nothing invisible, and no
/// instruction to a model.
pub fn quoted(text: &str) -> String {
    if reads_as_instruction(text) {
        return "text that is withheld".to_owned();
    }
    let shown = cut(text, MAX_QUOTED_BYTES);
    as_code(&format!("{}{}", shown.escape_debug(), if shown.len() < text.len() { "…" } else { "" }))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_backtick_does_not_end_a_quotation() {
        assert_eq!(super::quoted("a` is fine. `b"), "`a' is fine. 'b`");
    }
}
