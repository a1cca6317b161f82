//! One guarded request and its answer. Redirects are never followed here.

use std::sync::Arc;
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use http_body_util::Full;
use hyper::header::{
    ACCEPT, ACCEPT_ENCODING, CONTENT_ENCODING, HeaderName, HeaderValue, USER_AGENT,
};
use hyper::http::response::Parts;
use hyper::{HeaderMap, Method};
use hyper_util::client::legacy::connect::HttpInfo;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout, timeout_at};
use url::Url;

use super::address::is_global;
use super::body::BodyReader;
use super::body_share::BodyShare;
use super::client::{GuardedClient, guarded_client};
use super::coding::Coding;
use super::dns::GuardedResolver;
use super::socket::{ReadAllowance, wire_limit};
use super::{Dns, FetchError, NetworkPolicy, tls};
use crate::model::{KeyedSemaphore, Reach, Shares};

/// The most requests that one host has to serve at once.
pub const REQUESTS_PER_HOST: usize = 4;
/// The time that one fetch may take.
pub const FETCH_TIMEOUT: Duration = Duration::from_secs(15);
/// The time that a host may take to wake, on platforms that stop an idle service.
pub const WAKE_TIMEOUT: Duration = Duration::from_secs(60);

/// The only way to an address that a stranger chose. Clones share connections and host limits.
#[derive(Clone)]
pub struct Fetcher(Arc<Shared>);

#[derive(Clone)]
struct Shared {
    policy: Arc<NetworkPolicy>,
    dns: Arc<dyn Dns>,
    /// The bytes of large answers that are arriving, by site.
    bodies: Arc<Shares<String>>,
    // One pool for each reach, or a public request could reuse a connection made inside.
    public: Clients,
    internal: Clients,
    /// The headers of a request that does not set its own.
    headers: HeaderMap,
    hosts: Arc<KeyedSemaphore<String>>,
}

#[derive(Clone)]
struct Clients {
    http1: GuardedClient,
    http2: GuardedClient,
}

/// One request to send.
pub struct Request {
    pub method: Method,
    pub url: Url,
    pub reach: Reach,
    /// A header whose name or value is not valid in HTTP is left out.
    pub headers: Vec<(String, String)>,
    pub body: Option<Vec<u8>>,
    /// The time for the whole exchange, the body included.
    pub timeout: Duration,
    /// Whether its host may be asleep. `timeout` then starts with the answer's head, which may take
    /// up to [`WAKE_TIMEOUT`].
    pub may_wake: bool,
    /// The limit on the body, after decompression.
    pub max_bytes: usize,
    /// It goes over HTTP/2, with prior knowledge where there is no TLS.
    pub is_http2: bool,
}

impl Request {
    /// Returns a request with no body and the usual timeout.
    pub fn new(method: Method, url: Url, reach: Reach, max_bytes: usize) -> Self {
        let (headers, body, timeout) = (Vec::new(), None, FETCH_TIMEOUT);
        Self {
            method,
            url,
            reach,
            headers,
            body,
            timeout,
            may_wake: false,
            max_bytes,
            is_http2: false,
        }
    }

    /// Adds a header.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }
}

impl Fetcher {
    /// Returns a fetcher that trusts the system's root certificates.
    pub fn new(policy: NetworkPolicy, dns: Arc<dyn Dns>, user_agent: &str) -> anyhow::Result<Self> {
        let (policy, tls) = (Arc::new(policy), tls::client_config()?);
        let [public, internal] = [Reach::Public, Reach::Internal].map(|reach| {
            let resolver = GuardedResolver { dns: dns.clone(), policy: policy.clone(), reach };
            let [http1, http2] = [false, true]
                .map(|is_http2| guarded_client(resolver.clone(), tls.clone(), is_http2));
            Clients { http1, http2 }
        });
        let headers = HeaderMap::from_iter([
            (USER_AGENT, user_agent.try_into()?),
            (ACCEPT, HeaderValue::from_static("*/*")),
            (ACCEPT_ENCODING, HeaderValue::from_static("gzip")),
        ]);
        let (hosts, bodies) = (Arc::new(KeyedSemaphore::new(REQUESTS_PER_HOST)), Arc::default());
        Ok(Self(Arc::new(Shared { policy, dns, bodies, public, internal, headers, hosts })))
    }

    /// Returns a fetcher with the same guard, whose requests never wait for a host's turn.
    pub fn without_host_limit(&self) -> Self {
        let hosts = Arc::new(KeyedSemaphore::new(Semaphore::MAX_PERMITS));
        Self(Arc::new(Shared { hosts, ..Shared::clone(&self.0) }))
    }

    /// Returns the network policy that it keeps to.
    pub fn policy(&self) -> &NetworkPolicy {
        &self.0.policy
    }

    /// Returns whether the URL's host is on a network that the operator allows, by its name or by
    /// every address that it has. The name is looked up only if the policy lets it be reached.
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

    /// Looks up the TXT records of `label` under the URL's host, if the policy lets it be reached.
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
        super::Meter::count_request(&request.url)?;
        let clients = match self.policy().reach_for(&request.url, request.reach) {
            Reach::Public => &self.0.public,
            Reach::Internal => &self.0.internal,
        };
        let client = if request.is_http2 { &clients.http2 } else { &clients.http1 };
        let host = request.url.host_str().unwrap_or_default().trim_end_matches('.');
        let turn = self.0.hosts.acquire(host.to_owned());
        let turn = timeout(request.timeout, turn).await.map_err(|_| FetchError::HostBusy)?;

        let mut outgoing = hyper::Request::new(Full::from(request.body.unwrap_or_default()));
        *outgoing.method_mut() = request.method;
        *outgoing.uri_mut() = request.url.as_str().parse().map_err(|_| FetchError::Garbled)?;
        *outgoing.headers_mut() = self.0.headers.clone();
        for (name, value) in request.headers {
            if let (Ok(name), Ok(value)) =
                (HeaderName::try_from(name), HeaderValue::try_from(value))
            {
                outgoing.headers_mut().insert(name, value);
            }
        }
        let sent_at = Instant::now();
        let for_head = if request.may_wake { WAKE_TIMEOUT } else { request.timeout };
        let exchange = Deadline { from: sent_at, timeout: for_head }.run(client.request(outgoing));
        let (head, body) = tls::explained(exchange).await?.into_parts();
        let from = if request.may_wake { Instant::now() } else { sent_at };
        let deadline = Deadline { from, timeout: request.timeout };
        if let Some(allowance) = head.extensions.get::<ReadAllowance>() {
            allowance.set(wire_limit(request.max_bytes));
        }
        let codings = Coding::listed_in(head.headers.get_all(CONTENT_ENCODING));
        let share = BodyShare::new(&self.0.bodies, request.url);
        let body = BodyReader::new(body, codings, request.max_bytes, share);
        Ok(FetchResponse { head, body, sent_at, deadline, turn: Some(turn) })
    }
}

#[derive(Clone, Copy)]
struct Deadline {
    from: Instant,
    timeout: Duration,
}

impl Deadline {
    async fn run<T>(
        self,
        step: impl Future<Output = Result<T, impl Into<FetchError>>>,
    ) -> Result<T, FetchError> {
        match timeout_at(self.from + self.timeout, step).await {
            Ok(outcome) => outcome.map_err(Into::into),
            Err(_) => Err(FetchError::Timeout(self.timeout.as_secs_f32().ceil() as u64)),
        }
    }
}

/// An answer whose body is still to be read, within the request's limits of time and size.
pub struct FetchResponse {
    head: Parts,
    body: BodyReader,
    sent_at: Instant,
    deadline: Deadline,
    turn: Option<OwnedSemaphorePermit>,
}

impl FetchResponse {
    /// Returns the HTTP status.
    pub fn status(&self) -> u16 {
        self.head.status.as_u16()
    }

    /// Returns the first header of this name, if it is text.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.headers.get(name)?.to_str().ok()
    }

    /// Returns the first trailer of this name, once the body has been read.
    pub fn trailer(&self, name: &str) -> Option<&str> {
        self.body.trailers.get(name)?.to_str().ok()
    }

    /// Returns whether it came from an address that is not globally routable.
    pub fn is_internal(&self) -> bool {
        self.head
            .extensions
            .get::<HttpInfo>()
            .is_some_and(|info| !is_global(info.remote_addr().ip()))
    }

    /// Returns the time since the request left, which leaves out any wait for the host's turn.
    pub fn elapsed(&self) -> Duration {
        self.sent_at.elapsed()
    }

    /// Gives up the host's turn, so that a long stream does not keep the crawler out.
    pub fn into_long_lived(mut self) -> Self {
        self.turn.take();
        self
    }

    /// Returns the next part of the body, or `None` at its end.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>, FetchError> {
        self.deadline.run(self.body.next()).await
    }

    /// Reads the whole body.
    pub async fn body(&mut self) -> Result<Bytes, FetchError> {
        let mut body = BytesMut::with_capacity(self.body.announced_bytes()?);
        while let Some(chunk) = self.chunk().await? {
            body.extend_from_slice(&chunk);
        }
        Ok(body.freeze())
    }

    /// Reads as much of the body as the limit allows, and leaves the rest.
    pub(super) async fn start_of_body(&mut self) -> Result<Bytes, FetchError> {
        let mut body = BytesMut::new();
        loop {
            match self.chunk().await {
                Ok(Some(chunk)) => body.extend_from_slice(&chunk),
                Ok(None) | Err(FetchError::TooLarge(_)) => return Ok(body.freeze()),
                Err(error) => return Err(error),
            }
        }
    }
}
