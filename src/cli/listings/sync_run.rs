//! What `agentdex sync` does with each line of its file.

use std::collections::BTreeMap;

use serde_json::json;
use url::Url;

use super::known::{CurrentCard, Identity, card_identities, identity_of, listings_at, service_of};
use super::list_file::AddressLine;
use super::placement::registration;
use super::report::name_and_page;
use crate::cli::client::{RegistryClient, listing_path};
use crate::model::{Labels, Listing, ListingState, PlacementRequest, Rights, Scope, Team};

/// A line of the file, with all that it asks for.
pub(super) struct WantedAgent {
    pub line: AddressLine,
    pub url: Url,
    pub placement: PlacementRequest,
}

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
    pub lines: BTreeMap<Identity, &'a WantedAgent>,
    /// The listings of all the caller's teams, as they were at the start.
    pub known: &'a [Listing],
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

    /// Returns another line than this agent's that has the address of the listing's card.
    fn other_line(&self, listing: &Listing, agent: &WantedAgent) -> Option<&WantedAgent> {
        let own = identity_of(&agent.url);
        card_identities(listing).filter(|it| *it != own).find_map(|it| self.lines.get(&it).copied())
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
    pub async fn settle(&self, agent: &WantedAgent) -> anyhow::Result<LineOutcome> {
        let is_present = |listing: &&Listing| listing.state != ListingState::Delisted;
        let (mut found, mut name) = (listings_at(self.known, &agent.url), String::new());
        // Agents behind one gateway share an endpoint, so only the card can tie two lines together.
        found.retain(|listing| self.other_line(listing, agent).is_none());
        if !found.iter().any(is_present) {
            match CurrentCard::at(self.client, &agent.line.url, Some(self.team)).await? {
                Ok(card) => {
                    found = card.listings(self.known);
                    if self.is_dry
                        && found.is_empty()
                        && let Some(other) = card.search_for(self.client).await?
                    {
                        let (word, details) = match (&other.placement.team, self.rights.scope) {
                            (None, Scope::Admin) => {
                                ("changed", name_and_page(self.client, &other.name, &other.id))
                            }
                            (team, _) => ("refused", managed_by(team.as_ref())),
                        };
                        return Ok(LineOutcome { word, details, ids: Vec::new() });
                    }
                    name = card.card.name;
                }
                Err(details) if self.is_dry => {
                    return Ok(LineOutcome { word: "refused", details, ids: Vec::new() });
                }
                // Registering says why, and finds a card that was away only for a moment.
                Err(_) => {}
            }
        }
        let mut ids = Vec::from_iter(found.iter().map(|listing| listing.id.clone()));
        let listed = found.iter().copied().find(is_present);
        let foreign = found.iter().find(|listing| !self.manages(listing));
        let mut twins = found.iter().filter_map(|listing| self.other_line(listing, agent));
        let clash = twins.find(|twin| twin.placement != agent.placement);
        let (word, details) = match (foreign, clash, listed.and_then(|it| self.foreign_label(it))) {
            (Some(other), ..) => self.leave(other),
            (_, Some(twin), _) => {
                ("refused", format!("Its card is also on {}, with other options.", twin.line))
            }
            (.., Some(label)) => (
                "refused",
                format!("Its listing has the label {label}, so it belongs to another file."),
            ),
            _ if self.is_dry => self.foresee(agent, listed, name),
            _ => self.register(agent, listed, &mut ids).await?,
        };
        Ok(LineOutcome { word, details, ids })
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

    fn foresee(
        &self,
        agent: &WantedAgent,
        listed: Option<&Listing>,
        name: String,
    ) -> (&'static str, String) {
        let Some(listing) = listed else { return ("added", name) };
        let word = if self.is_misplaced(listing, agent) { "changed" } else { "unchanged" };
        (word, name_and_page(self.client, &listing.name, &listing.id))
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
