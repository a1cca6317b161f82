//! What `agentdex sync` does with each line of its file.

use serde_json::json;

use super::known::service_of;
use super::placement::registration;
use super::report::name_and_page;
use super::sync_lines::{ResolvedLine, WantedAgent};
use crate::cli::client::{RegistryClient, listing_path};
use crate::model::{Labels, Listing, Rights, Scope, SeenBy, Team};

/// What became of a line.
pub(super) struct LineOutcome {
    pub word: &'static str,
    pub details: String,
    /// The listings that the line stands for, which therefore stay.
    pub ids: Vec<String>,
}

/// One run for one team.
pub(super) struct SyncRun<'a> {
    pub client: &'a RegistryClient,
    pub rights: &'a Rights,
    pub team: &'a Team,
    /// The labels that say which of the team's listings the file is for.
    pub labels: &'a Labels,
    pub is_dry: bool,
}

impl SyncRun<'_> {
    /// Returns whether the file is the one to decide over a listing.
    pub fn manages(&self, listing: &Listing) -> bool {
        listing.placement.team.as_ref() == Some(self.team) && service_of(listing).is_none()
    }

    /// Returns a label of the listing's for which the file is meant to have another value.
    fn foreign_label(&self, listing: &Listing) -> Option<String> {
        let mut labels = listing.placement.labels.iter();
        let (name, value) = labels.find(|(name, value)| self.labels.contradicts(name, value))?;
        Some(format!("{name}:{value}"))
    }

    fn is_misplaced(&self, listing: &Listing, agent: &WantedAgent) -> bool {
        let mut wanted = agent.placement.applied_to(&listing.placement);
        // The registry adds the labels that confine the credential.
        let is_allowed = self
            .rights
            .labels
            .iter()
            .all(|(name, value)| wanted.labels.insert(name, value).is_ok());
        !is_allowed || wanted != listing.placement
    }

    /// Adds or changes the agent of one line or, in a dry run, says what would become of it.
    pub async fn settle(&self, line: &ResolvedLine<'_>) -> anyhow::Result<LineOutcome> {
        let mut ids = Vec::from_iter(line.found.iter().map(|listing| listing.id.clone()));
        let foreign = line.found.iter().find(|listing| !self.manages(listing));
        let (word, details) = match (foreign, self.refusal(line)) {
            (Some(other), _) => self.leave(other),
            (_, Some(why)) => ("refused", why),
            _ if self.is_dry => self.foresee(line).await?,
            // Even with no card: registering says why, and finds one that was away only for a moment.
            _ => self.register(line.agent, line.listed(), &mut ids).await?,
        };
        Ok(LineOutcome { word, details, ids })
    }

    /// Says why a line must not be applied, though no other team has its listing.
    fn refusal(&self, line: &ResolvedLine) -> Option<String> {
        if let Some(twin) = line.clash {
            return Some(format!("Its card is also on {twin}, with other options."));
        }
        let listed = line.listed()?;
        if let Some(label) = self.foreign_label(listed) {
            return Some(format!(
                "Its listing has the label {label}, so it belongs to another file."
            ));
        }
        let would_open = listed.placement.visibility == SeenBy::Team
            && line.agent.placement.visibility == Some(SeenBy::Everyone);
        (line.is_by_endpoint && would_open).then(|| {
            let url = &listed.card_url;
            format!(
                "It has no card now. To show the agent at {url} to everyone, give that address."
            )
        })
    }

    fn leave(&self, listing: &Listing) -> (&'static str, String) {
        match (&listing.placement.team, service_of(listing)) {
            (Some(team), _) if team != self.team => ("refused", managed_by(Some(team))),
            (_, service) => {
                let service = service.unwrap_or_default();
                ("skipped", format!("It follows the Kubernetes Service {service}."))
            }
        }
    }

    async fn foresee(&self, line: &ResolvedLine<'_>) -> anyhow::Result<(&'static str, String)> {
        if let Some(listing) = line.listed() {
            let word = if self.is_misplaced(listing, line.agent) { "changed" } else { "unchanged" };
            return Ok((word, name_and_page(self.client, &listing.name, &listing.id)));
        }
        let card = match line.card.as_ref().expect("the card of an unlisted address is fetched") {
            Ok(card) => card,
            Err(problem) => return Ok(("refused", problem.clone())),
        };
        let other = if line.found.is_empty() { card.search_for(self.client).await? } else { None };
        Ok(match other {
            None => ("added", card.card.name.clone()),
            Some(other) if other.placement.team.is_none() && self.rights.scope == Scope::Admin => {
                ("changed", name_and_page(self.client, &other.name, &other.id))
            }
            Some(other) => ("refused", managed_by(other.placement.team.as_ref())),
        })
    }

    async fn register(
        &self,
        agent: &WantedAgent,
        listed: Option<&Listing>,
        ids: &mut Vec<String>,
    ) -> anyhow::Result<(&'static str, String)> {
        let body = registration(&agent.line.url, &agent.placement);
        let answer = self.client.post("/api/v1/agents", &body).await?;
        let problem = answer.detail().to_owned();
        match (answer.status, listed) {
            (status @ (200 | 201), _) => {
                let now: Listing = serde_json::from_value(answer.body)?;
                let is_same =
                    |it: &Listing| (&it.digest, &it.placement) == (&now.digest, &now.placement);
                let word = match listed.is_some_and(is_same) {
                    _ if status == 201 => "added",
                    true => "unchanged",
                    false => "changed",
                };
                *ids = vec![now.id.clone()];
                Ok((word, name_and_page(self.client, &now.name, &now.id)))
            }
            // The agent is down. Its last good card stays, and still gets the line's options.
            (422, Some(listing)) => {
                if self.is_misplaced(listing, agent) {
                    let path = listing_path(&listing.id);
                    let placed = self.client.patch(&path, &json!(agent.placement)).await?;
                    if placed.status >= 300 {
                        return Ok(("refused", placed.detail().to_owned()));
                    }
                }
                Ok(("kept", format!("Its last good card stays. {problem}")))
            }
            _ => Ok(("refused", problem)),
        }
    }
}

fn managed_by(team: Option<&Team>) -> String {
    match team {
        Some(team) => format!("The team {team} manages this listing."),
        None => "It is listed with no team. Ask the operator to give it to yours.".to_owned(),
    }
}
