//! A seeded fuzzer that alters signed cards and keeps them JSON, which the targets in `.ci/fuzz` seldom
//! do: `FUZZ_SECONDS=600 cargo test --test it fuzz -- --ignored`. `FUZZ_SEED` chooses another sequence.

use std::time::{Duration, Instant};

use agentdex::model::{Report, SignatureStatus};

use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use super::fixtures::{normalised, pointers};
use super::vectors::{VECTORS, judge_with_vector_keys};

const NAMES: &str = "name url uri type kind transport tenant skills capabilities extensions params tags \
    examples title description provider security securityRequirements security_requirements schemes \
    list scopes flows flow scheme $case value in in_ location securitySchemes security_schemes \
    authentication auth required supportedInterfaces supported_interfaces additionalInterfaces \
    protocolVersion protocol_version preferredTransport icon_url token_url tokenUrl input_modes \
    apiKeySecurityScheme oauth2SecurityScheme mtlsSecurityScheme supportsAuthenticatedExtendedCard";
/// No signed card holds it, so wherever it shows up it is unsigned.
const MARK: &str = "https://unsigned.example.net/";

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().expect("a whole number"))
}

fn for_a_while(mut round: impl FnMut(&mut StdRng)) {
    let mut random = StdRng::seed_from_u64(setting("FUZZ_SEED", 1));
    let end = Instant::now() + Duration::from_secs(setting("FUZZ_SECONDS", 30));
    let rounds = std::iter::from_fn(|| (Instant::now() < end).then(|| round(&mut random))).count();
    println!("{rounds} inputs");
}

fn any_value(random: &mut StdRng, card: &Value, depth: u8) -> Value {
    let name =
        |random: &mut StdRng| *NAMES.split_whitespace().collect::<Vec<_>>().choose(random).unwrap();
    match random.random_range(0..if depth < 3 { 7 } else { 3 }) {
        0 => json!([null, true, false, 0, -1.5e300, "", [], {}])[random.random_range(0..8)].take(),
        1 => json!(["none", "oauth2", "apiKey", "/", "//", "grpc", "0.3", "é"].choose(random)),
        2 => json!(MARK),
        3 => json!([any_value(random, card, depth + 1)]),
        4 | 5 => json!({ name(random): any_value(random, card, depth + 1) }),
        _ => pointers(card)
            .choose(random)
            .and_then(|at| card.pointer(at))
            .cloned()
            .unwrap_or_default(),
    }
}

/// Adds, replaces or removes a few values, mostly adding, since that can leave a signature valid.
fn mutate(random: &mut StdRng, card: &mut Value) {
    for _ in 0..random.random_range(1..4) {
        let new = any_value(random, card, 0);
        let name = *NAMES.split_whitespace().collect::<Vec<_>>().choose(random).unwrap();
        let mut places = pointers(card);
        let adds = random.random_bool(0.8);
        places.retain(|at| {
            !adds || matches!(card.pointer(at), Some(Value::Object(_) | Value::Array(_)))
        });
        places.extend(adds.then(String::new));
        match places.choose(random).and_then(|at| card.pointer_mut(at)) {
            Some(Value::Object(members)) if adds => drop(members.insert(name.to_owned(), new)),
            Some(Value::Array(elements)) if adds => {
                elements.insert(random.random_range(0..=elements.len()), new)
            }
            Some(old) => *old = new,
            None => {}
        }
    }
}

fn judged(bytes: &[u8]) -> Report {
    let outcome = std::panic::catch_unwind(|| judge_with_vector_keys(bytes));
    outcome.unwrap_or_else(|_| panic!("on {}", String::from_utf8_lossy(bytes)))
}

#[test]
#[ignore = "needs FUZZ_SECONDS of time"]
fn fuzz_the_verifier() {
    let without_security = |report: &Report| {
        let mut card = normalised(report);
        let skills = card["skills"].as_array_mut().unwrap();
        skills
            .iter_mut()
            .for_each(|skill| drop(skill.as_object_mut().unwrap().remove("securityRequirements")));
        card.as_object_mut().unwrap().retain(|name, _| !name.starts_with("security"));
        // Canonical, as 0 and 0.0 are one number to a signer.
        serde_jcs::to_string(&card).unwrap()
    };
    let valid: Vec<_> =
        VECTORS.iter().filter(|vector| vector.expect == SignatureStatus::Valid).collect();
    let originals: Vec<_> =
        valid.iter().map(|one| (one, judged(one.card_text.as_bytes()))).collect();
    for_a_while(|random| {
        let (vector, original) = originals.choose(random).unwrap();
        let mut card: Value = serde_json::from_str(&vector.card_text).unwrap();
        mutate(random, &mut card);

        let report = judged(card.to_string().as_bytes());
        let signature = &report.verdict.signature;
        if signature.status == SignatureStatus::Valid {
            assert_eq!(without_security(&report), without_security(original), "{card}");
            for pointer in
                pointers(&card).iter().filter(|at| card.pointer(at) == Some(&json!(MARK)))
            {
                let holds_it =
                    |outer: &String| format!("{pointer}/").starts_with(&format!("{outer}/"));
                assert!(signature.uncovered.iter().any(holds_it), "{pointer} in {card}");
            }
        }
    });
}
