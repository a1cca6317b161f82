//! Changes to media types. One is removed only if nothing in the new list covers it.

use std::collections::BTreeSet;

use super::changes::Diff;
use crate::model::as_word;
use crate::model::search::Filter;

/// Other names in use for registered media types.
const ALIASES: [(&str, &str); 6] = [
    ("image/jpg", "image/jpeg"),
    ("text/json", "application/json"),
    ("text/xml", "application/xml"),
    ("text/x-markdown", "text/markdown"),
    ("audio/mp3", "audio/mpeg"),
    ("audio/x-wav", "audio/wav"),
];

/// `what` is the subject in words, such as "the types that the agent accepts".
pub(super) fn compare(diff: &mut Diff, subject: &str, what: &str, old: &[String], new: &[String]) {
    if old == new {
        return;
    }
    let [before, after] = [old, new].map(media_types);
    let (removed, added) = (
        Vec::from_iter(before.iter().filter(|mode| !covers(&after, mode))),
        Vec::from_iter(after.iter().filter(|mode| !covers(&before, mode))),
    );
    for mode in &removed {
        diff.add("mode-removed", subject, &format!("{} was removed from {what}.", as_word(mode)))
            .between(mode, "")
            .breaks();
    }
    for mode in &added {
        diff.add("mode-added", subject, &format!("{} was added to {what}.", as_word(mode)))
            .between("", mode);
    }
    if removed.is_empty() && added.is_empty() {
        let message = format!("Only the spelling changed in {what}.");
        diff.add("modes-respelled", subject, &message).between(old.join(", "), new.join(", "));
    }
}

/// Returns the types as the `input` and `output` filters read them: without case or parameters.
fn media_types(modes: &[String]) -> BTreeSet<String> {
    let registered = |mode: String| {
        ALIASES
            .iter()
            .find(|(alias, _)| *alias == mode)
            .map_or(mode, |(_, name)| (*name).to_owned())
    };
    let each = modes.iter().flat_map(|mode| mode.split(','));
    each.map(|mode| registered(Filter::Input.canonical(mode))).collect()
}

fn covers(modes: &BTreeSet<String>, mode: &str) -> bool {
    let kind = mode.split('/').next().unwrap_or_default();
    [mode, &format!("{kind}/*"), "*/*"].into_iter().any(|wider| modes.contains(wider))
}
