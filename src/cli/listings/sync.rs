//! `agentdex sync`: making a team's listings equal a file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::bail;
use clap::Args;
use futures_util::{StreamExt, stream};
use serde_json::json;
use url::Url;

use super::known::{CurrentCard, identity_of, listings_at, listings_of, service_of, teams};
use super::list_file::{AddressLine, read_list};
use super::placement::{PlacementArgs, registration};
use super::remove::remove;
use super::report::{name_and_page, outcome_line};
use crate::cli::client::{RegistryClient, ServerArgs, listing_path};
use crate::cli::terminal::print;
use crate::cli::usage::WrongUsage;
use crate::judge::Address;
use crate::model::{Labels, Listing, ListingState, PlacementRequest, Team};
use crate::registry::Error;

const LINES_AT_ONCE: usize = 16;

/// The arguments of `agentdex sync`.
#[derive(Args)]
#[command(
    after_help = "With --label, only listings that have those labels are removed, so a team \
    can keep a file for each environment. If any line is refused, nothing is removed and it exits \
    with 1."
)]
pub struct SyncArgs {
    /// A file with one address a line, each with any --visibility and --label after it; `#` starts a comment
    file: PathBuf,

    /// The team whose listings these are [default: the credential's only team]
    #[arg(long)]
    team: Option<Team>,

    #[command(flatten)]
    placement: PlacementArgs,

    /// Say what would change, and change nothing
    #[arg(long)]
    dry_run: bool,

    /// Accept a file with no address, which removes all of the team's listings
    #[arg(long)]
    allow_empty: bool,

    #[command(flatten)]
    server: ServerArgs,
}

/// A line of the file, with all that it asks for.
struct WantedAgent {
    line: AddressLine,
    url: Url,
    placement: PlacementRequest,
}

/// What became of a line.
struct LineOutcome {
    word: &'static str,
    details: String,
    /// The listings that the line stands for, which therefore stay.
    ids: Vec<String>,
}

impl SyncArgs {
    /// Adds and changes the file's agents, and then removes the team's others.
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let mut wanted = self.read_file()?;
        let scope = self.placement.request(&PlacementArgs::default(), None).map_err(WrongUsage)?;
        let client = &RegistryClient::new(self.server)?;
        let mut all_teams = teams(client).await?;
        let team = match self.team {
            Some(team) => team,
            None => only_team(client, &all_teams).await?,
        };
        wanted.iter_mut().for_each(|agent| agent.placement.team = Some(Some(team.clone())));
        // The caller may also manage other teams, whose listings a registration would then move.
        all_teams.insert(team.clone());
        let known = listings_of(client, &all_teams).await?;
        let labels = scope.labels.unwrap_or_default();
        let run =
            SyncRun { client, team: &team, labels: &labels, known: &known, is_dry: self.dry_run };

        let (mut counts, mut named) = (BTreeMap::<&str, usize>::new(), BTreeSet::new());
        let settle = async |agent| (run.settle(agent).await, agent);
        let mut outcomes = stream::iter(&wanted).map(settle).buffered(LINES_AT_ONCE);
        while let Some((outcome, agent)) = outcomes.next().await {
            let LineOutcome { word, details, ids } = outcome?;
            print(&outcome_line(word, &agent.line, &details))?;
            *counts.entry(word).or_default() += 1;
            named.extend(ids);
        }

        let was_refused = counts.contains_key("refused");
        let is_unwanted = |listing: &&Listing| {
            run.manages(listing)
                && !listing.state.is_withdrawn()
                && listing.placement.labels.includes(&labels)
                && !named.contains(&listing.id)
        };
        for listing in known.iter().filter(is_unwanted) {
            let (word, details) = match (was_refused, self.dry_run) {
                // The refused line may be this very listing's, mistyped.
                (true, _) => ("kept", "It is not in the file, but a line was refused.".to_owned()),
                (false, true) => ("removed", name_and_page(client, &listing.name, &listing.id)),
                (false, false) => remove(client, listing).await?,
            };
            print(&outcome_line(word, &listing.card_url, &details))?;
            *counts.entry(word).or_default() += 1;
        }

        let tally = Vec::from_iter(counts.iter().map(|(word, count)| format!("{count} {word}")));
        let tally = if tally.is_empty() { "nothing to do".to_owned() } else { tally.join(", ") };
        eprintln!(
            "{team}: {tally}{}",
            if self.dry_run { " (a dry run changes nothing)" } else { "" }
        );
        Ok(if counts.contains_key("refused") { ExitCode::FAILURE } else { ExitCode::SUCCESS })
    }

    /// Reads the whole file before anything is asked, so that a mistake in it changes nothing.
    fn read_file(&self) -> Result<Vec<WantedAgent>, WrongUsage> {
        let (file, mut wanted) = (self.file.display(), Vec::<WantedAgent>::new());
        let mut places = BTreeMap::new();
        for line in read_list(&self.file)? {
            let wrong = |fault: String| WrongUsage(format!("{file}, {line}: {fault}"));
            let address = Address::parse(&line.url);
            let url = address.map_err(|report| wrong(Error::Unlistable(report).to_string()))?.url;
            let mut placement = self.placement.request(&line.options, None).map_err(wrong)?;
            // A visibility that is left out stays, so that no omission opens a team's listing to all.
            placement.labels.get_or_insert_default();
            let first = *places.entry(identity_of(&url)).or_insert(wanted.len());
            match wanted.get(first) {
                Some(earlier) if earlier.placement != placement => {
                    return Err(wrong(format!(
                        "it is also on {}, with other options",
                        earlier.line
                    )));
                }
                Some(earlier) if earlier.url == url => {}
                _ => wanted.push(WantedAgent { line, url, placement }),
            }
        }
        if wanted.is_empty() && !self.allow_empty {
            let advice = "to remove all of the team's listings, add --allow-empty";
            return Err(WrongUsage(format!("{file} has no address; {advice}")));
        }
        Ok(wanted)
    }
}

async fn only_team(client: &RegistryClient, teams: &BTreeSet<Team>) -> anyhow::Result<Team> {
    // The operator is given other people's teams, and must say which is meant.
    let is_operator = client.get("/api/v1/admin/crawl").await?.status == 200;
    match (teams.first(), teams.len()) {
        (Some(team), 1) if !is_operator => Ok(team.clone()),
        (None, _) if !is_operator => {
            bail!("this credential has no team, so it has nothing to sync")
        }
        _ => Err(WrongUsage("say whose listings these are, with --team".to_owned()).into()),
    }
}

/// One run for one team.
struct SyncRun<'a> {
    client: &'a RegistryClient,
    team: &'a Team,
    /// The labels that say which of the team's listings the file is for.
    labels: &'a Labels,
    /// The listings of all the caller's teams, as they were at the start.
    known: &'a [Listing],
    is_dry: bool,
}

impl SyncRun<'_> {
    fn manages(&self, listing: &Listing) -> bool {
        listing.placement.team.as_ref() == Some(self.team) && service_of(listing).is_none()
    }

    /// Returns a label of the listing's for which the file is meant to have another value.
    fn foreign_label(&self, listing: &Listing) -> Option<String> {
        let mut labels = listing.placement.labels.iter();
        let (name, value) = labels.find(|(name, value)| self.labels.contradicts(name, value))?;
        Some(format!("{name}:{value}"))
    }

    async fn settle(&self, agent: &WantedAgent) -> anyhow::Result<LineOutcome> {
        let is_present = |listing: &&Listing| listing.state != ListingState::Delisted;
        let (mut found, mut name) = (listings_at(self.known, &agent.url), String::new());
        if !found.iter().any(is_present) {
            match CurrentCard::at(self.client, &agent.line.url).await? {
                Ok(card) => {
                    found = card.listings(self.known);
                    if self.is_dry
                        && found.is_empty()
                        && let Some(other) = card.search_for(self.client).await?
                    {
                        let details = managed_by(other.placement.team.as_ref());
                        return Ok(LineOutcome { word: "refused", details, ids: Vec::new() });
                    }
                    name = card.card.name;
                }
                Err(details) if self.is_dry => {
                    return Ok(LineOutcome { word: "refused", details, ids: Vec::new() });
                }
                // Registering may use a team's fetch profile that the operator's check does not.
                Err(_) => {}
            }
        }
        let mut ids = Vec::from_iter(found.iter().map(|listing| listing.id.clone()));
        let listed = found.iter().copied().find(is_present);
        let foreign = found.iter().find(|listing| !self.manages(listing));
        let (word, details) = match (foreign, listed.and_then(|it| self.foreign_label(it))) {
            (Some(other), _) => self.leave(other),
            (_, Some(label)) => (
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
        let word = if is_misplaced(listing, agent) { "changed" } else { "unchanged" };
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
                if is_misplaced(listing, agent) {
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

fn is_misplaced(listing: &Listing, agent: &WantedAgent) -> bool {
    agent.placement.applied_to(&listing.placement) != listing.placement
}

fn managed_by(team: Option<&Team>) -> String {
    match team {
        Some(team) => format!("The team {team} manages this listing."),
        None => "It is listed with no team. Ask the operator to give it to yours.".to_owned(),
    }
}
