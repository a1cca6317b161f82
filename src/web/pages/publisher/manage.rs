//! An owner's listings. The token travels in each form, and the operator needs none.

use actix_web::web::Data;
use actix_web::{HttpResponse, get, post};
use askama::Template;
use serde::Deserialize;

use crate::model::{KeyBinding, Listing, ListingPage, ListingState, Principal, Scope};
use crate::registry::{
    Access, DeprecationRequest, Deprecations, Error, Listings, Management, Moves, Pinning, Result,
};
use crate::web::pages::context::{PageContext, Shell, reply};
use crate::web::pages::form::{Form, given};
use crate::web::pages::words::{self, Marked};

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum ManageAction {
    Refresh,
    Pin,
    Unpin,
    Delist,
    Relist,
    Move,
    Deprecate,
    Undeprecate,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ManageForm {
    token: String,
    id: String,
    action: Option<ManageAction>,
    jwks: String,
    url: String,
    new_token: String,
    successor: String,
    sunset: String,
    message: String,
    cursor: String,
}

#[derive(Template)]
#[template(path = "publisher/manage.html")]
struct ManagePage {
    shell: Shell,
    form: ManageForm,
    /// None until a token is accepted.
    page: Option<ListingPage>,
    done: Option<&'static str>,
    problem: Option<String>,
}

impl ManagePage {
    /// Whether this action on this listing failed, so that its form opens with what was typed.
    fn has_failed(&self, listing: &Listing, action: ManageAction) -> bool {
        self.problem.is_some() && self.form.id == listing.id && self.form.action == Some(action)
    }

    /// The successor, sunset and message to show: those that were refused, or else the listing's.
    fn deprecation_fields(&self, listing: &Listing) -> (String, String, String) {
        let ManageForm { successor, sunset, message, .. } = &self.form;
        match listing.deprecation.clone() {
            _ if self.has_failed(listing, ManageAction::Deprecate) => {
                (successor.clone(), sunset.clone(), message.clone())
            }
            Some(it) => {
                let sunset = it.sunset.map(|at| at.date_naive().to_string());
                (
                    it.successor.unwrap_or_default(),
                    sunset.unwrap_or_default(),
                    it.message.unwrap_or_default(),
                )
            }
            None => Default::default(),
        }
    }
}

/// The services that the page calls.
type Services = (
    Data<Access>,
    Data<Management>,
    Data<Moves>,
    Data<Pinning>,
    Data<Listings>,
    Data<Deprecations>,
);

/// Asks for an owner token, or shows the operator one listing.
#[get("/manage")]
pub async fn manage_form(context: PageContext, services: Services) -> HttpResponse {
    present(
        &context,
        &services,
        ManageForm { id: context.parameter("id"), ..ManageForm::default() },
    )
    .await
}

/// Does what the form asks for, and shows the owner's listings.
#[post("/manage")]
pub async fn manage(
    context: PageContext,
    services: Services,
    Form(form): Form<ManageForm>,
) -> HttpResponse {
    present(&context, &services, form).await
}

/// Does what the form asks for, if anything, and says what was done.
async fn perform(
    principal: &Principal,
    services: &Services,
    form: &ManageForm,
) -> Result<Option<&'static str>> {
    let ((access, management, moves, pinning, _, deprecations), id) = (services, &form.id);
    let Some(action) = form.action else { return Ok(None) };
    let (outcome, done) = match action {
        ManageAction::Refresh => {
            (management.refresh(principal, id).await, "The card was fetched again.")
        }
        ManageAction::Pin | ManageAction::Unpin => {
            let jwks = (action == ManageAction::Pin).then_some(&*form.jwks);
            return Ok(Some(match pinning.pin(principal, id, jwks).await?.is_waiting {
                true => "Another token set the pins, so your change waits for seven days.",
                false if jwks.is_some() => "The keys are pinned.",
                false => "No key is pinned now.",
            }));
        }
        ManageAction::Delist => (management.delist(principal, id).await, "The agent is delisted."),
        ManageAction::Relist => (management.relist(principal, id).await, "The agent is back."),
        ManageAction::Deprecate => {
            let [successor, sunset, message] =
                [&form.successor, &form.sunset, &form.message].map(|it| Some(it.clone()));
            let request = DeprecationRequest { successor, sunset, message };
            (deprecations.deprecate(principal, id, &request).await, "The agent is deprecated.")
        }
        ManageAction::Undeprecate => {
            (deprecations.undo(principal, id).await, "The agent is no longer deprecated.")
        }
        ManageAction::Move => {
            let new_owner = access.owner(given(&form.new_token)).await?;
            let moved = moves.move_listing(principal, id, &form.url, new_owner.as_ref()).await;
            (moved, "The listing has moved, and kept its id. Its new origin’s token manages it.")
        }
    };
    match outcome?.fetch_problem {
        Some(problem) if action == ManageAction::Refresh => Err(Error::Unprocessable(problem)),
        _ => Ok(Some(done)),
    }
}

/// Returns the listings to show: an owner's, or the one that the operator has opened.
async fn managed(
    principal: &Principal,
    services: &Services,
    form: &ManageForm,
) -> Result<Option<ListingPage>> {
    let (_, management, _, _, listings, _) = services;
    match (given(&form.token), given(&form.id)) {
        (Some(_), _) => management.owned_listings(principal, given(&form.cursor)).await.map(Some),
        (None, Some(id)) if principal.has(Scope::Admin) => Ok(Some(ListingPage {
            listings: vec![listings.get(principal, id).await?],
            next_cursor: None,
        })),
        _ => Ok(None),
    }
}

async fn present(context: &PageContext, services: &Services, form: ManageForm) -> HttpResponse {
    let (outcome, page) =
        match services.0.as_manager(context.principal.clone(), given(&form.token)).await {
            Ok(principal) => (
                perform(&principal, services, &form).await,
                managed(&principal, services, &form).await,
            ),
            Err(error) => (Err(error), Ok(None)),
        };
    let (done, failure) = outcome.map_or_else(|error| (None, Some(error)), |done| (done, None));
    let (page, error) = match page {
        Ok(page) => (page, failure),
        Err(error) => (None, failure.or(Some(error))),
    };
    let (shell, problem) =
        (context.shell("Manage your agents"), error.as_ref().map(Error::to_string));
    reply(error.as_ref(), &ManagePage { shell, form, page, done, problem })
}
