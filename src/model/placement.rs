//! A listing's place in a company: its team, who may see it, and its labels.

use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;

use super::{Labels, Team, word_enum};

word_enum! {
    /// Who may see a listing. With `team`, it does not exist for anyone but its team and the operator.
    #[derive(Default)]
    #[schema(as = Visibility)]
    pub enum SeenBy { #[default] Everyone, Team }
}

/// A listing's team, who may see it, and its labels.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Placement {
    /// The team that manages it.
    pub team: Option<Team>,
    pub visibility: SeenBy,
    pub labels: Labels,
    /// Its card was fetched with a stored credential, so no anonymous caller sees it.
    #[serde(rename = "protected")]
    pub is_protected: bool,
}

/// Those who may see a listing, unless labels confine them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Audience {
    #[default]
    Everyone,
    /// Every caller with a scope.
    SignedIn,
    Team(Team),
    /// Only the operator. No request makes such a listing, but one that lost its team must stay hidden.
    Operator,
}

impl Audience {
    /// Returns whether everyone in the other audience is in this one.
    pub fn includes(&self, other: &Self) -> bool {
        matches!(
            (self, other),
            (Self::Everyone, _) | (Self::SignedIn, Self::Team(_)) | (_, Self::Operator)
        ) || self == other
    }
}

impl Placement {
    /// Returns those who may see the listing.
    pub fn audience(&self) -> Audience {
        match (&self.team, self.visibility) {
            (Some(team), SeenBy::Team) => Audience::Team(team.clone()),
            (None, SeenBy::Team) => Audience::Operator,
            _ if self.is_protected => Audience::SignedIn,
            _ => Audience::Everyone,
        }
    }

    /// Returns whether some caller may see the other placement and not this one.
    pub fn hides_more_than(&self, other: &Self) -> bool {
        !(self.audience().includes(&other.audience()) && self.labels.includes(&other.labels))
    }

    /// Returns whether it has no team and no label, and everyone may see it.
    pub fn is_default(&self) -> bool {
        *self == Self::default()
    }
}

/// What a caller asks of a listing's placement. A member that is left out stays as it is.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PlacementRequest {
    /// The team that is to manage it, which must be the caller's. Null leaves it with none.
    #[serde(deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Team>)]
    pub team: Option<Option<Team>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub visibility: Option<SeenBy>,
    /// All its labels. They replace those that it has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub labels: Option<Labels>,
}

impl PlacementRequest {
    /// Returns a placement with the members that are asked for replaced.
    pub fn applied_to(&self, current: &Placement) -> Placement {
        Placement {
            team: self.team.as_ref().unwrap_or(&current.team).clone(),
            visibility: self.visibility.unwrap_or(current.visibility),
            labels: self.labels.as_ref().unwrap_or(&current.labels).clone(),
            is_protected: current.is_protected,
        }
    }
}

/// Tells a member that is null from one that is left out.
fn given<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Option<Team>>, D::Error> {
    Deserialize::deserialize(from).map(Some)
}
