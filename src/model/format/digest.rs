//! The digest that identifies a version of a card.

use super::canonical::{Style, canonical_bytes};
use super::parse::Document;
use crate::model::secret::hash_of;

/// Returns the identity of a card's version. A byte order mark, spacing and member order change
/// nothing. Bytes that have no RFC 8785 form are hashed as they are.
pub fn digest(bytes: &[u8]) -> String {
    let hash = match Document::parse(bytes) {
        Ok(Document { root, flaw: None }) => hash_of(canonical_bytes(&root, Style::Jcs)),
        _ => hash_of(bytes),
    };
    format!("sha256:{hash}")
}
