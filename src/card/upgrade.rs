//! A card rewritten to meet A2A 1.0, for its publisher to review.

use super::security::MAX_SCHEMES;
use super::{Surroundings, read};
use crate::model::format::Document;
use crate::model::{AgentCard, Finding, SecurityRequirement, SecurityScheme, Skill, origin_of};

/// Returns the normalised card with each required member filled in, and a note on each loss and
/// guess. It returns `None` if the document is some other format.
pub fn upgrade(document: &Document) -> Option<(AgentCard, Vec<String>)> {
    let report = read(document, Surroundings::ANYWHERE);
    let mut card = report.card?;
    let mut notes: Vec<_> = report.verdict.findings.iter().filter_map(loss).collect();
    let mut fill = |pointer: &str, text: &mut String, guess: &str| {
        if text.is_empty() {
            guess.clone_into(text);
            notes.push(format!("{pointer} was missing, and is a guess"));
        }
    };
    fill("/description", &mut card.description, &card.name);
    fill("/version", &mut card.version, "1.0.0");
    fill("/defaultInputModes", first(&mut card.default_input_modes), "text/plain");
    fill("/defaultOutputModes", first(&mut card.default_output_modes), "text/plain");
    if card.skills.is_empty() {
        let (name, description) = (card.name.clone(), card.description.clone());
        card.skills.push(Skill { name, description, ..Skill::default() });
        fill("/skills", &mut card.skills[0].id, "main");
    }
    for (index, skill) in card.skills.iter_mut().enumerate() {
        fill(&format!("/skills/{index}/description"), &mut skill.description, &skill.name);
        fill(&format!("/skills/{index}/tags"), first(&mut skill.tags), &skill.id);
    }
    if let Some(provider) = &mut card.provider {
        let endpoint = card.supported_interfaces.first().and_then(|one| one.http_url());
        let origin = endpoint.as_ref().map(origin_of).unwrap_or_default();
        fill("/provider/url", &mut provider.url, &origin);
        fill("/provider/organization", &mut provider.organization, &card.name);
    }
    for (key, scheme) in &mut card.security_schemes {
        if let SecurityScheme::ApiKey { location, name, .. } = scheme {
            fill(&format!("the location of the scheme {key}"), location, "header");
            fill(&format!("the name of the scheme {key}"), name, "X-API-Key");
        }
    }
    split_flows(&mut card, &mut notes);
    Some((card, notes))
}

/// A note on a finding about something that the normalised card lacks.
fn loss(Finding { code, pointer, message, .. }: &Finding) -> Option<String> {
    const DROPPED: [&str; 4] =
        ["template-endpoint", "unusable-endpoint", "unusable-link", "reserved-name"];
    let is_loss = DROPPED.contains(&code.as_str()) || code.starts_with("too-many-");
    is_loss.then(|| format!("{pointer} is not carried over in full. {message}"))
}

fn first(list: &mut Vec<String>) -> &mut String {
    if list.is_empty() {
        list.push(String::new());
    }
    &mut list[0]
}

/// 1.0 allows one flow a scheme, so each further flow becomes a scheme and an alternative of its own.
fn split_flows(card: &mut AgentCard, notes: &mut Vec<String>) {
    for (name, scheme) in card.security_schemes.clone() {
        let SecurityScheme::OAuth2 { description, flows, oauth2_metadata_url } = scheme else {
            continue;
        };
        for (index, (flow_name, flow)) in flows.into_iter().enumerate() {
            let own_name = if index == 0 { name.clone() } else { format!("{name}-{flow_name}") };
            let single = SecurityScheme::OAuth2 {
                description: description.clone(),
                flows: [(flow_name, flow)].into(),
                oauth2_metadata_url: oauth2_metadata_url.clone(),
            };
            card.security_schemes.insert(own_name.clone(), single);
            if index > 0 {
                notes.push(format!("a flow of the scheme {name} became the scheme {own_name}"));
                let of_skills =
                    card.skills.iter_mut().map(|skill| &mut skill.security_requirements);
                for list in of_skills.chain([&mut card.security_requirements]) {
                    add_alternatives(list, &name, &own_name);
                }
            }
        }
    }
}

/// Repeats each requirement of the scheme `old` with `new` in its place, while the list has room.
fn add_alternatives(list: &mut Vec<SecurityRequirement>, old: &str, new: &str) {
    let alternatives = list.iter().filter(|one| one.schemes.contains_key(old)).map(|one| {
        let mut schemes = one.schemes.clone();
        let scopes = schemes.remove(old).unwrap_or_default();
        schemes.insert(new.to_owned(), scopes);
        SecurityRequirement { schemes }
    });
    let mut added = alternatives.take(MAX_SCHEMES.saturating_sub(list.len())).collect();
    list.append(&mut added);
}
