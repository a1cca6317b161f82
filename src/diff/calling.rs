//! Changes to how an agent is called: interfaces, media types and capabilities.

use std::collections::{BTreeMap, BTreeSet};

use super::changes::Diff;
use crate::model::{AgentCard, Capabilities};

pub(super) fn compare(diff: &mut Diff, old: &AgentCard, new: &AgentCard) {
    compare_interfaces(diff, old, new);
    compare_modes(diff, "defaultInputModes", &old.default_input_modes, &new.default_input_modes);
    compare_modes(diff, "defaultOutputModes", &old.default_output_modes, &new.default_output_modes);
    compare_capabilities(diff, &old.capabilities, &new.capabilities);
}

/// The addresses offered for each binding and version.
fn addresses(card: &AgentCard) -> BTreeMap<String, BTreeSet<String>> {
    let mut offered: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
    for interface in &card.supported_interfaces {
        let tenant = interface
            .tenant
            .as_ref()
            .map(|tenant| format!(" (tenant {tenant})"))
            .unwrap_or_default();
        let protocol = format!("{} {}", interface.protocol_binding, interface.protocol_version);
        offered.entry(protocol).or_default().insert(format!("{}{tenant}", interface.url));
    }
    offered
}

fn compare_interfaces(diff: &mut Diff, old: &AgentCard, new: &AgentCard) {
    let (old, new, none) = (addresses(old), addresses(new), BTreeSet::new());
    for protocol in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
        let (before, after) =
            (old.get(protocol).unwrap_or(&none), new.get(protocol).unwrap_or(&none));
        let mut added = after.difference(before);
        for removed in before.difference(after) {
            match added.next() {
                Some(to) => diff
                    .add("endpoint-moved", protocol, &format!("The {protocol} endpoint moved."))
                    .between(removed, to),
                None => diff
                    .add(
                        "interface-removed",
                        protocol,
                        &format!("A {protocol} interface was removed."),
                    )
                    .between(removed, ""),
            }
            .breaks();
        }
        for address in added {
            diff.add("interface-added", protocol, &format!("A {protocol} interface was added."))
                .between("", address);
        }
    }
}

pub(super) fn compare_modes(diff: &mut Diff, subject: &str, old: &[String], new: &[String]) {
    let (old, new) = (BTreeSet::from_iter(old), BTreeSet::from_iter(new));
    for mode in old.difference(&new) {
        diff.add("mode-removed", subject, &format!("{mode} was removed from {subject}."))
            .between(mode, "")
            .breaks();
    }
    for mode in new.difference(&old) {
        diff.add("mode-added", subject, &format!("{mode} was added to {subject}."))
            .between("", mode);
    }
}

fn compare_capabilities(diff: &mut Diff, old: &Capabilities, new: &Capabilities) {
    let (before, after) = (offered(old), offered(new));
    for name in before.keys().filter(|name| !after.contains_key(*name)) {
        diff.add("capability-removed", name, &format!("It no longer offers {name}.")).breaks();
    }
    for (name, &is_required) in &after {
        match before.get(name) {
            None | Some(false) if is_required => {
                diff.add("extension-required", name, &format!("Callers must now support {name}."))
                    .breaks();
            }
            None => {
                diff.add("capability-added", name, &format!("It now offers {name}."));
            }
            Some(_) => {}
        }
    }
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
