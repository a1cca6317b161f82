//! Changes to security schemes, and above all to the URLs that credentials are sent to.

use std::collections::BTreeMap;
use std::mem::discriminant;

use foldhash::HashSet;

use super::changes::Diff;
use crate::model::{AgentCard, SecurityScheme, quoted};

pub(super) fn compare(diff: &mut Diff, old: &AgentCard, new: &AgentCard) {
    let (old, new) = (&old.security_schemes, &new.security_schemes);
    let mut added = Vec::from_iter(new.iter().filter(|(name, _)| !old.contains_key(*name)));
    for (name, after) in &added {
        let message = format!("The security scheme {} was added.", quoted(name));
        diff.add("scheme-added", name, &message).between("", described(after));
    }
    let mut gone = Vec::new();
    for (name, before) in old {
        match new.get(name) {
            Some(after) if before != after => compare_kept(diff, name, before, after),
            Some(_) => {}
            None => {
                let message = format!("The security scheme {} was removed.", quoted(name));
                diff.add("scheme-removed", name, &message).between(described(before), "");
                gone.push(before);
            }
        }
    }
    // Another name must not hide another URL, so what is left of each kind is compared in order.
    let addresses = |scheme| (discriminant(scheme), without_urls(scheme).0);
    let [before, after]: [HashSet<_>; 2] = [
        gone.iter().map(|it| addresses(*it)).collect(),
        added.iter().map(|it| addresses(it.1)).collect(),
    ];
    added.retain(|it| !before.contains(&addresses(it.1)));
    for before in gone.into_iter().filter(|it| !after.contains(&addresses(*it))) {
        if let Some(at) = added.iter().position(|it| discriminant(it.1) == discriminant(before)) {
            let (name, after) = added.remove(at);
            compare_kept(diff, name, before, after);
        }
    }
}

fn compare_kept(diff: &mut Diff, name: &str, old: &SecurityScheme, new: &SecurityScheme) {
    let [(old_urls, old_rest), (new_urls, new_rest)] = [old, new].map(without_urls);
    let added = new_urls.keys().filter(|place| !old_urls.contains_key(*place));
    for place in old_urls.keys().chain(added) {
        let [before, after] =
            [&old_urls, &new_urls].map(|urls| urls.get(place).map_or("", String::as_str));
        if before != after {
            let message = format!("The {place} of the security scheme {} changed.", quoted(name));
            let change = diff.add("security-url-changed", name, &message).between(before, after);
            (change.breaking, change.flagged) = (!before.is_empty(), !after.is_empty());
        }
    }
    if old_rest != new_rest {
        let message = format!("The security scheme {} changed.", quoted(name));
        diff.add("scheme-changed", name, &message)
            .between(described(&old_rest), described(&new_rest));
    }
}

/// Splits a scheme into its URLs, by their place in it, and all the rest.
fn without_urls(scheme: &SecurityScheme) -> (BTreeMap<String, String>, SecurityScheme) {
    let (mut urls, mut rest) = (BTreeMap::new(), scheme.clone());
    let mut take = |place: String, url: &mut String| {
        if !url.is_empty() {
            urls.insert(place, std::mem::take(url));
        }
    };
    match &mut rest {
        SecurityScheme::OAuth2 { flows, oauth2_metadata_url, .. } => {
            take("metadata URL".to_owned(), oauth2_metadata_url);
            for (kind, flow) in flows {
                let kind = flow_name(kind);
                take(format!("sign-in URL ({kind})"), &mut flow.authorization_url);
                take(format!("device URL ({kind})"), &mut flow.device_authorization_url);
                take(format!("token URL ({kind})"), &mut flow.token_url);
                take(format!("refresh URL ({kind})"), &mut flow.refresh_url);
            }
        }
        SecurityScheme::OpenId { open_id_connect_url, .. } => {
            take("discovery URL".to_owned(), open_id_connect_url);
        }
        _ => {}
    }
    (urls, rest)
}

/// Puts every member of a scheme into words, so that two which differ never read alike.
fn described(scheme: &SecurityScheme) -> String {
    let (kind, description) = match scheme {
        SecurityScheme::ApiKey { location, name, description } => {
            (format!("API key in {location} {name}"), description)
        }
        SecurityScheme::Http { scheme, bearer_format, description } => {
            (format!("HTTP {scheme} {bearer_format}"), description)
        }
        SecurityScheme::OAuth2 { flows, description, .. } => {
            let flows = flows.iter().map(|(kind, flow)| {
                let scopes = flow.scopes.iter().map(|(name, about)| match about.as_str() {
                    "" => format!(", scope {name}"),
                    _ => format!(", scope {name} ({about})"),
                });
                let pkce = if flow.pkce_required { " with PKCE" } else { "" };
                format!("; {}{pkce}{}", flow_name(kind), String::from_iter(scopes))
            });
            (format!("OAuth 2{}", String::from_iter(flows)), description)
        }
        SecurityScheme::OpenId { description, .. } => ("OpenID Connect".to_owned(), description),
        SecurityScheme::Mtls { description } => ("Mutual TLS".to_owned(), description),
    };
    let urls = without_urls(scheme).0.into_iter().map(|(place, url)| format!("; {place}: {url}"));
    format!("{}{}. {description}", kind.trim_end(), String::from_iter(urls)).trim_end().to_owned()
}

fn flow_name(kind: &str) -> String {
    let words = match kind {
        "authorizationCode" => "authorization code",
        "clientCredentials" => "client credentials",
        "deviceCode" => "device code",
        plain => plain,
    };
    format!("{words} flow")
}
