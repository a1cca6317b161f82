//! Invariants of verification, over the cards that the official SDKs signed.

use agentdex::model::SignatureStatus;
use agentdex::verify::{KeyAlgorithm, Profile};
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use strum::VariantArray;

use super::fixtures::{pointers, signed_as, with};
use super::tampering::self_issued_key;
use super::vectors::{VECTORS, Vector, judge_with_vector_keys};

/// The vectors that `serde_json` can rewrite without changing what they say.
fn rewritable(wanted: impl Fn(&Vector) -> bool) -> impl Strategy<Value = usize> {
    let survives = |vector: &Vector| {
        !vector.name.contains("duplicate") && !vector.name.contains("non-defaults")
    };
    select(Vec::from_iter(
        (0..VECTORS.len()).filter(|&at| wanted(&VECTORS[at]) && survives(&VECTORS[at])),
    ))
}

fn is_under(pointer: &str, ancestor: &str) -> bool {
    format!("{pointer}/").starts_with(&format!("{ancestor}/"))
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200,
        rng_seed: RngSeed::Fixed(7515),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn changing_any_covered_value_ends_validity(
        vector in rewritable(|vector| vector.expect == SignatureStatus::Valid),
        choice in any::<Index>(),
        suffix in "\\PC{1,3}",
    ) {
        let vector = &VECTORS[vector];
        let mut card: Value = serde_json::from_str(&vector.card_text).unwrap();
        let mut covered = pointers(&card);
        covered.retain(|pointer| {
            let says_something = match card.pointer(pointer).unwrap() {
                Value::String(text) => !text.is_empty(),
                value => value.is_boolean() || value.is_number(),
            };
            says_something && !vector.uncovered.iter().any(|left_out| is_under(pointer, left_out))
        });
        let pointer = choice.get(&covered);
        let value = card.pointer_mut(pointer).unwrap();
        *value = match &*value {
            Value::String(text) => json!(format!("{text}{suffix}")),
            Value::Bool(flag) => json!(!flag),
            number => json!(if number.as_f64() == Some(0.0) { 1.0 } else { -number.as_f64().unwrap() }),
        };
        let signature = judge_with_vector_keys(card.to_string().as_bytes()).verdict.signature;
        // These two are signed by their absence: another signer's profile may still match, and
        // must then report them.
        let is_reported = ["/protocolVersion", "/preferredTransport"].contains(&pointer.as_str())
            && signature.uncovered.contains(pointer);
        prop_assert!(signature.status == SignatureStatus::Invalid || is_reported, "{} {pointer}", vector.name);
    }

    #[test]
    fn a_stranger_s_signature_never_makes_more_of_a_card_verified(
        vector in rewritable(|_| true),
        profile in select(Profile::VARIANTS),
        injected in select(vec!["url", "supported_interfaces", "icon_url", "x-note"]),
        goes_first in any::<bool>(),
    ) {
        let card = serde_json::from_str(&VECTORS[vector].card_text).unwrap();
        let card = with(card, json!({injected: "https://evil.example.net/"}));
        let mut vouched = signed_as(&card, &self_issued_key(KeyAlgorithm::Es256), profile);
        vouched["signatures"].as_array_mut().unwrap().rotate_right(usize::from(goes_first));

        let before = judge_with_vector_keys(card.to_string().as_bytes());
        let after = judge_with_vector_keys(vouched.to_string().as_bytes());
        prop_assert_eq!(after.verdict.signature.status, SignatureStatus::Valid);
        prop_assert_eq!(after.verdict.signature.verified, before.verdict.signature.verified);
        if before.verdict.signature.verified {
            prop_assert_eq!(after.verdict.signature, before.verdict.signature);
            prop_assert_eq!(after.card, before.card);
        }
    }
}
