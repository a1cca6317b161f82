//! Public keys by name, read from a JWK Set.

use serde_json::{Value, json};

use super::PublicKey;
use crate::model::format::{Document, JsonExcess, JsonLimits};

/// The size limit of a key set or a DID document. Room for dozens of RSA keys with their
/// certificate chains.
pub const MAX_KEY_SET_BYTES: usize = 256 << 10;
pub(super) const MAX_KEYS: usize = 256;
/// Each key with a signature's `kid` is tried against every profile.
const MAX_KEYS_PER_KID: usize = 4;

/// Public keys, each under its `kid`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct KeySet {
    pub(super) keys: Vec<(String, PublicKey)>,
}

/// Why a key set cannot be read, pinned or added to.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum KeySetError {
    #[error("the key set is larger than the limit of 256 KiB and {MAX_KEYS} keys")]
    TooLarge,
    #[error("the key set is refused: {0}")]
    Excess(JsonExcess),
    #[error("the key set is not JSON: {0}")]
    NotJson(String),
    #[error("this is no JWK Set: it needs a `keys` array, as in {{\"keys\": [{{\"kty\": …}}]}}")]
    NotASet,
    #[error("this is not the DID's document: its `id` must be the DID")]
    OtherDid,
    #[error("the key set holds no key")]
    Empty,
    #[error(
        "key {0} is a private or secret key, which must never leave its owner; give the public key set, such as the jwks.json from `agentdex keygen`"
    )]
    Private(usize),
    #[error("it has a key `{0}` already")]
    KidTaken(String),
    #[error("key {0} has no `kid`, so no signature can name it")]
    NoKid(usize),
    #[error(
        "key {0} cannot verify signatures; use an Ed25519, Ed448, EC or RSA (2048 to 8192 bits) public key for `sig`"
    )]
    Unusable(usize),
}

impl KeySet {
    /// Reads a published set. A key that cannot be read is skipped, as RFC 7517 asks.
    pub fn parse(bytes: &[u8]) -> Result<Self, KeySetError> {
        let named =
            |jwk: &Value| Some((jwk["kid"].as_str()?.to_owned(), PublicKey::from_jwk(jwk)?));
        Ok(Self { keys: jwks_in(&read_json(bytes)?)?.iter().filter_map(named).collect() })
    }

    /// Returns the first few keys that have this `kid`.
    pub fn named<'s>(&'s self, kid: &'s str) -> impl Iterator<Item = &'s PublicKey> {
        let named = self.keys.iter().filter(move |(name, _)| name == kid);
        named.map(|(_, key)| key).take(MAX_KEYS_PER_KID)
    }

    /// Estimates the memory that the set takes, which can be many times the size of its document.
    pub fn footprint(&self) -> usize {
        self.keys.iter().map(|(name, key)| name.len() + key.footprint()).sum()
    }
}

/// Checks a JWK Set that its owner wants pinned, and returns it as compact JSON.
pub fn validate_pinned_jwks(text: &str) -> Result<String, KeySetError> {
    let set = read_json(text.as_bytes())?;
    let jwks = public_jwks_in(&set)?;
    for (jwk, number) in jwks.iter().zip(1..) {
        PublicKey::from_jwk(jwk)
            .filter(PublicKey::is_usable)
            .ok_or(KeySetError::Unusable(number))?;
        jwk["kid"].as_str().ok_or(KeySetError::NoKid(number))?;
    }
    match jwks {
        [] => Err(KeySetError::Empty),
        _ => Ok(json!({ "keys": jwks }).to_string()),
    }
}

/// Returns a published JWK Set with one more key. Whatever else it holds is kept, usable here or
/// not.
pub fn with_key_added(published: &[u8], jwk: Value) -> Result<Value, KeySetError> {
    let mut set = read_json(published)?;
    let mut jwks = public_jwks_in(&set)?.to_vec();
    if let Some(kid) = jwk["kid"].as_str().filter(|&kid| jwks.iter().any(|old| old["kid"] == kid)) {
        return Err(KeySetError::KidTaken(kid.to_owned()));
    }
    jwks.push(jwk);
    if !set["keys"].is_array() {
        set = json!({});
    }
    set["keys"] = jwks.into();
    Ok(set)
}

pub(super) fn read_json(bytes: &[u8]) -> Result<Value, KeySetError> {
    if bytes.len() > MAX_KEY_SET_BYTES {
        return Err(KeySetError::TooLarge);
    }
    JsonLimits::MESSAGE.check(bytes).map_err(KeySetError::Excess)?;
    let document = Document::parse(bytes).map_err(|e| KeySetError::NotJson(e.to_string()))?;
    serde_json::to_value(document.root).map_err(|e| KeySetError::NotJson(e.to_string()))
}

fn public_jwks_in(set: &Value) -> Result<&[Value], KeySetError> {
    let jwks = jwks_in(set)?;
    match jwks.iter().position(|jwk| !jwk["d"].is_null() || !jwk["k"].is_null()) {
        Some(index) => Err(KeySetError::Private(index + 1)),
        None => Ok(jwks),
    }
}

/// A lone JWK counts as a set of one.
pub(super) fn jwks_in(set: &Value) -> Result<&[Value], KeySetError> {
    match set["keys"].as_array() {
        Some(jwks) if jwks.len() > MAX_KEYS => Err(KeySetError::TooLarge),
        Some(jwks) => Ok(jwks),
        None if set["kty"].is_string() => Ok(std::slice::from_ref(set)),
        None => Err(KeySetError::NotASet),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_set_or_did_document_of_too_many_values_is_refused() {
        let text = format!(r#"{{"keys": [], "a": [{}0]}}"#, "[],".repeat(20_000));
        assert_eq!(
            read_json(text.as_bytes()),
            Err(KeySetError::Excess(JsonExcess::Values(20_000)))
        );
    }
}
