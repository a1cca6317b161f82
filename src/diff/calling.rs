//! Changes to how an agent is called: interfaces, media types and capabilities.

use std::collections::{BTreeMap, BTreeSet};

use super::changes::Diff;
use super::modes;
use crate::model::{AgentCard, Capabilities, Extension, Interface, as_word};

pub(super) fn compare(diff: &mut Diff, old: &AgentCard, new: &AgentCard) {
    compare_interfaces(diff, old, new);
    compare_order(diff, &old.supported_interfaces, &new.supported_interfaces);
    let (before, after) = (&old.default_input_modes, &new.default_input_modes);
    modes::compare(diff, "defaultInputModes", "the types that the agent accepts", before, after);
    let (before, after) = (&old.default_output_modes, &new.default_output_modes);
    modes::compare(diff, "defaultOutputModes", "the types that the agent produces", before, after);
    compare_capabilities(diff, &old.capabilities, &new.capabilities);
}

/// The addresses offered for each binding and version.
fn addresses(card: &AgentCard) -> BTreeMap<[&str; 2], BTreeSet<String>> {
    let mut offered: BTreeMap<_, BTreeSet<String>> = BTreeMap::new();
    for interface in &card.supported_interfaces {
        let tenant = interface
            .tenant
            .as_ref()
            .map(|tenant| format!(" (tenant {tenant})"))
            .unwrap_or_default();
        let protocol =
            [&interface.protocol_binding, &interface.protocol_version].map(String::as_str);
        offered.entry(protocol).or_default().insert(format!("{}{tenant}", interface.url));
    }
    offered
}

fn compare_interfaces(diff: &mut Diff, old: &AgentCard, new: &AgentCard) {
    let (old, new, none) = (addresses(old), addresses(new), BTreeSet::new());
    for protocol in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
        let (before, after) =
            (old.get(protocol).unwrap_or(&none), new.get(protocol).unwrap_or(&none));
        let (subject, protocol) = (&protocol.join(" "), protocol.map(as_word).join(" "));
        let mut added = after.difference(before);
        for removed in before.difference(after) {
            match added.next() {
                Some(to) => diff
                    .add("endpoint-moved", subject, &format!("The {protocol} endpoint moved."))
                    .between(removed, to),
                None => diff
                    .add(
                        "interface-removed",
                        subject,
                        &format!("A {protocol} interface was removed."),
                    )
                    .between(removed, ""),
            }
            .breaks();
        }
        for address in added {
            diff.add("interface-added", subject, &format!("A {protocol} interface was added."))
                .between("", address);
        }
    }
}

/// Callers take the first interface that they can speak, so the order decides where they go.
fn compare_order(diff: &mut Diff, old: &[Interface], new: &[Interface]) {
    let kept = |list: &[Interface], other: &[Interface]| {
        Vec::from_iter(list.iter().filter(|interface| other.contains(interface)).cloned())
    };
    let is_new_preferred =
        new.first() != old.first() && old.first().is_some_and(|it| new.contains(it));
    if is_new_preferred || kept(old, new) != kept(new, old) {
        let [before, after] = [old, new].map(|list| {
            let one = |it: &Interface| {
                format!("{} {} {}", it.protocol_binding, it.protocol_version, it.url)
            };
            Vec::from_iter(list.iter().map(one)).join(", ")
        });
        let message = "The order of preference among the interfaces changed.";
        diff.add("interfaces-reordered", "supportedInterfaces", message).between(before, after);
    }
}

fn compare_capabilities(diff: &mut Diff, old: &Capabilities, new: &Capabilities) {
    let (before, after) = (offered(old), offered(new));
    for name in before.keys().filter(|name| !after.contains_key(*name)) {
        let message = format!("It no longer offers {}.", in_words(name));
        diff.add("capability-removed", name, &message).breaks();
    }
    for (name, &is_required) in &after {
        match before.get(name) {
            None | Some(false) if is_required => {
                let message = format!("Callers must now support {}.", in_words(name));
                diff.add("extension-required", name, &message).breaks();
            }
            None => {
                diff.add("capability-added", name, &format!("It now offers {}.", in_words(name)));
            }
            Some(_) => {}
        }
    }
    let known: BTreeMap<_, _> = old.extensions.iter().map(|it| (&it.uri, it)).collect();
    for extension in &new.extensions {
        if let Some(&earlier) = known.get(&extension.uri)
            && *earlier
                != (Extension {
                    required: extension.required && earlier.required,
                    ..extension.clone()
                })
        {
            let message = format!("The extension {} changed.", as_word(&extension.uri));
            diff.add("extension-changed", &extension.uri, &message)
                .between(described(earlier), described(extension));
        }
    }
}

/// Names a capability, or an extension by its URI.
fn in_words(name: &str) -> String {
    match name {
        "streaming" => "streaming".to_owned(),
        "pushNotifications" => "push notifications".to_owned(),
        "extendedAgentCard" => "an extended card".to_owned(),
        uri => format!("the extension {}", as_word(uri)),
    }
}

fn described(Extension { description, required, params, .. }: &Extension) -> String {
    let need = if *required { "Required." } else { "Optional." };
    let params = params.as_ref().map(|it| format!(" Parameters: {}", it.as_str()));
    format!("{need} {description}").trim_end().to_owned() + &params.unwrap_or_default()
}

/// Each capability or extension, and whether callers must support it.
fn offered(capabilities: &Capabilities) -> BTreeMap<&str, bool> {
    let flags = [
        ("streaming", capabilities.streaming),
        ("pushNotifications", capabilities.push_notifications),
        ("extendedAgentCard", capabilities.extended_agent_card),
    ];
    let flags =
        flags.into_iter().filter(|(_, flag)| *flag == Some(true)).map(|(name, _)| (name, false));
    flags
        .chain(
            capabilities
                .extensions
                .iter()
                .map(|extension| (extension.uri.as_str(), extension.required)),
        )
        .collect()
}
