//! One guarded request and its answer. Redirects are never followed here.

use std::iter::successors;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use bytes::{Bytes, BytesMut};
use http_body_util::Full;
use hyper::HeaderMap;
use hyper::header::{
    ACCEPT, ACCEPT_ENCODING, CONTENT_ENCODING, HeaderName, HeaderValue, USER_AGENT,
};
use hyper::http::response::Parts;
use percent_encoding::percent_decode_str;
use regex::{Captures, Regex};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::{Instant, timeout, timeout_at};

use super::body::BodyReader;
use super::body_share::BodyShare;
use super::client::Pools;
use super::coding::Coding;
use super::socket::{InternalPeer, ReadAllowance, wire_limit};
use super::{Dns, FetchError, Meter, NetworkPolicy, Request, WAKE_TIMEOUT, tls};
use crate::config::Secret;
use crate::model::{KeyedSemaphore, Shares, host_of};

/// The most requests that one host has to serve at once.
pub const REQUESTS_PER_HOST: usize = 4;
/// A shorter secret could be a word that an answer has by chance.
const MIN_ECHO_BYTES: usize = 12;

/// What all requests share, whichever connections they use: the policy and the limits.
#[derive(Clone)]
pub(super) struct Transport {
    pub policy: Arc<NetworkPolicy>,
    pub dns: Arc<dyn Dns>,
    /// The bytes of large answers that are arriving, by site.
    bodies: Arc<Shares<String>>,
    /// The headers of a request that does not set its own.
    headers: HeaderMap,
    hosts: Arc<KeyedSemaphore<String>>,
}

impl Transport {
    /// Makes a transport with limits of its own.
    pub fn new(policy: NetworkPolicy, dns: Arc<dyn Dns>, user_agent: &str) -> anyhow::Result<Self> {
        let headers = HeaderMap::from_iter([
            (USER_AGENT, user_agent.try_into()?),
            (ACCEPT, HeaderValue::from_static("*/*")),
            (ACCEPT_ENCODING, HeaderValue::from_static("gzip")),
        ]);
        let (hosts, bodies) = (Arc::new(KeyedSemaphore::new(REQUESTS_PER_HOST)), Arc::default());
        Ok(Self { policy: Arc::new(policy), dns, bodies, headers, hosts })
    }

    /// Returns a transport whose requests never wait for a host's turn.
    pub fn without_host_limit(&self) -> Self {
        Self { hosts: Arc::new(KeyedSemaphore::new(Semaphore::MAX_PERMITS)), ..self.clone() }
    }

    /// Sends one request on a connection from `pools`, and returns when the answer's head has come.
    pub async fn send(&self, pools: &Pools, request: Request) -> Result<FetchResponse, FetchError> {
        self.policy.check_url(&request.url, request.reach)?;
        Meter::count_request(&request.url)?;
        let client =
            pools.client(self.policy.reach_for(&request.url, request.reach), request.is_http2);
        let turn = self.hosts.acquire(host_of(&request.url).to_owned());
        let turn = timeout(request.timeout, turn).await.map_err(|_| FetchError::HostBusy)?;

        let mut outgoing = hyper::Request::new(Full::from(request.body.unwrap_or_default()));
        *outgoing.method_mut() = request.method;
        *outgoing.uri_mut() = request.url.as_str().parse().map_err(|_| FetchError::Garbled)?;
        *outgoing.headers_mut() = self.headers.clone();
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
        let share = BodyShare::new(&self.bodies, request.url);
        let body = BodyReader::new(body, codings, request.max_bytes, share);
        Ok(FetchResponse { head, body, sent_at, deadline, turn: Some(turn), secrets: Vec::new() })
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
    secrets: Vec<Secret>,
}

impl FetchResponse {
    /// Keeps the request's secrets from whoever reads the answer, as some servers repeat what they get.
    pub(super) fn hiding(self, mut secrets: Vec<Secret>) -> Self {
        secrets.retain(|secret| secret.expose().len() >= MIN_ECHO_BYTES);
        Self { secrets, ..self }
    }

    /// JSON may escape any character, as PHP does each `/`, and so may a URL. Both are looked through.
    fn has_secret(&self, bytes: &[u8]) -> bool {
        /// A URL in the query of another is encoded again, as in a sign-in page's `next`.
        const URL_DEPTH: usize = 3;
        static ESCAPE: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"\\(u00[0-7][[:xdigit:]]|["\\/])"#).expect("valid"));
        let unescape = |escape: &Captures| {
            serde_json::from_str::<String>(&format!("\"{}\"", &escape[0])).unwrap_or_default()
        };
        if self.secrets.is_empty() {
            return false;
        }
        let holds_one = |form: &str| self.secrets.iter().any(|it| form.contains(it.expose()));
        let text = String::from_utf8_lossy(bytes);
        let unescaped = ESCAPE.replace_all(&text, unescape).into_owned();
        let decode = |form: &String| Some(percent_decode_str(form).decode_utf8_lossy().into());
        holds_one(&text)
            || successors(Some(unescaped), decode).take(URL_DEPTH + 1).any(|form| holds_one(&form))
    }

    /// Returns the HTTP status.
    pub fn status(&self) -> u16 {
        self.head.status.as_u16()
    }

    /// Returns the first header of this name, if it is text.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.headers.get(name)?.to_str().ok().filter(|it| !self.has_secret(it.as_bytes()))
    }

    /// Returns the first trailer of this name, once the body has been read.
    pub fn trailer(&self, name: &str) -> Option<&str> {
        self.body.trailers.get(name)?.to_str().ok()
    }

    /// Returns whether it came from an address that is not globally routable.
    pub fn is_internal(&self) -> bool {
        self.head.extensions.get::<InternalPeer>().is_some_and(|peer| peer.0)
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
        if self.has_secret(&body) { Err(FetchError::EchoedCredential) } else { Ok(body.freeze()) }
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
