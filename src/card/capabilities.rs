//! The card's capability flags and extensions.

use serde_json::Value;

use super::findings::Findings;
use super::node::{Node, folded};
use crate::model::format::Pointer;
use crate::model::{Capabilities, Extension};

const MAX_EXTENSIONS: usize = 100;
const FLAGS: [&str; 4] =
    ["streaming", "pushnotifications", "extendedagentcard", "statetransitionhistory"];

/// Whether an entry of `capabilities`, served as a list, names one of the protocol's flags.
pub fn is_flag(word: &str) -> bool {
    FLAGS.contains(&folded(word).as_str())
}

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
    let mut extensions =
        capabilities.get("extensions").items().filter_map(|(_, one)| extension(one));
    let read = Capabilities {
        streaming: flag("streaming"),
        push_notifications: flag("pushNotifications"),
        extended_agent_card: flag("extendedAgentCard").or(legacy.flag()),
        extensions: extensions.by_ref().take(MAX_EXTENSIONS).collect(),
    };
    if extensions.next().is_some() {
        let message = format_args!("Extensions past the limit of {MAX_EXTENSIONS} are left out.");
        findings.warn("too-many-extensions", &capabilities.place(&Pointer::Root), message);
    }
    read
}

fn extension(extension: Node) -> Option<Extension> {
    let uri = Some(extension.text_or_member(&["uri", "url"])).filter(|uri| !uri.is_empty())?;
    let params = extension.get("params");
    let mut signed_params = params.trusted.clone();
    if params.trusted != params.served {
        signed_params.remove_null_elements();
    }
    Some(Extension {
        uri: uri.to_owned(),
        description: extension.get("description").text().to_owned(),
        required: extension.get("required").flag().unwrap_or(false),
        params: match serde_json::to_value(signed_params) {
            Ok(Value::Object(params)) => Some(params),
            _ => None,
        },
    })
}
