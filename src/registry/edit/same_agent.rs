//! Two spellings of one agent's address make one listing.

use url::Url;

use super::{ListingEdit, ServedCard};
use crate::model::{ListingRecord, StoredListing, Visibility, WELL_KNOWN_PATHS, base_path};
use crate::registry::Result;
use crate::store::Store;

/// Returns the listing that this card already has under any spelling of its URL, other than `except`.
pub(in crate::registry) async fn find_same_agent(
    store: &Store,
    served: &ServedCard,
    except: Option<&str>,
) -> Result<Option<StoredListing>> {
    let near = store.ids_near(&served.url, &served.digest).await?;
    for id in near.iter().filter(|id| except != Some(id)) {
        let stored = store.stored_listing(&Visibility::Everything, id).await?.ok();
        if let Some(stored) = stored.filter(|stored| is_same_agent(&stored.record, served)) {
            return Ok(Some(stored));
        }
    }
    Ok(None)
}

fn is_same_agent(listed: &ListingRecord, served: &ServedCard) -> bool {
    let (old, new) = (&listed.card_url, &served.url);
    let Some(card) = &served.report.card else { return false };
    if old == new || listed.digest == served.digest {
        return true;
    }
    let same_name = card.name == listed.card.name;
    let endpoints = &listed.card.supported_interfaces;
    let same_endpoint = card.supported_interfaces.iter().take(16).any(|interface| {
        endpoints
            .iter()
            .any(|known| (&known.url, &known.tenant) == (&interface.url, &interface.tenant))
    });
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

/// Returns whether the listing should be keyed by `new` from now on.
pub(in crate::registry) fn should_adopt(listed: &ListingEdit, new: &Url) -> bool {
    let old = &listed.record.card_url;
    let old_is_failing = listed.crawl.status.fetch_problem.is_some();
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
