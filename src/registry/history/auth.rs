//! Changes to authentication. It is tightened if some way in that worked no longer does.

use std::collections::BTreeSet;

use super::Diff;
use crate::model::{AgentCard, AuthKind, Record, SecurityRequirement, SecurityScheme, Skill};

/// Comparing is quadratic in the alternatives, and no honest card has this many.
const MAX_ALTERNATIVES: usize = 32;

/// What a caller holds for one alternative: each scheme, by what it is and not by its name in the
/// card, with each scope.
type Credentials = BTreeSet<String>;

pub(super) fn compare(diff: &mut Diff, old: &Record, new: &Record) {
    let ways = |Record { card, verdict, .. }: &Record| {
        let mut ways = ways_in(card, &card.security_requirements);
        if card.security_requirements.is_empty() && verdict.auth.contains(&AuthKind::Unknown) {
            ways = vec![Credentials::from(["unknown".to_owned()])];
        }
        ways
    };
    compare_ways(diff, "securityRequirements", "the agent", &ways(old), &ways(new));
}

pub(super) fn compare_skill(diff: &mut Diff, old: (&AgentCard, &Skill), new: (&AgentCard, &Skill)) {
    if old.1.security_requirements.is_empty() && new.1.security_requirements.is_empty() {
        return;
    }
    let ways = |(card, skill): (&AgentCard, &Skill)| match &skill.security_requirements[..] {
        [] => ways_in(card, &card.security_requirements),
        own => ways_in(card, own),
    };
    compare_ways(diff, &new.1.id, &format!("the skill “{}”", new.1.name), &ways(old), &ways(new));
}

fn compare_ways(
    diff: &mut Diff,
    subject: &str,
    what: &str,
    old: &[Credentials],
    new: &[Credentials],
) {
    let all_admitted = |held: &[Credentials], asked: &[Credentials]| {
        held.iter().all(|held| asked.iter().any(|asked| asked.is_subset(held)))
    };
    if !all_admitted(old, new) {
        let message = format!("Some credentials that worked for {what} are no longer enough.");
        diff.add("auth-tightened", subject, &message)
            .between(in_words(old), in_words(new))
            .breaks();
    } else if !all_admitted(new, old) {
        let message = format!("There are more ways to authenticate to {what}.");
        diff.add("auth-relaxed", subject, &message).between(in_words(old), in_words(new));
    }
}

fn ways_in(card: &AgentCard, requirements: &[SecurityRequirement]) -> Vec<Credentials> {
    if requirements.is_empty() {
        return vec![Credentials::new()];
    }
    let credentials = |requirement: &SecurityRequirement| {
        let mut held = Credentials::new();
        for (name, scopes) in requirement.schemes.iter().take(MAX_ALTERNATIVES) {
            held.insert(card.security_schemes.get(name).map_or_else(|| name.clone(), identify));
            held.extend(scopes.list.iter().map(|scope| format!("scope {scope}")));
        }
        held
    };
    requirements.iter().take(MAX_ALTERNATIVES).map(credentials).collect()
}

fn identify(scheme: &SecurityScheme) -> String {
    let identity = match scheme {
        SecurityScheme::ApiKey { location, name, .. } => {
            format!("API key in {location} {}", name.to_lowercase())
        }
        SecurityScheme::Http { scheme, .. } => format!("HTTP {}", scheme.to_lowercase()),
        SecurityScheme::OAuth2 { flows, .. } => {
            let issuers: BTreeSet<&str> =
                flows.values().map(|flow| flow.token_url.as_str()).collect();
            format!("OAuth 2 from {}", Vec::from_iter(issuers).join(" "))
        }
        SecurityScheme::OpenId { open_id_connect_url, .. } => {
            format!("OpenID Connect from {open_id_connect_url}")
        }
        SecurityScheme::Mtls { .. } => "mutual TLS".to_owned(),
    };
    super::clipped(&identity)
}

fn in_words(ways: &[Credentials]) -> String {
    let one = |way: &Credentials| {
        if way.is_empty() { "none".to_owned() } else { Vec::from_iter(way.clone()).join(" + ") }
    };
    ways.iter().map(one).collect::<Vec<_>>().join(", or ")
}
