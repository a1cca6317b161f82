//! Tells the publisher what stands between a signed card and `verified`.

use crate::model::{AuthKind, Finding, KeyBinding, Severity, SignatureStatus, Verdict};
use crate::verify::SignatureError;

/// Adds the findings on signatures. `gap` is the essential part that a valid one leaves out.
pub fn add(verdict: &mut Verdict, gap: Option<&str>, faults: &[(usize, SignatureError)]) {
    let is_valid = verdict.signature.status == SignatureStatus::Valid;
    let mut found: Vec<_> =
        faults.iter().map(|(index, fault)| failed(*index, fault, is_valid)).collect();
    let mut note = |severity, code, message: &str| {
        found.push(Finding::new(severity, code, "/signatures", message));
    };
    if let Some(advice) = verdict.signature.binding.and_then(weak_binding) {
        let fix =
            "Publish the key at /.well-known/jwks.json on the card's HTTPS origin, or pin it.";
        note(Severity::Warning, "key-not-bound", &format!("{advice} {fix}"));
    }
    if let Some(part) = gap {
        let message =
            format!("The signature does not cover {part}. Sign the card with `agentdex sign`.");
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

fn failed(index: usize, fault: &SignatureError, another_is_valid: bool) -> Finding {
    let (severity, code, message) = match fault {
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
