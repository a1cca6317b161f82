//! The entries of a card's `signatures`, read from their protected headers alone.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64URL;

use super::algorithm::Algorithm;
use crate::model::as_code;
use crate::model::format::{Document, Json};

/// Enough for a certificate chain, which is ignored anyway.
const MAX_HEADER_BYTES: usize = 16 << 10;
/// For `kid` and `jku`, which reports repeat.
const MAX_NAME_BYTES: usize = 1024;

/// A signature that is well formed, whether or not it holds.
#[derive(Clone, Debug, PartialEq)]
pub struct Signature {
    pub kid: String,
    pub jku: Option<String>,
    pub(super) alg: String,
    pub(super) algorithm: Algorithm,
    pub(super) protected: String,
    pub(super) bytes: Vec<u8>,
}

/// Why a signature is not valid.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SignatureError {
    /// It is malformed, or does not hold.
    Invalid(String),
    /// It could not be checked, which says nothing against it.
    Unverifiable(String),
}

fn invalid(reason: &str) -> SignatureError {
    SignatureError::Invalid(reason.to_owned())
}

/// Reads each entry of a card's `signatures`. An unsigned card gives an empty list.
pub fn signatures_of(card: &Json) -> Vec<Result<Signature, SignatureError>> {
    match card.get("signatures").filter(|signatures| !signatures.is_empty()) {
        None => Vec::new(),
        Some(Json::Array(entries)) => entries.iter().map(Signature::read).collect(),
        Some(_) => vec![Err(invalid("`signatures` must be an array of JWS objects"))],
    }
}

impl Signature {
    pub(super) fn read(entry: &Json) -> Result<Self, SignatureError> {
        let (protected, header) = encoded_member(entry, "protected")?;
        let (_, bytes) = encoded_member(entry, "signature")?;
        if header.len() > MAX_HEADER_BYTES {
            return Err(invalid("the protected header is larger than the limit of 16 KiB"));
        }
        let Ok(Document { root: header, flaw: None }) = Document::parse(&header) else {
            return Err(invalid("the protected header is not unambiguous JSON"));
        };
        let (alg, algorithm) = algorithm_of(&header)?;
        let name = |member: &str| match header.get(member).map(Json::as_str) {
            None | Some(Some("")) => Ok(None),
            Some(Some(text)) if text.len() <= MAX_NAME_BYTES && !text.contains('\0') => {
                Ok(Some(text.to_owned()))
            }
            Some(_) => Err(SignatureError::Unverifiable(format!(
                "`{member}` must be text of at most {MAX_NAME_BYTES} bytes"
            ))),
        };
        let no_kid = "the protected header has no `kid`, so it names no key";
        let kid = name("kid")?.ok_or_else(|| SignatureError::Unverifiable(no_kid.to_owned()))?;
        Ok(Self { kid, jku: name("jku")?, alg, algorithm, protected: protected.to_owned(), bytes })
    }
}

fn encoded_member<'j>(entry: &'j Json, name: &str) -> Result<(&'j str, Vec<u8>), SignatureError> {
    let text = entry.get(name).and_then(Json::as_str);
    let text =
        text.ok_or_else(|| SignatureError::Invalid(format!("the entry has no `{name}` string")))?;
    let bytes = BASE64URL.decode(text);
    Ok((
        text,
        bytes
            .map_err(|_| SignatureError::Invalid(format!("`{name}` is not unpadded base64url")))?,
    ))
}

fn algorithm_of(header: &Json) -> Result<(String, Algorithm), SignatureError> {
    let alg = header.get("alg").and_then(Json::as_str);
    let alg = alg.ok_or_else(|| invalid("the protected header has no `alg`"))?;
    if header.members().iter().any(|(name, _)| name == "crit" || name == "b64") {
        return Err(invalid(
            "the protected header uses `crit` or `b64`, which A2A does not define",
        ));
    }
    if alg.eq_ignore_ascii_case("none") {
        return Err(invalid("`alg` is `none`, which signs nothing"));
    }
    if matches!(alg, "HS256" | "HS384" | "HS512") {
        return Err(invalid("`alg` is an HMAC, which whoever can check it can also forge"));
    }
    let unknown = || {
        let shown: String = alg.escape_debug().take(40).collect();
        SignatureError::Unverifiable(format!(
            "the algorithm {} is unknown; use EdDSA or ES256",
            as_code(&shown)
        ))
    };
    Ok((alg.to_owned(), Algorithm::named(alg).ok_or_else(unknown)?))
}

/// What JWS signs: the protected header as served, a dot, and the encoded payload.
pub(super) fn signing_input(protected: &str, encoded_payload: &str) -> Vec<u8> {
    [protected, ".", encoded_payload].concat().into_bytes()
}
