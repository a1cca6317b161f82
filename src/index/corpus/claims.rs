//! What an agent has that another may lay claim to: its name and its endpoints.

use serde::{Deserialize, Serialize};
use url::Url;

use crate::index::hash::{fingerprint, fingerprint_of};
use crate::index::lookalike::appearance;
use crate::model::search::SearchDocument;
use crate::model::{Interface, UNNAMED, controls};

/// A card can name very many endpoints, and each key costs memory.
const MAX_OWN_ENDPOINTS: usize = 16;

/// Hashes of an agent's name and endpoints.
#[derive(Default, Serialize, Deserialize)]
pub struct ClaimKeys {
    /// Its name as a reader sees it, unless that is blank.
    pub name: Option<u64>,
    /// The endpoints that only the publisher of its card could be running.
    pub own_endpoints: Box<[u64]>,
    /// Its preferred endpoint, unless that is one of its own.
    pub borrowed_endpoint: Option<u64>,
    /// Its card is at a well-known path, where a tenant of a shared host could not have put it.
    is_well_known: bool,
    is_verified: bool,
}

impl ClaimKeys {
    /// Works out a document's keys.
    pub fn of(document: &SearchDocument) -> Self {
        let card_url = Url::parse(&document.card_url).ok();
        let key = |interface: &Interface| {
            let url = interface.http_url()?;
            let place = (url.host_str(), url.port(), url.path().trim_end_matches('/'));
            let is_own = card_url.as_ref().is_some_and(|it| controls(it, &url));
            Some((fingerprint_of(&(place, &interface.tenant)), is_own))
        };
        let is_well_known = card_url.as_ref().is_some_and(|it| it.path().contains("/.well-known/"));
        let own = document
            .interfaces
            .iter()
            .take(if is_well_known { MAX_OWN_ENDPOINTS } else { 1 })
            .filter_map(key);
        let borrowed = document.interfaces.first().and_then(key).filter(|(_, is_own)| !is_own);
        let name = Some(appearance(&document.name)).filter(|name| !name.is_empty());
        Self {
            name: name.filter(|_| document.name != UNNAMED).map(fingerprint),
            own_endpoints: own.filter_map(|(key, is_own)| is_own.then_some(key)).collect(),
            borrowed_endpoint: borrowed.map(|(key, _)| key),
            is_well_known,
            is_verified: document.signature.verified,
        }
    }

    /// Returns whether this agent's preferred endpoint is the other's own. A card in a plain file
    /// may be a tenant's, so it takes no endpoint from a verified one.
    pub fn borrows_from(&self, other: &Self) -> bool {
        self.borrowed_endpoint.is_some_and(|key| other.own_endpoints.contains(&key))
            && (other.is_well_known || !self.is_verified)
    }
}
