//! ARD's fields, filters and orders, as those of the registry's search.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Map, Value};

use super::entry::{CARD_TYPE, STAND_IN_SUFFIX, publisher};
use crate::model::search::{AgentResult, FacetValue, Filter, Filters, QueryError, Results, Sort};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Field {
    /// The same for every listing.
    Type,
    Of(Filter),
}

const FIELDS: [(&str, Field); 16] = [
    ("type", Field::Type),
    ("tags", Field::Of(Filter::Tag)),
    ("publisher", Field::Of(Filter::Host)),
    ("metadata.health", Field::Of(Filter::Health)),
    ("metadata.signature", Field::Of(Filter::Signature)),
    ("metadata.verified", Field::Of(Filter::Verified)),
    ("metadata.official", Field::Of(Filter::Official)),
    ("metadata.provider", Field::Of(Filter::Provider)),
    ("metadata.team", Field::Of(Filter::Team)),
    ("metadata.labels", Field::Of(Filter::Label)),
    ("version", Field::Of(Filter::Version)),
    ("publisherId", Field::Of(Filter::Host)),
    ("capabilities", Field::Of(Filter::Skill)),
    ("displayName", Field::Of(Filter::Name)),
    ("createdAfter", Field::Of(Filter::CreatedAfter)),
    ("updatedAfter", Field::Of(Filter::UpdatedAfter)),
];

impl Field {
    /// Returns the field of this name, if its values can be counted.
    pub fn facet(name: &str) -> Result<Self, QueryError> {
        let mut counted = FIELDS.to_vec();
        counted.retain(|(_, field)| !matches!(field, Self::Of(filter) if !filter.has_facet()));
        Self::among(&counted, "facet field", name)
    }

    fn among(fields: &[(&'static str, Self)], kind: &str, name: &str) -> Result<Self, QueryError> {
        fields.iter().find(|(known, _)| *known == name).map(|(_, field)| *field).ok_or_else(|| {
            let known: Vec<&str> = fields.iter().map(|(known, _)| *known).collect();
            let nearest = QueryError::unknown_name(kind, name, &known);
            QueryError(format!("{nearest} The fields are {}.", known.join(", ")))
        })
    }

    /// Returns the counts of this field's values.
    pub fn buckets(self, found: &Results<AgentResult>) -> Vec<FacetValue> {
        let Self::Of(filter) = self else {
            let all = FacetValue { value: CARD_TYPE.to_owned(), count: found.total };
            return Vec::from_iter((found.total > 0).then_some(all));
        };
        let counted = found.facets.as_ref().and_then(|facets| facets.get(&filter));
        let mut buckets = counted.cloned().unwrap_or_default();
        if filter == Filter::Host {
            buckets.iter_mut().for_each(|bucket| bucket.value = publisher(&bucket.value));
        }
        buckets
    }

    /// Returns whether every agent has exactly one value. Only then does the total tell how many are in
    /// no bucket shown.
    pub fn has_one_value_each(self) -> bool {
        use Filter::{Health, Host, Signature, Verified};
        matches!(self, Self::Type | Self::Of(Health | Host | Signature | Verified))
    }
}

/// What an ARD filter asks for.
#[derive(Default)]
pub struct ArdSelection {
    pub filters: Filters,
    /// It asks only for other kinds of resource, of which the registry has none.
    pub excludes_cards: bool,
}

impl ArdSelection {
    /// Reads the `filter` of a search or an exploration.
    pub fn from_object(filter: Option<Map<String, Value>>) -> Result<Self, QueryError> {
        let mut selection = Self::default();
        for (name, given) in filter.iter().flatten() {
            let values = given.as_array().map_or(std::slice::from_ref(given), Vec::as_slice);
            let texts = values.iter().map(|value| match value {
                Value::String(text) => Ok(text.clone()),
                Value::Bool(_) | Value::Number(_) => Ok(value.to_string()),
                _ => Err(QueryError::expected(
                    "filter",
                    &value.to_string(),
                    "given texts or lists of them",
                )),
            });
            selection.add(name, &texts.collect::<Result<Vec<_>, _>>()?)?;
        }
        Ok(selection)
    }

    /// The `filter` of a list. ARD has no grammar for it; clients write both
    /// `type = 'x' AND createdAfter > '2026-01-01'` and `type=x,y`.
    pub fn from_expression(expression: &str) -> Result<Self, QueryError> {
        static CLAUSE: LazyLock<Regex> = LazyLock::new(|| {
            let value = r#"(?:'([^']*)'|"([^"]*)"|([^'"=<>]+?))"#;
            Regex::new(&format!(r"^([\w.]+)\s*([=>])\s*{value}(?:\s+(?i:and)\s+|$)"))
                .expect("valid")
        });
        let (mut selection, mut rest) = (Self::default(), expression.trim());
        while !rest.is_empty() {
            let malformed =
                || QueryError::expected("filter", rest, "`field = 'value'`, joined by AND");
            let (clause, [name, operator, value]) =
                CLAUSE.captures(rest).ok_or_else(malformed)?.extract();
            if operator == ">" && !name.ends_with("After") {
                return Err(malformed());
            }
            let is_list = !matches!(name, "displayName" | "metadata.provider");
            let values: Vec<String> =
                value.split(|c| c == ',' && is_list).map(str::to_owned).collect();
            selection.add(name, &values)?;
            rest = &rest[clause.len()..];
        }
        Ok(selection)
    }

    fn add(&mut self, name: &str, values: &[String]) -> Result<(), QueryError> {
        match Field::among(&FIELDS, "filter field", name)? {
            Field::Type => {
                self.excludes_cards |=
                    !values.is_empty() && !values.iter().any(|it| is_card_type(it))
            }
            // The search would take the two conditions as alternatives, and find too much.
            Field::Of(filter) if !self.filters.values(filter).is_empty() => {
                return Err(QueryError(format!(
                    "`{name}` is filtered twice. Give it one condition, whose values are alternatives."
                )));
            }
            Field::Of(filter) => {
                for value in values {
                    let host = value
                        .trim()
                        .strip_suffix(STAND_IN_SUFFIX)
                        .filter(|_| filter == Filter::Host);
                    self.filters.add(filter, host.unwrap_or(value))?;
                }
            }
        }
        Ok(())
    }
}

/// Catalogs spell it several ways, and an unescaped `+` in a query string arrives as a space.
fn is_card_type(media_type: &str) -> bool {
    let media_type = media_type.trim().to_ascii_lowercase();
    let name = media_type.split(['+', ' ', ';']).next().unwrap_or_default();
    matches!(
        name,
        "application/a2a-agent-card" | "application/a2a-agent" | "application/agent-card"
    )
}

pub(super) fn order(order_by: &str) -> Result<Sort, QueryError> {
    let order = order_by.to_ascii_lowercase().replace('_', "");
    match order.split_whitespace().collect::<Vec<_>>()[..] {
        [] | ["createdat", "desc"] => Ok(Sort::Newest),
        ["createdat"] | ["createdat", "asc"] => Ok(Sort::Oldest),
        ["updatedat", "desc"] => Ok(Sort::Updated),
        ["displayname" | "name"] | ["displayname" | "name", "asc"] => Ok(Sort::Name),
        _ => {
            let orders = "`displayName`, `createdAt`, `createdAt DESC` or `updatedAt DESC`";
            Err(QueryError::expected("orderBy", order_by, orders))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Field;

    #[test]
    fn a_field_with_no_value_or_several_has_no_count_of_the_others() {
        let has_one = |name| Field::facet(name).is_ok_and(Field::has_one_value_each);
        for name in ["type", "publisher", "metadata.health", "metadata.signature"] {
            assert!(has_one(name), "{name}");
        }
        for name in ["tags", "metadata.provider", "metadata.team", "metadata.labels"] {
            assert!(Field::facet(name).is_ok() && !has_one(name), "{name}");
        }
    }
}
