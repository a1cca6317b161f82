//! Pinned keys, and who may change them.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use super::{Time, origin_of};

/// How long someone who has only the web server waits for a change of pins.
pub const PIN_WAITING_PERIOD: Duration = Duration::from_secs(7 * 24 * 3600);

/// The pinned keys by which one card is judged.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PinnedKeys<'a> {
    None,
    /// A JWK Set that the owner or the operator vouches for. No other key then verifies the card.
    Set(&'a str),
    /// The pins were set for another origin than the one that serves the card, so no key verifies it.
    OfOtherOrigin,
}

/// The keys that alone make a listing `verified`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pins {
    /// A JWK Set.
    pub jwks: String,
    /// None for the operator's pins.
    pub holder: Option<PinHolder>,
    pub request: Option<PinRequest>,
}

/// The owner who set some pins.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PinHolder {
    /// The proof behind the token that can change them at once.
    pub proof: String,
    /// The origin that they vouch for.
    pub origin: String,
}

/// A change of pins that was asked for with another token than the one that set them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PinRequest {
    /// None removes the pins.
    pub jwks: Option<String>,
    /// The proof behind the token that asked.
    pub proof: String,
    pub effective_at: Time,
}

/// Returns the `kid` and the type of each key in a JWK Set.
pub fn keys_in(jwks: &str) -> Vec<(String, String)> {
    let set: Value = serde_json::from_str(jwks).unwrap_or_default();
    let text = |value: &Value| value.as_str().map(str::to_owned);
    let describe =
        |key: &Value| Some((text(&key["kid"])?, text(&key["crv"]).or(text(&key["kty"]))?));
    set["keys"].as_array().into_iter().flatten().filter_map(describe).collect()
}

impl Pins {
    /// Returns the keys for a card served at this URL. After a redirect to another origin, an owner's
    /// pins still shut other keys out but vouch for nothing, or they could borrow that origin's name.
    pub fn keys_at(&self, card_url: &Url) -> PinnedKeys<'_> {
        match &self.holder {
            Some(holder) if holder.origin != origin_of(card_url) => PinnedKeys::OfOtherOrigin,
            _ => PinnedKeys::Set(&self.jwks),
        }
    }
}
