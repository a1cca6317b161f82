//! What an endpoint said to a probe, reduced to the signs that a verdict rests on.

use std::time::Duration;

use serde_json::Value;
use url::Url;

use super::obstacle::Obstacle;
use crate::a2a::read::parse_body;
use crate::a2a::sse::SseReader;
use crate::a2a::{Binding, Fault, FaultKind};
use crate::model::without_bom;

/// Far more than any error needs.
pub(super) const MAX_ANSWER_BYTES: usize = 64 << 10;

/// Headers that say how to authenticate or, in x402, how to pay.
const CREDENTIAL_HEADERS: [&str; 3] =
    ["www-authenticate", "payment-required", "x-payment-required"];
/// The Go SDK's codes for a refusal, and HTTP's, which other servers borrow.
const REFUSAL_CODES: [i64; 7] = [-31401, -31403, -32401, -32403, 401, 402, 403];

/// A request that cannot start a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Question {
    /// Asks for a task with a new random id.
    MissingTask,
    /// Calls the method that sends a message, with something that cannot be read as one.
    InvalidSend,
}

/// The signs in one answer. A gRPC status is given as the nearest HTTP status and A2A error.
#[derive(Debug, Default)]
pub(super) struct Reply {
    pub status: u16,
    pub grpc_status: Option<u8>,
    pub latency: Duration,
    pub fault: Option<Fault>,
    /// It makes up a task for any id, or says that there is none with a null result.
    pub gave_task: bool,
    /// It has a JSON-RPC result, or in HTTP+JSON a successful object.
    pub gave_result: bool,
    pub is_json: bool,
    /// It is HTML or XML, as from a web server and not from an agent.
    pub is_markup: bool,
    /// It is a message with no envelope, which is how python-a2a answers.
    pub is_bare_message: bool,
    /// Its error is a `google.rpc.Status`, as in HTTP+JSON since A2A 1.0.
    pub has_current_error: bool,
    /// It names a way to authenticate or pay, or is a refusal in the protocol's own terms.
    pub asks_for_credential: bool,
    /// What answered in the agent's place, if that is known.
    pub obstacle: Option<Obstacle>,
    /// It redirects to a page on which people sign in.
    pub leads_to_login: bool,
    /// Where redirects led, or would have.
    pub redirect: Option<Url>,
}

impl Reply {
    /// Reads an HTTP answer.
    pub fn read(
        binding: Binding,
        status: u16,
        has_header: impl Fn(&str) -> bool,
        bytes: &[u8],
        task_id: &str,
    ) -> Self {
        let body = parse_body(first_event(bytes).as_deref().unwrap_or(bytes)).unwrap_or_default();
        let result = if binding == Binding::JsonRpc { body.get("result") } else { Some(&body) };
        let is_task = |task: &Value| task["status"]["state"].is_string() || task["id"] == task_id;
        let result = result.filter(|_| (200..300).contains(&status));
        let fault = Fault::read(binding, status, &body).or_else(|| fault_in_words(&body));
        let gave_task =
            result.is_some_and(|it| is_task(it) || it.is_null() && body["jsonrpc"] == "2.0");
        let is_agents = gave_task
            || body["error"]["code"].as_i64().is_some_and(i64::is_negative)
            || fault.as_ref().is_some_and(|fault| fault.kind == FaultKind::TaskNotFound);
        // An unexplained failure that speaks of a key is about one of the agent's own.
        let is_refusal_in_words = |fault: &Fault| {
            !matches!(status, 402 | 403)
                && (status < 500 || body.get("jsonrpc").is_some())
                && speaks_of_credential(fault)
        };
        let is_refusal = matches!(status, 401..=403)
            && (CREDENTIAL_HEADERS.into_iter().any(&has_header)
                || body.get("x402Version").is_some()
                || body.get("jsonrpc").is_some());
        Self {
            status,
            gave_task,
            gave_result: fault.is_none() && result.is_some_and(Value::is_object),
            is_json: body.is_object(),
            is_markup: without_bom(bytes).trim_ascii_start().starts_with(b"<"),
            is_bare_message: body["role"].is_string()
                && (body["parts"].is_array() || body["content"].is_object()),
            has_current_error: body["error"]["status"].is_string(),
            asks_for_credential: is_refusal
                || body["error"]["code"]
                    .as_i64()
                    .is_some_and(|it| REFUSAL_CODES.contains(&it) && (it < 0 || status < 400))
                || fault.as_ref().is_some_and(is_refusal_in_words),
            obstacle: if is_agents { None } else { Obstacle::of(status, has_header, bytes) },
            fault,
            ..Self::default()
        }
    }

    /// Returns the kind of its error, if it has one.
    pub fn kind(&self) -> Option<FaultKind> {
        self.fault.as_ref().map(|fault| fault.kind)
    }

    /// Returns whether it says that there is no such task, which only an A2A server would.
    pub fn misses_task(&self) -> bool {
        self.kind() == Some(FaultKind::TaskNotFound)
    }

    /// Returns whether it says that the method is unknown or not implemented.
    pub fn lacks_method(&self) -> bool {
        self.status == 501 || self.fault.as_ref().is_some_and(Fault::is_unknown_method)
    }
}

/// Reads an error with no JSON-RPC code, as hand-written servers give, if its words say what it is.
fn fault_in_words(body: &Value) -> Option<Fault> {
    let fault = Fault::read(Binding::Rest, 400, body).filter(|_| body.is_object())?;
    let is_error = ["error", "detail"].iter().any(|member| body.get(member).is_some());
    let is_clear = fault.kind == FaultKind::TaskNotFound
        || is_error && (fault.is_unknown_method() || speaks_of_credential(&fault));
    is_clear.then_some(fault)
}

/// Returns the first event of a body that is an event stream, as some servers give for every method.
fn first_event(body: &[u8]) -> Option<Vec<u8>> {
    if !["data:", "event:", "id:", "retry:", ":"]
        .iter()
        .any(|field| body.starts_with(field.as_bytes()))
    {
        return None;
    }
    let mut reader = SseReader::default();
    reader.push(body).into_iter().next().or_else(|| reader.finish().pop())
}

/// JSON-RPC servers often put a refusal in a 200 answer, under a code of their own choosing. An
/// internal error may instead be about the agent's own login to its database.
fn speaks_of_credential(fault: &Fault) -> bool {
    let message = fault.message.to_ascii_lowercase();
    let plain = ["unauthorized", "unauthenticated", "authentication required", "payment required"];
    let others = ["authentication", "authorization", "api key", "bearer", "forbidden"];
    match fault.kind {
        _ if fault.speaks_of_storage() => false,
        FaultKind::InternalError => plain.iter().any(|sign| message.starts_with(sign)),
        _ => plain.iter().chain(&others).any(|sign| message.contains(sign)),
    }
}
