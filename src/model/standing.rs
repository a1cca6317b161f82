//! What the registry and its operator hold for or against a listing, beyond its card's verdict.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Finding, Severity, word_enum};

/// How a listing stands among the others.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Standing {
    /// The operator vouches that it is who it says it is.
    pub official: bool,
    /// Some of its text reads as instructions to a model, and is withheld from search, `route`, MCP,
    /// A2A and ARD.
    pub flagged: bool,
    /// The id of another party's listing whose text or endpoint this one repeats.
    pub copy_of: Option<String>,
    /// The id of another party's listing that had this name, or one that looks like it, first.
    pub namesake_of: Option<String>,
}

impl Standing {
    /// Returns the findings that say what it repeats of other listings.
    pub fn findings(&self) -> impl Iterator<Item = Finding> {
        let copy = self.copy_of.as_ref().map(|id| {
            let message = format!(
                "It repeats the text or the endpoint of `{id}`, which another party lists, so it ranks \
                 below that one. Describe the agent in your own words, or ask the operator to review it."
            );
            Finding::new(Severity::Warning, "copy", "", message)
        });
        let namesake = self.namesake_of.as_ref().map(|id| {
            let message = format!(
                "Its name is, or looks like, that of `{id}`, which another party listed first and which \
                 ranks above it. Choose another name, or ask the operator to review it."
            );
            Finding::new(Severity::Warning, "name-clash", "/name", message)
        });
        copy.into_iter().chain(namesake)
    }
}

word_enum! {
    /// Why a listing is in the operator's review queue.
    pub enum ReviewReason { Flagged, Copy, NameClash }
}
