//! The card's capability flags and extensions.

use super::findings::Findings;
use super::node::{Node, folded, item_place};
use crate::model::format::{Json, Pointer, RawObject};
use crate::model::{Capabilities, Extension};

const MAX_EXTENSIONS: usize = 100;
/// `serde_json` takes an object with such a name for one of its own, and fails to read it back.
const RESERVED_PREFIX: &str = "$serde_json::private::";
const FLAGS: [&str; 4] =
    ["streaming", "pushnotifications", "extendedagentcard", "statetransitionhistory"];

/// Returns whether an entry of `capabilities`, served as a list, names one of the protocol's flags.
pub fn is_flag(word: &str) -> bool {
    FLAGS.contains(&folded(word).as_str())
}

/// Reads the card's capability flags and extensions.
pub fn read(card: Node, findings: &mut Findings) -> Capabilities {
    let capabilities = card.get("capabilities");
    let flag = |name| {
        let is_listed = || capabilities.texts().any(|word| folded(word) == folded(name));
        capabilities.get(name).flag().or_else(|| is_listed().then_some(true))
    };
    let legacy = card.get("supportsAuthenticatedExtendedCard");
    if let (Some(new), Some(old)) = (flag("extendedAgentCard"), legacy.as_served().flag())
        && new != old
    {
        let message = "This differs from `capabilities.extendedAgentCard`. Make them agree.";
        findings.warn("contradicting-copy", &legacy.place(&Pointer::Root), message);
    }
    Capabilities {
        streaming: flag("streaming"),
        push_notifications: flag("pushNotifications"),
        extended_agent_card: flag("extendedAgentCard").or(legacy.flag()),
        extensions: extensions(capabilities, findings),
    }
}

fn extensions(capabilities: Node, findings: &mut Findings) -> Vec<Extension> {
    let (list, parent) = (capabilities.get("extensions"), capabilities.place(&Pointer::Root));
    let place = list.place(&parent);
    let mut all = list
        .items()
        .filter_map(|(index, one)| extension(one, &item_place(&place, index), findings));
    let kept = all.by_ref().take(MAX_EXTENSIONS).collect();
    if all.next().is_some() {
        let message = format_args!("Extensions past the limit of {MAX_EXTENSIONS} are left out.");
        findings.warn("too-many-extensions", &parent, message);
    }
    kept
}

fn extension(extension: Node, place: &Pointer, findings: &mut Findings) -> Option<Extension> {
    let uri = Some(extension.text_or_member(&["uri", "url"])).filter(|uri| !uri.is_empty())?;
    Some(Extension {
        uri: uri.to_owned(),
        description: extension.get("description").text().to_owned(),
        required: extension.get("required").flag().unwrap_or(false),
        params: params(extension.get("params"), place, findings),
    })
}

fn params(params: Node, parent: &Pointer, findings: &mut Findings) -> Option<RawObject> {
    if has_reserved_name(params.trusted) {
        let message = format_args!(
            "These parameters are left out, as some parsers refuse a name that starts with \
             `{RESERVED_PREFIX}`. Rename that member."
        );
        findings.warn("reserved-name", &params.place(parent), message);
        return None;
    }
    if params.trusted == params.served {
        return RawObject::of(params.trusted);
    }
    let mut signed = params.trusted.clone();
    signed.remove_null_elements();
    RawObject::of(&signed)
}

fn has_reserved_name(value: &Json) -> bool {
    let mut members = value.members().iter();
    members.any(|(name, inner)| name.starts_with(RESERVED_PREFIX) || has_reserved_name(inner))
        || value.elements().iter().any(has_reserved_name)
}
