//! What replaces an agent or a skill.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Time;

/// The present id of each renamed skill, by an id that it once had.
pub type RenamedSkills = BTreeMap<String, String>;

/// Word from whoever manages a listing that callers should leave it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Deprecation {
    #[schema(value_type = String, format = DateTime)]
    pub since: Time,
    /// The id of the listing to call instead.
    pub successor: Option<String>,
    /// When the agent is expected to stop answering.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub sunset: Option<Time>,
    /// The manager's own words, which are as untrusted as a card's.
    pub message: Option<String>,
}

impl Deprecation {
    /// Returns all that it says, in sentences.
    pub fn in_words(&self) -> String {
        let words =
            format!("It has been deprecated since {}. {}", self.since.date_naive(), self.details());
        words.trim_end().to_owned()
    }

    /// Returns the sunset, the successor and the message, in sentences.
    pub fn details(&self) -> String {
        let sunset = self.sunset.map(|at| format!("Its sunset is on {}.", at.date_naive()));
        let successor = self.successor.as_ref().map(|id| format!("Its successor is {id}."));
        Vec::from_iter([sunset, successor, self.message.clone()].into_iter().flatten()).join(" ")
    }
}
