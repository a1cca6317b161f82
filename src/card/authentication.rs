//! The `authentication` member of A2A 0.1, and its many variants, as schemes and requirements.

use super::findings::Findings;
use super::node::{Node, label};
use super::schemes::{build, kind_named};
use super::security::{MAX_SCHEMES, Security, UNKNOWN_SCHEME, requiring};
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
    findings.warn("legacy-authentication", &member.place(&Pointer::Root), message);
    let member = if member.is_trusted() { member } else { member.as_served() };
    if !security.requirements.is_empty() {
        return;
    }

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
    if security.requirements.iter().all(|requirement| requirement.schemes.is_empty()) {
        security.requirements.clear();
    }
}
