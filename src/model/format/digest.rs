//! The digest that identifies a version of a card.

use sha2::{Digest, Sha256};

use super::canonical::{Style, canonical_bytes};
use super::parse::Document;

/// Returns the identity of a card's version. A byte order mark, spacing and member order change
/// nothing. Bytes that have no RFC 8785 form are hashed as they are.
pub fn digest(bytes: &[u8]) -> String {
    let hash = match Document::parse(bytes) {
        Ok(Document { root, flaw: None }) => Sha256::digest(canonical_bytes(&root, Style::Jcs)),
        _ => Sha256::digest(bytes),
    };
    format!("sha256:{}", hex::encode(hash))
}
