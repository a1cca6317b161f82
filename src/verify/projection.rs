//! The steps from which the profiles build a payload: projecting, pruning and adding defaults.

use crate::model::format::Json;
use crate::model::format::members::{
    Member, Record, Shape, V1_0, Versions, WRAPPED_SCHEME, wrapper_for_type,
};

/// Keeps the members that one version of the schema lists, in served order.
#[derive(Clone, Copy)]
pub struct Projection {
    pub version: Versions,
    /// Also keeps each 0.3 member that the JS SDK reads in place of an absent 1.0 member.
    pub stand_ins: bool,
}

impl Projection {
    /// Returns the value with only the members that the schema lists for its shape.
    pub fn apply<'a>(self, value: &Json<'a>, shape: Shape) -> Json<'a> {
        match (shape, value) {
            (Shape::List(inner), Json::Array(elements)) => {
                Json::Array(elements.iter().map(|element| self.apply(element, *inner)).collect())
            }
            (Shape::Map(inner), Json::Object(entries)) => Json::Object(
                entries
                    .iter()
                    .map(|(name, entry)| (name.clone(), self.apply(entry, *inner)))
                    .collect(),
            ),
            (Shape::Object(record), Json::Object(_)) => self.record(value, record, None),
            (Shape::Scheme, _) if self.version == V1_0 => self.apply(value, WRAPPED_SCHEME),
            (Shape::Scheme, _) => match wrapper_for_type(value).map(|wrapper| wrapper.shape) {
                Some(Shape::Object(record)) => self.record(value, record, Some("type")),
                _ => value.clone(),
            },
            _ => value.clone(),
        }
    }

    fn record<'a>(self, object: &Json<'a>, record: &Record, also: Option<&str>) -> Json<'a> {
        let kept = object.members().iter().filter_map(|(name, value)| {
            if also == Some(name) {
                return Some((name.clone(), value.clone()));
            }
            let member = record.member(name)?;
            let is_kept = match member.known.has(self.version) {
                true => {
                    !(value.is_null() || self.version == V1_0 && is_omitted_default(member, value))
                }
                false => self.stand_ins && stands_in(name, object),
            };
            is_kept.then(|| (name.clone(), self.apply(value, member.shape)))
        });
        Json::Object(kept.collect())
    }
}

/// Whether protobuf's JSON form leaves the member out (A2A 1.0, section 8.4.1).
fn is_omitted_default(member: &Member, value: &Json) -> bool {
    let is_default = match (member.shape, value) {
        (Shape::Text, Json::String(_))
        | (Shape::List(_), Json::Array(_))
        | (Shape::Map(_), Json::Object(_)) => value.is_empty(),
        (Shape::Flag, Json::Bool(flag)) => !flag,
        _ => false,
    };
    is_default && !member.presence_counts && !member.required.has(V1_0)
}

fn stands_in(name: &str, object: &Json) -> bool {
    match name {
        "security" => object.get("securityRequirements").is_none(),
        "supportsAuthenticatedExtendedCard" => object
            .get("capabilities")
            .is_none_or(|found| found.is_object() && found.get("extendedAgentCard").is_none()),
        _ => false,
    }
}

/// Deletes every `null`, `""`, `[]` and `{}`, from the inside out. A deleted element leaves a
/// `null` hole, so that the others keep their served indexes.
pub fn prune(value: &mut Json) {
    for child in value.children_mut() {
        prune(child);
        if child.is_empty() {
            *child = Json::Null;
        }
    }
    match value {
        Json::Array(elements) if elements.iter().all(Json::is_null) => elements.clear(),
        Json::Object(members) => members.retain(|(_, value)| !value.is_null()),
        _ => {}
    }
}

/// Adds each missing member that 1.0 requires, with its default value.
pub fn add_required(value: &mut Json, shape: Shape) {
    match (shape, &*value) {
        (Shape::List(inner), Json::Array(_)) | (Shape::Map(inner), Json::Object(_)) => {
            value.children_mut().for_each(|child| add_required(child, *inner));
        }
        (Shape::Scheme, _) => add_required(value, WRAPPED_SCHEME),
        (Shape::Object(record), Json::Object(_)) => {
            for member in record.members {
                match value.get_mut(member.name) {
                    Some(present) => add_required(present, member.shape),
                    None if member.required.has(V1_0) => {
                        value.append(member.name, default_of(member.shape));
                    }
                    None => {}
                }
            }
        }
        _ => {}
    }
}

fn default_of(shape: Shape) -> Json<'static> {
    match shape {
        Shape::Text | Shape::Word(_) => Json::String("".into()),
        Shape::Flag => Json::Bool(false),
        Shape::List(_) => Json::Array(Vec::new()),
        Shape::Free | Shape::Map(_) | Shape::Object(_) | Shape::Scheme => Json::Object(Vec::new()),
    }
}
