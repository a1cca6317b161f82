//! Two spellings of one agent's address make one listing.

use url::Url;

use super::draft::{ListingEdit, Served};
use super::{Registry, Result};
use crate::model::{ListingRecord, StoredListing, WELL_KNOWN_PATHS, base_path};

impl Registry {
    /// The listing that this card already has under any spelling of its URL, other than `except`.
    pub(super) async fn twin(
        &self,
        served: &Served,
        except: Option<&str>,
    ) -> Result<Option<StoredListing>> {
        let near = self.store.entries_near(&served.url, &served.digest).await?;
        let mut others = near.into_iter().filter(|entry| except != Some(&entry.record.id));
        Ok(others.find(|entry| is_twin(&entry.record, served)))
    }
}

fn is_twin(listed: &ListingRecord, served: &Served) -> bool {
    let (old, new) = (&listed.card_url, &served.url);
    let Some(card) = &served.report.card else { return false };
    if old == new {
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
    match (old.query(), new.query()) {
        // Two query strings may be two tenants, and the first must not capture the second.
        (Some(old), Some(new)) if old != new => false,
        (old_query, new_query) if old_query == new_query && base_path(old) == base_path(new) => {
            same_name || same_endpoint
        }
        _ => listed.digest == served.digest,
    }
}

/// Whether the listing should be keyed by `new` from now on.
pub(super) fn should_adopt(twin: &ListingEdit, new: &Url) -> bool {
    let old = &twin.record.card_url;
    let old_is_failing = twin.watch.status.fetch_problem.is_some();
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
