//! Name resolution. The client dials only the addresses that pass here, so rebinding gains nothing.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use hickory_resolver::config::{NameServerConfig, ResolverConfig};
use hickory_resolver::net::NetError;
use hickory_resolver::proto::op::Query;
use hickory_resolver::proto::rr::{Name, RData, RecordType};
use hickory_resolver::{Hosts, TokioResolver};
use tokio::sync::OnceCell;

use super::policy::is_localhost;
use super::{FetchError, NetworkPolicy};
use crate::model::Reach;

/// A source of DNS answers.
#[async_trait]
pub trait Dns: Send + Sync {
    /// Looks up the IPv4 and IPv6 addresses of a name.
    async fn addresses(&self, name: &str) -> Result<Vec<IpAddr>, FetchError>;

    /// Looks up the TXT records of a name, and joins the strings of each.
    async fn texts(&self, name: &str) -> Result<Vec<String>, FetchError>;
}

/// The real resolver. By default it uses the system's name servers and hosts file, which it reads
/// at the first look-up.
#[derive(Default)]
pub struct SystemDns {
    resolver: OnceCell<TokioResolver>,
    hosts: OnceLock<Hosts>,
}

impl SystemDns {
    /// Makes a resolver that asks one name server, in place of the system's.
    pub fn with_name_server(address: SocketAddr) -> Result<Self, FetchError> {
        let mut server = NameServerConfig::udp_and_tcp(address.ip());
        server.connections.iter_mut().for_each(|connection| connection.port = address.port());
        let config = ResolverConfig::from_name_servers(vec![server]);
        let resolver = TokioResolver::builder_with_config(config, Default::default()).build();
        let resolver = resolver.map_err(|error| FetchError::OwnNetwork(error.to_string()))?;
        Ok(Self { resolver: resolver.into(), hosts: OnceLock::new() })
    }

    /// Gives the resolver a hosts file, in place of the system's.
    pub fn with_hosts(self, file: &str) -> std::io::Result<Self> {
        let mut hosts = Hosts::default();
        hosts.read_hosts_conf(file.as_bytes())?;
        Ok(Self { hosts: hosts.into(), ..self })
    }

    /// Returns what the hosts file has for a name. The resolver reads that file too, but would still
    /// wait for the name servers' word on the family of addresses that it lacks.
    fn in_hosts_file(&self, name: &str) -> Vec<IpAddr> {
        let hosts = self.hosts.get_or_init(|| Hosts::from_system().unwrap_or_default());
        let Ok(name) = Name::from_ascii(name) else { return Vec::new() };
        let look_up = |kind| hosts.lookup_static_host(&Query::query(name.clone(), kind));
        let found = [RecordType::A, RecordType::AAAA].map(look_up);
        let records = found.iter().flatten().flat_map(|lookup| lookup.answers());
        records.filter_map(|record| record.data.ip_addr()).collect()
    }

    async fn resolver(&self) -> Result<&TokioResolver, FetchError> {
        let resolver =
            self.resolver.get_or_try_init(async || TokioResolver::builder_tokio()?.build());
        resolver.await.map_err(|error: NetError| FetchError::OwnNetwork(error.to_string()))
    }
}

#[async_trait]
impl Dns for SystemDns {
    async fn addresses(&self, name: &str) -> Result<Vec<IpAddr>, FetchError> {
        if let listed @ [_, ..] = &self.in_hosts_file(name)[..] {
            return Ok(listed.to_vec());
        }
        let found = self.resolver().await?.lookup_ip(name).await.map_err(explain)?;
        Ok(found.iter().collect())
    }

    async fn texts(&self, name: &str) -> Result<Vec<String>, FetchError> {
        // The final dot keeps the system's search domains out of it.
        let found = self.resolver().await?.txt_lookup(format!("{name}.")).await.map_err(explain)?;
        let texts = found.answers().iter().filter_map(|record| match &record.data {
            RData::TXT(text) => Some(String::from_utf8_lossy(&text.txt_data.concat()).into_owned()),
            _ => None,
        });
        Ok(texts.collect())
    }
}

fn explain(error: NetError) -> FetchError {
    if error.is_no_records_found() { FetchError::NameNotFound } else { FetchError::DnsFailure }
}

#[derive(Clone)]
pub(super) struct GuardedResolver {
    pub dns: Arc<dyn Dns>,
    pub policy: Arc<NetworkPolicy>,
    pub reach: Reach,
}

impl GuardedResolver {
    /// Returns all addresses of a name.
    pub async fn addresses(&self, name: &str) -> Result<Vec<IpAddr>, FetchError> {
        if is_localhost(name) {
            return Ok(vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]);
        }
        self.dns.addresses(name).await
    }

    /// Returns the addresses of a name that the policy allows, or the refusal if it allows none.
    pub async fn permitted_addresses(&self, name: &str) -> Result<Vec<IpAddr>, FetchError> {
        let mut addresses = self.addresses(name).await?;
        let mut refusal = FetchError::NameNotFound;
        addresses.retain(|&address| {
            let checked = self.policy.check_address(Some(name), address, self.reach);
            checked.map_err(|error| refusal = error).is_ok()
        });
        if addresses.is_empty() { Err(refusal) } else { Ok(addresses) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Fixed(&'static [&'static str]);

    #[async_trait]
    impl Dns for Fixed {
        async fn addresses(&self, _: &str) -> Result<Vec<IpAddr>, FetchError> {
            Ok(self.0.iter().map(|address| address.parse().unwrap()).collect())
        }

        async fn texts(&self, _: &str) -> Result<Vec<String>, FetchError> {
            Err(FetchError::NameNotFound)
        }
    }

    async fn resolve(name: &str, answer: &'static [&str]) -> Result<Vec<IpAddr>, FetchError> {
        let policy = Arc::new(NetworkPolicy::new(vec!["*.corp.example".parse().unwrap()], false));
        let resolver =
            GuardedResolver { dns: Arc::new(Fixed(answer)), policy, reach: Reach::Internal };
        resolver.permitted_addresses(name).await
    }

    #[tokio::test]
    async fn a_name_that_points_inside_is_refused() {
        assert_eq!(
            resolve("rebind.example", &["10.0.0.1"]).await,
            Err(FetchError::InternalAddress)
        );
    }

    #[tokio::test]
    async fn only_the_public_addresses_of_a_mixed_answer_are_kept() {
        let kept = resolve("mixed.example", &["127.0.0.1", "1.2.3.4", "fd00::1"]).await.unwrap();
        assert_eq!(kept, [IpAddr::from([1, 2, 3, 4])]);
    }

    #[tokio::test]
    async fn an_allowed_name_may_be_private_but_not_link_local() {
        assert!(resolve("a.corp.example", &["10.0.0.1"]).await.is_ok());
        assert!(resolve("a.corp.example", &["169.254.169.254"]).await.is_err());
    }
}
