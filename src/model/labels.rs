//! Labels: the names and values by which a company sorts its listings, such as `env:prod`.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;
use utoipa::ToSchema;

use super::{is_invisible, shortened};

/// The most labels that a listing or a key may have.
const MAX_LABELS: usize = 32;
const MAX_PART_BYTES: usize = 200;
/// The label by which a listing names the Kubernetes Service that it follows, as `namespace/name`.
pub const SERVICE_LABEL: &str = "agentdex/service";

/// Labels by name. Names are kept in lower case, and values are compared without regard to case.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "BTreeMap<String, String>")]
#[schema(value_type = BTreeMap<String, String>, example = json!({"env": "prod"}))]
pub struct Labels(BTreeMap<String, String>);

impl Labels {
    /// Adds a label, unless it is malformed, one too many, or has another value already.
    pub fn insert(&mut self, name: &str, value: &str) -> Result<(), String> {
        let name = name.trim().to_ascii_lowercase();
        let value: String = value.split_whitespace().collect::<Vec<_>>().join(" ").nfc().collect();
        let is_name = (1..=MAX_PART_BYTES).contains(&name.len())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
        if !is_name {
            return Err(format!(
                "{:?} is no label's name, which is up to {MAX_PART_BYTES} ASCII letters, digits, \
                 `-`, `_`, `.` and `/`",
                shortened(&name, 70)
            ));
        }
        let has_bad_character = value.contains(|c| c == ',' || is_invisible(c));
        if has_bad_character || !(1..=MAX_PART_BYTES).contains(&value.len()) {
            return Err(format!(
                "the label `{name}` needs a value of up to {MAX_PART_BYTES} bytes, with no comma or \
                 invisible character"
            ));
        }
        match self.0.get(&name) {
            Some(held) if is_same_value(held, &value) => {}
            Some(held) => return Err(format!("the label `{name}` is both {held:?} and {value:?}")),
            None if self.0.len() == MAX_LABELS => {
                return Err(format!("there are more than {MAX_LABELS} labels"));
            }
            None => _ = self.0.insert(name, value),
        }
        Ok(())
    }

    /// Returns the value of the label with this name, which must be in lower case.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    /// Removes the label with this name, which must be in lower case.
    pub fn remove(&mut self, name: &str) {
        self.0.remove(name);
    }

    /// Returns whether there is none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns each name with its value.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// Returns each label as `name:value`.
    pub fn texts(&self) -> impl Iterator<Item = String> {
        self.iter().map(|(name, value)| format!("{name}:{value}"))
    }

    /// Returns whether it has another value under this name.
    pub fn contradicts(&self, name: &str, value: &str) -> bool {
        self.get(name).is_some_and(|held| !is_same_value(held, value))
    }

    /// Returns whether every one of the other labels is among these.
    pub fn includes(&self, others: &Self) -> bool {
        others
            .iter()
            .all(|(name, value)| self.0.get(name).is_some_and(|it| is_same_value(it, value)))
    }
}

fn is_same_value(a: &str, b: &str) -> bool {
    a == b || a.to_lowercase() == b.to_lowercase()
}

/// Splits `env:prod`, or `env=prod`, into its name and its value.
pub fn split_label(typed: &str) -> Result<(&str, &str), String> {
    let parts = typed.split_once([':', '=']).map(|(name, value)| (name.trim(), value.trim()));
    parts.ok_or_else(|| {
        format!("{:?} is no label, which looks like `env:prod`", shortened(typed.trim(), 70))
    })
}

/// Reads labels as people type them, parted by commas or line breaks.
impl FromStr for Labels {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let mut labels = Self::default();
        for label in typed.split([',', '\n']).filter(|label| !label.trim().is_empty()) {
            let (name, value) = split_label(label)?;
            labels.insert(name, value)?;
        }
        Ok(labels)
    }
}

impl TryFrom<BTreeMap<String, String>> for Labels {
    type Error = String;

    fn try_from(given: BTreeMap<String, String>) -> Result<Self, String> {
        let mut labels = Self::default();
        given.iter().try_for_each(|(name, value)| labels.insert(name, value))?;
        Ok(labels)
    }
}

impl fmt::Display for Labels {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        Vec::from_iter(self.texts()).join(", ").fmt(formatter)
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::seq::IndexedRandom;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn labels_are_read_as_people_type_them() {
        let labels: Labels = " Env = prod,\r\nregion: EU  west\nenv:PROD,".parse().unwrap();
        assert_eq!(labels.to_string(), "env:prod, region:EU west");
        assert!(labels.includes(&"region:eu west".parse().unwrap()));
        assert!(!labels.includes(&"env:staging".parse().unwrap()));
        for wrong in ["prod", "env:", ":prod", "env:a,env:b", "e nv:a", "env:a\u{202e}"] {
            assert!(wrong.parse::<Labels>().is_err(), "{wrong:?}");
        }
    }

    #[test]
    fn whatever_is_read_is_read_again_from_its_text_and_its_json() {
        let pieces = ["a", "B", "env:", "x=", ":", " ", ",", "\n", "e\u{301}", "İ", "/", "\0"];
        let (mut random, mut read) = (StdRng::seed_from_u64(1), 0);
        for _ in 0..5000 {
            let length = random.random_range(2..7);
            let typed: String = (0..length).map(|_| *pieces.choose(&mut random).unwrap()).collect();
            let Ok(labels) = typed.parse::<Labels>() else { continue };
            read += 1;
            assert_eq!(labels.to_string().parse(), Ok(labels.clone()), "{typed:?}");
            assert_eq!(
                serde_json::from_value::<Labels>(serde_json::json!(labels)).unwrap(),
                labels
            );
        }
        assert!(read > 300);
    }
}
