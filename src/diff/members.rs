//! Changes to the served JSON that the normalised card does not show.

use std::collections::BTreeMap;

use super::changes::Diff;
use crate::model::format::{Document, Style, canonical_bytes};
use crate::model::quoted;

/// The top-level members whose changes the other comparisons report, in any version of A2A.
const COMPARED: [&str; 21] = [
    "additionalInterfaces",
    "authentication",
    "capabilities",
    "defaultInputModes",
    "defaultOutputModes",
    "description",
    "documentationUrl",
    "iconUrl",
    "name",
    "preferredTransport",
    "protocolVersion",
    "provider",
    "security",
    "securityRequirements",
    "securitySchemes",
    "signatures",
    "skills",
    "supportedInterfaces",
    "supportsAuthenticatedExtendedCard",
    "url",
    "version",
];

/// Reports each other top-level member that differs. If nothing has been reported so far, the
/// change lies in some detail of a compared member, so those are looked at too.
pub(super) fn compare(diff: &mut Diff, old: &[u8], new: &[u8]) {
    let is_unexplained = diff.changes.is_empty();
    let [old, new] = [old, new].map(|bytes| members(bytes, is_unexplained));
    for name in old.keys().chain(new.keys().filter(|name| !old.contains_key(*name))) {
        let [before, after] = [&old, &new].map(|side| side.get(name).map_or("", String::as_str));
        if before != after {
            diff.add("other", name, &format!("{} changed.", in_words(name))).between(before, after);
        }
    }
    if diff.changes.is_empty() {
        diff.add("other", "card", "Something else changed in the served card.");
    }
}

/// Names what may differ in a member when the other comparisons have found nothing.
fn in_words(name: &str) -> String {
    match name {
        "skills" => "The order or a detail of the skills",
        "capabilities" => "A detail of the capabilities",
        "protocolVersion" => "The version of A2A that the card declares",
        "additionalInterfaces" | "supportedInterfaces" => "A detail of the interfaces",
        "authentication" | "security" | "securityRequirements" | "securitySchemes" => {
            "A detail of the credentials that it takes"
        }
        _ => return format!("The member {}", quoted(name)),
    }
    .to_owned()
}

/// Returns the canonical JSON of each top-level member.
fn members(bytes: &[u8], with_compared: bool) -> BTreeMap<String, String> {
    let Ok(Document { root, .. }) = Document::parse(bytes) else { return BTreeMap::new() };
    let wanted =
        root.members().iter().filter(|(name, _)| with_compared || !COMPARED.contains(&&**name));
    let text = |value| String::from_utf8_lossy(&canonical_bytes(value, Style::Jcs)).into_owned();
    wanted.map(|(name, value)| (name.to_string(), text(value))).collect()
}
