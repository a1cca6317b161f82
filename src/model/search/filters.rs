//! Filters: their names, and the one spelling that each of their values is compared in.

use std::collections::BTreeMap;

use chrono::{DateTime, NaiveDate, NaiveTime, SecondsFormat};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use strum::{VariantArray, VariantNames};
use unicode_normalization::UnicodeNormalization;
use utoipa::ToSchema;

use super::category::Category;
use super::error::{QueryError, nearest, spelled_as};
use crate::model::{
    AuthKind, BINDING_GRPC, BINDING_HTTP_JSON, BINDING_JSONRPC, HealthStatus, SignatureStatus,
    Time, split_label,
};

/// The most alternatives that one filter may be given.
pub const MAX_FILTER_VALUES: usize = 100;
/// The capabilities that the A2A specification names.
pub const CAPABILITIES: [&str; 3] = ["streaming", "pushNotifications", "extendedAgentCard"];
const BINDINGS: [&str; 3] = [BINDING_JSONRPC, BINDING_HTTP_JSON, BINDING_GRPC];

/// A property by which a search can be narrowed.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    ToSchema,
    strum::Display,
    strum::EnumString,
    strum::IntoStaticStr,
    VariantNames,
    VariantArray,
)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase")]
pub enum Filter {
    Tag,
    Skill,
    Capability,
    Input,
    Output,
    Binding,
    Protocol,
    Auth,
    Signature,
    Verified,
    Official,
    Health,
    Stale,
    Host,
    Provider,
    Name,
    CreatedAfter,
    UpdatedAfter,
    Team,
    Label,
    Version,
    Category,
    AllTags,
    Changed,
}

impl Filter {
    /// Every filter.
    pub const ALL: &[Self] = <Self as VariantArray>::VARIANTS;
    /// The name of every filter.
    pub const NAMES: &[&str] = <Self as VariantNames>::VARIANTS;

    /// Returns its name as a query parameter.
    pub fn as_str(self) -> &'static str {
        self.into()
    }

    /// Returns what it compares, for the API documentation.
    pub fn description(self) -> &'static str {
        match self {
            Self::Tag => "A skill's tag.",
            Self::Skill => "A skill's id or name.",
            Self::Capability => {
                "`streaming`, `pushNotifications`, `extendedAgentCard` or an extension's URI. \
                 Unlike most filters, all of its values must hold."
            }
            Self::Input => "A media type that the agent accepts, such as `image/png` or `image/*`.",
            Self::Output => "A media type that the agent produces.",
            Self::Binding => "`JSONRPC`, `HTTP+JSON`, `GRPC` or a custom protocol binding.",
            Self::Protocol => "An interface's A2A version, such as `0.3` or `1.0`.",
            Self::Auth => "A way in which a caller can authenticate.",
            Self::Signature => "The signature's status.",
            Self::Verified => "Whether the card is signed with its publisher's own key.",
            Self::Official => "Whether the operator vouches that it is who it says it is.",
            Self::Health => "What the latest probe found.",
            Self::Stale => "Whether its URL has stopped serving a listable card.",
            Self::Host => "The host that serves the card.",
            Self::Provider => "The organisation that the card names.",
            Self::Name => "The agent's whole name.",
            Self::CreatedAfter => "Listed after this date or RFC 3339 time.",
            Self::UpdatedAfter => "Changed after this date or RFC 3339 time.",
            Self::Team => "The team that manages the listing.",
            Self::Label => {
                "A label, such as `env:prod`. Values of one name are alternatives, and every name \
                 must hold."
            }
            Self::Version => "The agent's own version.",
            Self::Category => "A broad kind of work, under which the registry filed it.",
            Self::AllTags => {
                "A tag that it must have too. Unlike with `tag`, all values must hold."
            }
            Self::Changed => "Whether its card has changed since it was first listed.",
        }
    }

    /// Returns whether searches count their matches by this filter's values.
    pub fn has_facet(self) -> bool {
        !matches!(
            self,
            Self::Skill
                | Self::Official
                | Self::Stale
                | Self::Name
                | Self::CreatedAfter
                | Self::UpdatedAfter
                | Self::Version
                | Self::AllTags
                | Self::Changed
        )
    }

    /// Returns whether each skill has its own values of this filter, and not only the agent.
    pub fn is_of_skills(self) -> bool {
        matches!(self, Self::Tag | Self::Input | Self::Output)
    }

    /// Returns the only values that this filter takes, or none if it takes any.
    pub fn fixed_values(self) -> &'static [&'static str] {
        match self {
            Self::Auth => <AuthKind as VariantNames>::VARIANTS,
            Self::Signature => <SignatureStatus as VariantNames>::VARIANTS,
            Self::Health => <HealthStatus as VariantNames>::VARIANTS,
            Self::Category => <Category as VariantNames>::VARIANTS,
            Self::Verified | Self::Official | Self::Stale | Self::Changed => &["true", "false"],
            _ => &[],
        }
    }

    /// Returns the spelling in which a card's value and a caller's are compared.
    pub fn canonical(self, value: &str) -> String {
        let mut folded = value.split_whitespace().collect::<Vec<_>>().join(" ").to_lowercase();
        if !folded.is_ascii() {
            folded = folded.nfc().collect();
        }
        let known = |words| spelled_as(words, &folded).map(str::to_owned);
        match self {
            Self::Binding => known(&BINDINGS).unwrap_or(folded),
            // A URI may hold a comma, which in a filter would part two values.
            Self::Capability => known(&CAPABILITIES).unwrap_or_else(|| folded.replace(',', "%2c")),
            Self::Input | Self::Output if folded.starts_with("*/") => "*/*".to_owned(),
            // An unescaped `+` in a query string arrives as a space.
            Self::Input | Self::Output => {
                folded.split(';').next().unwrap_or_default().trim_end().replace(' ', "+")
            }
            Self::Protocol => {
                let mut parts = folded.trim_start_matches('v').split('.');
                format!("{}.{}", parts.next().unwrap_or("0"), parts.next().unwrap_or("0"))
            }
            Self::Host => host_in(&folded).unwrap_or(folded),
            Self::Label => split_label(&folded)
                .map(|(name, value)| format!("{name}:{value}"))
                .unwrap_or(folded),
            _ => folded,
        }
    }

    fn parse(self, value: &str) -> Result<String, QueryError> {
        let unknown = |known| QueryError::unknown_value(self.as_str(), value, known);
        let fixed = self.fixed_values();
        if !fixed.is_empty() {
            return spelled_as(fixed, value).map(str::to_owned).ok_or_else(|| unknown(fixed));
        }
        let canonical = self.canonical(value);
        match self {
            Self::CreatedAfter | Self::UpdatedAfter => parse_time(value)
                .map(|time| time.to_rfc3339_opts(SecondsFormat::AutoSi, true))
                .ok_or_else(|| {
                    QueryError::expected(self.as_str(), value, "a date or an RFC 3339 time")
                }),
            Self::Protocol if !canonical.split('.').all(|part| part.parse::<u16>().is_ok()) => {
                Err(QueryError::expected(self.as_str(), value, "a version such as 0.3 or 1.0"))
            }
            Self::Capability if !CAPABILITIES.contains(&&*canonical) && !value.contains(':') => {
                Err(unknown(&CAPABILITIES))
            }
            Self::Label if !canonical.contains(':') => Err(QueryError::expected(
                self.as_str(),
                value,
                "a name and a value, such as env:prod",
            )),
            _ => Ok(canonical),
        }
    }

    /// Free text may hold commas; elsewhere they part alternatives.
    fn splits_at_commas(self) -> bool {
        !matches!(self, Self::Tag | Self::AllTags | Self::Skill | Self::Provider | Self::Name)
    }
}

/// Cards may name bindings of their own, so only a near miss of a standard one is a mistake.
fn is_near_a_standard_binding(canonical: &str) -> bool {
    let distance = |binding| strsim::osa_distance(&canonical.to_uppercase(), binding);
    matches!(canonical, "rest" | "http" | "json")
        || (1..=canonical.len().div_ceil(4).min(2))
            .contains(&distance(nearest(canonical, &BINDINGS)))
}

fn host_in(typed: &str) -> Option<String> {
    let rest = typed.split_once("://").map_or(typed, |(_, rest)| rest);
    let url = url::Url::parse(&format!("https://{rest}")).ok()?;
    Some(url.host_str()?.trim_end_matches('.').to_owned())
}

/// Reads a time in RFC 3339 form, or a date, which stands for its start in UTC.
pub fn parse_time(value: &str) -> Option<Time> {
    let value = value.trim();
    let time = DateTime::parse_from_rfc3339(value)
        .or_else(|_| DateTime::parse_from_rfc3339(&value.replace(' ', "+")));
    let date = || Some(value.parse::<NaiveDate>().ok()?.and_time(NaiveTime::MIN).and_utc());
    time.ok().map(|time| time.to_utc()).or_else(date)
}

/// Filters by name, each with one value or a list of alternatives. Every filter must hold.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "Option<Map<String, Value>>")]
#[schema(value_type = Object, example = json!({"binding": ["JSONRPC"], "auth": "none"}))]
pub struct Filters(BTreeMap<Filter, Vec<String>>);

impl Filters {
    /// Adds a value as a caller typed it. A blank one, as an untouched form field sends, is no filter.
    pub fn add(&mut self, filter: Filter, typed: &str) -> Result<(), QueryError> {
        let values = typed.split(|c| c == ',' && filter.splits_at_commas());
        for value in values.filter(|value| !value.trim().is_empty()) {
            let value = filter.parse(value)?;
            let values = self.0.entry(filter).or_default();
            if !values.contains(&value) {
                values.push(value);
            }
            if filter == Filter::Label {
                values.sort_unstable();
            }
            if values.len() > MAX_FILTER_VALUES {
                return Err(QueryError(format!(
                    "`{filter}` takes at most {MAX_FILTER_VALUES} values."
                )));
            }
        }
        Ok(())
    }

    /// Removes one value of a filter.
    pub fn remove(&mut self, filter: Filter, value: &str) {
        let value = filter.parse(value).unwrap_or_default();
        self.0.entry(filter).or_default().retain(|held| *held != value);
        self.0.retain(|_, values| !values.is_empty());
    }

    /// Refuses a mistyped binding. `is_used` says whether some card does spell one that way.
    pub fn check_bindings(&self, is_used: impl Fn(&str) -> bool) -> Result<(), QueryError> {
        let mut bindings = self.values(Filter::Binding).iter();
        match bindings.find(|it| is_near_a_standard_binding(it) && !is_used(it)) {
            Some(typed) => Err(QueryError::unknown_value("binding", typed, &BINDINGS)),
            None => Ok(()),
        }
    }

    /// Returns the values given for a filter, in their canonical spelling.
    pub fn values(&self, filter: Filter) -> &[String] {
        self.0.get(&filter).map_or(&[], Vec::as_slice)
    }

    /// Returns whether no filter is in use.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns each filter in use, with its values. `label` comes once for each name, as every name
    /// must hold.
    pub fn iter(&self) -> impl Iterator<Item = (Filter, &[String])> {
        self.0.iter().flat_map(|(&filter, values)| {
            let belong_together = move |a: &String, b: &String| {
                filter != Filter::Label || a.split(':').next() == b.split(':').next()
            };
            values.chunk_by(belong_together).map(move |values| (filter, values))
        })
    }

    /// Returns each value with its filter.
    pub fn pairs(&self) -> impl Iterator<Item = (Filter, &str)> {
        self.iter().flat_map(|(filter, values)| values.iter().map(move |value| (filter, &**value)))
    }

    /// Returns the earliest of the times given for `createdAfter` or `updatedAfter`.
    pub fn time(&self, filter: Filter) -> Option<Time> {
        self.values(filter).iter().filter_map(|value| parse_time(value)).min()
    }
}

impl TryFrom<Option<Map<String, Value>>> for Filters {
    type Error = QueryError;

    fn try_from(members: Option<Map<String, Value>>) -> Result<Self, QueryError> {
        let mut filters = Self::default();
        for (name, given) in members.iter().flatten() {
            let filter = name
                .parse()
                .map_err(|_| QueryError::unknown_name("filter", name, Filter::NAMES))?;
            for value in given.as_array().map_or(std::slice::from_ref(given), Vec::as_slice) {
                match value {
                    Value::Null => {}
                    Value::String(text) => filters.add(filter, text)?,
                    Value::Bool(_) | Value::Number(_) => filters.add(filter, &value.to_string())?,
                    _ => {
                        return Err(QueryError(format!("`{name}` takes text or a list of texts.")));
                    }
                }
            }
        }
        Ok(filters)
    }
}
