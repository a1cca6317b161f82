//! Agents side by side, each with the skill that fits the visitor's search.

use actix_web::{get, web};
use askama::Template;

use super::facets::tags_in;
use super::location::{MOST_COMPARED, SearchLocation};
use crate::model::search::{AgentResult, Filter, MAX_LIMIT, SearchQuery};
use crate::model::{Listing, ListingState, Principal, Skill, Uptime};
use crate::registry::search::Search;
use crate::registry::{Error, Listings, Result};
use crate::web::pages::agent::{capabilities, percentage};
use crate::web::pages::context::{PageContext, Shell, show};
use crate::web::pages::facts::{self, Fact};
use crate::web::pages::identicon::Identicon;
use crate::web::pages::task::VisitorTask;
use crate::web::pages::{PageResult, words};

const SKILLS_SHOWN: usize = 10;
const CANDIDATES_SHOWN: usize = 4;

#[derive(Template)]
#[template(path = "browse/compare.html")]
struct Comparison {
    shell: Shell,
    /// Its picks are the agents that are shown.
    location: SearchLocation,
    columns: Vec<Column>,
    /// The ids that were asked for, and name no listing that the visitor may see.
    missing: Vec<String>,
    /// More were chosen than are shown.
    is_cut: bool,
    /// Agents that one click adds.
    candidates: Vec<AgentResult>,
}

struct Column {
    listing: Listing,
    facts: [Fact; 5],
    uptime: Uptime,
    task: VisitorTask,
    /// The search found it only as a loose match.
    is_weak: bool,
}

impl Column {
    fn best_skill(&self) -> Option<&Skill> {
        self.task.best(&self.listing.card.skills)
    }

    /// Returns the media types that the best skill accepts and produces, or else the card's.
    fn modes(&self) -> [String; 2] {
        let (card, skill) = (&self.listing.card, self.best_skill());
        let either = |own: Option<&Vec<String>>, default| {
            own.filter(|own| !own.is_empty()).unwrap_or(default).join(", ")
        };
        [
            either(skill.map(|skill| &skill.input_modes), &card.default_input_modes),
            either(skill.map(|skill| &skill.output_modes), &card.default_output_modes),
        ]
    }
}

impl Comparison {
    fn facts_on(&self, subject: &str) -> impl Iterator<Item = &Fact> {
        let all = self.columns.iter().flat_map(|column| &column.facts);
        all.filter(move |fact| fact.subject == subject)
    }

    fn has_task(&self) -> bool {
        !self.location.query.q.is_empty() || self.columns.iter().any(|it| it.best_skill().is_some())
    }

    /// Returns a link to the comparison without an agent that it has, or with one that it lacks.
    fn toggled(&self, id: &str) -> String {
        let mut location = self.location.clone();
        location.picks.retain(|other| other != id);
        if location.picks.len() == self.location.picks.len() {
            location.picks.push(id.to_owned());
        }
        location.link(|_| {})
    }

    fn results(&self) -> String {
        self.location.at("/").link(|_| {})
    }
}

/// Shows the chosen agents side by side.
#[get("/compare")]
pub async fn compare(
    context: PageContext,
    listings: web::Data<Listings>,
    search: web::Data<Search>,
) -> PageResult {
    let PageContext { principal, .. } = &context;
    let shell = context.shell("Compare agents");
    let mut location = SearchLocation::of(&context, "/compare")?;
    let (mut columns, mut missing, mut is_cut) = (Vec::new(), Vec::new(), false);
    for id in std::mem::take(&mut location.picks) {
        match listings.state(principal, &id).await {
            // A saved comparison outlives one of its agents.
            Err(Error::NotFound | Error::Gone(_)) => missing.push(id),
            Err(error) => return Err(error.into()),
            Ok(_) if columns.len() == MOST_COMPARED => is_cut = true,
            Ok(_) => {
                let listing = listings.get(principal, &id).await?;
                let (task, is_weak) =
                    task_for(&listing, &location.query, principal, &search).await?;
                columns.push(Column {
                    task,
                    is_weak,
                    uptime: listings.uptime(principal, &id).await?,
                    facts: facts::of(&listing, shell.now),
                    listing,
                });
                location.picks.push(id);
            }
        }
    }
    let candidates = candidates(&location, principal, &search).await;
    Ok(show(&Comparison { shell, location, columns, missing, is_cut, candidates }))
}

/// Finds the skills of one agent that a search is about: by its words, or else by its tags. It
/// also says whether the match is loose.
async fn task_for(
    listing: &Listing,
    asked: &SearchQuery,
    principal: &Principal,
    search: &Search,
) -> Result<(VisitorTask, bool)> {
    if asked.q.is_empty() {
        let wanted: Vec<_> = tags_in(&asked.filters).collect();
        let is_wanted = |tag: &String| wanted.contains(&&Filter::Tag.canonical(tag));
        let tagged = listing.card.skills.iter().filter(|skill| skill.tags.iter().any(is_wanted));
        return Ok((VisitorTask::new("", tagged.map(|skill| &skill.id)), false));
    }
    let mut query =
        SearchQuery { limit: MAX_LIMIT, mode: asked.mode, ..SearchQuery::new(&asked.q) };
    let of_skills = asked
        .filters
        .pairs()
        .filter(|&(filter, _)| filter.is_of_skills() || filter == Filter::AllTags);
    for (filter, value) in
        of_skills.chain([(Filter::Name, &*listing.name), (Filter::Host, &listing.host)])
    {
        query.filters.add(filter, value)?;
    }
    let found = search.search_agents(principal, &query).await?.results;
    let own = found.into_iter().find(|result| result.agent.id == listing.id);
    let AgentResult { matched_skills, weak, .. } = own.unwrap_or_default();
    let ids = matched_skills.iter().flatten().map(|skill| &skill.id);
    Ok((VisitorTask::new(&asked.q, ids), weak == Some(true)))
}

/// Returns the search's best other results or, with no search, the agents most like the first.
async fn candidates(
    location: &SearchLocation,
    principal: &Principal,
    search: &Search,
) -> Vec<AgentResult> {
    let SearchLocation { query, picks, .. } = location;
    let limit = CANDIDATES_SHOWN + picks.len();
    let found = match picks.first() {
        _ if picks.len() == MOST_COMPARED => return Vec::new(),
        _ if !query.q.is_empty() || !query.filters.is_empty() => {
            let query =
                SearchQuery { limit, filters: query.filters.clone(), ..SearchQuery::new(&query.q) };
            search.search_agents(principal, &query).await.map(|found| found.results)
        }
        Some(first) => search.similar(principal, first, limit).await,
        None => return Vec::new(),
    };
    // The page goes on without them.
    let found = found.unwrap_or_default().into_iter();
    found.filter(|result| !picks.contains(&result.agent.id)).take(CANDIDATES_SHOWN).collect()
}
