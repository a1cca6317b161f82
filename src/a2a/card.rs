//! A normalised card, written so that the official SDKs of one generation can read it.

use serde_json::{Value, json};

use super::Generation;
use crate::model::format::JsonLimits;
use crate::model::{AgentCard, Interface, SecurityRequirement, SecurityScheme};

/// 0.3 may list several OAuth flows where 1.0 holds one. The safest comes first.
const FLOWS: [&str; 5] =
    ["authorizationCode", "clientCredentials", "deviceCode", "implicit", "password"];

/// Writes the card in the form that clients of the given generation read. A client that names no
/// version may be of either generation, so the 0.x form keeps `supportedInterfaces`. The 1.0 SDKs
/// read its older security members too.
pub fn card_for(card: &AgentCard, client: Generation) -> Value {
    match client {
        Generation::V1 => json!(current_card(card.clone())),
        _ => older_form(&without_excess_params(card.clone())),
    }
}

/// Leaves out the `params` that are past a card's limit on values. A database can hold such a card
/// from a release that had no such limit, and its tree would take a hundred times its bytes.
fn without_excess_params(mut card: AgentCard) -> AgentCard {
    let mut room = JsonLimits::CARD;
    for extension in &mut card.capabilities.extensions {
        match extension.params.as_ref().map(|params| room.check(params.as_str().as_bytes())) {
            Some(Ok(values)) => room.values = room.values.saturating_sub(values),
            _ => extension.params = None,
        }
    }
    card
}

/// Returns the card in the form that 1.0 clients read.
pub fn current_card(card: AgentCard) -> AgentCard {
    let mut card = AgentCard { display_name: None, ..without_excess_params(card) };
    for scheme in card.security_schemes.values_mut() {
        if let SecurityScheme::OAuth2 { flows, .. } = scheme {
            let kept = FLOWS.into_iter().find(|flow| flows.contains_key(*flow));
            flows.retain(|flow, _| Some(flow.as_str()) == kept);
        }
    }
    card
}

fn older_form(card: &AgentCard) -> Value {
    let mut json = json!(card);
    let is_old =
        |interface: &&Interface| Generation::of(&interface.protocol_version) != Generation::V1;
    let old: Vec<&Interface> = card.supported_interfaces.iter().filter(is_old).collect();
    if let Some(main) = old.first().copied().or(card.supported_interfaces.first()) {
        json["protocolVersion"] = json!(format!("{}.0", main.protocol_version));
        (json["url"], json["preferredTransport"]) = (json!(main.url), json!(main.protocol_binding));
    }
    if old.len() > 1 {
        let entry = |it: &&Interface| json!({"url": it.url, "transport": it.protocol_binding});
        json["additionalInterfaces"] = old.iter().map(entry).collect();
    }
    if let Some(extended) = card.capabilities.extended_agent_card {
        json["supportsAuthenticatedExtendedCard"] = json!(extended);
    }
    for (name, scheme) in &card.security_schemes {
        json["securitySchemes"][name] = older_scheme(scheme);
    }
    add_older_requirements(&mut json, &card.security_requirements);
    for (place, skill) in card.skills.iter().enumerate() {
        add_older_requirements(&mut json["skills"][place], &skill.security_requirements);
    }
    json
}

/// The members of the 1.0 wrapper, with a `type` in its place.
fn older_scheme(scheme: &SecurityScheme) -> Value {
    let wrapper = json!(scheme);
    let inner = wrapper.as_object().and_then(|wrapper| wrapper.values().next()?.as_object());
    let mut members = inner.cloned().unwrap_or_default();
    let kind = match scheme {
        SecurityScheme::ApiKey { .. } => "apiKey",
        SecurityScheme::Http { .. } => "http",
        SecurityScheme::OAuth2 { .. } => "oauth2",
        SecurityScheme::OpenId { .. } => "openIdConnect",
        SecurityScheme::Mtls { .. } => "mutualTLS",
    };
    members.insert("type".to_owned(), kind.into());
    // A 0.3 SDK refuses the whole card over one member that the publisher left out.
    if let Some(location) = members.remove("location") {
        members.insert("in".to_owned(), if location == "" { "header".into() } else { location });
    }
    let flows = members.get_mut("flows").and_then(Value::as_object_mut);
    for (name, flow) in flows.into_iter().flatten() {
        let required: &[&str] = match name.as_str() {
            "authorizationCode" => &["authorizationUrl", "tokenUrl"],
            "implicit" => &["authorizationUrl"],
            _ => &["tokenUrl"],
        };
        for url in required {
            flow[url] = flow[url].as_str().unwrap_or_default().into();
        }
    }
    members.into()
}

fn add_older_requirements(owner: &mut Value, requirements: &[SecurityRequirement]) {
    let scopes_by_scheme = |requirement: &SecurityRequirement| {
        Value::from_iter(
            requirement.schemes.iter().map(|(name, scopes)| (name, json!(scopes.list))),
        )
    };
    if !requirements.is_empty() {
        owner["security"] = requirements.iter().map(scopes_by_scheme).collect();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_incomplete_scheme_gets_the_members_that_0_3_requires() {
        let older = |scheme| older_scheme(&serde_json::from_value(scheme).unwrap());
        let key = older(json!({"apiKeySecurityScheme": {"location": "", "name": "K"}}));
        assert_eq!(key, json!({"type": "apiKey", "in": "header", "name": "K"}));
        let login = older(json!({"oauth2SecurityScheme": {"flows": {"password": {}}}}));
        assert_eq!(login["flows"], json!({"password": {"tokenUrl": "", "scopes": {}}}));
    }
}
