//! Secrets and signatures, as Standard Webhooks defines them.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

const SECRET_PREFIX: &str = "whsec_";

/// Makes a secret of 32 random bytes.
pub(super) fn new_secret() -> String {
    format!("{SECRET_PREFIX}{}", BASE64_STANDARD.encode(rand::random::<[u8; 32]>()))
}

/// Returns the `webhook-signature` header, with one signature for each secret.
pub(super) fn signatures(secrets: &[String], id: &str, timestamp: i64, body: &str) -> String {
    let sign = |secret: &String| {
        let key = BASE64_STANDARD.decode(secret.strip_prefix(SECRET_PREFIX)?).ok()?;
        let mac = Hmac::<Sha256>::new_from_slice(&key).ok()?;
        let tag = mac.chain_update(format!("{id}.{timestamp}.")).chain_update(body).finalize();
        Some(format!("v1,{}", BASE64_STANDARD.encode(tag.into_bytes())))
    };
    Vec::from_iter(secrets.iter().filter_map(sign)).join(" ")
}
