//! Tries each signature with each of its keys under every profile, and picks the one that counts.

use super::payloads::Payloads;
use super::{KeySet, Profile, PublicKey, Signature, SignatureError, signatures_of};
use crate::model::format::{Document, Json};
use crate::model::{KeyBinding, SignatureStatus, SignatureVerdict, SignerKey, as_code};

/// A key that has a signature's `kid`, with its binding to the card.
#[derive(Clone, Debug, PartialEq)]
pub struct CandidateKey {
    pub key: PublicKey,
    pub binding: KeyBinding,
    /// The key set's URL or the DID.
    pub source: Option<String>,
}

/// A signature with its keys, or the reason why there is nothing to try.
pub type Attempt = Result<(Signature, Vec<CandidateKey>), SignatureError>;

/// The outcome of checking all of a card's signatures.
#[derive(Debug, Default)]
pub struct Verification<'a> {
    /// All but `verified`, which also depends on what the card reader finds in `covered`.
    pub verdict: SignatureVerdict,
    /// What the signature in the verdict covers.
    pub covered: Option<Json<'a>>,
    /// The signatures that are not valid, by their index in the card.
    pub faults: Vec<(usize, SignatureError)>,
}

/// Checks a card's signatures against their keys. Everything in the verdict comes from one
/// signature: the best binding first, then the fewest uncovered values. Otherwise a second
/// signature by anyone could vouch for an injected member.
pub fn verify<'a>(document: &Document<'a>, attempts: &[Attempt]) -> Verification<'a> {
    let payloads = Payloads::of(&document.root);
    let mut faults = Vec::new();
    let mut matches = Vec::new();
    for (index, attempt) in attempts.iter().enumerate() {
        let outcome = match (&document.flaw, attempt) {
            (Some(flaw), _) => Err(SignatureError::Invalid(format!(
                "{}, so readers disagree on the card",
                flaw.kind
            ))),
            (None, Ok((signature, candidates))) => best_match(&payloads, signature, candidates),
            (None, Err(fault)) => Err(fault.clone()),
        };
        match outcome {
            Ok(found) => matches.push(found),
            Err(fault) => faults.push((index, fault)),
        }
    }
    let rank = |found: &MatchedSignature| {
        (found.candidate.binding, payloads.uncovered(found.profile).len())
    };
    let Some(MatchedSignature { signature, candidate, profile }) =
        matches.into_iter().min_by_key(rank)
    else {
        return Verification { verdict: failure(&faults), covered: None, faults };
    };
    let verdict = SignatureVerdict {
        status: SignatureStatus::Valid,
        binding: Some(candidate.binding),
        uncovered: payloads.uncovered(profile).to_vec(),
        profile: Some(profile.to_string()),
        key: Some(SignerKey {
            kid: signature.kid.clone(),
            alg: signature.alg.clone(),
            thumbprint: candidate.key.thumbprint(),
            source: candidate.source.clone(),
        }),
        ..SignatureVerdict::default()
    };
    Verification { verdict, covered: Some(profile.covered(&document.root)), faults }
}

/// Returns whether one of the keys has signed all of a document that need not be a card.
pub fn is_wholly_signed_by(document: &Document, keys: &KeySet) -> bool {
    let attempt = |signature: Result<Signature, SignatureError>| {
        let signature = signature?;
        let candidate = |key: &PublicKey| CandidateKey {
            key: key.clone(),
            binding: KeyBinding::Pinned,
            source: None,
        };
        let candidates = keys.named(&signature.kid).map(candidate).collect();
        Ok((signature, candidates))
    };
    let attempts: Vec<Attempt> = signatures_of(&document.root).into_iter().map(attempt).collect();
    let verdict = verify(document, &attempts).verdict;
    verdict.status == SignatureStatus::Valid && verdict.uncovered.is_empty()
}

fn failure(faults: &[(usize, SignatureError)]) -> SignatureVerdict {
    let worst =
        faults.iter().min_by_key(|(_, fault)| matches!(fault, SignatureError::Unverifiable(_)));
    let (status, reason) = match worst {
        None => return SignatureVerdict::default(),
        Some((_, SignatureError::Invalid(reason))) => (SignatureStatus::Invalid, reason),
        Some((_, SignatureError::Unverifiable(reason))) => (SignatureStatus::Unverifiable, reason),
    };
    SignatureVerdict { status, reason: Some(reason.clone()), ..SignatureVerdict::default() }
}

struct MatchedSignature<'s> {
    signature: &'s Signature,
    candidate: &'s CandidateKey,
    profile: Profile,
}

fn best_match<'s>(
    payloads: &Payloads,
    signature: &'s Signature,
    candidates: &'s [CandidateKey],
) -> Result<MatchedSignature<'s>, SignatureError> {
    let mut best_first: Vec<_> = candidates.iter().collect();
    best_first.sort_by_key(|candidate| candidate.binding);
    let mut some_key_suits = false;
    for candidate in best_first {
        let Some(verifier) = candidate.key.verifier(signature.algorithm) else { continue };
        some_key_suits = true;
        if let Some(profile) = payloads.signed_by(signature, &verifier)? {
            return Ok(MatchedSignature { signature, candidate, profile });
        }
    }
    let Signature { kid, alg, .. } = signature;
    let kid = as_code(kid);
    Err(SignatureError::Invalid(match some_key_suits {
        true => format!("the card was changed after signing, or the key {kid} did not sign it"),
        false => {
            format!("the type, curve, size, `alg` or `use` of the key {kid} rules out {alg}")
        }
    }))
}
