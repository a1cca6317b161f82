//! Changes to authentication. It is tightened if some way in that worked no longer does.

use std::borrow::Cow;
use std::collections::BTreeSet;

use foldhash::HashMap;

use super::changes::{Diff, MAX_CHARACTERS, clipped};
use crate::model::{AuthKind, ListingRecord, SecurityRequirement, SecurityScheme, Skill, quoted};

/// Comparing is quadratic in the alternatives, and no honest card has this many.
const MAX_ALTERNATIVES: usize = 32;

/// What a caller holds for one alternative: each scheme, by what it is and not by its name in the
/// card, with each scope.
type Credentials = BTreeSet<String>;

/// One version's security, worked out once: a thousand skills may refer to it.
pub(super) struct Security<'a> {
    /// What each scheme is, by its name in the card.
    identities: HashMap<&'a str, String>,
    /// The card's own alternatives, which hold for a skill with none.
    ways: Vec<Credentials>,
    is_unknown: bool,
}

impl<'a> Security<'a> {
    /// Works out a version's security.
    pub fn of(ListingRecord { card, verdict, .. }: &'a ListingRecord) -> Self {
        let schemes = card.security_schemes.iter();
        let identities = schemes.map(|(name, scheme)| (name.as_str(), identify(scheme))).collect();
        let requirements = &card.security_requirements;
        let is_unknown = requirements.is_empty() && verdict.auth.contains(&AuthKind::Unknown);
        let mut security = Self { identities, ways: vec![Credentials::new()], is_unknown };
        security.ways = security.ways_for(requirements).into_owned();
        security
    }

    fn ways_for(&self, requirements: &[SecurityRequirement]) -> Cow<'_, [Credentials]> {
        if requirements.is_empty() {
            return Cow::Borrowed(&self.ways);
        }
        let credentials = |requirement: &SecurityRequirement| {
            let mut held = Credentials::new();
            for (name, scopes) in requirement.schemes.iter().take(MAX_ALTERNATIVES) {
                held.insert(self.identities.get(name.as_str()).unwrap_or(name).clone());
                held.extend(scopes.list.iter().map(|scope| format!("scope {scope}")));
            }
            held
        };
        requirements.iter().take(MAX_ALTERNATIVES).map(credentials).collect()
    }
}

pub(super) fn compare(diff: &mut Diff, security: &[Security; 2]) {
    let unknown = vec![Credentials::from(["unknown".to_owned()])];
    let [old, new] = security.each_ref().map(|it| if it.is_unknown { &unknown } else { &it.ways });
    compare_ways(diff, "securityRequirements", "the agent", old, new);
}

pub(super) fn compare_skill(diff: &mut Diff, security: &[Security; 2], old: &Skill, new: &Skill) {
    if old.security_requirements.is_empty() && new.security_requirements.is_empty() {
        return;
    }
    let before = security[0].ways_for(&old.security_requirements);
    let after = security[1].ways_for(&new.security_requirements);
    compare_ways(diff, &new.id, &format!("the skill {}", quoted(&new.name)), &before, &after);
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
    clipped(&identity)
}

/// Only as many words as a change can show.
fn in_words(ways: &[Credentials]) -> String {
    let one = |way: &Credentials| match way.len() {
        0 => "none".to_owned(),
        _ => Vec::from_iter(way.iter().take(MAX_CHARACTERS / 4).map(String::as_str)).join(" + "),
    };
    ways.iter().map(one).collect::<Vec<_>>().join(", or ")
}
