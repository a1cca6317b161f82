//! One public key, and checking a signature with it.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64URL;
use chrono::DateTime;
use josekit::jwk::Jwk;
use josekit::jws::JwsVerifier;
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::algorithm::Algorithm;
use crate::model::Time;

/// Larger keys and exponents buy nothing, and would let a stranger choose the cost of a check.
const RSA_BITS: std::ops::RangeInclusive<usize> = 2048..=8192;
const MAX_RSA_EXPONENT_BYTES: usize = 8;

/// A public key, with what its publisher says about its use and lifetime.
#[derive(Clone, Debug, PartialEq)]
pub struct PublicKey {
    /// The members that RFC 7638 hashes: the type, the curve and the numbers.
    material: BTreeMap<&'static str, String>,
    alg: Option<String>,
    may_verify: bool,
    is_leaked: bool,
    is_revoked: bool,
    not_before: Option<Time>,
    expires: Option<Time>,
}

impl PublicKey {
    /// Reads a JWK. Returns `None` unless it has the members of an OKP, EC or RSA key.
    pub fn from_jwk(jwk: &Value) -> Option<Self> {
        let names: &[&'static str] = match jwk["kty"].as_str()? {
            "OKP" => &["kty", "crv", "x"],
            "EC" => &["kty", "crv", "x", "y"],
            "RSA" => &["kty", "n", "e"],
            _ => return None,
        };
        // Padding is against the rules, but some libraries write it and it changes no number.
        let part = |&name: &&'static str| {
            Some((name, jwk[name].as_str()?.trim_end_matches('=').to_owned()))
        };
        let allows_verify = |operations: &Vec<Value>| operations.iter().any(|one| one == "verify");
        let key = Self {
            material: names.iter().map(part).collect::<Option<_>>()?,
            alg: jwk["alg"].as_str().map(str::to_owned),
            may_verify: jwk["use"].as_str().is_none_or(|purpose| purpose == "sig")
                && jwk["key_ops"].as_array().is_none_or(allows_verify),
            is_leaked: !jwk["d"].is_null(),
            is_revoked: false,
            not_before: None,
            expires: None,
        };
        Some(key.with_lifetime_of(jwk))
    }

    /// Takes `exp`, `nbf` and `revoked` from a JWK, or `expires` and `revoked` from a DID's method.
    pub(super) fn with_lifetime_of(self, holder: &Value) -> Self {
        let time = |name: &str| match &holder[name] {
            Value::String(text) => DateTime::parse_from_rfc3339(text).ok().map(|at| at.to_utc()),
            seconds => DateTime::from_timestamp(seconds.as_f64()? as i64, 0),
        };
        Self {
            is_revoked: self.is_revoked
                || !matches!(holder["revoked"], Value::Null | Value::Bool(false)),
            not_before: self.not_before.max(time("nbf")),
            expires: [self.expires, time("exp"), time("expires")].into_iter().flatten().min(),
            ..self
        }
    }

    /// Returns the RFC 7638 SHA-256 thumbprint.
    pub fn thumbprint(&self) -> String {
        let members = serde_json::to_vec(&self.material).expect("a map of strings is JSON");
        BASE64URL.encode(Sha256::digest(members))
    }

    /// Returns the reason why the key proves nothing at this time, if there is one.
    pub fn withdrawal(&self, now: Time) -> Option<&'static str> {
        [
            (self.is_leaked, "is published with its private part, so anyone can sign with it"),
            (self.is_revoked, "is revoked"),
            (self.expires.is_some_and(|end| end <= now), "has expired"),
            (self.not_before.is_some_and(|start| now < start), "is not valid yet"),
        ]
        .into_iter()
        .find_map(|(applies, reason)| applies.then_some(reason))
    }

    /// Whether this is `other` again, marked as leaked or revoked, which no other copy can undo.
    pub fn revokes(&self, other: &Self) -> bool {
        (self.is_leaked || self.is_revoked) && self.material == other.material
    }

    /// Roughly the memory that it takes.
    pub(super) fn footprint(&self) -> usize {
        const BESIDE_TEXT: usize = 768;
        BESIDE_TEXT + self.material.values().chain(&self.alg).map(String::len).sum::<usize>()
    }

    /// Whether some accepted algorithm can use the key.
    pub(super) fn is_usable(&self) -> bool {
        let names = ["EdDSA", "ES256", "ES256K", "ES384", "ES512", "RS256"];
        let algorithms = self.alg.as_deref().into_iter().chain(names);
        algorithms.filter_map(Algorithm::named).any(|one| self.verifier(one).is_some())
    }

    /// Makes a verifier for an algorithm. `None` if the key does not suit the algorithm.
    pub(super) fn verifier(&self, algorithm: Algorithm) -> Option<Verifier> {
        let curve = self.material.get("crv").map(String::as_str);
        if !self.may_verify || !algorithm.suits(curve, self.alg.as_deref()) {
            return None;
        }
        match (algorithm, self.material["kty"].as_str(), curve) {
            (Algorithm::EdDsa(_), "OKP", Some("Ed25519")) => {
                let point = self.number("x")?.try_into().ok()?;
                ed25519_dalek::VerifyingKey::from_bytes(&point).ok().map(Verifier::Ed25519)
            }
            (_, "RSA", _) if !self.is_sound_rsa()? => None,
            _ => {
                let members = self
                    .material
                    .iter()
                    .map(|(name, text)| (name.to_string(), text.as_str().into()));
                let jwk = Jwk::from_map(serde_json::Map::from_iter(members)).ok()?;
                algorithm.verifier(&jwk).ok().map(Verifier::OpenSsl)
            }
        }
    }

    fn is_sound_rsa(&self) -> Option<bool> {
        let modulus = self.number("n")?;
        let first = modulus.iter().position(|&byte| byte != 0)?;
        let bits = (modulus.len() - first) * 8 - modulus[first].leading_zeros() as usize;
        let exponent = self.number("e").filter(|bytes| bytes.len() <= MAX_RSA_EXPONENT_BYTES)?;
        let exponent = exponent.iter().fold(0, |sum, &byte| sum << 8 | u64::from(byte));
        // Under an exponent of 1 a padded hash is its own signature.
        Some(RSA_BITS.contains(&bits) && exponent > 1)
    }

    fn number(&self, name: &str) -> Option<Vec<u8>> {
        BASE64URL.decode(self.material.get(name)?).ok()
    }
}

/// A public key that is ready to check signatures of one algorithm.
pub enum Verifier {
    /// Strict verification refuses the small-order keys for which any message verifies.
    Ed25519(ed25519_dalek::VerifyingKey),
    OpenSsl(Box<dyn JwsVerifier>),
}

impl Verifier {
    /// Returns whether the signature holds for the message.
    pub fn accepts(&self, message: &[u8], signature: &[u8]) -> bool {
        match self {
            Self::Ed25519(key) => ed25519_dalek::Signature::from_slice(signature)
                .is_ok_and(|signature| key.verify_strict(message, &signature).is_ok()),
            Self::OpenSsl(verifier) => verifier.verify(message, signature).is_ok(),
        }
    }
}
