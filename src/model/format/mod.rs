//! The served JSON as a document, and the one description of a card's members.

mod canonical;
mod json;
pub mod members;
mod parse;
mod pointer;

pub use canonical::{Style, canonical_bytes};
pub use json::Json;
pub use parse::{Document, Flaw, FlawKind, MAX_DEPTH, ParseError};
pub use pointer::Pointer;
use sha2::{Digest, Sha256};

/// The identity of a card's version: a byte order mark, spacing and member order change nothing.
/// Bytes that have no RFC 8785 form are hashed as they are.
pub fn digest(bytes: &[u8]) -> String {
    let hash = match Document::parse(bytes) {
        Ok(Document { root, flaw: None }) => Sha256::digest(canonical_bytes(&root, Style::Jcs)),
        _ => Sha256::digest(bytes),
    };
    format!("sha256:{}", hex::encode(hash))
}

#[cfg(test)]
mod tests;
