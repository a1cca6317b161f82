//! The page of a team's agents.

use std::collections::BTreeSet;

use actix_web::get;
use actix_web::web::Data;
use askama::Template;

use crate::model::{ListingPage, ListingState, Principal, Team};
use crate::registry::{Error, Management};
use crate::web::pages::PageResult;
use crate::web::pages::context::{PageContext, Shell, reply};
use crate::web::pages::form::given;
use crate::web::pages::words::Marked;

#[derive(Template)]
#[template(path = "publisher/teams.html")]
struct TeamsPage {
    shell: Shell,
    principal: Principal,
    teams: BTreeSet<Team>,
    /// The team that is shown, with a page of its listings. None for a caller with no team.
    shown: Option<(Team, ListingPage)>,
}

/// Shows the listings of one of the caller's teams, in every state.
#[get("/teams")]
pub async fn teams_page(context: PageContext, management: Data<Management>) -> PageResult {
    let (principal, cursor) = (context.principal.clone(), context.parameter("cursor"));
    let teams = management.teams(&principal).await?;
    let asked = given(&context.parameter("team")).map(str::parse).transpose();
    let asked = asked.map_err(|fault| Error::Invalid(format!("{fault}.")))?;
    let mut shown = None;
    if let Some(team) = asked.or_else(|| teams.first().cloned()) {
        let page = management.team_listings(&principal, &team, given(&cursor)).await?;
        shown = Some((team, page));
    }
    Ok(reply(None, &TeamsPage { shell: context.shell("My teams"), principal, teams, shown }))
}
