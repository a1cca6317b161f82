//! One request to an agent's endpoint, laid out as its dialect wants it.

use std::time::Duration;

use serde_json::{Value, json};
use url::Url;

use super::{Binding, Dialect, Generation, Operation};
use crate::fetch::{FetchError, FetchResponse, Fetcher, Method, Request};
use crate::model::{AgentCard, Interface, Reach};

/// An interface that can be called, with the limits that hold for each call.
#[derive(Clone)]
pub(super) struct AgentEndpoint {
    pub url: Url,
    pub dialect: Dialect,
    pub tenant: Option<String>,
    pub reach: Reach,
    pub headers: Vec<(String, String)>,
    /// The URIs of the extensions that the agent requires each call to name.
    pub extensions: Vec<String>,
    pub timeout: Duration,
    pub max_bytes: usize,
}

impl AgentEndpoint {
    /// Returns the endpoint of an interface, or `None` if it has no dialect or no HTTP URL.
    pub fn new(
        interface: &Interface,
        reach: Reach,
        timeout: Duration,
        max_bytes: usize,
    ) -> Option<Self> {
        let (url, dialect) = (interface.http_url()?, Dialect::of(interface)?);
        let tenant = interface.tenant.clone().filter(|tenant| !tenant.is_empty());
        let (headers, extensions) = (Vec::new(), Vec::new());
        Some(Self { url, dialect, tenant, reach, headers, extensions, timeout, max_bytes })
    }

    /// Returns the card's first JSON-RPC or HTTP+JSON interface, which calls go to, and its endpoint.
    pub fn of_card(
        card: &AgentCard,
        reach: Reach,
        timeout: Duration,
        max_bytes: usize,
    ) -> Option<(&Interface, Self)> {
        let interface = card.supported_interfaces.iter().find(|it| Dialect::of(it).is_some())?;
        let required = card.capabilities.extensions.iter().filter(|extension| extension.required);
        let uris = required.map(|extension| extension.uri.clone());
        let extensions =
            uris.filter(|uri| uri.bytes().all(|byte| byte.is_ascii_graphic())).collect();
        Some((interface, Self { extensions, ..Self::new(interface, reach, timeout, max_bytes)? }))
    }

    /// Sends one request. Frameworks add or drop a final slash with a 307 or 308, so one such
    /// redirect is followed on the same origin.
    pub async fn call(
        &self,
        fetcher: &Fetcher,
        operation: Operation,
        params: &Value,
    ) -> Result<FetchResponse, FetchError> {
        let url = self.url_for(operation, params);
        let answer = fetcher.send(self.request(url.clone(), operation, params)).await?;
        let location = answer.header("location").filter(|_| matches!(answer.status(), 307 | 308));
        match location.and_then(|location| url.join(location).ok()) {
            Some(next) if next.origin() == url.origin() => {
                // The answer holds one of the host's request permits, which the next request needs.
                drop(answer);
                fetcher.send(self.request(next, operation, params)).await
            }
            _ => Ok(answer),
        }
    }

    /// Returns the URL of an operation, which in HTTP+JSON has a path of its own.
    pub fn url_for(&self, operation: Operation, params: &Value) -> Url {
        let mut url = self.url.clone();
        if self.dialect.binding == Binding::Rest
            && let Ok(mut path) = url.path_segments_mut()
        {
            let task = params["id"].as_str().unwrap_or_default();
            let is_v1 = self.dialect.generation == Generation::V1;
            path.pop_if_empty().extend(if is_v1 { self.tenant.as_deref() } else { Some("v1") });
            match operation {
                Operation::Send => path.push("message:send"),
                Operation::Stream => path.push("message:stream"),
                Operation::GetTask => path.extend(["tasks", task]),
                Operation::CancelTask => path.extend(["tasks", &format!("{task}:cancel")]),
                Operation::GetExtendedCard => {
                    path.push(if is_v1 { "extendedAgentCard" } else { "card" })
                }
            };
        } else if self.dialect.generation == Generation::V0_1
            && operation != Operation::Stream
            && let Some(base) = self.url.path().strip_suffix("/tasks/send")
        {
            // python-a2a goes by the path, and would take any request to this one for a message.
            url.set_path(&format!("{base}/{}", operation.method(Generation::V0_1)));
        } else if operation == Operation::Send {
            url = for_sending(url);
        }
        url
    }

    /// Builds the request for an operation, with its headers and body.
    pub fn request(&self, url: Url, operation: Operation, params: &Value) -> Request {
        let generation = self.dialect.generation;
        let body = match (self.dialect.binding, operation) {
            (Binding::Rest, Operation::GetTask | Operation::GetExtendedCard) => None,
            (Binding::Rest, Operation::CancelTask) => Some(json!({})),
            (Binding::Rest, _) => Some(params.clone()),
            (Binding::JsonRpc, _) => {
                let method = operation.method(generation);
                let mut call =
                    json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
                if let (Generation::V1, Some(tenant)) = (generation, &self.tenant) {
                    call["params"]["tenant"] = json!(tenant);
                }
                Some(call)
            }
        };
        let method = if body.is_some() { Method::POST } else { Method::GET };
        let streams = operation == Operation::Stream;
        let mut request = Request::new(method, url, self.reach, self.max_bytes);
        (request.headers, request.timeout) = (self.headers.clone(), self.timeout);
        request.body = body.map(|body| body.to_string().into_bytes());
        if request.body.is_some() {
            request = request.header("content-type", "application/json");
        }
        if generation == Generation::V1 {
            request = request.header("a2a-version", "1.0");
        }
        request.headers.extend(self.extensions_header());
        request.header("accept", if streams { "text/event-stream" } else { "application/json" })
    }

    /// Returns the header that names the required extensions, if there are any.
    pub fn extensions_header(&self) -> Option<(String, String)> {
        let is_v1 = self.dialect.generation == Generation::V1;
        let name = if is_v1 { "A2A-Extensions" } else { "X-A2A-Extensions" };
        (!self.extensions.is_empty()).then(|| (name.to_owned(), self.extensions.join(", ")))
    }
}

/// Returns the JSON-RPC URL that takes a message with no stream. Agno's cards name the one that
/// streams, which takes nothing else.
pub(super) fn for_sending(mut url: Url) -> Url {
    if let Some(base) = url.path().strip_suffix("/message:stream").map(str::to_owned) {
        url.set_path(&format!("{base}/message:send"));
    }
    url
}
