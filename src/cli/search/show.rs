//! `agentdex show`.

use std::process::ExitCode;

use anyhow::bail;
use clap::Args;

use serde_json::Value;

use super::display::{table, team, trust};
use crate::cli::client::{RegistryClient, ServerArgs, listing_path};
use crate::cli::terminal::{print, print_json};
use crate::model::search::{AgentResult, Filter, Results, SearchQuery};
use crate::model::shortened;
use crate::model::{Listing, ListingState};

const WIDTH: Option<u16> = Some(100);

/// The arguments of `agentdex show`.
#[derive(Args)]
pub struct ShowArgs {
    /// The listing's id, the address of its page, or the agent's whole name
    #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
    agent: String,

    /// Print the API's answer
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    server: ServerArgs,
}

impl ShowArgs {
    /// Finds the listing and prints it.
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let answer = look_up(&RegistryClient::new(self.server)?, self.agent.trim()).await?;
        if self.json {
            print_json(&answer.to_string())?;
        } else {
            print(&describe(&serde_json::from_value(answer)?))?;
        }
        Ok(ExitCode::SUCCESS)
    }
}

async fn look_up(client: &RegistryClient, typed: &str) -> anyhow::Result<Value> {
    let id = typed.rsplit_once("/agents/").map_or(typed, |(_, id)| id.trim_end_matches('/'));
    let answer = client.get(&listing_path(id)).await?;
    if answer.status != 404 {
        return answer.success();
    }
    let mut query = SearchQuery::default();
    query.filters.add(Filter::Name, typed)?;
    let named = client.get(&format!("/api/v1/agents?{}", query.to_query_string())).await?;
    let named: Results<AgentResult> = serde_json::from_value(named.success()?)?;
    match &named.results[..] {
        [] => bail!("no listing has the id or name {typed}; try `agentdex search`"),
        [only] => client.get(&listing_path(&only.agent.id)).await?.success(),
        several => {
            let ids = several.iter().map(|it| format!("{} (on {})", it.agent.id, it.agent.host));
            bail!("several agents have that name: {}", ids.collect::<Vec<_>>().join(", "))
        }
    }
}

fn describe(listing: &Listing) -> String {
    let skills = listing.card.skills.iter();
    let skills = skills.map(|it| [it.id.clone(), it.name.clone(), shortened(&it.description, 200)]);
    let findings = listing.verdict.findings.iter();
    let findings =
        findings.map(|it| [it.severity.to_string(), it.pointer.clone(), it.message.clone()]);
    let facts = facts(listing).into_iter().filter(|(_, value)| !value.is_empty());
    let mut text = table(facts.map(|(name, value)| [name.to_owned(), value]), None);
    let sections = [
        ("Description", table([[listing.card.description.clone()]], WIDTH)),
        ("Skills", table(skills, WIDTH)),
        ("Findings", table(findings, WIDTH)),
    ];
    for (title, body) in sections.iter().filter(|(_, body)| !body.trim().is_empty()) {
        text += &format!("\n\n{title}\n{body}");
    }
    text
}

fn facts(listing: &Listing) -> Vec<(&'static str, String)> {
    let (card, verdict, health) = (&listing.card, &listing.verdict, &listing.health);
    let explained = |word: String, why: &Option<String>| match why {
        Some(why) => format!("{word}: {why}"),
        None => word,
    };
    let signature = trust(verdict.signature.status, verdict.signature.verified);
    let auth: Vec<&str> = verdict.auth.iter().map(|kind| kind.as_str()).collect();
    let provider = card.provider.as_ref().map(|it| format!("{} (self-declared)", it.organization));
    let mut facts = vec![("Name", listing.name.clone()), ("Id", listing.id.clone())];
    if listing.state != ListingState::Listed {
        facts.push(("State", explained(listing.state.to_string(), &listing.state_reason)));
    }
    if let Some(deprecation) = &listing.deprecation {
        facts.push(("Caution", deprecation.in_words()));
    }
    facts.extend([
        ("Team", team(&listing.placement)),
        ("Labels", listing.placement.labels.to_string()),
    ]);
    facts.extend([("Version", card.version.clone()), ("Card", listing.card_url.clone())]);
    facts.extend(card.supported_interfaces.iter().map(|it| {
        ("Endpoint", format!("{} ({}, A2A {})", it.url, it.protocol_binding, it.protocol_version))
    }));
    if listing.endpoint_elsewhere {
        facts.push((
            "Caution",
            "The preferred endpoint is on another site than the card.".to_owned(),
        ));
    }
    facts.extend([
        ("Provider", provider.unwrap_or_default()),
        ("Auth", auth.join(", ")),
        ("Signature", explained(signature, &verdict.signature.reason)),
        ("Health", explained(health.status.to_string(), &health.evidence)),
        ("Last fetch", listing.fetch_problem.clone().unwrap_or_default()),
        ("Updated", listing.updated_at.format("%Y-%m-%d %H:%M UTC").to_string()),
    ]);
    facts
}
