//! Filters: those in force, and those that would narrow the results.

use super::location::SearchLocation;
use crate::model::search::{Category, FacetValue, Facets, Filter, Filters};
use crate::model::{AuthKind, HealthStatus, hash_of};
use crate::web::pages::words::{self, Marked};

/// In the order shown, each with the most values that it offers.
const OFFERED: [(Filter, usize); 14] = [
    (Filter::Category, 6),
    (Filter::Team, 8),
    (Filter::Label, 10),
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

/// Each one's link repeats the whole query, so their number is bounded.
const MOST_CHIPS: usize = 12;

/// The values of one filter that a visitor can choose.
pub struct Group {
    filter: Filter,
    /// The filter that a choice adds to.
    pub adds: Filter,
    pub title: &'static str,
    pub offers: Vec<Offer>,
    /// Its id on the page. Removing one of its filters returns the focus there.
    pub anchor: String,
}

impl Group {
    /// Returns whether a filter in force is shown in this group.
    pub fn holds(&self, chip: &Chip) -> bool {
        chip.filter == self.filter || (self.filter, chip.filter) == (Filter::Tag, Filter::AllTags)
    }
}

/// A value to narrow by, and how many results that gives.
pub struct Offer {
    pub label: String,
    pub value: String,
    pub count: usize,
    /// The id that it has on the page once it is in force, which then gets the focus.
    pub anchor: String,
}

/// A filter in force.
pub struct Chip {
    pub filter: Filter,
    pub title: &'static str,
    pub label: String,
    /// The same search without it.
    pub href: String,
    pub anchor: String,
}

/// Returns the filters on offer. `in_force` holds the collection's filter besides those in the address.
pub fn groups(in_force: &Filters, facets: &Facets) -> Vec<Group> {
    let group = |(filter, most): (Filter, usize)| {
        let adds = if filter == Filter::Tag { tag_filter(in_force) } else { filter };
        let counted = facets.get(&filter).into_iter().flatten();
        let offers = counted.filter(|other| narrows(in_force, adds, &other.value)).take(most);
        let offer = |FacetValue { value, count }: &FacetValue| Offer {
            label: label(filter, value),
            value: value.clone(),
            count: *count,
            anchor: anchor(adds, value),
        };
        let anchor = format!("filter-{filter}");
        let title = if adds == Filter::AllTags { "Related tags" } else { title(filter) };
        Group { filter, adds, title, offers: offers.map(offer).collect(), anchor }
    };
    OFFERED.into_iter().map(group).collect()
}

fn anchor(filter: Filter, value: &str) -> String {
    format!("{filter}-{}", &hash_of(value)[..8])
}

/// Returns the tags in force, by either filter.
pub fn tags_in(filters: &Filters) -> impl Iterator<Item = &String> {
    filters.values(Filter::Tag).iter().chain(filters.values(Filter::AllTags))
}

/// Returns the filter by which one more tag narrows a search.
pub fn tag_filter(in_force: &Filters) -> Filter {
    if tags_in(in_force).next().is_none() { Filter::Tag } else { Filter::AllTags }
}

/// Returns whether adding a value narrows a search. A second value of most filters widens it, to a
/// count that these matches cannot tell.
fn narrows(in_force: &Filters, filter: Filter, value: &str) -> bool {
    let mut held = in_force.values(filter).iter();
    match filter {
        Filter::AllTags => tags_in(in_force).all(|tag| tag != value),
        Filter::Capability => held.all(|capability| capability != value),
        Filter::Label => held.all(|label| label.split(':').next() != value.split(':').next()),
        _ => held.next().is_none(),
    }
}

/// Returns the filters in force.
pub fn chips(location: &SearchLocation) -> Vec<Chip> {
    let chip = |(filter, value)| Chip {
        filter,
        title: title(filter),
        label: label(filter, value),
        href: location.link(|query| query.filters.remove(filter, value)),
        anchor: anchor(filter, value),
    };
    location.query.filters.pairs().take(MOST_CHIPS).map(chip).collect()
}

fn title(filter: Filter) -> &'static str {
    match filter {
        Filter::Tag => "Tag",
        Filter::AllTags => "And tag",
        Filter::Category => "Category",
        Filter::Skill => "Skill",
        Filter::Capability => "Capability",
        Filter::Input => "Accepts",
        Filter::Output => "Produces",
        Filter::Binding => "Binding",
        Filter::Protocol => "A2A version",
        Filter::Auth => "Authentication",
        Filter::Signature => "Signature",
        Filter::Verified | Filter::Official => "Trust",
        Filter::Health => "Health",
        Filter::Stale | Filter::Changed => "Card",
        Filter::Host => "Domain",
        Filter::Provider => "Self-declared provider",
        Filter::Name => "Name",
        Filter::CreatedAfter => "Listed after",
        Filter::UpdatedAfter => "Changed after",
        Filter::Team => "Team",
        Filter::Label => "Label",
        Filter::Version => "Version",
    }
}

/// Puts a filter's value in words.
pub fn label(filter: Filter, value: &str) -> String {
    let label = match (filter, value) {
        (Filter::Health, _) => value.parse().map_or(value, |it: HealthStatus| it.mark().label),
        (Filter::Auth, _) => value.parse::<AuthKind>().map_or(value, |it| words::auth_kind(it)),
        (Filter::Binding, _) => words::binding(value),
        (Filter::Category, _) => value.parse().map_or(value, |it: Category| it.title()),
        (Filter::Signature, "valid") => "Valid",
        (Filter::Signature, "invalid") => "Invalid",
        (Filter::Signature, "unsigned") => "Unsigned",
        (Filter::Signature, "unverifiable") => "Unverifiable",
        (Filter::Changed, "true") => "Changed since it was listed",
        (Filter::Changed, _) => "Never changed",
        (Filter::Stale, "true") => "Stale card",
        (Filter::Stale, _) => "Fresh card",
        (Filter::Verified, "true") => "Verified signature",
        (Filter::Verified, _) => "Not verified",
        (Filter::Official, "true") => "Official",
        (Filter::Official, _) => "Not official",
        (Filter::Capability, "streaming") => "Streaming",
        (Filter::Capability, "pushNotifications") => "Push notifications",
        (Filter::Capability, "extendedAgentCard") => "Extended card",
        _ => value,
    };
    words::clipped(label, 80).into_owned()
}
