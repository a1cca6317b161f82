//! A team's name.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;
use utoipa::ToSchema;

use super::shortened;

const MAX_CHARACTERS: usize = 63;

/// The name of a team, in lower case. A team exists as soon as a key or a grant names it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, ToSchema)]
#[serde(try_from = "String")]
#[schema(value_type = String, example = "payments")]
pub struct Team(String);

impl Team {
    /// Returns the name.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Team {
    type Err = String;

    fn from_str(typed: &str) -> Result<Self, String> {
        let name: String = typed.trim().to_lowercase().nfc().collect();
        let is_valid = name.starts_with(char::is_alphanumeric)
            && name.chars().count() <= MAX_CHARACTERS
            && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '-' | '_' | '.'));
        match is_valid {
            true => Ok(Self(name)),
            false => Err(format!(
                "{:?} is no team's name, which is up to {MAX_CHARACTERS} letters, digits, `-`, `_` \
                 and `.`, and starts with a letter or digit",
                shortened(typed, 70)
            )),
        }
    }
}

impl TryFrom<String> for Team {
    type Error = String;

    fn try_from(typed: String) -> Result<Self, String> {
        typed.parse()
    }
}

impl fmt::Display for Team {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_has_one_spelling() {
        assert_eq!(" Payments\n".parse::<Team>().unwrap().as_str(), "payments");
        assert_eq!("E\u{301}quipe".parse::<Team>(), "équipe".parse());
        for wrong in ["", "a b", "a,b", "..", "a/b", "a\u{200b}", &"a".repeat(64)] {
            assert!(wrong.parse::<Team>().is_err(), "{wrong:?}");
        }
    }
}
