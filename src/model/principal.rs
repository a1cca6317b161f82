//! Who is asking, what they may see, and how far their requests may reach.

use std::collections::BTreeMap;
use std::net::{IpAddr, Ipv4Addr};

use ipnet::IpNet;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Account, Labels, Owner, Team, word_enum};

word_enum! {
    /// What a credential permits. Each scope includes those before it.
    pub enum Scope { Read, Publish, Admin }
}

/// What a key, a person or a job may do and see.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Rights {
    /// What it may do on the registry as a whole.
    pub scope: Scope,
    /// Its teams, each with what it may do there: `read` sees, and `publish` also manages.
    pub teams: BTreeMap<Team, Scope>,
    /// It sees only the listings that have all of these, unless its scope is `admin`.
    pub labels: Labels,
}

impl Rights {
    /// Returns what both these rights and the others allow, or none if their labels clash.
    pub fn shared_with(mut self, others: &Self) -> Option<Self> {
        match (self.scope, others.scope) {
            (_, Scope::Admin) => return Some(self),
            (Scope::Admin, _) => return Some(others.clone()),
            (own, other) => self.scope = own.min(other),
        }
        let shared = |(team, own): (Team, Scope)| {
            others.teams.get(&team).map(|other| (team, own.min(*other)))
        };
        self.teams = self.teams.into_iter().filter_map(shared).collect();
        others.labels.iter().try_for_each(|(name, value)| self.labels.insert(name, value)).ok()?;
        Some(self)
    }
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
    /// Returns the reach of the URLs that a document names. A public origin never leads inside.
    pub fn following(from_internal: bool) -> Self {
        if from_internal { Self::Internal } else { Self::Public }
    }
}

/// Something that a caller has shown to prove who they are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Credential {
    /// The operator's token.
    AdminToken,
    /// A key that the operator made.
    ApiKey { id: String, name: String, rights: Rights },
    /// A person's sign-in or a job's JWT, with what the operator's grants give it.
    Account { account: Box<Account>, rights: Rights },
    /// The token that manages the listings of one origin. It has no scope.
    OwnerToken(Box<Owner>),
}

impl Credential {
    /// Returns what the operator has given to its holder.
    pub fn rights(&self) -> Option<&Rights> {
        match self {
            Self::ApiKey { rights, .. } | Self::Account { rights, .. } => Some(rights),
            Self::AdminToken | Self::OwnerToken(_) => None,
        }
    }

    /// Returns what it permits on the registry as a whole.
    pub fn scope(&self) -> Option<Scope> {
        match self {
            Self::AdminToken => Some(Scope::Admin),
            other => other.rights().map(|rights| rights.scope),
        }
    }

    /// Returns the name under which its holder appears in the event log.
    pub fn name(&self) -> String {
        match self {
            Self::AdminToken => "operator".to_owned(),
            Self::ApiKey { id, name, .. } => format!("key {id} ({name})"),
            Self::Account { account, .. } => format!("account {}", account.name),
            Self::OwnerToken(owner) => owner.name(),
        }
    }
}

/// The sender of a request: their address, and the credentials that they have shown.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Principal {
    pub address: IpAddr,
    /// Empty for an anonymous caller. On a private registry an owner also shows a key.
    pub credentials: Vec<Credential>,
}

impl Principal {
    /// Returns a caller with no credential.
    pub fn anonymous(address: IpAddr) -> Self {
        Self { address, credentials: Vec::new() }
    }

    /// Returns the holder of the admin token, as whom the registry acts on its own settings.
    pub fn operator() -> Self {
        Self { address: Ipv4Addr::LOCALHOST.into(), credentials: vec![Credential::AdminToken] }
    }

    /// Returns the name of its first credential, or else its address.
    pub fn name(&self) -> String {
        self.credentials.first().map_or_else(|| self.address.to_string(), Credential::name)
    }

    /// Returns the widest scope among its credentials.
    pub fn scope(&self) -> Option<Scope> {
        self.credentials.iter().filter_map(Credential::scope).max()
    }

    /// Returns whether it has this scope or a wider one.
    pub fn has(&self, scope: Scope) -> bool {
        self.scope() >= Some(scope)
    }

    /// Returns the rights of its key or sign-in.
    pub fn rights(&self) -> Option<&Rights> {
        self.credentials.iter().find_map(Credential::rights)
    }

    /// Returns the teams in which it has this scope or a wider one.
    pub fn teams(&self, scope: Scope) -> impl Iterator<Item = &Team> {
        let teams = self.rights().into_iter().flat_map(|rights| &rights.teams);
        teams.filter(move |(_, held)| **held >= scope).map(|(team, _)| team)
    }

    /// Returns whether it may manage a team's listings, as the operator may any team's.
    pub fn acts_for(&self, team: &Team) -> bool {
        self.has(Scope::Admin) || self.teams(Scope::Publish).any(|own| own == team)
    }

    /// Returns the owner whose token it has shown.
    pub fn owner(&self) -> Option<&Owner> {
        self.credentials.iter().find_map(|credential| match credential {
            Credential::OwnerToken(owner) => Some(&**owner),
            _ => None,
        })
    }

    /// Returns how far its requests may reach. An internal address takes the `publish` scope.
    pub fn reach(&self) -> Reach {
        Reach::following(self.has(Scope::Publish))
    }

    /// Returns the key for limits by address.
    pub fn network(&self) -> IpAddr {
        network_of(self.address)
    }

    /// Returns the key for fair shares: the holder of a scope, or else the network.
    pub fn party(&self) -> String {
        let scoped = self.credentials.iter().find(|credential| credential.scope().is_some());
        scoped.map_or_else(|| self.network().to_string(), Credential::name)
    }
}

/// Returns the address that stands for one subscriber, who has a whole IPv6 /64.
pub fn network_of(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        v6 @ IpAddr::V6(_) => IpNet::new_assert(v6, 64).network(),
        v4 => v4,
    }
}
