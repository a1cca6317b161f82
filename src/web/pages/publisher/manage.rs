//! The page of an owner's listings. A team and the operator need no owner token, and open one
//! listing at a time.

use actix_web::get;
use actix_web::web::Data;
use askama::Template;

use super::placement::{PlacementFields, TypedPlacement, placement_sentence};
use crate::model::{KeyBinding, Listing, ListingPage, ListingState, Principal, Scope};
use crate::registry::{Error, Management, Result};
use crate::web::pages::PageResult;
use crate::web::pages::context::{PageContext, Shell, reply};
use crate::web::pages::form::{Fields, given};
use crate::web::pages::owner_session::{OwnerTokenForm, manager};
use crate::web::pages::words::{self, Marked};

#[derive(Template)]
#[template(path = "publisher/manage.html")]
struct ManagePage {
    shell: Shell,
    manager: Principal,
    /// None until a credential is accepted.
    page: Option<ListingPage>,
    problem: Option<String>,
}

impl ManagePage {
    /// Returns whether the manager may change a listing's team, visibility and labels.
    fn may_place(&self, listing: &Listing) -> bool {
        let team = listing.placement.team.as_ref();
        team.map_or(self.manager.has(Scope::Publish), |team| self.manager.acts_for(team))
    }

    /// Returns the successor, sunset and message to show: those that were refused, or else the listing's.
    fn deprecation_fields(&self, listing: &Listing, typed: &Fields) -> (String, String, String) {
        let Some(it) = listing.deprecation.clone().filter(|_| typed.is_empty()) else {
            return ["successor", "sunset", "message"]
                .map(|name| typed.one(name).to_owned())
                .into();
        };
        let sunset = it.sunset.map(|at| at.date_naive().to_string());
        [it.successor, sunset, it.message].map(Option::unwrap_or_default).into()
    }
}

/// Shows the listings that the browser may manage, or asks for an owner token.
#[get("/manage")]
pub async fn manage_page(context: PageContext, management: Data<Management>) -> PageResult {
    let manager = manager(&context).await?;
    let found = managed(&context, &manager, &management).await;
    let (page, error) = found.map_or_else(|error| (None, Some(error)), |page| (page, None));
    let (shell, problem) =
        (context.shell("Manage your agents"), error.as_ref().map(Error::to_string));
    Ok(reply(error.as_ref(), &ManagePage { shell, manager, page, problem }))
}

/// Returns the listings to show: the one that a team or the operator has opened, or an owner's.
async fn managed(
    context: &PageContext,
    manager: &Principal,
    management: &Management,
) -> Result<Option<ListingPage>> {
    let (id, cursor) = (context.parameter("id"), context.parameter("cursor"));
    Ok(match given(&id) {
        Some(id)
            if manager.scope().is_some() && manager.owner().is_none()
                || manager.has(Scope::Admin) =>
        {
            let listings = vec![management.managed_listing(manager, id).await?];
            Some(ListingPage { listings, next_cursor: None })
        }
        _ if manager.owner().is_some() => {
            Some(management.owned_listings(manager, given(&cursor)).await?)
        }
        _ => None,
    })
}
