//! An owner's listings. The token travels in each form, and the operator needs none.

use actix_web::{HttpResponse, get, post};
use askama::Template;
use serde::Deserialize;

use crate::model::{KeyBinding, Listing, ListingState, Scope};
use crate::registry::{Error, Result};
use crate::web::pages::context::{PageContext, Shell, reply};
use crate::web::pages::form::{Form, given};
use crate::web::pages::words::{self, Marked};

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Action {
    Refresh,
    Pin,
    Unpin,
    Delist,
    Relist,
    Move,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Order {
    token: String,
    id: String,
    action: Option<Action>,
    jwks: String,
    url: String,
    new_token: String,
}

#[derive(Template)]
#[template(path = "publisher/manage.html")]
struct Manage {
    shell: Shell,
    order: Order,
    /// None until a token is accepted.
    listings: Option<Vec<Listing>>,
    done: Option<&'static str>,
    problem: Option<String>,
}

impl Manage {
    /// Whether this action on this listing failed, so that its form opens with what was typed.
    fn has_failed(&self, listing: &Listing, action: Action) -> bool {
        self.problem.is_some() && self.order.id == listing.id && self.order.action == Some(action)
    }
}

#[get("/manage")]
pub async fn manage_form(context: PageContext) -> HttpResponse {
    present(&context, Order { id: context.parameter("id"), ..Order::default() }, Ok(None)).await
}

#[post("/manage")]
pub async fn manage(context: PageContext, Form(order): Form<Order>) -> HttpResponse {
    let outcome = match order.action {
        Some(action) => perform(&context, action, &order).await.map(Some),
        None => Ok(None),
    };
    present(&context, order, outcome).await
}

/// Says what was done.
async fn perform(context: &PageContext, action: Action, order: &Order) -> Result<&'static str> {
    let PageContext { registry, principal, .. } = context;
    let (token, id) = (given(&order.token), &order.id);
    let (outcome, done) = match action {
        Action::Refresh => {
            (registry.refresh(principal, token, id).await, "The card was fetched again.")
        }
        Action::Pin => (
            registry.pin_keys(principal, token, id, Some(&order.jwks)).await,
            "The keys are pinned.",
        ),
        Action::Unpin => {
            (registry.pin_keys(principal, token, id, None).await, "No key is pinned now.")
        }
        Action::Delist => (registry.delist(principal, token, id).await, "The agent is delisted."),
        Action::Relist => (registry.relist(principal, token, id).await, "The agent is back."),
        Action::Move => (
            registry.move_listing(principal, token, id, &order.url, given(&order.new_token)).await,
            "The listing has moved, and kept its id. Its new origin’s token manages it.",
        ),
    };
    match outcome?.fetch_problem {
        Some(problem) if action == Action::Refresh => Err(Error::Unprocessable(problem)),
        _ => Ok(done),
    }
}

async fn present(
    context: &PageContext,
    order: Order,
    outcome: Result<Option<&'static str>>,
) -> HttpResponse {
    let PageContext { registry, principal, .. } = context;
    let listings = match (given(&order.token), given(&order.id)) {
        (Some(token), _) => registry.owned_listings(principal, token).await.map(Some),
        (None, Some(id)) if principal.has(Scope::Admin) => {
            registry.listing(principal, id).await.map(|listing| Some(vec![listing]))
        }
        _ => Ok(None),
    };
    let (done, failure) = outcome.map_or_else(|error| (None, Some(error)), |done| (done, None));
    let (listings, error) = match listings {
        Ok(listings) => (listings, failure),
        Err(error) => (None, failure.or(Some(error))),
    };
    let (shell, problem) =
        (context.shell("Manage your agents"), error.as_ref().map(Error::to_string));
    reply(error.as_ref(), &Manage { shell, order, listings, done, problem })
}
