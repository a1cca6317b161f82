//! Who is asking, and how far their requests may reach.

use std::net::{IpAddr, Ipv4Addr};

use super::word_enum;

word_enum! {
    /// What a credential permits. Each scope includes those before it.
    pub enum Scope { Read, Publish, Admin }
}

/// Which addresses a request may go to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reach {
    /// Globally routable addresses only.
    Public,
    /// Also the internal networks that the operator allows.
    Internal,
}

impl Reach {
    /// The reach of whatever a document names: one from a public origin never leads inside.
    pub fn following(from_internal: bool) -> Self {
        if from_internal { Self::Internal } else { Self::Public }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Caller {
    pub address: IpAddr,
    pub credential: Option<Credential>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Credential {
    /// Names the caller in the audit log and in rate limits.
    pub name: String,
    pub scope: Scope,
}

impl Caller {
    pub fn anonymous(address: IpAddr) -> Self {
        Self { address, credential: None }
    }

    /// The holder of the admin token, or the registry acting on the operator's settings.
    pub fn operator() -> Self {
        let credential = Credential { name: "operator".to_owned(), scope: Scope::Admin };
        Self { address: Ipv4Addr::LOCALHOST.into(), credential: Some(credential) }
    }

    /// Names the caller in the audit log.
    pub fn name(&self) -> String {
        self.credential
            .as_ref()
            .map_or_else(|| self.address.to_string(), |credential| credential.name.clone())
    }

    pub fn scope(&self) -> Option<Scope> {
        self.credential.as_ref().map(|credential| credential.scope)
    }

    pub fn has(&self, scope: Scope) -> bool {
        self.scope() >= Some(scope)
    }

    /// Making the registry reach an internal address takes a credential.
    pub fn reach(&self) -> Reach {
        Reach::following(self.has(Scope::Publish))
    }
}
