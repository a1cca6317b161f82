//! Hashes that are the same on every node and in every release.

use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::model::search::{Filter, SearchDocument};

/// The version of the index's files. Change the number with analysis, weights or the layout of an
/// indexed agent: every node then rebuilds its index.
pub const FORMAT: &str = concat!(env!("CARGO_PKG_VERSION"), "/13");

/// Returns the first 64 bits of a SHA-256 digest.
pub fn fingerprint(bytes: impl AsRef<[u8]>) -> u64 {
    let digest = Sha256::digest(bytes);
    u64::from_le_bytes(std::array::from_fn(|at| digest[at]))
}

/// Returns a CRC-32.
pub fn checksum(bytes: &[u8]) -> u32 {
    let mut crc = flate2::Crc::new();
    crc.update(bytes);
    crc.sum()
}

/// Returns the fingerprint of a value's JSON.
pub fn fingerprint_of(value: &impl Serialize) -> u64 {
    fingerprint(serde_json::to_vec(value).expect("domain types have string keys"))
}

/// Returns a hash of all that the index keeps of a document, except its health.
pub fn content_hash(document: &SearchDocument) -> u64 {
    fingerprint_of(&(FORMAT, document))
}

/// Returns the key that the `skill` filter compares.
pub fn skill_key(id_or_name: &str) -> u64 {
    fingerprint(Filter::Skill.canonical(id_or_name))
}

/// Returns the key that `binding` and `protocol` compare when they must hold of one interface.
pub fn interface_key(binding: &str, protocol: &str) -> u64 {
    fingerprint_of(&(Filter::Binding.canonical(binding), Filter::Protocol.canonical(protocol)))
}
