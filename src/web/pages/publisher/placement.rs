//! The fields of a form that give a listing its team, visibility and labels.

use askama::Template;
use askama::filters::HtmlSafe;
use serde::Deserialize;

use crate::model::{Listing, Placement, PlacementRequest, Principal, Scope, SeenBy, Team, quoted};
use crate::registry::{Error, Result};
use crate::web::pages::form::{Fields, Outcome, given};
use crate::web::pages::words;

/// The most of a field that is shown again.
const LONGEST_SHOWN: usize = 8192;

/// The fields as they are sent.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct TypedPlacement {
    team: String,
    visibility: String,
    labels: String,
}

impl TypedPlacement {
    /// Returns what a form that was refused holds or, if none was, a listing's placement.
    pub fn of(placement: &Placement, refused: &Fields) -> Self {
        Self {
            team: refused.one_or("team", placement.team.as_ref().map_or("", Team::as_str)),
            visibility: refused.one_or("visibility", placement.visibility),
            labels: refused.one_or("labels", &placement.labels),
        }
    }

    /// Returns a request for exactly what the fields say.
    pub fn in_full(&self) -> Result<PlacementRequest> {
        let invalid = |fault: String| Error::Invalid(format!("Nothing was saved: {fault}."));
        Ok(PlacementRequest {
            team: Some(given(&self.team).map(str::parse).transpose().map_err(invalid)?),
            visibility: Some(if self.is_for_team() { SeenBy::Team } else { SeenBy::Everyone }),
            labels: Some(self.labels.parse().map_err(invalid)?),
        })
    }

    /// Returns a request for what was filled in. The agent may be listed already, and an untouched
    /// form must not show it to everyone.
    pub fn where_filled(&self) -> Result<PlacementRequest> {
        let PlacementRequest { team, visibility, labels } = self.in_full()?;
        Ok(PlacementRequest {
            team: team.filter(Option::is_some),
            visibility: visibility.filter(|_| self.is_for_team()),
            labels: labels.filter(|labels| !labels.is_empty()),
        })
    }

    /// Shortens the fields to what a page shows again.
    pub fn clip(&mut self) {
        for field in [&mut self.team, &mut self.visibility, &mut self.labels] {
            *field = words::clipped(field, LONGEST_SHOWN).into_owned();
        }
    }

    /// Returns the names and values of the fields that are filled in.
    pub fn filled(&self) -> Vec<(&'static str, &str)> {
        let fields =
            [("team", &*self.team), ("visibility", &*self.visibility), ("labels", &*self.labels)];
        fields.into_iter().filter(|(_, value)| !value.is_empty()).collect()
    }

    fn is_for_team(&self) -> bool {
        self.visibility == SeenBy::Team.as_str()
    }
}

/// The fields as a page shows them. They are empty for a caller who can give no placement.
#[derive(Template)]
#[template(path = "publisher/placement.html")]
pub struct PlacementFields<'a> {
    principal: &'a Principal,
    teams: Vec<&'a Team>,
    typed: TypedPlacement,
}

impl HtmlSafe for PlacementFields<'_> {}

impl<'a> PlacementFields<'a> {
    /// Returns the fields for a caller, filled in.
    pub fn new(principal: &'a Principal, typed: &TypedPlacement) -> Self {
        Self { principal, teams: principal.teams(Scope::Publish).collect(), typed: typed.clone() }
    }
}

/// Says who manages and sees a listing.
pub fn placement_sentence(
    Placement { team, visibility, labels, is_protected }: &Placement,
) -> String {
    let team = team.as_ref().map_or("No team".to_owned(), |team| format!("The team `{team}`"));
    let readers = match (visibility, is_protected) {
        (SeenBy::Team, _) => "only that team and the operator see it",
        (SeenBy::Everyone, true) => "everyone who is signed in sees it",
        (SeenBy::Everyone, false) => "everyone who can read this registry sees it",
    };
    let labels =
        if labels.is_empty() { String::new() } else { format!(" Its labels are `{labels}`.") };
    format!("{team} manages it, and {readers}.{labels}")
}

/// Reports what became of a listing's placement.
pub fn placed(before: &Listing, after: &Listing) -> Outcome {
    let (name, now) = (quoted(&after.name), placement_sentence(&after.placement));
    match before.placement == after.placement {
        true => Outcome::warning(format!("Nothing changed for {name}. {now}")),
        false => Outcome::done(format!("{name} was saved. {now}")),
    }
}
