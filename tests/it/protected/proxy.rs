//! The outbound proxy, and the network policy through it.

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use agentdex::fetch::{FetchError, Fetcher, Method, NetworkPolicy, ProfileAccess, Request};
use agentdex::model::Reach;
use parking_lot::Mutex;
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use url::Url;

use super::{configuration, credentials_at};
use crate::support::{CARD_PATH, FakeDns, Publisher, agentdex};

/// A proxy that leads every tunnel to one publisher, whatever it is asked for.
struct Proxy {
    address: SocketAddr,
    targets: Arc<Mutex<Vec<String>>>,
}

impl Proxy {
    async fn to(site: &Publisher) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.unwrap();
        let proxy = Self { address: listener.local_addr().unwrap(), targets: Arc::default() };
        let (targets, site) = (proxy.targets.clone(), site.address);
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                tokio::spawn(tunnel(client, site, targets.clone()));
            }
        });
        proxy
    }

    fn take_targets(&self) -> Vec<String> {
        std::mem::take(&mut self.targets.lock())
    }

    fn fetcher(&self, allow: &[&str], no_proxy: &[&str], dns: &Arc<FakeDns>) -> Fetcher {
        let rules = |rules: &[&str]| rules.iter().map(|rule| rule.parse().unwrap()).collect();
        let policy = NetworkPolicy::new(rules(allow), true)
            .with_proxy(Some(self.address.to_string().parse().unwrap()), rules(no_proxy));
        Fetcher::new(policy, dns.clone(), "test").unwrap()
    }
}

async fn tunnel(client: TcpStream, site: SocketAddr, targets: Arc<Mutex<Vec<String>>>) {
    let (mut client, mut head) = (BufReader::new(client), String::new());
    while client.read_line(&mut head).await.unwrap() > 2 {}
    targets.lock().push(head.split(' ').nth(1).unwrap().to_owned());
    client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.unwrap();
    let mut server = TcpStream::connect(site).await.unwrap();
    _ = tokio::io::copy_bidirectional(&mut client, &mut server).await;
}

fn dns_with(name: &str, site: &Publisher) -> Arc<FakeDns> {
    let dns = Arc::new(FakeDns::default());
    dns.addresses.lock().insert(name.to_owned(), site.address.ip());
    dns
}

fn card_url(host: &str, site: &Publisher) -> Url {
    format!("http://{host}:{}{CARD_PATH}", site.address.port()).parse().unwrap()
}

async fn status(fetcher: &Fetcher, url: &Url, reach: Reach) -> Result<u16, FetchError> {
    Ok(fetcher.send(Request::new(Method::GET, url.clone(), reach, 0)).await?.status())
}

#[tokio::test]
async fn the_proxy_is_asked_only_for_an_address_that_the_policy_has_passed() {
    let site = Publisher::with_agent("Tides");
    let (proxy, dns) = (Proxy::to(&site).await, dns_with("a.corp.test", &site));
    let (fetcher, url) =
        (proxy.fetcher(&["*.corp.test"], &[], &dns), card_url("a.corp.test", &site));
    assert_eq!(status(&fetcher, &url, Reach::Internal).await, Ok(200));
    assert_eq!(proxy.take_targets(), [site.address.to_string()]);
    assert_eq!(site.requests(CARD_PATH)[0].get("host").unwrap(), url.authority());

    assert_eq!(status(&fetcher, &url, Reach::Public).await, Err(FetchError::NeedsCredential));
    for (host, refusal) in [
        ("unknown.corp.test", FetchError::NameNotFound),
        ("other.test", FetchError::NotAllowed),
        (&site.address.ip().to_string(), FetchError::InternalAddress),
    ] {
        assert_eq!(status(&fetcher, &card_url(host, &site), Reach::Internal).await, Err(refusal));
    }
    assert_eq!(proxy.take_targets(), [""; 0]);
}

#[tokio::test]
async fn a_name_that_is_allowed_exactly_may_be_known_to_the_proxy_alone() {
    let site = Publisher::with_agent("Tides");
    let proxy = Proxy::to(&site).await;
    let fetcher = proxy.fetcher(&["far.test"], &[], &Arc::default());
    let url = card_url("far.test", &site);
    assert_eq!(status(&fetcher, &url, Reach::Public).await, Err(FetchError::NameNotFound));
    assert_eq!(status(&fetcher, &url, Reach::Internal).await, Ok(200));
    assert_eq!(proxy.take_targets(), [url.authority()]);
}

#[tokio::test]
async fn a_credential_crosses_no_proxy_in_the_clear_and_an_exception_goes_directly() {
    let site = Publisher::with_agent("Tides");
    let (proxy, dns) = (Proxy::to(&site).await, dns_with("a.corp.test", &site));
    let (url, folder) = (card_url("a.corp.test", &site), TempDir::new().unwrap());
    let table = "[[fetch]]\nhosts = ['*.corp.test']\nbearer_token_file = 'token'";
    let profiles = configuration(&folder, table).unwrap().fetch;
    for (no_proxy, expected) in [
        ("other.test", Err(FetchError::CredentialInClear)),
        ("*.corp.test", Ok(200)),
        ("127.0.0.0/8", Ok(200)),
    ] {
        let fetcher = proxy.fetcher(&["*.corp.test"], &[no_proxy], &dns).with_profiles(&profiles);
        let access = ProfileAccess { vouched_url: Some(url.clone()), teams: Vec::new() };
        assert_eq!(
            status(&fetcher.unwrap().acting_for(access), &url, Reach::Internal).await,
            expected
        );
    }
    assert_eq!((proxy.take_targets().len(), credentials_at(&site, CARD_PATH)), (0, (2, 2)));
}

#[tokio::test]
async fn check_takes_a_proxy_from_its_own_setting_and_from_no_other() {
    let site = Publisher::with_agent("Tides");
    let proxy = Proxy::to(&site).await;
    let variables = ["HTTP_PROXY", "http_proxy", "ALL_PROXY"];
    for (variables, tunnels) in [(&variables[..], 0), (&["AGENTDEX_PROXY"], 1)] {
        let mut check = agentdex();
        check.args(["check", "--only-allowed", &site.url(CARD_PATH)]);
        check.envs(variables.iter().map(|name| (name, format!("http://{}", proxy.address))));
        let output = tokio::task::spawn_blocking(move || check.output()).await.unwrap().unwrap();
        assert!(output.status.success(), "{output:?}");
        assert_eq!(proxy.take_targets().len(), tunnels);
    }
}

#[test]
fn a_mistyped_proxy_is_refused_without_its_password() {
    let mut check = agentdex();
    let output = check
        .args(["check", "card.json", "--proxy=socks5://ann:hunter2@proxy.test"])
        .output()
        .unwrap();
    let error = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(2));
    assert!(error.contains("http://HOST:PORT") && !error.contains("hunter2"), "{error}");
}
