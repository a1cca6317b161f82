//! Tells the publisher what stands between a signed card and `verified`.

use crate::model::{
    AuthKind, CHANGED_AFTER_SIGNING, Finding, KeyBinding, Severity, SignatureStatus, Verdict,
};
use crate::verify::SignatureError;

/// What judging a card's signatures found, beyond their verdict.
pub struct Shortcomings<'a> {
    /// The essential part that the valid signature leaves out.
    pub gap: Option<&'static str>,
    /// Keys are pinned, and none of them made a valid signature.
    pub is_unpinned: bool,
    pub are_pins_elsewhere: bool,
    /// Each signature that is not valid: its index, its fault, and whether its key made the valid one.
    pub faults: Vec<(usize, &'a SignatureError, bool)>,
}

/// Adds the findings on signatures.
pub fn add(verdict: &mut Verdict, shortcomings: &Shortcomings) {
    let is_valid = verdict.signature.status == SignatureStatus::Valid;
    let faults = shortcomings.faults.iter();
    let mut found: Vec<_> = faults
        .map(|&(index, fault, has_valid_key)| failed(index, fault, is_valid, has_valid_key))
        .collect();
    let mut note = |severity, code, message: &str| {
        found.push(Finding::new(severity, code, "/signatures", message));
    };
    if shortcomings.are_pins_elsewhere {
        let message = "Its keys were pinned for the origin that now redirects here, and until they are \
            pinned for this one the card is not verified. Claim this origin, and pin the same keys.";
        note(Severity::Warning, "key-not-pinned", message);
    } else if shortcomings.is_unpinned && is_valid {
        let message = "Keys are pinned, and only they make the card verified. Sign it with one of \
            them, or pin the key that signed it.";
        note(Severity::Warning, "key-not-pinned", message);
    } else if let Some(advice) = verdict.signature.binding.and_then(weak_binding) {
        let fix =
            "Publish the key at /.well-known/jwks.json on the card's HTTPS origin, or pin it.";
        note(Severity::Warning, "key-not-bound", &format!("{advice} {fix}"));
    }
    if let Some(part) = shortcomings.gap {
        let message = format!(
            "The signature does not cover {part}, so the card is not verified. Sign it with `agentdex sign` and no `--profile`, which covers everything."
        );
        note(Severity::Warning, "essentials-not-signed", &message);
    }
    if !verdict.signature.uncovered.is_empty() {
        let message = "The signature leaves out the members listed as uncovered, so anyone who \
            relays the card can change them. `agentdex sign` covers them all.";
        note(Severity::Info, "unsigned-members", message);
    }
    if is_valid && verdict.auth.contains(&AuthKind::None) {
        let message = "The signature does not prove that the agent needs no authentication: the \
            official signers leave out a requirement with no scopes, so removing one leaves no trace.";
        note(Severity::Info, "open-access-not-signed", message);
    }
    verdict.findings.splice(0..0, found);
    verdict.findings.sort_by_key(|finding| finding.severity);
}

fn failed(
    index: usize,
    fault: &SignatureError,
    another_is_valid: bool,
    has_valid_key: bool,
) -> Finding {
    let (severity, code, message) = match fault {
        SignatureError::Invalid(_) if has_valid_key => (
            Severity::Warning,
            CHANGED_AFTER_SIGNING,
            "The card has changed since its key made this signature. The same key's other signature \
             holds, but may not show that a security requirement was removed. If the card is right, \
             sign it again with `agentdex sign`."
                .to_owned(),
        ),
        SignatureError::Invalid(reason) | SignatureError::Unverifiable(reason)
            if another_is_valid =>
        {
            (
                Severity::Info,
                "stale-signature",
                format!(
                    "Another signature holds. Remove this one if its key is retired; else note that {reason}."
                ),
            )
        }
        SignatureError::Invalid(reason) => (
            Severity::Warning,
            "invalid-signature",
            format!("The signature is invalid: {reason}. Sign the card again after every change."),
        ),
        SignatureError::Unverifiable(reason) => (
            Severity::Warning,
            "unverifiable-signature",
            format!("The signature could not be checked: {reason}."),
        ),
    };
    Finding::new(severity, code, format!("/signatures/{index}"), message)
}

fn weak_binding(binding: KeyBinding) -> Option<&'static str> {
    match binding {
        KeyBinding::Pinned | KeyBinding::Origin => None,
        KeyBinding::Path => Some(
            "The key came over plain HTTP, or from a path that any tenant of a shared host could fill.",
        ),
        KeyBinding::Foreign => {
            Some("The key is not on the card's origin, so anyone could have signed.")
        }
        KeyBinding::SelfIssued => Some("The key is a did:key, which anyone can make."),
    }
}
