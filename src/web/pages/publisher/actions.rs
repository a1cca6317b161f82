//! The forms that manage a listing. Each reports what became of it, going by the listing itself.

use actix_web::post;
use actix_web::web::Data;
use serde::Deserialize;

use super::placement::{TypedPlacement, placed};
use crate::model::{KeyBinding, Listing, ListingState, Principal, origin_of, quoted};
use crate::registry::{
    Access, DeprecationRequest, Deprecations, Error, Listings, Management, Moves, OwnerSessions,
    Pinned, Pinning, Result,
};
use crate::web::pages::PageResult;
use crate::web::pages::context::PageContext;
use crate::web::pages::form::{Form, OWNER_COOKIE, Outcome, cookie, given};
use crate::web::pages::notices::{state_sentence, with_state};
use crate::web::pages::owner_session::acting_manager;
use crate::web::services::service;

#[derive(Clone, Copy, Deserialize)]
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
    Place,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct ManageForm {
    id: String,
    action: Option<ManageAction>,
    jwks: String,
    url: String,
    new_token: String,
    successor: String,
    sunset: String,
    message: String,
    #[serde(flatten)]
    placement: TypedPlacement,
}

/// Does what a form asks for to one listing.
#[post("/manage")]
pub async fn manage(
    context: PageContext,
    listings: Data<Listings>,
    management: Data<Management>,
    pinning: Data<Pinning>,
    deprecations: Data<Deprecations>,
    Form(form): Form<ManageForm>,
) -> PageResult {
    let (manager, id) = (&acting_manager(&context).await?, &form.id);
    let action =
        form.action.ok_or_else(|| Error::Invalid("The form names no `action`.".to_owned()))?;
    // The action itself says why a listing that cannot be read cannot be changed either.
    let before = listings.get(manager, id).await.unwrap_or_default();
    let name = quoted(&before.name);
    let unchanged = |why: &str| Outcome::warning(format!("{name} {why}, so nothing changed."));
    match action {
        ManageAction::Refresh => refreshed(&before, &management.refresh(manager, id).await?)?,
        ManageAction::Pin => pinned(&pinning.pin(manager, id, Some(&form.jwks)).await?, true),
        ManageAction::Unpin => match (pinning.pin(manager, id, None).await?, &before.pins) {
            (after, None) if !after.is_waiting => unchanged("had no pinned keys"),
            (after, _) => pinned(&after, false),
        },
        ManageAction::Delist => match (management.delist(manager, id).await?, before.state) {
            (_, ListingState::Delisted) => unchanged("was delisted already"),
            (_, ListingState::Listed) => {
                Outcome::done(format!("{name} was delisted, and has left search."))
            }
            _ => Outcome::done(format!("{name} was delisted.")),
        },
        ManageAction::Relist => match (management.relist(manager, id).await?, before.state) {
            (after, ListingState::Delisted) => {
                with_state(&format!("{name} is no longer delisted."), &after)
            }
            _ => unchanged("was not delisted"),
        },
        ManageAction::Deprecate => {
            let [successor, sunset, message] =
                [form.successor, form.sunset, form.message].map(Some);
            let request = DeprecationRequest { successor, sunset, message };
            deprecations.deprecate(manager, id, &request).await?;
            Outcome::done(format!("{name} was marked as deprecated."))
        }
        ManageAction::Undeprecate => {
            match (deprecations.undo(manager, id).await?, before.deprecation) {
                (_, Some(_)) => Outcome::done(format!("The deprecation of {name} was taken back.")),
                _ => unchanged("was not deprecated"),
            }
        }
        ManageAction::Place => {
            placed(&before, &management.place(manager, id, &form.placement.in_full()?).await?)
        }
        ManageAction::Move => Box::pin(moved(&context, manager, &before, &form)).await?,
    }
    .into()
}

fn refreshed(before: &Listing, after: &Listing) -> Result<Outcome> {
    let name = quoted(&after.name);
    if let Some(problem) = &after.fetch_problem {
        return Err(Error::Unprocessable(format!(
            "The card of {name} could not be fetched. {problem}"
        )));
    }
    let is_same =
        (&before.digest, &before.waiting_digest) == (&after.digest, &after.waiting_digest);
    let change = if is_same { "has not changed" } else { "has changed" };
    Ok(with_state(&format!("The card of {name} was fetched again, and {change}."), after))
}

fn pinned(Pinned { listing, .. }: &Pinned, has_keys: bool) -> Outcome {
    let (name, signature) = (quoted(&listing.name), &listing.verdict.signature);
    let outcome = match listing.pins_change_at {
        Some(time) => Outcome::warning(format!(
            "Another token pinned the keys of {name}, so they stay as they are until {}.",
            time.format("%-d %B %Y")
        )),
        None if !has_keys => Outcome::done(format!("No key is pinned for {name} now.")),
        None if signature.binding != Some(KeyBinding::Pinned) => Outcome::warning(format!(
            "None of these keys has signed the card of {name}. They are its pins now, so it is not \
             verified until you sign it with one of them, or pin others."
        )),
        None if signature.verified => Outcome::done(format!(
            "The keys were pinned, and one of them verifies the card of {name}."
        )),
        None => Outcome::warning(format!(
            "The keys were pinned, but the card of {name} is still not verified. Its page says why."
        )),
    };
    match listing.state {
        ListingState::Listed => outcome,
        _ => Outcome::warning(format!("{} {}", outcome.text, state_sentence(listing))),
    }
}

/// Moves a listing. A browser whose token is left with nothing to manage takes the new origin's.
async fn moved(
    PageContext { request, settings, .. }: &PageContext,
    manager: &Principal,
    before: &Listing,
    form: &ManageForm,
) -> Result<Outcome> {
    let new_owner = service::<Access>(request).new_owner(given(&form.new_token)).await?;
    let moves = service::<Moves>(request);
    let after = moves.move_listing(manager, &form.id, &form.url, new_owner.as_ref()).await?;
    let (name, url) = (quoted(&after.name), &after.card_url);
    if before.card_url == *url {
        return Ok(Outcome::warning(format!("{name} is at `{url}` already, so nothing moved.")));
    }
    let mut text = format!("{name} has moved to `{url}`, and kept its id.");
    let (Some(old), Some(new)) = (manager.owner(), new_owner) else {
        return Ok(with_state(&text, &after));
    };
    if old.origin == new.origin {
        return Ok(with_state(&text, &after));
    }
    text += &format!(" The token of {} manages it now.", origin_of(&new.origin));
    let (outcome, management) = (with_state(&text, &after), service::<Management>(request));
    if management.owned_listings(manager, None).await.is_ok_and(|left| !left.listings.is_empty()) {
        return Ok(outcome);
    }
    let session = service::<OwnerSessions>(request).open(&form.new_token).await?;
    Ok(outcome.with_cookie(cookie(settings, OWNER_COOKIE, session)).on_page("/manage"))
}
