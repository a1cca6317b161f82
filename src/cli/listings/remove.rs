//! `agentdex remove`: delisting agents by id or by address.

use std::process::ExitCode;

use clap::Args;

use super::known::{CurrentCard, listings_at, listings_of, service_of, teams};
use super::report::{name_and_page, outcome_line};
use crate::cli::client::{RegistryClient, ServerArgs, listing_path};
use crate::cli::terminal::print;
use crate::judge::Address;
use crate::model::search::{AgentResult, Filter, Results, SearchQuery};
use crate::model::{Listing, ListingState, host_of};

/// The arguments of `agentdex remove`.
#[derive(Args)]
#[command(
    after_help = "Exits with 1 when any is refused or unknown. One that was already removed \
    is no failure, and `agentdex add` lists it again."
)]
pub struct RemoveArgs {
    /// Listings' ids or pages, or the addresses that they were added by
    #[arg(value_name = "ID|URL", required = true, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    agents: Vec<String>,

    #[command(flatten)]
    server: ServerArgs,
}

impl RemoveArgs {
    /// Delists each agent, and prints what became of it.
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let (client, mut status) = (RegistryClient::new(self.server)?, ExitCode::SUCCESS);
        for typed in self.agents.iter().map(|typed| typed.trim()) {
            let (outcome, details) = match &find(&client, typed).await?[..] {
                [] => ("refused", "No listing that you can see has this id or address.".to_owned()),
                [listing] => remove(&client, listing).await?,
                several => {
                    let ids = Vec::from_iter(several.iter().map(|listing| listing.id.as_str()));
                    ("refused", format!("Several are listed there: {}.", ids.join(", ")))
                }
            };
            if outcome == "refused" {
                status = ExitCode::FAILURE;
            }
            print(&outcome_line(outcome, typed, &details))?;
        }
        Ok(status)
    }
}

/// Delists one listing. Returns the outcome as a word, and its details.
pub(super) async fn remove(
    client: &RegistryClient,
    listing: &Listing,
) -> anyhow::Result<(&'static str, String)> {
    let name = name_and_page(client, &listing.name, &listing.id);
    if listing.state == ListingState::Delisted {
        return Ok(("unchanged", format!("{name} was already removed.")));
    }
    if let Some(service) = service_of(listing) {
        let advice = format!("It follows the Kubernetes Service {service}. Delete or unmark that.");
        return Ok(("refused", advice));
    }
    let answer = client.delete(&listing_path(&listing.id)).await?;
    Ok(if answer.status < 300 {
        ("removed", name)
    } else {
        ("refused", answer.detail().to_owned())
    })
}

async fn find(client: &RegistryClient, typed: &str) -> anyhow::Result<Vec<Listing>> {
    let id = typed.strip_prefix(&client.url("/agents/")).unwrap_or(typed).trim_end_matches('/');
    if let Some(listing) = listing_with_id(client, id).await? {
        return Ok(vec![listing]);
    }
    let Ok(Address { url, .. }) = Address::parse(typed) else { return Ok(Vec::new()) };
    let mut known = listings_of(client, &teams(client).await?).await?;
    if listings_at(&known, &url).is_empty() {
        known.extend(on_host(client, host_of(&url)).await?);
    }
    let mut found = listings_at(&known, &url);
    // An id that is unknown is no address to fetch.
    if found.is_empty() && typed.contains(['.', ':']) {
        let card = CurrentCard::at(client, typed, None).await?;
        found = card.map(|card| card.listings(&known)).unwrap_or_default();
    }
    let mut found: Vec<Listing> = found.into_iter().cloned().collect();
    found.sort_by(|a, b| a.id.cmp(&b.id));
    found.dedup_by(|a, b| a.id == b.id);
    if found.iter().any(|listing| listing.state != ListingState::Delisted) {
        found.retain(|listing| listing.state != ListingState::Delisted);
    }
    Ok(found)
}

async fn listing_with_id(client: &RegistryClient, id: &str) -> anyhow::Result<Option<Listing>> {
    if id.is_empty() || id.contains(['.', ':', '/']) {
        return Ok(None);
    }
    match client.get(&listing_path(id)).await? {
        answer if matches!(answer.status, 404 | 410) => Ok(None),
        answer => Ok(Some(serde_json::from_value(answer.success()?)?)),
    }
}

/// Returns the listed agents of a host, which is how those of no team are found.
async fn on_host(client: &RegistryClient, host: &str) -> anyhow::Result<Vec<Listing>> {
    let (mut query, mut listings) = (SearchQuery::default(), Vec::new());
    query.filters.add(Filter::Host, host)?;
    loop {
        let page = client.get(&format!("/api/v1/agents?{}", query.to_query_string())).await?;
        let page: Results<AgentResult> = serde_json::from_value(page.success()?)?;
        for result in &page.results {
            listings.extend(listing_with_id(client, &result.agent.id).await?);
        }
        query.cursor = page.next_cursor;
        if query.cursor.is_none() {
            return Ok(listings);
        }
    }
}
