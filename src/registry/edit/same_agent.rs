//! Two spellings of one agent's address make one listing.

use url::Url;

use super::served::Redirect;
use super::{ListingEdit, ServedCard};
use crate::model::{
    AgentCard, ListingRecord, StoredListing, Visibility, WELL_KNOWN_PATHS, base_path, is_signed,
};
use crate::registry::Result;
use crate::store::Store;

/// Returns the listing that this card already has under any spelling of its URL, other than `except`.
pub(in crate::registry) async fn find_same_agent(
    store: &Store,
    served: &ServedCard,
    except: Option<&str>,
) -> Result<Option<StoredListing>> {
    let (lasting, target) = match &served.redirect {
        Some(Redirect::From(from)) => (from, None),
        Some(Redirect::To(to)) => (&served.url, Some(to)),
        None => (&served.url, None),
    };
    // One address makes one listing, wherever it leads by now.
    if let Some(id) = store.id_fetched_from(lasting).await?.filter(|id| except != Some(id))
        && let Ok(stored) = store.stored_listing(&Visibility::Everything, &id).await?
    {
        return Ok(Some(stored));
    }
    for url in [&served.url].into_iter().chain(target) {
        let near = store.ids_near(url, &served.digest).await?;
        for id in near.iter().filter(|id| except != Some(id)) {
            let stored = store.stored_listing(&Visibility::Everything, id).await?.ok();
            if let Some(stored) = stored.filter(|it| is_same_agent(&it.record, served, url)) {
                return Ok(Some(stored));
            }
        }
    }
    Ok(None)
}

fn is_same_agent(listed: &ListingRecord, served: &ServedCard, new: &Url) -> bool {
    let old = &listed.card_url;
    let Some(card) = &served.report.card else { return false };
    if old == new || listed.digest == served.digest {
        return true;
    }
    let same_name = card.name == listed.card.name;
    let same_endpoint = shares_endpoint(card, &listed.card);
    if listed.state.is_withdrawn() && same_name && same_endpoint {
        return true;
    }
    // Two query strings may be two tenants, and the first must not capture the second. They are one
    // agent only if a caller could not tell them apart.
    let is_alike = if old.query() == new.query() {
        same_name || same_endpoint
    } else {
        same_name && same_endpoint && card.skills == listed.card.skills
    };
    is_alike && base_path(old) == base_path(new)
}

/// Returns whether a card sends callers to one of a listed card's endpoints.
pub(super) fn shares_endpoint(card: &AgentCard, listed: &AgentCard) -> bool {
    card.supported_interfaces.iter().take(16).any(|interface| {
        let mut endpoints = listed.supported_interfaces.iter();
        endpoints.any(|known| (&known.url, &known.tenant) == (&interface.url, &interface.tenant))
    })
}

/// Returns whether the listing should be fetched from where this card was found, from now on.
pub(in crate::registry) fn should_adopt(listed: &ListingEdit, served: &ServedCard) -> bool {
    let (old, new, status) = (&listed.record.card_url, &served.url, &listed.crawl.status);
    let old_is_failing = status.fetch_problem.is_some();
    // A listing keyed by a signed URL that has expired is saved by the address that signs new ones.
    let is_renewed_by = |target: &Url| {
        old_is_failing
            && is_signed(old)
            && (old.origin(), old.path()) == (target.origin(), target.path())
    };
    match &served.redirect {
        // Anyone can redirect to a card, and must not get to choose what its listing fetches next.
        Some(Redirect::From(_)) => return is_renewed_by(new),
        Some(Redirect::To(target)) if is_renewed_by(target) => return true,
        // A card's own address takes over from a redirect to it, unless that address will expire.
        _ if status.redirected_from.is_some() && is_signed(new) => return false,
        _ => {}
    }
    // A failing HTTPS address is no reason to believe plain HTTP, or a query string.
    let is_as_safe = plainness(new).0 >= plainness(old).0 && new.query() == old.query();
    // On some hosts a path in another letter case is another tenant's.
    old == new
        || base_path(old) == base_path(new)
            && (plainness(new) > plainness(old) || old_is_failing && is_as_safe)
}

/// Orders spellings: HTTPS, no query, the current well-known name, then the older one.
fn plainness(url: &Url) -> (bool, bool, [bool; 2]) {
    let well_known = WELL_KNOWN_PATHS.map(|ending| url.path().ends_with(ending));
    (url.scheme() == "https", url.query().is_none(), well_known)
}
