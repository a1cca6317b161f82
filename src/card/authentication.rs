//! The `authentication` member of A2A 0.1, and its many variants, as schemes and requirements.

use super::findings::Findings;
use super::node::{Node, label};
use super::schemes::{build, kind_named};
use super::security::{MAX_SCHEMES, Security, UNKNOWN_SCHEME, report_unsigned_access, requiring};
use crate::model::format::{Json, Pointer};
use crate::model::{AuthKind, SecurityRequirement};

/// Adds what the member says to a card that has no requirement of its own.
pub fn read(card: Node, security: &mut Security, findings: &mut Findings) {
    let member = card.first_of(&["authentication", "auth"]);
    if member.served.is_empty() {
        return;
    }
    let message = "Clients since A2A 0.2 ignore this member. Declare `securitySchemes` and \
        `securityRequirements` (`security` in 0.3), or nothing if the agent is open.";
    let place = member.place(&Pointer::Root);
    findings.warn("legacy-authentication", &place, message);
    if !security.requirements.is_empty() {
        return;
    }
    add_ways(if member.is_trusted() { member } else { member.as_served() }, security);

    let is_open = |requirement: &SecurityRequirement| requirement.schemes.is_empty();
    if security.requirements.iter().all(is_open) {
        security.requirements.clear();
    } else if !member.is_trusted() && security.requirements.iter().any(is_open) {
        security.requirements.retain(|requirement| !is_open(requirement));
        report_unsigned_access(&place, findings);
    }
}

/// Adds a requirement, and if possible a scheme, for each way to authenticate that is named.
fn add_ways(member: Node, security: &mut Security) {
    let listed = member.first_of(&["schemes", "methods", "types", "type", "scheme", "method"]);
    let ways = if listed.exists() { listed } else { member };
    for (_, way) in ways.items().filter(|(_, way)| way.is_trusted()).take(MAX_SCHEMES) {
        let word = way.text_or_member(&["scheme", "type", "name"]);
        let kind = kind_named(word);
        let name = if word.is_empty() { UNKNOWN_SCHEME.to_owned() } else { label(word) };
        // Details beside the list, such as a header's name, belong to the first scheme of a kind.
        let is_first = security.schemes.values().all(|scheme| scheme.kind() != kind);
        let details = if is_first && !way.served.is_object() { member } else { way };
        if let Some(scheme) = build(kind, details, word) {
            security.schemes.entry(name.clone()).or_insert(scheme);
        }
        let is_open = kind == AuthKind::None || *way.served == Json::Bool(false);
        security.requirements.push(if is_open {
            SecurityRequirement::default()
        } else {
            requiring(name)
        });
    }
    if member.get("required").flag() == Some(false) {
        security
            .requirements
            .retain(|requirement| *requirement != requiring(UNKNOWN_SCHEME.into()));
        security.requirements.push(SecurityRequirement::default());
    }
    if member.get("required").flag() == Some(true) && security.requirements.is_empty() {
        security.requirements.push(requiring(UNKNOWN_SCHEME.into()));
    }
}
