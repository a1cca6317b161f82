//! Private keys, and signing a card.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64URL;
use josekit::jwk::Jwk;
use josekit::jwk::alg::ec::EcCurve;
use josekit::jwk::alg::ed::EdCurve;
use josekit::jws::{self, JwsSigner};
use serde_json::{Value, json};

use super::algorithm::Algorithm;
use super::key_set::{jwks_in, read_json};
use super::signature::signing_input;
use super::{KeySetError, Profile, PublicKey, Signature};
use crate::model::format::{Document, Json};

/// The kinds of key that agentdex makes and signs with.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(ascii_case_insensitive)]
pub enum KeyAlgorithm {
    #[default]
    #[strum(to_string = "Ed25519", serialize = "EdDSA")]
    Ed25519,
    #[strum(to_string = "ES256", serialize = "P-256")]
    Es256,
}

/// Why a private key cannot be used for signing.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SigningError {
    #[error("the key is not JSON: {0}; `agentdex keygen` makes a JWK")]
    NotJson(String),
    #[error("this is not one JWK with its `kty`, `crv` and `x`; `agentdex keygen` makes one")]
    NotJwk,
    #[error("this holds no private key; signing needs the private file from `agentdex keygen`")]
    NotPrivate,
    #[error("only Ed25519 and ES256 (P-256) keys can sign")]
    Unsupported,
    #[error("the key's private and public parts do not belong together")]
    Mismatched,
}

/// A private key that signs cards.
#[derive(Clone)]
pub struct SigningKey {
    /// With `kid`, `alg` and `use`.
    public_jwk: Value,
    secret: Value,
    signer: Box<dyn JwsSigner>,
}

impl SigningKey {
    /// Makes a new key, whose `kid` is its thumbprint.
    pub fn generate(algorithm: KeyAlgorithm) -> Self {
        let jwk = match algorithm {
            KeyAlgorithm::Ed25519 => Jwk::generate_ed_key(EdCurve::Ed25519),
            KeyAlgorithm::Es256 => Jwk::generate_ec_key(EcCurve::P256),
        };
        let jwk = Value::Object(jwk.expect("the system has a source of randomness").into());
        Self::from_value(&jwk).expect("a new key is well formed")
    }

    /// Reads a private JWK, alone or as the only one in a set.
    pub fn from_private_jwk(text: &str) -> Result<Self, SigningError> {
        let json = read_json(text.as_bytes()).map_err(|error| match error {
            KeySetError::NotJson(problem) => SigningError::NotJson(problem),
            _ => SigningError::NotJwk,
        })?;
        let jwks = jwks_in(&json).or(Err(SigningError::NotJwk))?;
        let key = match jwks.iter().filter(|jwk| !jwk["d"].is_null()).collect::<Vec<_>>()[..] {
            [] => Err(SigningError::NotPrivate),
            [jwk] => Self::from_value(jwk),
            _ => Err(SigningError::NotJwk),
        }?;
        let algorithm = Algorithm::named(key.signer.algorithm().name());
        let verifier =
            PublicKey::from_jwk(&key.public_jwk).and_then(|own| own.verifier(algorithm?));
        let sample = key.signer.sign(b"sample").or(Err(SigningError::Mismatched))?;
        match verifier.is_some_and(|verifier| verifier.accepts(b"sample", &sample)) {
            true => Ok(key),
            false => Err(SigningError::Mismatched),
        }
    }

    fn from_value(jwk: &Value) -> Result<Self, SigningError> {
        let secret = jwk["d"].clone();
        let thumbprint = PublicKey::from_jwk(jwk).ok_or(SigningError::NotJwk)?.thumbprint();
        let parts = ["kty", "crv", "x", "y"].map(|name| Some((name, jwk.get(name)?.clone())));
        let mut public_jwk = Value::from_iter(parts.into_iter().flatten());
        let mut private = public_jwk.clone();
        private["d"] = secret.clone();
        let private = Jwk::from_bytes(private.to_string()).or(Err(SigningError::NotJwk))?;
        let signer = match private.curve() {
            Some("Ed25519") => jws::EdDSA.signer_from_jwk(&private).map(|one| one.box_clone()),
            Some("P-256") => jws::ES256.signer_from_jwk(&private).map(|one| one.box_clone()),
            _ => return Err(SigningError::Unsupported),
        };
        let signer = signer.or(Err(SigningError::Mismatched))?;
        public_jwk["kid"] = jwk["kid"].as_str().unwrap_or(&thumbprint).into();
        public_jwk["alg"] = signer.algorithm().name().into();
        public_jwk["use"] = "sig".into();
        Ok(Self { public_jwk, secret, signer })
    }

    /// Gives the key another name.
    pub fn with_kid(mut self, kid: &str) -> Self {
        self.public_jwk["kid"] = kid.into();
        self
    }

    /// Returns the name by which signatures refer to the key.
    pub fn kid(&self) -> &str {
        self.public_jwk["kid"].as_str().unwrap_or_default()
    }

    /// Returns the public key as a JWK.
    pub fn public_jwk(&self) -> Value {
        self.public_jwk.clone()
    }

    /// Returns a JWK Set of this one public key.
    pub fn public_jwks(&self) -> Value {
        json!({ "keys": [self.public_jwk] })
    }

    /// Returns the private key, as the text that [`Self::from_private_jwk`] reads.
    pub fn private_jwk(&self) -> String {
        let mut jwk = self.public_jwk();
        jwk["d"] = self.secret.clone();
        format!("{jwk:#}\n")
    }

    /// Signs a card under its [`default_profiles`], keeping the signatures of other keys.
    pub fn sign_card(&self, card: &mut Value, jku: Option<&str>) {
        let text = card.to_string();
        let mut root = Document::parse(text.as_bytes()).expect("the card is within limits").root;
        let profiles = default_profiles(&root);
        self.sign(&mut root, &profiles, jku);
        card["signatures"] = json!(root.get("signatures"));
    }

    /// Replaces this key's signatures by one for each distinct payload of the profiles.
    pub fn sign(&self, card: &mut Json, profiles: &[Profile], jku: Option<&str>) {
        let mut entries =
            card.remove("signatures").map_or(Vec::new(), |old| old.elements().to_vec());
        entries.retain(|entry| !Signature::read(entry).is_ok_and(|old| old.kid == self.kid()));
        let mut header = json!({"alg": self.public_jwk["alg"], "typ": "JOSE", "kid": self.kid()});
        if let Some(jku) = jku {
            header["jku"] = jku.into();
        }
        let protected = BASE64URL.encode(header.to_string());
        let payloads: Vec<_> = profiles.iter().map(|profile| profile.payload(card)).collect();
        for (index, payload) in payloads.iter().enumerate() {
            if payloads[..index].contains(payload) {
                continue;
            }
            let input = signing_input(&protected, &BASE64URL.encode(payload));
            let signature = self.signer.sign(&input).expect("a loaded key can sign");
            entries.push(Json::Object(vec![
                ("protected".into(), Json::String(protected.clone().into())),
                ("signature".into(), Json::String(BASE64URL.encode(signature).into())),
            ]));
        }
        card.append("signatures", Json::Array(entries));
    }
}

/// Returns the profile that the official SDKs of the card's generation check, and `served` beside
/// it if that one leaves something out.
pub fn default_profiles(card: &Json) -> Vec<Profile> {
    let is_current = card.get("supportedInterfaces").is_some_and(|list| !list.is_empty());
    let official = if is_current { Profile::Sdk1 } else { Profile::Sdk03 };
    match official.uncovered(card).is_empty() {
        true => vec![official],
        false => vec![official, Profile::Served],
    }
}
