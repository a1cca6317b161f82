//! The options that give a listing its visibility and labels.

use clap::Parser;
use serde_json::{Value, json};

use crate::model::{Labels, PlacementRequest, SeenBy, Team};

/// The options of a command, or of one line in a file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Parser)]
#[command(about = None, long_about = None)]
pub struct PlacementArgs {
    /// Who may see it: everyone or team [default: as it is, or everyone for a new listing]
    #[arg(long, value_name = "WHO", value_parser = parse_visibility)]
    visibility: Option<SeenBy>,

    /// A label, such as env:prod (repeats); together they replace the listing's labels
    #[arg(long = "label", value_name = "NAME:VALUE")]
    labels: Vec<Labels>,
}

fn parse_visibility(typed: &str) -> Result<SeenBy, &'static str> {
    typed.trim().parse().map_err(|_| "it must be everyone or team")
}

impl PlacementArgs {
    /// Returns what to ask for with a line's options added to these. What neither names is left out.
    pub fn request(&self, line: &Self, team: Option<&Team>) -> Result<PlacementRequest, String> {
        let mut labels = None;
        for given in self.labels.iter().chain(&line.labels) {
            let all: &mut Labels = labels.get_or_insert_default();
            given.iter().try_for_each(|(name, value)| all.insert(name, value))?;
        }
        let visibility = line.visibility.or(self.visibility);
        Ok(PlacementRequest { team: team.cloned().map(Some), visibility, labels })
    }
}

/// Returns the body that registers an address with a placement.
pub fn registration(url: &str, placement: &PlacementRequest) -> Value {
    let mut body = json!(placement);
    body["url"] = url.into();
    body
}
