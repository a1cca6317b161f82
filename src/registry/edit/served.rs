//! A listable card, as an origin served it.

use bytes::Bytes;
use url::Url;

use crate::fetch::Downloaded;
use crate::judge::Inspection;
use crate::model::{Report, format};
use crate::registry::{Error, Result};

/// A listable card with its bytes and the report on it.
#[derive(Clone)]
pub(in crate::registry) struct ServedCard {
    pub url: Url,
    pub redirect: Option<Redirect>,
    pub internal: bool,
    /// A stored credential fetched it.
    pub is_protected: bool,
    pub body: Bytes,
    pub digest: String,
    pub report: Report,
}

/// The other end of a temporary redirect that led to a card.
#[derive(Clone)]
pub(in crate::registry) enum Redirect {
    /// This URL on another origin led to the card's.
    From(Url),
    /// The card's URL led to this one on its own origin.
    To(Url),
}

impl ServedCard {
    /// Joins a download and the report on it.
    pub fn of(page: &Downloaded, report: Report) -> Self {
        let (url, body) = (page.url.clone(), page.body.clone());
        let from = page.redirected_from.clone().map(Redirect::From);
        let redirect = from.or(page.served_at.clone().map(Redirect::To));
        let (internal, is_protected) = (page.internal, page.credential.is_some());
        Self { url, redirect, internal, is_protected, digest: format::digest(&body), body, report }
    }

    /// Returns the card that an inspection found, or the refusal that a submitter gets.
    pub fn found(inspection: Inspection) -> Result<(Downloaded, Self)> {
        crate::registry::fetch_limits::require_all_fetches()?;
        match (inspection.page, inspection.error) {
            (Some(page), _) if inspection.report.listable => {
                let served = Self::of(&page, inspection.report);
                Ok((page, served))
            }
            (_, Some(error)) if error.is_local() => Err(Error::Unavailable(error.to_string())),
            _ => Err(Error::Unlistable(Box::new(inspection.report))),
        }
    }

    /// Returns the agent's name.
    pub fn name(&self) -> &str {
        self.report.card.as_ref().map_or("", |card| &card.name)
    }
}
