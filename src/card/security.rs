//! Security schemes and requirements. One that cannot be read means "unknown", never "none".

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};

use super::findings::{Findings, quoted};
use super::node::{Node, item_place, label};
use super::schemes::{self, Reading, kind_named};
use crate::model::format::{Json, Pointer};
use crate::model::{AgentCard, AuthKind, Scopes, SecurityRequirement, SecurityScheme};

/// The most schemes in a card, and the most requirements in one list.
pub const MAX_SCHEMES: usize = 64;
/// The most requirements in all lists together, beyond which a list keeps only its first. Four
/// bytes of a card can name a requirement, which takes 600 in memory.
const MAX_REQUIREMENTS: usize = 4000;
/// The name that stands in a requirement for a scheme that the card does not name legibly.
pub const UNKNOWN_SCHEME: &str = "unknown";

/// A card's security schemes and its own requirements.
#[derive(Default)]
pub struct Security {
    pub schemes: BTreeMap<String, SecurityScheme>,
    pub requirements: Vec<SecurityRequirement>,
    /// Every declared name, with whether its scheme says that nothing is needed.
    declared: BTreeMap<String, bool>,
    /// The card has only the 1.0 shape, so its clients do not read `security`.
    is_current: bool,
    requirements_read: Cell<usize>,
}

impl Security {
    /// Reads the members of A2A 0.2 and later.
    pub fn read(card: Node, findings: &mut Findings) -> Self {
        let is_current = card.get("supportedInterfaces").exists() && !card.get("url").exists();
        let mut security = Self { is_current, ..Self::default() };
        security.read_schemes(card.get("securitySchemes"), findings);
        security.requirements = security.requirements_of(card, &Pointer::Root, findings);
        security
    }

    /// Keeps a card with no requirement from passing as open if one of its schemes is unreadable.
    pub fn require_unreadable_schemes(&mut self) {
        let is_unreadable =
            |(name, is_open): (&String, &bool)| !is_open && !self.schemes.contains_key(name);
        if self.requirements.is_empty() && self.declared.iter().any(is_unreadable) {
            self.requirements.push(requiring(UNKNOWN_SCHEME.into()));
        }
    }

    fn read_schemes(&mut self, schemes: Node, findings: &mut Findings) {
        let place = schemes.place(&Pointer::Root);
        let keyed = schemes.members().map(|one| (one.name, one.place(&place), one));
        let listed = schemes.items().filter(|_| !schemes.served.is_object()).map(|(index, one)| {
            (
                one.as_served().text_or_member(&["id", "type", "scheme"]),
                item_place(&place, index),
                one,
            )
        });
        // Signed schemes go first, so that unsigned ones cannot push them past the limit.
        let mut all: Vec<_> = keyed.chain(listed).filter(|(_, _, one)| one.exists()).collect();
        all.sort_by_key(|(_, _, one)| !one.is_trusted());
        if all.len() > MAX_SCHEMES {
            let message = format_args!("Schemes past the limit of {MAX_SCHEMES} are left out.");
            findings.warn("too-many-schemes", &place, message);
        }
        for (name, place, scheme) in all.into_iter().take(MAX_SCHEMES) {
            if self.declared.contains_key(name) {
                continue;
            }
            let reading = schemes::read(scheme, &place, findings);
            let has_wrapper =
                scheme.members().any(|one| one.name.ends_with("cheme") && one.served.is_object());
            self.declared.insert(name.to_owned(), reading == Reading::Open);
            if let Reading::Scheme(read) = reading {
                if self.is_current && !has_wrapper {
                    let message = "Clients of A2A 1.0 may not read the 0.3 form of a scheme. Wrap \
                        it, as in {\"httpAuthSecurityScheme\": {\"scheme\": \"Bearer\"}}.";
                    findings.warn("legacy-scheme", &place, message);
                }
                self.schemes.insert(name.to_owned(), read);
            } else if reading == Reading::Unreadable {
                let message = "This is none of A2A's schemes, so callers cannot tell how to \
                    authenticate. Use an API key, HTTP, OAuth 2, OpenID Connect or mutual TLS.";
                findings.warn("unknown-scheme-type", &place, message);
            }
        }
    }

    /// Reads the requirements of the card or of a skill.
    pub fn requirements_of(
        &self,
        holder: Node,
        at: &Pointer,
        findings: &mut Findings,
    ) -> Vec<SecurityRequirement> {
        let list = holder.first_of(&["securityRequirements", "security"]);
        if list.served.is_empty() {
            return Vec::new();
        }
        let requirements = self.requirement_list(list, &list.place(at), findings);
        let (new, old) = (holder.get("securityRequirements"), holder.get("security"));
        if new.served.is_empty() && self.is_current {
            let message = "Clients of A2A 1.0 may ignore `security` and call with no credentials. \
                Write `securityRequirements`: [{\"schemes\": {\"name\": {\"list\": []}}}].";
            findings.warn("legacy-security", &old.place(at), message);
        }
        let as_served = |list: Node| {
            list.as_served().items().map(|(_, one)| schemes_of(one)).collect::<Vec<_>>()
        };
        if !new.served.is_empty() && !old.served.is_empty() && as_served(new) != as_served(old) {
            let message = "This differs from `securityRequirements`, and clients may read either. \
                Make them agree.";
            findings.warn("contradicting-copy", &old.place(at), message);
        }
        requirements
    }

    fn requirement_list(
        &self,
        list: Node,
        at: &Pointer,
        findings: &mut Findings,
    ) -> Vec<SecurityRequirement> {
        let mut items: Vec<_> = list.items().collect();
        let room =
            MAX_REQUIREMENTS.saturating_sub(self.requirements_read.get()).clamp(1, MAX_SCHEMES);
        if items.len() > room {
            let message = format_args!(
                "Requirements past the limit of {MAX_SCHEMES} in a list, or {MAX_REQUIREMENTS} in \
                 the card, are left out."
            );
            findings.warn("too-many-schemes", at, message);
            items.sort_by_key(|(_, item)| !item.is_trusted());
            items.truncate(room);
        }
        self.requirements_read.update(|read| read + items.len());
        let mut requirements = Vec::new();
        for (index, item) in items {
            let place = item_place(at, index);
            if list.name != "security" && !is_wrapped(item.served) {
                let message = "Clients of A2A 1.0 cannot read this form. Write \
                    {\"schemes\": {\"name\": {\"list\": [scopes]}}}.";
                findings.warn("requirement-form", &place, message);
            }
            let requirement = self.requirement(item, &place, findings);
            if requirement.schemes.is_empty() && !item.is_trusted() {
                report_unsigned_access(&place, findings);
            } else {
                requirements.push(requirement);
            }
        }
        requirements
    }

    fn requirement(
        &self,
        item: Node,
        place: &Pointer,
        findings: &mut Findings,
    ) -> SecurityRequirement {
        // Signers drop a scheme that has no scopes, so those are added to the signed ones.
        let mut schemes = schemes_of(item.as_served());
        schemes.extend(schemes_of(item));
        schemes.retain(|name, _| !self.is_open(name));
        for name in schemes.keys().filter(|name| !self.declared.contains_key(*name)) {
            let message = format_args!(
                "The scheme {} is required but not declared, so callers cannot tell how to \
                 authenticate. Add it to `securitySchemes`.",
                quoted(name)
            );
            findings.warn("undeclared-scheme", place, message);
        }
        SecurityRequirement { schemes }
    }

    fn is_open(&self, name: &str) -> bool {
        self.declared.get(name).copied().unwrap_or_else(|| kind_named(name) == AuthKind::None)
    }
}

/// Adds the finding for a requirement that admits anyone and is not signed.
pub fn report_unsigned_access(place: &Pointer, findings: &mut Findings) {
    let message = "This admits anyone, and the signature does not cover it, so it is left out. Sign \
        the card as served, as `agentdex sign` does.";
    findings.warn("unsigned-anonymous-access", place, message);
}

fn is_wrapped(requirement: &Json) -> bool {
    match requirement.get("schemes") {
        Some(Json::Object(schemes)) => schemes.iter().all(|(_, scopes)| scopes.is_object()),
        _ => requirement.is_object() && requirement.is_empty(),
    }
}

/// Reads a bare map, `schemes` with arrays or with `list`, a list of names, or one name.
fn schemes_of(requirement: Node) -> BTreeMap<String, Scopes> {
    let wrapper = requirement.get("schemes");
    let holder = if wrapper.is_trusted() { wrapper } else { requirement };
    let scopes = |entry: Node| {
        let list =
            if entry.served.is_object() { entry.first_of(&["list", "scopes"]) } else { entry };
        Scopes { list: list.texts().map(label).collect() }
    };
    let mapped = holder.members().filter(|entry| entry.is_trusted());
    let mapped = mapped.map(|entry| (entry.name.to_owned(), scopes(entry)));
    let named = holder.texts().map(|name| (label(name), Scopes::default()));
    let schemes: BTreeMap<_, _> = mapped.chain(named).collect();
    let is_unreadable = schemes.is_empty() && !holder.trusted.is_empty();
    if is_unreadable { requiring(UNKNOWN_SCHEME.into()).schemes } else { schemes }
}

/// Returns a requirement of one scheme, with no scopes.
pub fn requiring(scheme: String) -> SecurityRequirement {
    SecurityRequirement { schemes: BTreeMap::from([(scheme, Scopes::default())]) }
}

/// Returns the ways in which a caller can authenticate, to the agent or to one of its skills.
pub fn auth_kinds(card: &AgentCard) -> Vec<AuthKind> {
    let of_skills = card.skills.iter().flat_map(|skill| &skill.security_requirements);
    let mut kinds = BTreeSet::new();
    for requirement in card.security_requirements.iter().chain(of_skills) {
        let kind =
            |name| card.security_schemes.get(name).map_or(AuthKind::Unknown, SecurityScheme::kind);
        kinds.extend(requirement.schemes.keys().map(kind));
        kinds.extend(requirement.schemes.is_empty().then_some(AuthKind::None));
    }
    if kinds.is_empty() {
        // Whoever declares schemes and no requirement has usually forgotten the requirement.
        kinds.extend(card.security_schemes.values().map(SecurityScheme::kind));
    } else if card.security_requirements.is_empty()
        && card.skills.iter().any(|skill| skill.security_requirements.is_empty())
    {
        kinds.insert(AuthKind::None);
    }
    if kinds.is_empty() { vec![AuthKind::None] } else { kinds.into_iter().collect() }
}
