//! An agent's main page.

use actix_web::{get, web};
use askama::Template;

use super::calling;
use super::charts::{self, percentage};
use super::credentials::{self, Authentication};
use super::examples::LONGEST_EXAMPLE;
use super::frame::*;
use super::snippets::{self, Snippets};
use crate::model::search::AgentResult;
use crate::model::{AuthKind, HealthStatus, KeyBinding, Skill, Uptime, Version};
use crate::registry::search::Search;
use crate::registry::{ListingDetails, Listings};
use crate::web::pages::context::show;
use crate::web::pages::task::VisitorTask;
use crate::web::pages::tile::Tile;

const SIMILAR_SHOWN: usize = 3;
const VERSIONS_SHOWN: usize = 3;
/// Of each version's changes.
const CHANGES_SHOWN: usize = 5;
/// A description with more characters or lines is folded, so that it cannot push the page away.
const DESCRIPTION_SHOWN: (usize, usize) = (320, 4);
/// The rest fold away, and each then takes one line until it is opened.
const SKILLS_IN_FULL: usize = 6;
/// Of a skill's examples, and of its tags. Each is a link, many times the size of its text.
const ENTRIES_SHOWN: usize = 12;

#[derive(Template)]
#[template(path = "agent/overview.html")]
struct Overview {
    shell: Shell,
    listing: Listing,
    facts: [facts::Fact; 5],
    clients: Vec<facts::Fact>,
    authentication: Authentication,
    snippets: Snippets,
    uptime: Uptime,
    versions: Vec<Version>,
    similar: Vec<AgentResult>,
    duplicates: Vec<Listing>,
    is_claimed: bool,
    page_url: String,
    task: VisitorTask,
}

/// Shows an agent's main page.
#[get("/agents/{id}")]
pub async fn overview(
    context: PageContext,
    listings: web::Data<Listings>,
    search: web::Data<Search>,
    id: web::Path<String>,
) -> PageResult {
    let PageContext { principal, .. } = &context;
    let ListingDetails { listing, uptime, mut versions, duplicates, is_claimed } =
        listings.details(principal, &id).await?;
    versions.truncate(VERSIONS_SHOWN);
    for version in &mut versions {
        version.changes.sort_by_key(|change| (!change.breaking, !change.flagged));
    }
    let shell = shell_for(&context, &listing, "");
    Ok(show(&Overview {
        facts: facts::of(&listing, shell.now),
        clients: calling::clients(&listing),
        authentication: credentials::authentication(&listing),
        snippets: snippets::of(&context, &listing),
        // The page goes on without the index.
        similar: search.similar(principal, &id, SIMILAR_SHOWN).await.unwrap_or_default(),
        task: VisitorTask::of(&context),
        page_url: context.url(&format!("/agents/{id}")),
        shell,
        listing,
        uptime,
        versions,
        duplicates,
        is_claimed,
    }))
}

impl Overview {
    /// The skills shown in full, starting with those that the visitor searched for, and the others.
    fn skills(&self) -> (Vec<&Skill>, Vec<&Skill>) {
        let mut first = self.task.in_order(&self.listing.card.skills);
        let in_full = if first.len() <= SKILLS_IN_FULL + 2 { first.len() } else { SKILLS_IN_FULL };
        let others = first.split_off(in_full);
        (first, others)
    }

    fn is_description_folded(&self) -> bool {
        let (text, (characters, lines)) = (&self.listing.card.description, DESCRIPTION_SHOWN);
        text.chars().count() > characters || text.lines().count() > lines
    }

    /// The duplicate that has this id.
    fn duplicate(&self, id: &Option<String>) -> Option<&Listing> {
        self.duplicates.iter().find(|other| Some(&other.id) == id.as_ref())
    }

    /// Whether a valid signature leaves out something under a top-level member with this prefix.
    fn leaves_out(&self, prefix: &str) -> bool {
        self.listing.verdict.signature.uncovered.iter().any(|pointer| pointer.starts_with(prefix))
    }
}
