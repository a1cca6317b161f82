//! Puts the normalised card together, and decides whether it can be listed.

use url::Url;

use super::findings::Findings;
use super::node::{Node, label};
use super::{
    Surroundings, authentication, capabilities, endpoints, findability, recognise, schema,
    security, skills, text_risks,
};
use crate::model::format::{Document, Flaw, Pointer};
use crate::model::{AgentCard, Provider, Report, Severity, Verdict};

const ROOT: &Pointer = &Pointer::Root;

/// Returns the report on a parsed card, all but its signature.
pub fn read(document: &Document, surroundings: Surroundings) -> Report {
    let mut findings = Findings::default();
    let root = Node::new(&document.root, surroundings.covered.unwrap_or(&document.root));
    let name = label(root.get("name").text());
    let supported_interfaces = endpoints::read(root, surroundings, &mut findings);
    if (name.is_empty() || !endpoints::declares_endpoint(&document.root))
        && let Some(other) = recognise::other_format(root)
    {
        return other.into();
    }
    if name.is_empty() {
        findings.error("no-name", ROOT, "The card has no name. Add `name`, a string.");
    }
    if let Some(Flaw { kind, pointer }) = &document.flaw {
        let message = format_args!("Here {kind}, which parsers read differently. Correct it.");
        findings.add(Severity::Warning, "ambiguous-json", pointer, message);
    }
    text_risks::scan(&document.root, ROOT, &mut findings);
    let schema = schema::check(&document.root, &mut findings);

    let base = surroundings.card_url;
    let mut security = security::Security::read(root, &mut findings);
    authentication::read(root, &mut security, &mut findings);
    security.require_unreadable_schemes();
    let card = AgentCard {
        name,
        display_name: Some(label(root.get("displayName").text())).filter(|it| !it.is_empty()),
        description: root.get("description").text().to_owned(),
        version: label(root.get("version").text()),
        supported_interfaces,
        provider: provider(root.get("provider"), base, &mut findings),
        documentation_url: root.get("documentationUrl").link(ROOT, base, &mut findings),
        icon_url: root.get("iconUrl").link(ROOT, base, &mut findings),
        capabilities: capabilities::read(root, &mut findings),
        default_input_modes: skills::modes(root.get("defaultInputModes"), ROOT, &mut findings),
        default_output_modes: skills::modes(root.get("defaultOutputModes"), ROOT, &mut findings),
        skills: skills::read(root, &security, &mut findings),
        security_requirements: security.requirements,
        security_schemes: security.schemes,
    };
    findability::advise(root, &card, &mut findings);
    let auth = security::auth_kinds(&card);
    let listable = !findings.has_error();
    let verdict = Verdict { schema, auth, findings: findings.finish(), ..Verdict::default() };
    Report { listable, card: Some(card), verdict, ..Report::default() }
}

fn provider(provider: Node, base: Option<&Url>, findings: &mut Findings) -> Option<Provider> {
    let organization = label(provider.text_or_member(&["organization", "organisation", "name"]));
    let url = provider.first_of(&["url", "website"]).link(&provider.place(ROOT), base, findings);
    (!organization.is_empty() || url.is_some())
        .then(|| Provider { organization, url: url.unwrap_or_default() })
}
