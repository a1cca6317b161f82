//! One request to send, with its limits.

use std::time::Duration;

use hyper::Method;
use url::Url;

use crate::model::Reach;

/// The time that one fetch may take.
pub const FETCH_TIMEOUT: Duration = Duration::from_secs(15);
/// The time that a host may take to wake, on platforms that stop an idle service.
pub const WAKE_TIMEOUT: Duration = Duration::from_secs(60);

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
