//! Random tokens, and the hashes under which tokens and bodies are stored.

use sha2::{Digest, Sha256};

/// Returns random lower-case letters and digits that are hard to misread, with 5 bits in each.
pub fn random_token(length: usize) -> String {
    const ALPHABET: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
    (0..length).map(|_| char::from(ALPHABET[rand::random_range(0..ALPHABET.len())])).collect()
}

/// Returns SHA-256 in hex. Stored tokens are random, so they need no salt or slow hash.
pub fn hash_of(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

const SECRET_LENGTH: usize = 40;

/// Makes a token of a kind such as `key`. It has 200 random bits, so it cannot be guessed.
pub fn generate_token(kind: &str) -> String {
    format!("adx_{kind}_{}", random_token(SECRET_LENGTH))
}

/// Returns the kind of a token that has the form of a generated one.
pub fn generated_kind(token: &str) -> Option<&str> {
    let (kind, secret) = token.strip_prefix("adx_")?.split_once('_')?;
    (secret.len() == SECRET_LENGTH).then_some(kind)
}
