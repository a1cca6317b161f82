//! What an endpoint said to a probe, reduced to the signs that a verdict rests on.

use std::time::Duration;

use serde_json::Value;
use url::Url;

use crate::a2a::endpoint::parse_body;
use crate::a2a::sse::SseReader;
use crate::a2a::{Binding, Fault, FaultKind};

/// Far more than any error needs.
pub(super) const MAX_ANSWER_BYTES: usize = 64 << 10;

/// Headers with which firewalls mark a bot challenge or a block, and whose they are.
const CHALLENGE_HEADERS: [(&str, &str); 5] = [
    ("cf-mitigated", "Cloudflare"),
    ("x-vercel-mitigated", "Vercel"),
    ("x-amzn-waf-action", "AWS WAF"),
    ("sg-captcha", "SiteGround"),
    ("x-dd-b", "DataDome"),
];
/// The same for words in a page.
const CHALLENGE_WORDS: [(&str, &str); 6] = [
    ("<title>just a moment", "Cloudflare"),
    ("_cf_chl_opt", "Cloudflare"),
    ("_incapsula_resource", "Imperva"),
    ("captcha-delivery.com", "DataDome"),
    ("anubis_challenge", "Anubis"),
    ("px-captcha", "HUMAN"),
];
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
    /// The hosting platform answered in the place of a deployment.
    pub is_from_platform: bool,
    /// Whose bot challenge it is.
    pub challenge: Option<&'static str>,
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
        // Hand-written JSON-RPC servers may say "task not found" with any code, or with none.
        let in_words = || {
            let fault = Fault::read(Binding::Rest, 404, &body).filter(|_| body.is_object());
            fault.filter(|fault| fault.kind == FaultKind::TaskNotFound)
        };
        let fault = Fault::read(binding, status, &body).or_else(in_words);
        let is_markup = bytes.trim_ascii_start().starts_with(b"<");
        let page =
            if is_markup { String::from_utf8_lossy(bytes).to_lowercase() } else { String::new() };
        let in_header = CHALLENGE_HEADERS.iter().find(|(name, _)| has_header(name));
        let challenge = in_header.or(CHALLENGE_WORDS.iter().find(|(word, _)| page.contains(word)));
        let is_refusal = matches!(status, 401..=403)
            && (CREDENTIAL_HEADERS.into_iter().any(&has_header)
                || body.get("x402Version").is_some()
                || body.get("jsonrpc").is_some());
        Self {
            status,
            gave_task: result
                .is_some_and(|it| is_task(it) || it.is_null() && body["jsonrpc"] == "2.0"),
            gave_result: fault.is_none() && result.is_some_and(Value::is_object),
            is_json: body.is_object(),
            is_markup,
            is_bare_message: body["role"].is_string()
                && (body["parts"].is_array() || body["content"].is_object()),
            has_current_error: body["error"]["status"].is_string(),
            asks_for_credential: is_refusal
                || body["error"]["code"]
                    .as_i64()
                    .is_some_and(|it| REFUSAL_CODES.contains(&it) && (it < 0 || status < 400))
                || !matches!(status, 402 | 403) && fault.as_ref().is_some_and(speaks_of_credential),
            is_from_platform: has_header("x-vercel-error"),
            challenge: challenge.map(|&(_, vendor)| vendor),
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

/// Returns the first event of a body that is an event stream, as some servers give for every method.
fn first_event(body: &[u8]) -> Option<Vec<u8>> {
    if !["data:", "event:", "id:"].iter().any(|field| body.starts_with(field.as_bytes())) {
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
        FaultKind::InternalError => plain.iter().any(|sign| message.starts_with(sign)),
        _ if fault.speaks_of_storage() => false,
        _ => plain.iter().chain(&others).any(|sign| message.contains(sign)),
    }
}
