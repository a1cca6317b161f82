//! People and jobs that an identity provider vouches for.

use std::collections::{BTreeMap, BTreeSet};

use super::Time;

/// Values by the name of their claim.
pub type ClaimValues = BTreeMap<String, BTreeSet<String>>;

/// What a provider last said about one person or job.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Account {
    /// Stands for the issuer and the subject. A person's sign-ins and their bearer tokens have
    /// different ids, because the two can carry different claims.
    pub id: String,
    pub issuer: String,
    /// Who it is, as the audit log says it.
    pub name: String,
    /// Those of its claims that a grant asks for. Rights are worked out from them at each use, so a
    /// grant that is removed stops counting at once.
    pub claims: ClaimValues,
    /// When the provider said so. An older statement never replaces a newer one.
    pub issued_at: Time,
    /// When its subscriptions stop, unless the provider vouches for it again.
    pub lapses_at: Time,
}

impl Account {
    /// What every account's id starts with, and no token's hash does.
    pub const ID_PREFIX: &str = "account-";
}
