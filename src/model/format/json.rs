//! A JSON value that borrows from the served text and keeps each number as it was written.

use std::borrow::Cow;

use serde::ser::{Error, Serialize, Serializer};
use serde_json::value::RawValue;

/// A JSON value.
#[derive(Clone, Debug, PartialEq)]
pub enum Json<'a> {
    Null,
    Bool(bool),
    /// The literal, since one signer keeps integers of any size.
    Number(&'a str),
    String(Cow<'a, str>),
    Array(Vec<Json<'a>>),
    /// In served order, with unique names.
    Object(Vec<(Cow<'a, str>, Json<'a>)>),
}

impl<'a> Json<'a> {
    /// Returns the member of that name, unless it is `null`.
    pub fn get(&self, name: &str) -> Option<&Json<'a>> {
        let (_, value) = self.members().iter().find(|(key, _)| key == name)?;
        Some(value).filter(|value| !value.is_null())
    }

    /// Returns the member of that name, to be changed.
    pub fn get_mut(&mut self, name: &str) -> Option<&mut Json<'a>> {
        let Self::Object(members) = self else { return None };
        members.iter_mut().find(|(key, _)| key == name).map(|(_, value)| value)
    }

    /// Takes the member of that name out of an object.
    pub fn remove(&mut self, name: &str) -> Option<Json<'a>> {
        let Self::Object(members) = self else { return None };
        let index = members.iter().position(|(key, _)| key == name)?;
        Some(members.remove(index).1)
    }

    /// Adds a member that the object does not have yet.
    pub fn append(&mut self, name: &'a str, value: Json<'a>) {
        if let Self::Object(members) = self {
            members.push((name.into(), value));
        }
    }

    /// Returns the members of an object, and none for any other value.
    pub fn members(&self) -> &[(Cow<'a, str>, Json<'a>)] {
        if let Self::Object(members) = self { members } else { &[] }
    }

    /// Pairs each member with its counterpart in `part`, which holds some of them in the same
    /// order.
    pub fn members_paired_with<'j>(
        &'j self,
        part: &'j Json<'a>,
    ) -> impl Iterator<Item = (&'j str, &'j Json<'a>, Option<&'j Json<'a>>)> {
        let mut kept = part.members().iter().peekable();
        self.members().iter().map(move |(name, value)| {
            (&**name, value, kept.next_if(|(other, _)| other == name).map(|(_, kept)| kept))
        })
    }

    /// Returns the elements of an array, and none for any other value.
    pub fn elements(&self) -> &[Json<'a>] {
        if let Self::Array(elements) = self { elements } else { &[] }
    }

    /// Returns the elements of an array, or the values of an object.
    pub fn children_mut(&mut self) -> impl Iterator<Item = &mut Json<'a>> {
        let (elements, members) = match self {
            Self::Array(elements) => (elements.as_mut_slice(), Default::default()),
            Self::Object(members) => (Default::default(), members.as_mut_slice()),
            _ => Default::default(),
        };
        elements.iter_mut().chain(members.iter_mut().map(|(_, value)| value))
    }

    /// Removes `null` elements at every depth. Pruning leaves such holes, so that the other
    /// elements keep their indexes.
    pub fn remove_null_elements(&mut self) {
        if let Self::Array(elements) = self {
            elements.retain(|element| !element.is_null());
        }
        self.children_mut().for_each(Self::remove_null_elements);
    }

    /// Returns the text of a string.
    pub fn as_str(&self) -> Option<&str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    /// Returns whether it is `null`.
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// Returns whether it is an object.
    pub fn is_object(&self) -> bool {
        matches!(self, Self::Object(_))
    }

    /// Returns whether it is `null`, `""`, `[]` or `{}`.
    pub fn is_empty(&self) -> bool {
        match self {
            Self::Null => true,
            Self::Bool(_) | Self::Number(_) => false,
            Self::String(text) => text.is_empty(),
            Self::Array(elements) => elements.is_empty(),
            Self::Object(members) => members.is_empty(),
        }
    }

    /// Returns the type, as a message names it.
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Null => "null",
            Self::Bool(_) => "a boolean",
            Self::Number(_) => "a number",
            Self::String(_) => "a string",
            Self::Array(_) => "an array",
            Self::Object(_) => "an object",
        }
    }
}

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Null => serializer.serialize_unit(),
            Self::Bool(flag) => serializer.serialize_bool(*flag),
            Self::Number(literal) => serde_json::from_str::<&RawValue>(literal)
                .map_err(S::Error::custom)?
                .serialize(serializer),
            Self::String(text) => serializer.serialize_str(text),
            Self::Array(elements) => serializer.collect_seq(elements),
            Self::Object(members) => {
                serializer.collect_map(members.iter().map(|(name, value)| (name, value)))
            }
        }
    }
}
