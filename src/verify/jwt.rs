//! JSON Web Tokens: reading one, and checking its signature and its lifetime.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64URL;
use chrono::{DateTime, SecondsFormat};
use serde_json::{Map, Value};

use super::algorithm::Algorithm;
use super::key_set::{jwks_in, read_json};
use super::{KeySetError, PublicKey};
use crate::model::{Time, shortened};

/// How far an issuer's clock may be from this node's.
const LEEWAY: Duration = Duration::from_secs(60);
const MAX_KEYS_TRIED: usize = 8;

/// The keys of a token issuer. Unlike a card's keys, they need no `kid`.
#[derive(Debug)]
pub struct IssuerKeys(Vec<(Option<String>, PublicKey)>);

impl IssuerKeys {
    /// Reads a JWK Set. Symmetric keys, and keys that cannot be read, are skipped.
    pub fn parse(bytes: &[u8]) -> Result<Self, KeySetError> {
        let named =
            |jwk: &Value| Some((jwk["kid"].as_str().map(str::to_owned), PublicKey::from_jwk(jwk)?));
        let keys: Vec<_> = jwks_in(&read_json(bytes)?)?.iter().filter_map(named).collect();
        if keys.is_empty() { Err(KeySetError::Empty) } else { Ok(Self(keys)) }
    }
}

/// A token in compact form. Nothing in it is to be believed until [`Jwt::is_signed_by`] holds.
pub struct Jwt<'t> {
    header: Map<String, Value>,
    pub claims: Map<String, Value>,
    signed: &'t str,
    signature: Vec<u8>,
}

impl<'t> Jwt<'t> {
    /// Reads a token. Returns none for text of any other form.
    pub fn parse(token: &'t str) -> Option<Self> {
        let (signed, signature) = token.rsplit_once('.')?;
        let (header, claims) = signed.split_once('.')?;
        let object = |part| serde_json::from_slice(&BASE64URL.decode(part).ok()?).ok();
        let signature = BASE64URL.decode(signature).ok()?;
        Some(Self { header: object(header)?, claims: object(claims)?, signed, signature })
    }

    /// Returns a claim that is a string, or else an empty one.
    pub fn text(&self, claim: &str) -> &str {
        self.claims.get(claim).and_then(Value::as_str).unwrap_or_default()
    }

    /// Returns a claim that is a time.
    pub fn time(&self, claim: &str) -> Option<Time> {
        let seconds = self.claims.get(claim)?.as_f64()?;
        // Anything later than the year 9999 counts as that, so that sums cannot overflow.
        DateTime::from_timestamp(seconds.clamp(0.0, 253_402_300_799.0) as i64, 0)
    }

    /// Returns those for whom the token is meant.
    pub fn audiences(&self) -> Vec<&str> {
        match self.claims.get("aud") {
            Some(Value::Array(all)) => all.iter().filter_map(Value::as_str).collect(),
            one => one.and_then(Value::as_str).into_iter().collect(),
        }
    }

    /// Checks all that needs neither keys nor settings. A fault reads on from "The token".
    pub fn check_form(&self, now: Time) -> Result<(), String> {
        let shown = |time: Time| time.to_rfc3339_opts(SecondsFormat::Secs, true);
        let end = self.time("exp").ok_or("has no `exp`, so it would never expire")?;
        let kind = self.header_text("typ").unwrap_or_default().to_ascii_lowercase();
        if self.algorithm().is_none() {
            let name = shortened(self.header_text("alg").unwrap_or_default(), 20);
            Err(format!("has the algorithm {name:?}, and only RSA, ECDSA and EdDSA are accepted"))
        } else if self.header.contains_key("crit") {
            Err("has a `crit` header, which the registry does not understand".to_owned())
        } else if self.claims.contains_key("events") || kind.ends_with("logout+jwt") {
            Err("reports an event, such as a logout, and gives no access".to_owned())
        } else if self.claims.contains_key("cnf") {
            Err("is bound to a key by `cnf`, which the registry cannot check".to_owned())
        } else if self.claims.contains_key("nbf") && self.time("nbf").is_none() {
            Err("has an `nbf` that is not a number".to_owned())
        } else if self.text("sub").is_empty() {
            Err("has no `sub` to say whose it is".to_owned())
        } else if end + LEEWAY <= now {
            Err(format!("expired at {}", shown(end)))
        } else if let Some(start) = self.time("nbf").filter(|start| *start > now + LEEWAY) {
            Err(format!("is not valid before {}", shown(start)))
        } else {
            Ok(())
        }
    }

    /// Returns whether one of the keys made the signature. Keys that the header brings or points to
    /// are never used.
    pub fn is_signed_by(&self, keys: &IssuerKeys, now: Time) -> bool {
        let kid = self.header_text("kid");
        let named = keys.0.iter().filter(|(own, key)| {
            kid.zip(own.as_deref()).is_none_or(|(kid, own)| kid == own)
                && key.withdrawal(now).is_none()
        });
        let mut verifiers =
            named.filter_map(|(_, key)| key.verifier(self.algorithm()?)).take(MAX_KEYS_TRIED);
        verifiers.any(|verifier| verifier.accepts(self.signed.as_bytes(), &self.signature))
    }

    fn header_text(&self, name: &str) -> Option<&str> {
        self.header.get(name)?.as_str()
    }

    fn algorithm(&self) -> Option<Algorithm> {
        Algorithm::named(self.header_text("alg")?)
    }
}

#[cfg(test)]
mod tests {
    use ed25519_dalek::{Signer, SigningKey};
    use rand::rngs::StdRng;
    use rand::seq::IndexedRandom;
    use rand::{RngExt, SeedableRng};
    use serde_json::json;

    use super::*;

    #[test]
    fn no_edit_of_a_token_keeps_its_signature() {
        let key = SigningKey::from_bytes(&[7; 32]);
        let jwk =
            json!({"kty": "OKP", "crv": "Ed25519", "x": BASE64URL.encode(key.verifying_key())});
        let keys = IssuerKeys::parse(jwk.to_string().as_bytes()).unwrap();
        let holds = |token: &str| {
            Jwt::parse(token).is_some_and(|it| it.is_signed_by(&keys, Time::default()))
        };
        let parts = [json!({"alg": "EdDSA"}), json!({"sub": "someone", "exp": 1})];
        let message = parts.map(|part| BASE64URL.encode(part.to_string())).join(".");
        let token =
            format!("{message}.{}", BASE64URL.encode(key.sign(message.as_bytes()).to_bytes()));
        assert!(holds(&token));

        let mut random = StdRng::seed_from_u64(1);
        for _ in 0..200 {
            let (mut edited, at) = (token.clone(), random.random_range(0..token.len()));
            let piece = ["", ".", "=", "A", "e30", " ", "é"].choose(&mut random).unwrap();
            edited.replace_range(at..at + random.random_range(0..2), piece);
            assert_eq!(holds(&edited), edited == token, "{edited}");
        }
    }
}
