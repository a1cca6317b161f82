//! What an operator sees and manages.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{AuditDetails, Credential, Labels, Rights, Scope, Team, Time, word_enum};

/// What the operator asks of a new key.
#[derive(Clone, Debug, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct KeyRequest {
    #[schema(example = "orchestrator")]
    pub name: String,
    pub scope: Scope,
    /// The teams whose listings it sees and, with the `publish` scope, manages.
    #[serde(default)]
    pub teams: BTreeSet<Team>,
    /// Labels that a listing must have for this key to see it.
    #[serde(default)]
    pub labels: Labels,
    /// When it stops working: an RFC 3339 time, or a date, which stands for its start in UTC.
    #[schema(example = "2040-01-01T00:00:00Z")]
    pub expires_at: Option<String>,
}

/// A key that the operator has made for a program or a person.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct ApiKey {
    pub id: String,
    pub name: String,
    pub scope: Scope,
    pub teams: BTreeSet<Team>,
    pub labels: Labels,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Time,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub expires_at: Option<Time>,
    /// When it was last used, to the minute.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub last_used_at: Option<Time>,
    /// Present only in the answer that makes the key.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token: Option<String>,
}

impl ApiKey {
    /// Returns whether its end has come.
    pub fn has_expired(&self, now: Time) -> bool {
        self.expires_at.is_some_and(|end| end <= now)
    }

    /// Returns the credential of whoever shows it, unless it has expired.
    pub fn into_credential(self, now: Time) -> Option<Credential> {
        let (is_live, Self { id, name, scope, teams, labels, .. }) = (!self.has_expired(now), self);
        let teams = teams.into_iter().map(|team| (team, scope)).collect();
        is_live.then_some(Credential::ApiKey { id, name, rights: Rights { scope, teams, labels } })
    }
}

/// A domain that, with every name under it, may list nothing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Block {
    pub domain: String,
    pub reason: String,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Time,
}

word_enum! {
    /// Why a visitor reports a listing.
    #[schema(as = ComplaintReason)]
    pub enum AbuseReason { Spam, Impersonation, Malicious, Broken, Other }
}

/// A visitor's open report about a listing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
#[schema(as = Complaint)]
#[serde(rename_all = "camelCase")]
pub struct AbuseReport {
    pub id: String,
    pub agent_id: String,
    pub reason: AbuseReason,
    pub details: String,
    #[schema(value_type = String, format = DateTime)]
    pub created_at: Time,
}

/// One entry of the audit log.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, ToSchema)]
pub struct AuditEvent {
    pub number: i64,
    #[schema(value_type = String, format = DateTime)]
    pub at: Time,
    pub actor: String,
    pub action: String,
    pub subject: String,
    #[serde(flatten)]
    pub details: AuditDetails,
}

/// Which entries of the audit log to read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AuditFilter {
    All,
    /// What holders of the `admin` scope did.
    Operators,
    /// What was done to one listing, or to another subject.
    Subject(String),
}

/// How far the crawl is behind, over all nodes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CrawlLoad {
    /// Listings past their due time that no worker has taken, or whose fetch was put off.
    pub overdue: i64,
    /// How long the oldest of them has waited.
    pub lag_seconds: f64,
    /// Listings that workers hold now.
    pub leased: i64,
    /// Discovered URLs still to be tried.
    #[serde(rename = "leads")]
    pub discovered_urls: i64,
}
