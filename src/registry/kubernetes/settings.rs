//! The `[kubernetes]` table of the configuration.

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv6Addr;

use anyhow::{Context, bail};
use serde::Deserialize;
use url::Url;

use super::objects::ServiceName;
use crate::config::{NamedFile, SecretFile, is_confidential};
use crate::fetch::{AllowRule, HostSet};
use crate::model::{SeenBy, Team};

/// Where the kubelet mounts the credentials of a pod's service account.
const SERVICE_ACCOUNT: &str = "/var/run/secrets/kubernetes.io/serviceaccount";

/// Which cluster to read, and what its Services' listings get. In a pod, each setting has a default.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct KubernetesSettings {
    server: Option<Url>,
    token_file: Option<SecretFile>,
    ca_file: Option<NamedFile>,
    /// Empty for all of them.
    pub(super) namespaces: BTreeSet<DnsName>,
    cluster_domain: Option<DnsName>,
    /// The team of each namespace whose team has another name than it.
    pub(super) teams: BTreeMap<DnsName, Team>,
    /// The labels that a listing takes from its Service. Without this it takes them all.
    pub(super) labels: Option<BTreeSet<String>>,
    /// For a Service that does not say.
    pub(super) visibility: SeenBy,
    /// The names of the Services that may be listed, which the source keeps current.
    #[serde(skip)]
    pub(super) hosts: HostSet,
}

impl KubernetesSettings {
    /// Returns the rule that the network policy needs. It allows the marked Services alone, because
    /// any other name in the cluster may be an alias for any address.
    pub fn allow_rule(&self) -> AllowRule {
        AllowRule::Set(self.hosts.clone())
    }

    /// Returns a Service's name in the cluster's DNS.
    pub(super) fn host_of(&self, ServiceName { namespace, name }: &ServiceName) -> String {
        let domain = self.cluster_domain.as_ref().map_or("cluster.local", |domain| &domain.0);
        format!("{name}.{namespace}.svc.{domain}")
    }

    /// Returns the API server's address, which a pod is told in its environment.
    pub(super) fn server(&self) -> anyhow::Result<Url> {
        let Some(server) = &self.server else {
            let variable = |name| {
                std::env::var(name).with_context(|| {
                    format!("outside a pod, [kubernetes] needs `server` and `token_file`: {name}")
                })
            };
            let host = variable("KUBERNETES_SERVICE_HOST")?;
            let host = if host.parse::<Ipv6Addr>().is_ok() { format!("[{host}]") } else { host };
            return Ok(format!("https://{host}:{}", variable("KUBERNETES_SERVICE_PORT")?).parse()?);
        };
        if !is_confidential(server) || !server.username().is_empty() || server.password().is_some()
        {
            bail!("`server` in [kubernetes] must be an https URL with no user or password");
        }
        Ok(server.clone())
    }

    /// Returns the file of the bearer token.
    pub(super) fn token_file(&self) -> SecretFile {
        let of_pod = || SecretFile::at(format!("{SERVICE_ACCOUNT}/token"));
        self.token_file.clone().unwrap_or_else(of_pod)
    }

    /// Returns the file of the API server's authority, or none for the system's roots.
    pub(super) fn ca_file(&self) -> Option<NamedFile> {
        let of_pod = || NamedFile::at(format!("{SERVICE_ACCOUNT}/ca.crt"));
        self.ca_file.clone().or_else(|| self.server.is_none().then(of_pod))
    }
}

/// A namespace's or a domain's name, in lower case.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct DnsName(pub String);

impl TryFrom<String> for DnsName {
    type Error = String;

    fn try_from(typed: String) -> Result<Self, String> {
        let name = typed.trim().trim_matches('.').to_ascii_lowercase();
        let is_label = |label: &str| {
            !label.is_empty() && label.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
        };
        match name.split('.').all(is_label) {
            true => Ok(Self(name)),
            false => Err(format!("{typed:?} is not a name of letters, digits and `-`")),
        }
    }
}
