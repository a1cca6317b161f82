//! Changes to a card, as `add` and `diff` print them.

use super::terminal::plain;
use crate::model::CardChange;

/// Returns a change's sentence with its kind and subject, and then what it was and what it is.
pub fn change_lines(change: &CardChange) -> Vec<String> {
    let mark = match (change.breaking, change.flagged) {
        (true, _) => "breaking",
        (false, true) => "flagged",
        (false, false) => "",
    };
    let CardChange { kind, subject, message, before, after, .. } = change;
    let sides = [("-", before), ("+", after)].into_iter();
    let sides =
        sides.filter_map(|(sign, text)| Some(format!("{:10}{sign} {}", "", text.as_ref()?)));
    let first = format!("{mark:<10}{kind} {subject}: {message}");
    [first].into_iter().chain(sides).map(|line| plain(&line)).collect()
}
