//! The JWS algorithms that are accepted, and the key that each needs.

use josekit::JoseError;
use josekit::jwk::Jwk;
use josekit::jws::alg::ecdsa::EcdsaJwsAlgorithm;
use josekit::jws::alg::rsassa::RsassaJwsAlgorithm;
use josekit::jws::alg::rsassa_pss::RsassaPssJwsAlgorithm;
use josekit::jws::{self, JwsVerifier};

/// A JWS algorithm that is accepted. All are asymmetric.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Algorithm {
    /// With the curve, if the name fixes one.
    EdDsa(Option<&'static str>),
    Ecdsa(EcdsaJwsAlgorithm),
    Rsa(RsassaJwsAlgorithm),
    RsaPss(RsassaPssJwsAlgorithm),
}

impl Algorithm {
    /// Returns the algorithm that an `alg` header names, if it is accepted.
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "EdDSA" => Self::EdDsa(None),
            "Ed25519" => Self::EdDsa(Some("Ed25519")),
            "Ed448" => Self::EdDsa(Some("Ed448")),
            "ES256" => Self::Ecdsa(jws::ES256),
            "ES256K" => Self::Ecdsa(jws::ES256K),
            "ES384" => Self::Ecdsa(jws::ES384),
            "ES512" => Self::Ecdsa(jws::ES512),
            "RS256" => Self::Rsa(jws::RS256),
            "RS384" => Self::Rsa(jws::RS384),
            "RS512" => Self::Rsa(jws::RS512),
            "PS256" => Self::RsaPss(jws::PS256),
            "PS384" => Self::RsaPss(jws::PS384),
            "PS512" => Self::RsaPss(jws::PS512),
            _ => return None,
        })
    }

    /// Whether a key on that curve, whose own `alg` is `key_alg`, may be used with this algorithm.
    pub fn suits(self, curve: Option<&str>, key_alg: Option<&str>) -> bool {
        let fits_curve = |algorithm| match algorithm {
            Self::EdDsa(needed) => needed.is_none() || needed == curve,
            _ => false,
        };
        match (self, key_alg.map(Self::named)) {
            (Self::EdDsa(_), Some(own)) => fits_curve(self) && own.is_some_and(fits_curve),
            (Self::EdDsa(_), None) => fits_curve(self),
            (_, own) => own.is_none_or(|own| own == Some(self)),
        }
    }

    /// Makes a verifier from a key. Fails if the key's type or curve is another algorithm's.
    pub fn verifier(self, jwk: &Jwk) -> Result<Box<dyn JwsVerifier>, JoseError> {
        Ok(match self {
            Self::EdDsa(_) => Box::new(jws::EdDSA.verifier_from_jwk(jwk)?),
            Self::Ecdsa(algorithm) => Box::new(algorithm.verifier_from_jwk(jwk)?),
            Self::Rsa(algorithm) => Box::new(algorithm.verifier_from_jwk(jwk)?),
            Self::RsaPss(algorithm) => Box::new(algorithm.verifier_from_jwk(jwk)?),
        })
    }
}
