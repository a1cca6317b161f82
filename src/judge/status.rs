//! What an HTTP status that gives no card means, and what would help.

use crate::fetch::{Downloaded, SentCredential};

/// Says why an answer with this status gives no card, and what to do about it.
pub fn explain_status(page: &Downloaded) -> String {
    // nginx answers 400 for a missing or wrong client certificate, or else with codes of its own.
    let is_of_certificate = matches!(page.status, 400 | 495 | 496) && page.url.scheme() == "https";
    let advice = match (page.status, &page.credential) {
        (400..=403, Some(SentCredential { was_redirected: true, .. })) => {
            "A stored credential is never sent along a redirect, so give the card's final URL."
        }
        (401 | 403, Some(_)) => {
            "It refuses the credential of its [[fetch]] profile. The operator should check \
             `bearer_token_file`, `header`, `oauth` and `client_identity_file` there."
        }
        (401 | 403, None) => {
            "The card must be readable with no credential, and by crawlers. Or the operator can give \
             its host a [[fetch]] profile with `bearer_token_file`, `header` or `oauth`, which serves \
             callers with the publish scope, and only its own `team` if it has one."
        }
        _ if is_of_certificate => {
            "It may want a valid client certificate, which the operator can name as \
             `client_identity_file` in a [[fetch]] profile."
        }
        (404 | 405, _) => "Serve the card at /.well-known/agent-card.json, or give its full URL.",
        (402, _) => "Its host may have switched the site off.",
        (410, _) => "The publisher has withdrawn the card.",
        (429 | 500.., _) => "Try again later, or check the server's log.",
        _ => "Serve the card with status 200.",
    };
    format!("{} answered with HTTP status {}. {advice}", page.url, page.status)
}
