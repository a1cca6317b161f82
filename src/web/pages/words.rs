//! How states, numbers and times are put to people.

use std::borrow::Cow;

use chrono::SecondsFormat;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::model::search::SignatureSummary;
use crate::model::{
    AuthKind, BINDING_GRPC, BINDING_JSONRPC, HealthStatus, Severity, SignatureStatus,
    SignatureVerdict, Time, is_unseen,
};

/// How good a state is. Each tone has a colour and an icon of its own.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize, strum::Display,
)]
#[strum(serialize_all = "lowercase")]
pub enum Tone {
    Good,
    Warn,
    Bad,
    Info,
    Idle,
}

/// A state in a few words.
#[derive(Clone, Copy)]
pub struct Mark {
    pub tone: Tone,
    pub label: &'static str,
}

impl Tone {
    /// Returns a mark of this tone.
    pub fn says(self, label: &'static str) -> Mark {
        Mark { tone: self, label }
    }
}

/// A state that can be put in a few words.
pub trait Marked {
    /// Returns the state in a few words.
    fn mark(&self) -> Mark;
}

impl Marked for HealthStatus {
    fn mark(&self) -> Mark {
        match self {
            Self::Unchecked => Tone::Idle.says("Not checked"),
            Self::Up => Tone::Good.says("Up"),
            Self::AuthRequired => Tone::Good.says("Up, needs credentials"),
            Self::Broken => Tone::Bad.says("Broken"),
            Self::Down => Tone::Bad.says("Down"),
        }
    }
}

impl Marked for SignatureSummary {
    fn mark(&self) -> Mark {
        match self.status {
            _ if self.verified => Tone::Good.says("Verified signature"),
            SignatureStatus::Valid => Tone::Info.says("Signed, not verified"),
            SignatureStatus::Unsigned => Tone::Idle.says("Unsigned"),
            SignatureStatus::Invalid => Tone::Bad.says("Invalid signature"),
            SignatureStatus::Unverifiable => Tone::Warn.says("Unverifiable signature"),
        }
    }
}

/// Returns the part of a verdict that results show.
pub fn signature_summary(verdict: &SignatureVerdict) -> SignatureSummary {
    let SignatureVerdict { status, binding, verified, .. } = *verdict;
    SignatureSummary { status, binding, verified }
}

impl Marked for SignatureVerdict {
    fn mark(&self) -> Mark {
        signature_summary(self).mark()
    }
}

impl Marked for Severity {
    fn mark(&self) -> Mark {
        match self {
            Self::Error => Tone::Bad.says("Error"),
            Self::Warning => Tone::Warn.says("Warning"),
            Self::Info => Tone::Info.says("Note"),
        }
    }
}

/// Names a way to authenticate.
pub fn auth_kind(kind: AuthKind) -> &'static str {
    match kind {
        AuthKind::None => "No auth declared",
        AuthKind::ApiKey => "API key",
        AuthKind::Http => "HTTP auth",
        AuthKind::Oauth2 => "OAuth 2",
        AuthKind::Openid => "OpenID Connect",
        AuthKind::Mtls => "Mutual TLS",
        AuthKind::Unknown => "Auth unknown",
    }
}

/// Names the ways to authenticate, as alternatives.
pub fn auth(kinds: &[AuthKind]) -> String {
    let name = |&kind: &AuthKind| match kind {
        AuthKind::None if kinds.len() > 1 => "Anonymous",
        _ => auth_kind(kind),
    };
    kinds.iter().map(name).collect::<Vec<_>>().join(" or ")
}

/// Names a protocol binding.
pub fn binding(binding: &str) -> &str {
    match binding {
        BINDING_JSONRPC => "JSON-RPC",
        BINDING_GRPC => "gRPC",
        other => other,
    }
}

/// Writes a number with commas between the thousands.
pub fn number(number: impl ToString) -> String {
    let mut digits = number.to_string();
    for place in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(place, ',');
    }
    digits
}

/// Counts things, as in "1 skill" and "1,200 skills".
pub fn count(how_many: impl ToString, noun: &str) -> String {
    let digits = number(how_many);
    format!("{digits} {noun}{}", if digits == "1" { "" } else { "s" })
}

/// Says how long ago a time was.
pub fn ago(time: Time, now: Time) -> String {
    let past = now - time;
    let amount = match past.num_minutes() {
        ..1 => return "just now".to_owned(),
        minutes @ 1..60 => count(minutes, "minute"),
        _ if past.num_hours() < 24 => count(past.num_hours(), "hour"),
        _ if past.num_days() < 30 => count(past.num_days(), "day"),
        _ => return time.format("on %-d %b %Y").to_string(),
    };
    format!("{amount} ago")
}

/// Writes a time as RFC 3339.
pub fn instant(time: &Time) -> String {
    time.to_rfc3339_opts(SecondsFormat::Secs, true)
}

/// Shortens a text, at a space where there is one near the end.
pub fn clipped(text: &str, characters: usize) -> Cow<'_, str> {
    let Some((end, _)) = text.char_indices().nth(characters) else { return text.into() };
    let end = text[..end].rfind(' ').filter(|space| end - space < 16).unwrap_or(end);
    format!("{}…", text[..end].trim_end()).into()
}

/// Joins a name and its host for a plain-text title, so that the name cannot reverse the host.
pub fn name_and_host(name: &str, host: &str) -> String {
    format!("{} ({host})", clipped(name, 80).replace(is_unseen, ""))
}

fn path_under(root: &str, name: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
    format!("{root}{}", utf8_percent_encode(name, ESCAPED))
}

/// Returns the path of a tag's page.
pub fn tag_path(tag: &str) -> String {
    // Browsers resolve a segment of dots, however it is escaped.
    path_under(if matches!(tag, "." | "..") { "/?tag=" } else { "/tags/" }, tag)
}

/// Returns the path of a domain's page.
pub fn domain_path(host: &str) -> String {
    path_under("/domains/", host)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_grouped_and_nouns_agree() {
        let counts = [0, 1, 999, 1000, 1_234_567].map(|n| count(n, "skill"));
        assert_eq!(
            counts,
            ["0 skills", "1 skill", "999 skills", "1,000 skills", "1,234,567 skills"]
        );
    }

    #[test]
    fn a_name_cannot_reverse_its_host() {
        assert_eq!(name_and_host("Bank\u{2069}\u{202e}", "moc.knab"), "Bank (moc.knab)");
    }

    #[test]
    fn a_tag_stays_one_segment() {
        assert_eq!(tag_path("ci/cd?"), "/tags/ci%2Fcd%3F");
        assert_eq!(tag_path(".."), "/?tag=..");
    }
}
