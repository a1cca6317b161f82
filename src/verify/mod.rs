//! Bytes and keys to a verdict, and signing. No I/O.
//!
//! A card's signature is a JWS whose payload the verifier has to rebuild. Signers build it in seven
//! ways ([`Profile`]), most of which leave members out, so a verdict also says what is uncovered.

mod algorithm;
mod coverage;
pub mod did;
mod jwt;
mod key;
mod key_set;
mod payloads;
mod profile;
mod projection;
mod signature;
mod signing;
mod verdict;

pub use jwt::{IssuerKeys, Jwt};
pub use key::PublicKey;
pub use key_set::{KeySet, KeySetError, MAX_KEY_SET_BYTES, validate_pinned_jwks, with_key_added};
pub use profile::Profile;
pub use signature::{Signature, SignatureError, signatures_of};
pub use signing::{KeyAlgorithm, SigningError, SigningKey, default_profiles};
pub use verdict::{Attempt, CandidateKey, Verification, is_wholly_signed_by, verify};
