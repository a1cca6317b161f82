//! What a provider has said about a caller, and reading single claims from it.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::{Map, Value};

use crate::model::{Account, ClaimValues, Time, hash_of, is_invisible, shortened};

/// How long an account's subscriptions go on after its last sign-in, or the end of its last token.
pub const LAPSE_TIME: Duration = Duration::from_secs(7 * 24 * 3600);

/// The claims that can tell a reader who a subject is, the most telling first.
const NAMING_CLAIMS: [&str; 8] = [
    "email",
    "preferred_username",
    "upn",
    "name",
    "workflow_ref",
    "ci_config_ref_uri",
    "client_id",
    "azp",
];

/// Claims whose signature, issuer, audience and lifetime have been checked.
pub struct Assertion {
    pub(super) claims: Map<String, Value>,
    /// `sign-in` or `token`.
    pub(super) route: &'static str,
    pub(super) issued_at: Time,
    pub(super) ends_at: Time,
}

impl Assertion {
    /// Returns who made it.
    pub(super) fn issuer(&self) -> &str {
        self.text("iss")
    }

    /// Returns a claim's values as text. A dot in the name may lead into an object, or be part of
    /// a member's name.
    pub(super) fn values(&self, claim: &str) -> BTreeSet<String> {
        // Anyone can type another's address into a profile.
        let verified = self.claims.get("email_verified").and_then(scalar_text);
        if claim == "email" && verified.is_some_and(|it| !it.eq_ignore_ascii_case("true")) {
            return BTreeSet::new();
        }
        match member(&self.claims, claim) {
            Some(Value::Array(all)) => all.iter().filter_map(scalar_text).collect(),
            Some(Value::String(words)) if matches!(claim, "scope" | "scp") => {
                words.split_whitespace().map(str::to_owned).collect()
            }
            one => one.and_then(scalar_text).into_iter().collect(),
        }
    }

    /// Returns whether a claim is absent, with no word of why.
    pub(super) fn lacks(&self, claim: &str) -> bool {
        member(&self.claims, claim).is_none() && !self.omits(claim)
    }

    /// Returns whether the provider left a claim out for its size, as Entra does with `groups`.
    pub(super) fn omits(&self, claim: &str) -> bool {
        let is_elsewhere = self.claims.get("_claim_names").is_some_and(|it| !it[claim].is_null());
        let is_flagged = claim == "groups" && self.values("hasgroups").contains("true");
        (is_elsewhere || is_flagged) && member(&self.claims, claim).is_none()
    }

    /// Returns something better than the subject to call it by, if there is any.
    pub(super) fn label(&self) -> Option<String> {
        NAMING_CLAIMS.iter().find_map(|claim| self.values(claim).pop_first())
    }

    /// Returns who it is about. The subject is always there, because only that is unique.
    pub fn name(&self) -> String {
        let (subject, issuer) = (printable(self.text("sub")), self.issuer());
        match self.label().map(|label| printable(&label)).filter(|label| *label != subject) {
            Some(label) => format!("{label} ({subject} at {issuer})"),
            None => format!("{subject} at {issuer}"),
        }
    }

    /// Returns its account, with the claims that are to be kept.
    pub(super) fn account(&self, claims: ClaimValues) -> Account {
        let identity = serde_json::json!([self.route, self.issuer(), self.text("sub")]);
        Account {
            id: format!("{}{}", Account::ID_PREFIX, hash_of(identity.to_string())),
            issuer: self.issuer().to_owned(),
            name: self.name(),
            claims,
            issued_at: self.issued_at,
            lapses_at: self.ends_at + LAPSE_TIME,
        }
    }

    fn text(&self, claim: &str) -> &str {
        self.claims.get(claim).and_then(Value::as_str).unwrap_or_default()
    }
}

fn member<'c>(object: &'c Map<String, Value>, path: &str) -> Option<&'c Value> {
    object.get(path).or_else(|| {
        path.match_indices('.')
            .find_map(|(at, _)| member(object.get(&path[..at])?.as_object()?, &path[at + 1..]))
    })
}

/// Returns a string, number or boolean as text. Providers differ in which of them they send.
pub(super) fn scalar_text(value: &Value) -> Option<String> {
    match value {
        Value::String(text) => Some(text.clone()),
        Value::Number(_) | Value::Bool(_) => Some(value.to_string()),
        _ => None,
    }
}

/// Returns a stranger's text fit for one line of a message or a log.
pub(super) fn printable(text: &str) -> String {
    shortened(&text.replace(|c: char| c.is_control() || is_invisible(c), " "), 200)
}
