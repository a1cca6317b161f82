//! What the registry concludes about a card, and how it got the bytes.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{AgentCard, AuthKind, word_enum};

/// The largest card, after decompression. The largest seen in the wild is 211 kB.
pub const MAX_CARD_BYTES: usize = 1 << 20;

/// The code of the finding that one signature by a key holds and another fails.
pub const CHANGED_AFTER_SIGNING: &str = "changed-after-signing";

/// The judgement of one card.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub listable: bool,
    /// Null when the bytes are no card.
    pub card: Option<AgentCard>,
    #[serde(flatten)]
    pub verdict: Verdict,
    /// The URL that finally served the bytes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub card_url: Option<String>,
    /// Every request made to find the card, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hops: Vec<Hop>,
}

impl Report {
    /// Returns a report on something that is no card at all.
    pub fn refusal(code: &str, message: impl Into<String>) -> Self {
        let findings = vec![Finding::new(Severity::Error, code, "", message)];
        Self { verdict: Verdict { findings, ..Verdict::default() }, ..Self::default() }
    }

    /// Returns why the card cannot be listed: the first error among the findings.
    pub fn cause(&self) -> Option<&Finding> {
        let is_error = |finding: &&Finding| finding.severity == Severity::Error;
        self.verdict.findings.iter().find(is_error).filter(|_| !self.listable)
    }
}

/// The part of a report that a listing keeps.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Verdict {
    pub schema: SchemaVerdict,
    pub signature: SignatureVerdict,
    /// The ways in which a caller can authenticate.
    pub auth: Vec<AuthKind>,
    /// Whatever makes the card unlistable comes first.
    pub findings: Vec<Finding>,
}

impl Verdict {
    /// Returns whether it has a finding with this code.
    pub fn has_finding(&self, code: &str) -> bool {
        self.findings.iter().any(|finding| finding.code == code)
    }
}

/// Which versions of A2A a card claims and meets.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SchemaVerdict {
    /// The protocol version that the card claims.
    pub declared: Option<String>,
    /// The versions whose schema the served JSON meets, of `0.1`, `0.2`, `0.3` and `1.0`.
    pub conforms_to: Vec<String>,
}

/// What a card's signature proves.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SignatureVerdict {
    pub status: SignatureStatus,
    /// Whose key made the valid signature.
    pub binding: Option<KeyBinding>,
    /// Valid, and covering the name, the skills, an endpoint and every URL that credentials go to. The
    /// key is a `pinned` one or, if none is pinned, the `origin`'s.
    pub verified: bool,
    /// JSON pointers to the served members that the signature leaves out.
    pub uncovered: Vec<String>,
    /// The way of building the signed bytes that matched.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub profile: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<SignerKey>,
    /// Why the signature is invalid or unverifiable.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

/// The key that made a valid signature.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct SignerKey {
    pub kid: String,
    pub alg: String,
    /// The RFC 7638 SHA-256 thumbprint.
    pub thumbprint: String,
    /// The key set's URL or the DID; absent for a pinned key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
}

word_enum! {
    /// The mathematics alone; `binding` says whose key it was.
    #[derive(Default)]
    pub enum SignatureStatus { #[default] Unsigned, Valid, Invalid, Unverifiable }
}

word_enum! {
    /// Where a key came from, the strongest first.
    pub enum KeyBinding {
        Pinned,
        Origin,
        Path,
        Foreign,
        #[serde(rename = "self")]
        #[strum(serialize = "self")]
        SelfIssued,
    }
}

word_enum! {
    pub enum Severity { Error, Warning, Info }
}

/// One fault, with its place and its fix.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Finding {
    pub severity: Severity,
    pub code: String,
    /// A JSON pointer into the served card; empty for the whole.
    pub pointer: String,
    pub message: String,
}

impl Finding {
    /// Makes a finding.
    pub fn new(
        severity: Severity,
        code: &str,
        pointer: impl Into<String>,
        message: impl Into<String>,
    ) -> Self {
        Self { severity, code: code.to_owned(), pointer: pointer.into(), message: message.into() }
    }
}

/// One request. It never quotes the body, which the caller may have no right to read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Hop {
    pub url: String,
    /// Absent when no answer came.
    pub status: Option<u16>,
    pub millis: u32,
    /// What went wrong at this hop.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}
