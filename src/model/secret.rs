//! Random tokens, and the hashes under which tokens and bodies are stored.

use sha2::{Digest, Sha256};

/// Lower-case letters and digits that are hard to misread: 5 bits a character, from a CSPRNG.
pub fn random_token(length: usize) -> String {
    const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
    (0..length).map(|_| char::from(ALPHABET[rand::random_range(0..ALPHABET.len())])).collect()
}

/// SHA-256 in hex. Tokens are random, so they need no salt or slow hash.
pub fn hash_of(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}
