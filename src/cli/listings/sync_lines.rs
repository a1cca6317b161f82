//! Which listing each line of a `sync` file stands for. All lines are resolved before any is applied.

use std::collections::BTreeMap;

use url::Url;

use super::known::{CurrentCard, Identity, identity_of, listings_at, with_card_at};
use super::list_file::AddressLine;
use crate::cli::client::RegistryClient;
use crate::model::{Listing, ListingState, PlacementRequest, Team, hash_of, place_of};

/// A line of the file, with all that it asks for.
pub(super) struct WantedAgent {
    pub line: AddressLine,
    pub url: Url,
    pub placement: PlacementRequest,
}

/// A line, and what its address leads to.
pub(super) struct ResolvedLine<'a> {
    pub agent: &'a WantedAgent,
    pub found: Vec<&'a Listing>,
    /// The card, or why there is none. It is not fetched from the address of a listed card.
    pub card: Option<Result<CurrentCard, String>>,
    /// Only an endpoint ties the line to `found`, and agents behind one gateway may share that.
    pub is_by_endpoint: bool,
    /// Another line that leads to the same card, with other options.
    pub clash: Option<&'a AddressLine>,
}

/// What two lines have in common if they would make one listing.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Target {
    Listing(String),
    Address(Identity),
    Card { place: String, hash: String },
}

impl<'a> ResolvedLine<'a> {
    /// Finds a line's listings among the `known`. It stores nothing.
    pub async fn of(
        agent: &'a WantedAgent,
        known: &'a [Listing],
        client: &RegistryClient,
        team: &Team,
    ) -> anyhow::Result<Self> {
        let found = with_card_at(known, &identity_of(&agent.url));
        let mut line = Self { agent, found, card: None, is_by_endpoint: false, clash: None };
        if line.listed().is_none() {
            let card = CurrentCard::at(client, &agent.line.url, Some(team)).await?;
            line.is_by_endpoint = card.is_err() && line.found.is_empty();
            line.found = match &card {
                Ok(card) => card.listings(known),
                Err(_) => listings_at(known, &agent.url),
            };
            line.card = Some(card);
        }
        Ok(line)
    }

    /// Returns its first listing that has not been removed.
    pub fn listed(&self) -> Option<&'a Listing> {
        self.found.iter().copied().find(|listing| listing.state != ListingState::Delisted)
    }

    fn targets(&self) -> Vec<Target> {
        let tied = self.found.iter().filter(|_| !self.is_by_endpoint);
        let mut targets = Vec::from_iter(tied.map(|listing| Target::Listing(listing.id.clone())));
        if let Some(Ok(CurrentCard { url, card })) = &self.card {
            let hash = hash_of(serde_json::to_string(card).expect("plain data"));
            targets.push(Target::Address(identity_of(url)));
            targets.push(Target::Card { place: place_of(url), hash });
        }
        targets
    }
}

/// Marks the lines that clash, and takes from an endpoint's line the listings that have their own.
pub(super) fn compare_lines(lines: &mut [ResolvedLine]) {
    let mut agents: BTreeMap<Target, Vec<&WantedAgent>> = BTreeMap::new();
    for line in lines.iter() {
        for target in line.targets() {
            agents.entry(target).or_default().push(line.agent);
        }
    }
    for line in lines {
        if line.is_by_endpoint {
            line.found.retain(|it| !agents.contains_key(&Target::Listing(it.id.clone())));
        }
        let mut twins = line.targets().into_iter().flat_map(|target| &agents[&target]);
        line.clash = twins.find(|it| it.placement != line.agent.placement).map(|it| &it.line);
    }
}
