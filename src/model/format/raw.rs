//! A JSON object that is kept as text.

use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use super::canonical::{Style, canonical_bytes};
use super::json::Json;
use super::parse::Document;

/// A JSON object of any shape, held as its text. As a tree it could take a hundred times the room.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent)]
pub struct RawObject(Box<RawValue>);

impl RawObject {
    /// Returns the value as compact text, if it is an object.
    pub fn of(value: &Json) -> Option<Self> {
        value.is_object().then(|| to_raw_value(value).ok().map(Self))?
    }

    /// Returns the JSON text.
    pub fn as_str(&self) -> &str {
        self.0.get()
    }

    fn canonical(&self) -> Option<Vec<u8>> {
        let document = Document::parse(self.as_str().as_bytes()).ok()?;
        Some(canonical_bytes(&document.root, Style::Jcs))
    }
}

/// The order of members and the spelling of numbers make no difference.
impl PartialEq for RawObject {
    fn eq(&self, other: &Self) -> bool {
        self.as_str() == other.as_str()
            || self.canonical().is_some_and(|own| Some(own) == other.canonical())
    }
}
