//! `agentdex sync`: making a team's listings equal a file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::bail;
use clap::Args;
use futures_util::{StreamExt, TryStreamExt, stream};

use super::known::{identity_of, listings_of, teams};
use super::list_file::read_list;
use super::placement::PlacementArgs;
use super::remove::remove;
use super::report::{name_and_page, outcome_line};
use super::sync_lines::{ResolvedLine, WantedAgent, compare_lines};
use super::sync_run::{LineOutcome, SyncRun};
use crate::cli::client::{RegistryClient, ServerArgs};
use crate::cli::terminal::print;
use crate::cli::usage::WrongUsage;
use crate::judge::Address;
use crate::model::{Listing, Rights, Scope, Team};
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

impl SyncArgs {
    /// Adds and changes the file's agents, and then removes the team's others.
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let mut wanted = self.read_file()?;
        let scope = self.placement.request(&PlacementArgs::default(), None).map_err(WrongUsage)?;
        let client = &RegistryClient::new(self.server)?;
        let mut all_teams = teams(client).await?;
        let rights: Rights =
            serde_json::from_value(client.get("/api/v1/rights").await?.success()?)?;
        let team = match self.team {
            Some(team) => team,
            None => only_team(&rights)?,
        };
        wanted.iter_mut().for_each(|agent| agent.placement.team = Some(Some(team.clone())));
        // The caller may also manage other teams, whose listings a registration would then move.
        all_teams.insert(team.clone());
        let known = listings_of(client, &all_teams).await?;
        let labels = scope.labels.unwrap_or_default();
        let run =
            SyncRun { client, rights: &rights, team: &team, labels: &labels, is_dry: self.dry_run };

        let resolve = |agent| ResolvedLine::of(agent, &known, client, &team);
        let mut lines: Vec<_> =
            stream::iter(&wanted).map(resolve).buffered(LINES_AT_ONCE).try_collect().await?;
        compare_lines(&mut lines);

        let (mut counts, mut named) = (BTreeMap::<&str, usize>::new(), BTreeSet::new());
        let settle = async |line| (run.settle(line).await, line);
        let mut outcomes = stream::iter(&lines).map(settle).buffered(LINES_AT_ONCE);
        while let Some((outcome, ResolvedLine { agent, .. })) = outcomes.next().await {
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

/// Returns the one team that a credential publishes for or, for a dry run by a reader, is in.
fn only_team(rights: &Rights) -> anyhow::Result<Team> {
    let widest = rights.teams.values().max();
    let teams = Vec::from_iter(rights.teams.iter().filter(|(_, held)| Some(*held) == widest));
    // The operator manages every team, and must say which is meant.
    match (rights.scope, &teams[..]) {
        (Scope::Read | Scope::Publish, [(team, _)]) => Ok((*team).clone()),
        (Scope::Read | Scope::Publish, []) => {
            bail!("this credential has no team, so it has nothing to sync")
        }
        _ => Err(WrongUsage("say whose listings these are, with --team".to_owned()).into()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::only_team;

    #[test]
    fn a_team_that_is_only_read_does_not_count_beside_one_that_is_published_for() {
        let teams = json!({"hr": "read", "pay": "publish"});
        let rights = json!({"scope": "publish", "teams": teams, "labels": {}});
        assert_eq!(only_team(&serde_json::from_value(rights).unwrap()).unwrap().as_str(), "pay");
    }
}
