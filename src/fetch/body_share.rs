//! The memory that large answers may take while they arrive.
//!
//! A host can send most of a large document and then stall. Without a limit, the number of fetches
//! that may run at once would let a few hosts fill the node's memory that way.

use std::sync::Arc;

use url::Url;

use super::error::FetchError;
use crate::model::{Share, ShareLimits, Shares, site_of};

/// An answer of up to this size takes no share, so that full shares stop no real card.
const SMALL_BYTES: usize = 256 << 10;
const LIMITS: ShareLimits = ShareLimits { each: 32 << 20, total: 128 << 20 };

/// One answer's part of its site's share. It is given back when this is dropped.
pub(super) struct BodyShare {
    sites: Arc<Shares<String>>,
    url: Url,
    held: Option<Share<String>>,
}

impl BodyShare {
    /// Returns a share that holds nothing yet, for the answer from a URL.
    pub fn new(sites: &Arc<Shares<String>>, url: Url) -> Self {
        Self { sites: sites.clone(), url, held: None }
    }

    /// Takes room for `max_bytes` once the bytes that have been read make the answer a large one.
    pub fn cover(&mut self, read: usize, max_bytes: usize) -> Result<(), FetchError> {
        if read > SMALL_BYTES && self.held.is_none() {
            let share = self.sites.acquire(site_of(&self.url).to_owned(), max_bytes, LIMITS);
            self.held = Some(share.map_err(|_| FetchError::NoRoom)?);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_sites_large_answers_leave_room_for_small_ones_and_for_other_sites() {
        let sites = Arc::default();
        let read = |host: &str, bytes| {
            let mut share = BodyShare::new(&sites, format!("https://{host}").parse().unwrap());
            share.cover(bytes, 8 << 20).map(|()| share)
        };
        let stalled = ["a", "b", "c", "d"].map(|it| read(&format!("{it}.one.example"), 1 << 20));
        assert!(stalled.iter().all(Result::is_ok));
        assert_eq!(read("e.one.example", 1 << 20).err(), Some(FetchError::NoRoom));
        assert!(read("e.one.example", SMALL_BYTES).is_ok() && read("two.example", 1 << 20).is_ok());
        drop(stalled);
        assert!(read("e.one.example", 1 << 20).is_ok());
    }
}
