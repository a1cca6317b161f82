//! Filters as links: those in force, and those that would narrow the results.

use super::results::Place;
use crate::model::search::{FacetValue, Facets, Filter, Filters};
use crate::model::{AuthKind, HealthStatus};
use crate::web::pages::words::{self, Marked};

/// In the order shown, each with the most values that it offers.
const OFFERED: [(Filter, usize); 11] = [
    (Filter::Health, 5),
    (Filter::Verified, 2),
    (Filter::Tag, 10),
    (Filter::Auth, 7),
    (Filter::Protocol, 4),
    (Filter::Binding, 4),
    (Filter::Capability, 4),
    (Filter::Signature, 4),
    (Filter::Input, 4),
    (Filter::Output, 4),
    (Filter::Host, 5),
];

pub struct Group {
    pub title: &'static str,
    pub choices: Vec<Choice>,
}

pub struct Choice {
    pub label: String,
    pub href: String,
    /// How many results following it gives.
    pub count: Option<usize>,
    pub is_on: bool,
}

/// `in_force` holds the shelf's filter besides those in the address.
pub fn groups(place: &Place, in_force: &Filters, mut facets: Facets) -> Vec<Group> {
    let group = |(filter, most): (Filter, usize)| {
        let chosen = place.query.filters.values(filter).iter();
        let mut choices: Vec<Choice> = chosen
            .map(|value| Choice { label: label(filter, value), ..chip(place, filter, value) })
            .collect();
        let held = in_force.values(filter);
        let others = facets.remove(&filter).unwrap_or_default().into_iter();
        let others = others.filter(|other| !held.contains(&other.value)).take(most);
        // A second value widens a search, to a count that these matches cannot tell.
        if held.is_empty() || filter == Filter::Capability {
            choices.extend(others.map(|other| narrowing(place, filter, other)));
        }
        Group { title: title(filter), choices }
    };
    OFFERED.into_iter().map(group).filter(|group| !group.choices.is_empty()).collect()
}

/// A filter in force. Its link removes it.
pub fn chip(place: &Place, filter: Filter, value: &str) -> Choice {
    Choice {
        label: format!("{}: {}", title(filter), label(filter, value)),
        href: place.link(|query| query.filters.remove(filter, value)),
        count: None,
        is_on: true,
    }
}

fn narrowing(place: &Place, filter: Filter, FacetValue { value, count }: FacetValue) -> Choice {
    let href = place.link(|query| drop(query.filters.add(filter, &value)));
    Choice { label: label(filter, &value), href, count: Some(count), is_on: false }
}

fn title(filter: Filter) -> &'static str {
    match filter {
        Filter::Tag => "Tag",
        Filter::Skill => "Skill",
        Filter::Capability => "Capability",
        Filter::Input => "Accepts",
        Filter::Output => "Produces",
        Filter::Binding => "Binding",
        Filter::Protocol => "A2A version",
        Filter::Auth => "Authentication",
        Filter::Signature => "Signature",
        Filter::Verified => "Trust",
        Filter::Health => "Health",
        Filter::Host => "Domain",
        Filter::Provider => "Self-declared provider",
        Filter::Name => "Name",
        Filter::CreatedAfter => "Listed after",
        Filter::UpdatedAfter => "Changed after",
    }
}

fn label(filter: Filter, value: &str) -> String {
    let label = match (filter, value) {
        (Filter::Health, _) => value.parse().map_or(value, |it: HealthStatus| it.mark().label),
        (Filter::Auth, _) => value.parse::<AuthKind>().map_or(value, |it| words::auth_kind(it)),
        (Filter::Binding, _) => words::binding(value),
        (Filter::Verified, "true") => "Verified signature",
        (Filter::Verified, _) => "Not verified",
        (Filter::Capability, "streaming") => "Streaming",
        (Filter::Capability, "pushNotifications") => "Push notifications",
        (Filter::Capability, "extendedAgentCard") => "Extended card",
        _ => value,
    };
    words::clipped(label, 80).into_owned()
}
