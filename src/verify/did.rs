//! Keys named by a `did:key` or a `did:web`.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64URL;
use josekit::jwk::alg::ec::{EcCurve, EcKeyPair};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use url::Url;

use super::key_set::{MAX_KEYS, read_json};
use super::{KeySet, KeySetError, PublicKey};

/// Base58 takes quadratic time, and no supported key is longer.
const MAX_BASE58_BYTES: usize = 128;

/// Returns the DID in a `kid` such as `did:web:example.com#key-1`.
pub fn without_fragment(kid: &str) -> &str {
    kid.split_once('#').map_or(kid, |(did, _)| did)
}

/// Returns the key that a `did:key` spells out.
pub fn embedded_key(kid: &str) -> Option<PublicKey> {
    multibase_key(without_fragment(kid).strip_prefix("did:key:")?)
}

/// Returns the URL at which the document of a `did:web` is served.
pub fn document_url(kid: &str) -> Option<Url> {
    let name = without_fragment(kid).strip_prefix("did:web:")?;
    let (host, path) = name.split_once(':').unwrap_or((name, ".well-known"));
    let host = percent_decode_str(host).decode_utf8().ok()?;
    if host.contains(['/', '\\', '@', '?', '#']) || path.contains(['/', '\\', '?']) {
        return None;
    }
    Url::parse(&format!("https://{host}/{}/did.json", path.replace(':', "/"))).ok()
}

/// Reads the signing keys of a DID document, each under its full id and under the bare DID.
pub fn document_keys(did: &str, bytes: &[u8]) -> Result<KeySet, KeySetError> {
    let document = read_json(bytes)?;
    if document["id"] != did {
        return Err(KeySetError::OtherDid);
    }
    let full_id = |id: &Value| {
        let id = id.as_str()?;
        let fragment = id.strip_prefix(did).unwrap_or(id);
        fragment.starts_with('#').then(|| format!("{did}{fragment}"))
    };
    let list = |name: &str| document[name].as_array().map_or(&[][..], Vec::as_slice);
    let (methods, assertions) = (list("verificationMethod"), list("assertionMethod"));
    if methods.len().max(assertions.len()) > MAX_KEYS {
        return Err(KeySetError::TooLarge);
    }
    let asserting: foldhash::HashSet<_> = assertions.iter().filter_map(full_id).collect();
    // A document that says which keys make assertions has ruled out the others.
    let may_assert = |method: &&Value| {
        document["assertionMethod"].is_null()
            || full_id(&method["id"]).is_some_and(|id| asserting.contains(&id))
    };
    let methods = methods.iter().filter(may_assert).chain(assertions);
    let keys = methods.filter_map(|method| Some((full_id(&method["id"])?, method_key(method)?)));
    let keys = keys.flat_map(|(id, key)| [(id, key.clone()), (did.to_owned(), key)]);
    Ok(KeySet { keys: keys.collect() })
}

fn method_key(method: &Value) -> Option<PublicKey> {
    let key = PublicKey::from_jwk(&method["publicKeyJwk"])
        .or_else(|| multibase_key(method["publicKeyMultibase"].as_str()?))
        .or_else(|| ed25519_key(&base58(method["publicKeyBase58"].as_str()?)?))?;
    Some(key.with_lifetime_of(method))
}

/// Reads base58 of a multicodec prefix and a key.
fn multibase_key(text: &str) -> Option<PublicKey> {
    match base58(text.strip_prefix('z')?)?.as_slice() {
        [0xed, 0x01, point @ ..] => ed25519_key(point),
        [0x80, 0x24, point @ ..] => compressed_ec_key(EcCurve::P256, point),
        [0x81, 0x24, point @ ..] => compressed_ec_key(EcCurve::P384, point),
        [0xe7, 0x01, point @ ..] => compressed_ec_key(EcCurve::Secp256k1, point),
        _ => None,
    }
}

fn base58(text: &str) -> Option<Vec<u8>> {
    (text.len() <= MAX_BASE58_BYTES).then(|| bs58::decode(text).into_vec().ok())?
}

fn ed25519_key(point: &[u8]) -> Option<PublicKey> {
    PublicKey::from_jwk(&json!({"kty": "OKP", "crv": "Ed25519", "x": BASE64URL.encode(point)}))
}

/// josekit expands a compressed point only inside a key pair, so the point is wrapped in an
/// RFC 5915 structure with a private part of 1, which is then thrown away.
fn compressed_ec_key(curve: EcCurve, point: &[u8]) -> Option<PublicKey> {
    // The point at infinity has no coordinates, and josekit would panic on it.
    if !matches!(point.first(), Some(2 | 3)) {
        return None;
    }
    let tagged = |tag: u8, content: &[u8]| [&[tag, content.len() as u8], content].concat();
    let public = tagged(0xa1, &tagged(0x03, &[&[0], point].concat()));
    let der = tagged(0x30, &[tagged(0x02, &[1]), tagged(0x04, &[1]), public].concat());
    let jwk = EcKeyPair::from_der(der, Some(curve)).ok()?.to_jwk_public_key();
    PublicKey::from_jwk(&Value::Object(jwk.into()))
}
