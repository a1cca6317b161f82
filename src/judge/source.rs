//! The circumstances in which a card is judged.

use url::Url;

use crate::fetch::ProfileAccess;
use crate::model::{PinnedKeys, Reach};

/// Where a card came from, which decides whose keys count and which endpoints are usable.
#[derive(Clone, Copy, Debug)]
pub struct CardSource<'a> {
    pub card_url: Option<&'a Url>,
    /// `Internal` only if the card came from an allowed network, or from a credentialed caller.
    pub reach: Reach,
    /// The fetch profiles with which its keys may be fetched.
    pub access: &'a ProfileAccess,
    pub pins: PinnedKeys<'a>,
    /// Makes no request at all.
    pub offline: bool,
}

impl CardSource<'_> {
    /// Returns the source of a card that no URL served, such as a file or pasted text.
    pub fn without_origin(reach: Reach) -> Self {
        const NO_ACCESS: &ProfileAccess = &ProfileAccess::NONE;
        Self { card_url: None, reach, access: NO_ACCESS, pins: PinnedKeys::None, offline: false }
    }
}
