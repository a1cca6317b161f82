//! One guarded request and its answer. Redirects are never followed here.

use std::sync::Arc;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use reqwest::header::{HeaderName, HeaderValue};
use reqwest::{Client, Method, redirect};
use tokio::sync::OwnedSemaphorePermit;
use tokio::time::{Instant, timeout, timeout_at};
use url::Url;

use super::address::is_global;
use super::dns::GuardedResolver;
use super::{Dns, FetchError, NetworkPolicy, trusted_client};
use crate::model::{KeyedSemaphore, Reach};

/// The most requests that one host has to serve at once.
pub const REQUESTS_PER_HOST: usize = 4;
/// The time that one fetch may take.
pub const FETCH_TIMEOUT: Duration = Duration::from_secs(15);
/// Long enough for a probe to reuse its card's connection, short enough to bound open sockets.
const IDLE_CONNECTION_TIME: Duration = Duration::from_secs(3);

/// The only way to an address that a stranger chose. Clones share connections and host limits.
#[derive(Clone)]
pub struct Fetcher(Arc<Shared>);

struct Shared {
    policy: Arc<NetworkPolicy>,
    dns: Arc<dyn Dns>,
    // One pool for each reach, or a public request could reuse a connection made inside.
    public: Client,
    internal: Client,
    hosts: KeyedSemaphore<String>,
}

pub struct Request {
    pub method: Method,
    pub url: Url,
    pub reach: Reach,
    /// One whose name or value is not valid in HTTP is left out.
    pub headers: Vec<(String, String)>,
    pub body: Option<Vec<u8>>,
    /// For the whole exchange, the body included.
    pub timeout: Duration,
    /// Of the body, after decompression.
    pub max_bytes: usize,
}

impl Request {
    pub fn new(method: Method, url: Url, reach: Reach, max_bytes: usize) -> Self {
        let (headers, body, timeout) = (Vec::new(), None, FETCH_TIMEOUT);
        Self { method, url, reach, headers, body, timeout, max_bytes }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }
}

impl Fetcher {
    pub fn new(
        policy: NetworkPolicy,
        dns: Arc<dyn Dns>,
        user_agent: &str,
    ) -> reqwest::Result<Self> {
        let policy = Arc::new(policy);
        let client = |reach| {
            trusted_client()
                .user_agent(user_agent)
                .dns_resolver(GuardedResolver { dns: dns.clone(), policy: policy.clone(), reach })
                // A proxy would resolve names itself, past the guard.
                .no_proxy()
                .redirect(redirect::Policy::none())
                .pool_idle_timeout(IDLE_CONNECTION_TIME)
                .build()
        };
        let (public, internal) = (client(Reach::Public)?, client(Reach::Internal)?);
        Ok(Self(Arc::new(Shared {
            policy,
            dns,
            public,
            internal,
            hosts: KeyedSemaphore::new(REQUESTS_PER_HOST),
        })))
    }

    pub fn policy(&self) -> &NetworkPolicy {
        &self.0.policy
    }

    /// Whether the URL's host is on a network that the operator allows, by its name or by every
    /// address that it has. The name is looked up only if the policy lets it be reached.
    pub async fn is_on_allowed_network(&self, url: &Url, reach: Reach) -> bool {
        let policy = self.policy();
        match url.domain() {
            _ if policy.allows(url) => true,
            Some(name) if reach == Reach::Internal && policy.check_url(url, reach).is_ok() => {
                let addresses = self.0.dns.addresses(name).await.unwrap_or_default();
                !addresses.is_empty() && addresses.into_iter().all(|it| policy.allows_address(it))
            }
            _ => false,
        }
    }

    /// The TXT records of `label` under the URL's host, if the policy lets that host be reached.
    pub async fn texts(
        &self,
        label: &str,
        url: &Url,
        reach: Reach,
    ) -> Result<Vec<String>, FetchError> {
        self.policy().check_url(url, reach)?;
        let domain = url.domain().ok_or(FetchError::NameNotFound)?;
        self.0.dns.texts(&format!("{label}.{}", domain.trim_end_matches('.'))).await
    }

    /// Sends one request and returns when the answer's head has come.
    pub async fn send(&self, request: Request) -> Result<FetchResponse, FetchError> {
        self.policy().check_url(&request.url, request.reach)?;
        let client = match self.policy().reach_for(&request.url, request.reach) {
            Reach::Public => &self.0.public,
            Reach::Internal => &self.0.internal,
        };
        let host = request.url.host_str().unwrap_or_default().trim_end_matches('.');
        let turn = self.0.hosts.acquire(host.to_owned());
        let turn = timeout(request.timeout, turn).await.map_err(|_| FetchError::HostBusy)?;

        let mut outgoing = reqwest::Request::new(request.method, request.url);
        for (name, value) in request.headers {
            if let (Ok(name), Ok(value)) =
                (HeaderName::try_from(name), HeaderValue::try_from(value))
            {
                outgoing.headers_mut().insert(name, value);
            }
        }
        *outgoing.body_mut() = request.body.map(Into::into);
        let limits =
            Limits { sent_at: Instant::now(), time: request.timeout, bytes: request.max_bytes };
        let response = limits.within_time(client.execute(outgoing)).await?;
        Ok(FetchResponse { response, limits, bytes_read: 0, turn: Some(turn) })
    }
}

#[derive(Clone, Copy)]
struct Limits {
    sent_at: Instant,
    time: Duration,
    bytes: usize,
}

impl Limits {
    async fn within_time<T>(
        self,
        step: impl Future<Output = reqwest::Result<T>>,
    ) -> Result<T, FetchError> {
        match timeout_at(self.sent_at + self.time, step).await {
            Ok(outcome) => Ok(outcome?),
            Err(_) => Err(FetchError::Timeout(self.time.as_secs_f32().ceil() as u64)),
        }
    }
}

/// An answer whose body is still to be read, within the request's limits of time and size.
pub struct FetchResponse {
    response: reqwest::Response,
    limits: Limits,
    bytes_read: usize,
    turn: Option<OwnedSemaphorePermit>,
}

impl FetchResponse {
    pub fn status(&self) -> u16 {
        self.response.status().as_u16()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.response.headers().get(name)?.to_str().ok()
    }

    /// It came from an address that is not globally routable.
    pub fn is_internal(&self) -> bool {
        self.response.remote_addr().is_some_and(|peer| !is_global(peer.ip()))
    }

    /// The time since the request left, which leaves out any wait for the host's turn.
    pub fn elapsed(&self) -> Duration {
        self.limits.sent_at.elapsed()
    }

    /// Gives up the host's turn, so that a long stream does not keep the crawler out.
    pub fn into_long_lived(mut self) -> Self {
        self.turn.take();
        self
    }

    pub async fn chunk(&mut self) -> Result<Option<Bytes>, FetchError> {
        let chunk = self.limits.within_time(self.response.chunk()).await?;
        self.bytes_read += chunk.as_ref().map_or(0, Bytes::len);
        if self.bytes_read > self.limits.bytes {
            return Err(FetchError::TooLarge(self.limits.bytes));
        }
        Ok(chunk)
    }

    pub async fn body(&mut self) -> Result<Bytes, FetchError> {
        let announced = self.response.content_length().unwrap_or(0);
        if announced > self.limits.bytes as u64 {
            return Err(FetchError::TooLarge(self.limits.bytes));
        }
        let mut body = BytesMut::with_capacity(announced as usize);
        while let Some(chunk) = self.chunk().await? {
            body.extend_from_slice(&chunk);
        }
        Ok(body.freeze())
    }
}
