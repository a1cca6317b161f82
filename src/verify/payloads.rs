//! Each profile's payload and coverage, worked out at most once for all of a card's signatures.

use std::cell::{Cell, OnceCell};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64URL;
use strum::VariantArray;

use super::key::Verifier;
use super::signature::signing_input;
use super::{Profile, Signature, SignatureError};
use crate::model::format::Json;

/// The work that one card may cause, in bytes hashed. Its publisher chooses the number of
/// signatures, keys and distinct payloads, whose product would otherwise cost seconds.
const MAX_WORK: usize = 100 << 20;
/// What a public-key operation costs, on the same scale.
const WORK_PER_CHECK: usize = 512 << 10;

type PerProfile<T> = [OnceCell<T>; Profile::VARIANTS.len()];

/// One card's signed bytes under each profile, each worked out when it is first needed.
pub struct Payloads<'c, 'a> {
    card: &'c Json<'a>,
    encoded: PerProfile<String>,
    first_alike: PerProfile<Profile>,
    uncovered: PerProfile<Vec<String>>,
    work: Cell<usize>,
}

fn profiles() -> impl Iterator<Item = Profile> {
    Profile::VARIANTS.iter().copied()
}

impl<'c, 'a> Payloads<'c, 'a> {
    /// Prepares to check the signatures of a card.
    pub fn of(card: &'c Json<'a>) -> Self {
        let (encoded, first_alike, uncovered, work) = Default::default();
        Self { card, encoded, first_alike, uncovered, work }
    }

    /// Returns JSON pointers to the values that a profile leaves out.
    pub fn uncovered(&self, profile: Profile) -> &[String] {
        self.uncovered[profile as usize].get_or_init(|| profile.uncovered(self.card))
    }

    /// Returns the profile under which the signature holds. Of several, it is the one that leaves
    /// the least uncovered.
    pub fn signed_by(
        &self,
        signature: &Signature,
        verifier: &Verifier,
    ) -> Result<Option<Profile>, SignatureError> {
        for profile in profiles().filter(|&profile| self.first_alike(profile) == profile) {
            self.work.update(|done| done + WORK_PER_CHECK + self.encoded(profile).len());
            if self.work.get() > MAX_WORK {
                let reason = "the signatures before it used up the limit on checks for one card";
                return Err(SignatureError::Unverifiable(reason.to_owned()));
            }
            let input = signing_input(&signature.protected, self.encoded(profile));
            if verifier.accepts(&input, &signature.bytes) {
                return Ok(Some(self.most_covering(profile)));
            }
        }
        Ok(None)
    }

    fn encoded(&self, profile: Profile) -> &str {
        self.encoded[profile as usize].get_or_init(|| BASE64URL.encode(profile.payload(self.card)))
    }

    /// The first profile with the same payload, which often several have.
    fn first_alike(&self, profile: Profile) -> Profile {
        let is_alike = |&other: &Profile| self.encoded(other) == self.encoded(profile);
        *self.first_alike[profile as usize]
            .get_or_init(|| profiles().find(is_alike).unwrap_or(profile))
    }

    fn most_covering(&self, first: Profile) -> Profile {
        if self.uncovered(first).is_empty() {
            return first;
        }
        let alike = profiles().filter(|&other| self.first_alike(other) == first);
        alike.min_by_key(|&other| self.uncovered(other).len()).unwrap_or(first)
    }
}
