//! The circumstances in which a card is judged.

use url::Url;

use crate::model::Reach;

/// Where a card came from, which decides whose keys count and which endpoints are usable.
#[derive(Clone, Copy, Debug)]
pub struct CardSource<'a> {
    pub card_url: Option<&'a Url>,
    /// `Internal` only if the card came from an allowed network, or from a credentialed caller.
    pub reach: Reach,
    /// A JWK Set that the owner or the operator vouches for. No other key then verifies the card.
    pub pinned_jwks: Option<&'a str>,
    /// Makes no request at all.
    pub offline: bool,
}
