//! Which credentials a call takes: those of its skill if that has its own, or else the card's.

use std::collections::BTreeSet;

use super::Placement;
use crate::model::{
    AgentCard, AuthKind, HealthStatus, Listing, SecurityRequirement, SecurityScheme, Skill,
};

/// The most credentials in one call. A card has no more schemes, though a requirement can name more.
pub const MAX_CREDENTIALS: usize = 64;

/// One credential that a caller must have. The default is one that only the endpoint asks for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RequiredCredential<'a> {
    /// The name of its scheme in the card.
    pub name: &'a str,
    /// It is absent if the card does not explain the name.
    pub scheme: Option<&'a SecurityScheme>,
    pub scopes: &'a [String],
}

/// Credentials that are all needed together. With none, anyone may call.
pub type Alternative<'a> = Vec<RequiredCredential<'a>>;

impl<'a> RequiredCredential<'a> {
    fn named(card: &'a AgentCard, name: &'a str, scopes: &'a [String]) -> Self {
        Self { name, scheme: card.security_schemes.get(name), scopes }
    }

    /// Returns its place in a request.
    pub fn placement(&self) -> Placement<'a> {
        Placement::of(self.scheme)
    }

    /// Returns whether the card says where it goes.
    pub fn is_explained(&self) -> bool {
        match self.scheme {
            Some(SecurityScheme::ApiKey { name, .. }) => !name.is_empty(),
            scheme => scheme.is_some(),
        }
    }
}

/// Returns the sets of credentials of which a call needs any one. There is always at least one, and
/// those that are easiest to meet come first.
pub fn alternatives<'a>(listing: &'a Listing, skill: Option<&'a Skill>) -> Vec<Alternative<'a>> {
    let (card, is_open) = (&listing.card, listing.verdict.auth.contains(&AuthKind::None));
    let own = skill.map(|skill| &skill.security_requirements).filter(|own| !own.is_empty());
    let credentials = |requirement: &'a SecurityRequirement| -> Alternative {
        let schemes = requirement.schemes.iter().take(MAX_CREDENTIALS);
        schemes.map(|(name, scopes)| RequiredCredential::named(card, name, &scopes.list)).collect()
    };
    let mut all: Vec<Alternative> = match &own.unwrap_or(&card.security_requirements)[..] {
        [] if is_open => vec![Vec::new()],
        // Whoever declares schemes and no requirement has usually forgotten the requirement.
        [] => named_credentials(card).into_iter().map(|credential| vec![credential]).collect(),
        stated => stated.iter().map(credentials).filter(|it| is_open || !it.is_empty()).collect(),
    };
    let refuses_anonymous = !is_open || listing.health.status == HealthStatus::AuthRequired;
    if refuses_anonymous && all.iter().all(Vec::is_empty) {
        let likeliest = names(card).next().map(|name| RequiredCredential::named(card, name, &[]));
        all.push(vec![likeliest.unwrap_or_default()]);
    }
    all.sort_by_key(|alternative| {
        let is_hard = |it: &RequiredCredential| !it.is_explained() || !it.placement().is_typed();
        let is_anonymous = alternative.is_empty();
        (is_anonymous == refuses_anonymous, alternative.iter().any(is_hard))
    });
    all
}

/// Returns each scheme that the card requires or describes, its own requirements first.
pub fn named_credentials(card: &AgentCard) -> Vec<RequiredCredential<'_>> {
    let mut seen = BTreeSet::new();
    let distinct = names(card).filter(|name| seen.insert(*name));
    distinct.map(|name| RequiredCredential::named(card, name, &[])).collect()
}

fn names(card: &AgentCard) -> impl Iterator<Item = &String> {
    let of_card = card.security_requirements.iter().flat_map(|it| it.schemes.keys());
    let of_skills = card.skills.iter().flat_map(|skill| &skill.security_requirements);
    of_card.chain(card.security_schemes.keys()).chain(of_skills.flat_map(|it| it.schemes.keys()))
}
