//! `agentdex search`.

use std::process::ExitCode;

use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use serde_json::Value;

use super::display::{table, team, trust};
use crate::cli::client::{RegistryClient, ServerArgs};
use crate::cli::terminal::{plain, print, print_json};
use crate::cli::usage::WrongUsage;
use crate::model::search::{AgentResult, AgentSummary, Filter, Results, SearchQuery, SkillResult};
use crate::model::shortened;

/// The arguments of `agentdex search`.
#[derive(Args)]
#[command(after_help = "Exits with 1 when nothing matches.")]
pub struct SearchArgs {
    /// Keywords, a name or a whole task; with none, everything is listed
    words: Vec<String>,

    /// Give one result a skill
    #[arg(long)]
    skills: bool,

    /// hybrid (words and meaning) or keyword
    #[arg(long, default_value = "hybrid")]
    mode: String,

    /// relevance, newest, oldest, updated or name
    #[arg(long, default_value = "relevance")]
    sort: String,

    /// How many results to show, at most 100
    #[arg(long, short = 'n', value_name = "N", default_value = "10")]
    limit: String,

    /// Go on from an earlier page
    #[arg(long, allow_hyphen_values = true)]
    cursor: Option<String>,

    /// Print the API's answer
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    filters: FilterArgs,

    #[command(flatten)]
    server: ServerArgs,
}

/// One option for each filter, as pairs of its name and a value.
struct FilterArgs(Vec<(&'static str, String)>);

fn option_name(filter: Filter) -> &'static str {
    match filter {
        Filter::CreatedAfter => "created-after",
        Filter::UpdatedAfter => "updated-after",
        Filter::AllTags => "all-tags",
        _ => filter.as_str(),
    }
}

impl Args for FilterArgs {
    fn augment_args(command: Command) -> Command {
        command.args(Filter::ALL.iter().map(|&filter| {
            let mut help = filter.description().trim_end_matches('.').replace('`', "");
            if !filter.fixed_values().is_empty() {
                help += &format!(": {}", filter.fixed_values().join(", "));
            }
            let option = Arg::new(filter.as_str()).long(option_name(filter)).value_name("VALUE");
            let option = option.action(ArgAction::Append).help(help);
            let option = option.help_heading("Filters (repeat one for alternatives)");
            match filter {
                Filter::Verified => {
                    option.num_args(0..=1).require_equals(true).default_missing_value("true")
                }
                _ => option,
            }
        }))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for FilterArgs {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = |&name: &&'static str| {
            matches.get_many::<String>(name).into_iter().flatten().map(move |it| (name, it.clone()))
        };
        Ok(Self(Filter::NAMES.iter().flat_map(given).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|given| *self = given)
    }
}

impl SearchArgs {
    /// Searches the registry and prints the results.
    pub async fn run(self) -> anyhow::Result<ExitCode> {
        let settings = [
            ("q", self.words.join(" ")),
            ("mode", self.mode),
            ("sort", self.sort),
            ("limit", self.limit),
            ("cursor", self.cursor.unwrap_or_default()),
        ];
        let query = SearchQuery::from_pairs(settings.into_iter().chain(self.filters.0))
            .map_err(|error| WrongUsage(error.0))?;
        let kind = if self.skills { "skills" } else { "agents" };
        let path = format!("/api/v1/{kind}?{}", query.to_query_string());
        let answer = RegistryClient::new(self.server)?.get(&path).await?.success()?;
        let outcome = if answer["total"] == 0 { ExitCode::FAILURE } else { ExitCode::SUCCESS };
        if self.json {
            print_json(&answer.to_string())?;
        } else if self.skills {
            print_page(answer, "SKILL", skill_row)?;
        } else {
            print_page(answer, "AGENT", agent_row)?;
        }
        Ok(outcome)
    }
}

type Row = [String; 7];

fn print_page<T: serde::de::DeserializeOwned>(
    answer: Value,
    kind: &str,
    row: fn(&T) -> Row,
) -> anyhow::Result<()> {
    let page: Results<T> = serde_json::from_value(answer)?;
    if page.results.is_empty() {
        eprintln!("Nothing matches.");
        return Ok(());
    }
    let header = [kind, "ID", "HEALTH", "SIGNATURE", "TEAM", "LABELS", "ABOUT"].map(str::to_owned);
    let rows = Vec::from_iter(page.results.iter().map(row));
    // A registry without teams or labels gets no columns for them.
    let is_shown = |column: &usize| {
        !matches!(&*header[*column], "TEAM" | "LABELS")
            || rows.iter().any(|row| !row[*column].is_empty())
    };
    let columns = Vec::from_iter((0..header.len()).filter(is_shown));
    let cells = |row: &Row| Vec::from_iter(columns.iter().map(|&column| row[column].clone()));
    print(&table([&header].into_iter().chain(&rows).map(cells), None))?;
    let more =
        page.next_cursor.map(|cursor| format!("; for more, add --cursor={}", plain(&cursor)));
    eprintln!("{} of {}{}", page.results.len(), page.total, more.unwrap_or_default());
    Ok(())
}

fn agent_row(result: &AgentResult) -> Row {
    let skills = result.matched_skills.iter().flatten().map(|skill| &*skill.name);
    let skills = skills.collect::<Vec<_>>().join(", ");
    let about = if skills.is_empty() { &result.agent.description } else { &skills };
    row(&result.agent.name, &result.agent, result.weak, about)
}

fn skill_row(result: &SkillResult) -> Row {
    row(&result.skill.name, &result.agent, result.weak, &result.skill.description)
}

fn row(name: &str, agent: &AgentSummary, weak: Option<bool>, about: &str) -> Row {
    let doubt = if weak == Some(true) { "(weak match) " } else { "" };
    let warning = if agent.deprecation.is_some() { "(deprecated) " } else { "" };
    [
        shortened(name, 32),
        agent.id.clone(),
        agent.health.status.to_string(),
        trust(agent.signature.status, agent.signature.verified),
        team(&agent.placement),
        shortened(&agent.placement.labels.to_string(), 44),
        shortened(&format!("{warning}{doubt}{about}"), 44),
    ]
}
