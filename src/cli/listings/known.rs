//! Finding the listing that an address stands for, also when its agent is down.

use std::collections::BTreeSet;

use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use crate::cli::client::RegistryClient;
use crate::model::search::{AgentSummary, Results};
use crate::model::{AgentCard, Interface, Listing, Report, SERVICE_LABEL, Team, host_of, place_of};
use crate::registry::Error;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TeamPage {
    listings: Vec<Listing>,
    next_cursor: Option<String>,
}

/// Returns the caller's teams, which for the operator are all that have a listing.
pub async fn teams(client: &RegistryClient) -> anyhow::Result<BTreeSet<Team>> {
    Ok(serde_json::from_value(client.get("/api/v1/teams").await?.success()?)?)
}

/// Returns the listings of these teams, in every state.
pub async fn listings_of(
    client: &RegistryClient,
    teams: &BTreeSet<Team>,
) -> anyhow::Result<Vec<Listing>> {
    let mut listings = Vec::new();
    for team in teams {
        let mut cursor = Some(String::new());
        while let Some(start) = cursor {
            let page = client.get(&format!("/api/v1/teams/{team}/agents?cursor={start}")).await?;
            let page: TeamPage = serde_json::from_value(page.success()?)?;
            listings.extend(page.listings);
            cursor = page.next_cursor;
        }
    }
    Ok(listings)
}

/// Returns the Service that a listing follows, if Kubernetes manages it.
pub fn service_of(listing: &Listing) -> Option<&str> {
    listing.placement.labels.get(SERVICE_LABEL)
}

/// What all spellings of one address share: its place and its query.
pub type Identity = (String, Option<String>);

/// Returns an address's identity.
pub fn identity_of(url: &Url) -> Identity {
    (place_of(url), url.query().map(str::to_owned))
}

/// Returns the identity of each address that a listing's card is fetched from.
fn card_identities(listing: &Listing) -> impl Iterator<Item = Identity> {
    let places = [&listing.card_url].into_iter().chain(&listing.redirected_from);
    places.filter_map(|place| place.parse().ok()).map(|url| identity_of(&url))
}

/// Returns the listings whose card is fetched from an address.
pub fn with_card_at<'a>(listings: &'a [Listing], wanted: &Identity) -> Vec<&'a Listing> {
    listings.iter().filter(|listing| card_identities(listing).any(|it| it == *wanted)).collect()
}

/// Returns the listings whose card is at a URL, or else those on its host whose endpoint is.
pub fn listings_at<'a>(listings: &'a [Listing], url: &Url) -> Vec<&'a Listing> {
    let wanted = identity_of(url);
    let is_there = |other: Url| identity_of(&other) == wanted;
    let has_endpoint_there = |listing: &&Listing| {
        let mut endpoints =
            listing.card.supported_interfaces.iter().filter_map(Interface::http_url);
        url.host_str() == Some(&listing.host) && endpoints.any(is_there)
    };
    match with_card_at(listings, &wanted) {
        none if none.is_empty() => listings.iter().filter(has_endpoint_there).collect(),
        found => found,
    }
}

/// The card that an address leads to now.
pub struct CurrentCard {
    pub url: Url,
    pub card: AgentCard,
}

impl CurrentCard {
    /// Has the registry fetch it, and store nothing. The inner error says why there is no card.
    pub async fn at(
        client: &RegistryClient,
        typed: &str,
        team: Option<&Team>,
    ) -> anyhow::Result<Result<Self, String>> {
        let answer = client.post("/api/v1/check", &json!({"url": typed, "team": team})).await?;
        if answer.status >= 300 {
            return Ok(Err(answer.detail().to_owned()));
        }
        Ok(Self::in_report(answer.body)?)
    }

    fn in_report(report: Value) -> serde_json::Result<Result<Self, String>> {
        let report: Report = serde_json::from_value(report)?;
        let url = report.card_url.as_ref().and_then(|url| url.parse().ok());
        Ok(match (url, report.card.clone()) {
            (Some(url), Some(card)) if report.listable => Ok(Self { url, card }),
            _ => Err(Error::Unlistable(Box::new(report)).to_string()),
        })
    }

    /// Returns its listing, of any team or none, if a search shows the caller one.
    pub async fn search_for(
        &self,
        client: &RegistryClient,
    ) -> anyhow::Result<Option<AgentSummary>> {
        let query = [("host", host_of(&self.url)), ("name", &self.card.name), ("limit", "100")];
        let path = format!("/api/v1/agents?{}", serde_urlencoded::to_string(query)?);
        let page: Results<AgentSummary> =
            serde_json::from_value(client.get(&path).await?.success()?)?;
        Ok(page.results.into_iter().find(|found| found.card_url == self.url.as_str()))
    }

    /// Returns the listings that registering it could land on.
    pub fn listings<'a>(&self, listings: &'a [Listing]) -> Vec<&'a Listing> {
        // A card under another query is the same agent's if it is the same card.
        let is_at_same_place = |url: Url| place_of(&url) == place_of(&self.url);
        let has_same_card =
            |it: &&Listing| it.card == self.card && it.card_url.parse().is_ok_and(is_at_same_place);
        match with_card_at(listings, &identity_of(&self.url)) {
            none if none.is_empty() => listings.iter().filter(has_same_card).collect(),
            found => found,
        }
    }
}
