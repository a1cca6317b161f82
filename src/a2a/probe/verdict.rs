//! From one reply to a verdict, with evidence that names the cause and the fix.

use std::time::Duration;

use super::obstacle::Obstacle;
use super::reply::Reply;
use crate::a2a::{Dialect, FaultKind, Generation};
use crate::fetch::FetchError;
use crate::model::{Finding, HealthStatus, Interface};

const CLIENT_CERTIFICATE: &str = "The endpoint asks for a client certificate (mutual TLS). The card \
    should say so with an `mtlsSecurityScheme`.";

/// What a probe showed. Evidence never quotes the body, which its reader may have no right to see.
#[derive(Clone, Debug, PartialEq)]
pub enum Probe {
    /// A definite answer: `Up`, `AuthRequired` or `Broken`.
    Answered {
        status: HealthStatus,
        evidence: String,
        latency: Duration,
        findings: Vec<Finding>,
        /// The interface that works, if that is not the one that the card gives.
        call_as: Option<Interface>,
    },
    /// No connection, a timeout or a gateway's error. It may pass.
    Silent { evidence: String, error: Option<FetchError> },
    /// It says nothing about the agent: a refusal by the policy, our own fault or a rate limit.
    Skipped { evidence: String, error: Option<FetchError> },
}

impl Probe {
    pub(super) fn answered(status: HealthStatus, evidence: String, reply: &Reply) -> Self {
        let latency = reply.latency;
        Self::Answered { status, evidence, latency, findings: Vec::new(), call_as: None }
    }

    /// Returns the verdict on a request that got no HTTP answer.
    pub(super) fn unanswered(error: FetchError, interface: &Interface) -> Self {
        let evidence = match error {
            FetchError::ClientCertificate => {
                let evidence = CLIENT_CERTIFICATE.to_owned();
                return Self::answered(HealthStatus::AuthRequired, evidence, &Reply::default());
            }
            FetchError::Garbled if Dialect::of(interface).is_none() => {
                "The endpoint does not answer in HTTP/2, which gRPC needs. Check its port, whether \
                 it uses TLS, and any proxy before it."
                    .to_owned()
            }
            _ => error.to_string(),
        };
        if error.is_unreachable() {
            Self::Silent { evidence, error: Some(error) }
        } else {
            Self::Skipped { evidence, error: Some(error) }
        }
    }

    pub(super) fn status(&self) -> Option<HealthStatus> {
        match self {
            Self::Answered { status, .. } => Some(*status),
            _ => None,
        }
    }
}

/// Judges the reply to a request for a missing task. `has_scheme` says that the card describes a way
/// to authenticate.
pub(super) fn judge(reply: &Reply, interface: &Interface, has_scheme: bool) -> Probe {
    use HealthStatus::{AuthRequired, Broken};
    let code = status_in_words(reply);
    let (status, evidence) = match (reply.status, reply.obstacle) {
        (_, Some(Obstacle::Challenge(vendor))) => (
            Broken,
            format!(
                "The endpoint answers with a bot challenge or a block from {vendor} ({code}), which \
                 no A2A client can pass. Exempt the endpoint's path from the firewall's bot protection."
            ),
        ),
        (429, _) => {
            let evidence = format!("The endpoint limits the rate of requests ({code}).");
            return Probe::Skipped { evidence, error: None };
        }
        // Past 519 are the codes with which CDNs say that the origin is away.
        (408 | 502..=504 | 520.., _) => {
            let evidence = format!(
                "The endpoint is unavailable ({code}). Check that the agent behind its proxy runs."
            );
            return Probe::Silent { evidence, error: None };
        }
        (_, Some(Obstacle::SwitchedOff)) => (Broken, switched_off(reply)),
        (_, Some(Obstacle::ClientCertificate)) => (AuthRequired, CLIENT_CERTIFICATE.to_owned()),
        (_, Some(Obstacle::StaticHost)) => (
            Broken,
            format!(
                "A CDN or an object store that serves only files refuses the call ({code}). Pass the \
                 endpoint's path on to the agent, or give the agent's own URL in the card."
            ),
        ),
        // A credential may get a caller past these two.
        (_, Some(Obstacle::BrowserCheck)) if !has_scheme => (
            Broken,
            format!(
                "The server's check of a CSRF token or of the Host header refuses the call ({code}). \
                 Exempt the endpoint's path from the first, and allow its host name."
            ),
        ),
        (403, Some(Obstacle::MissingRoute)) if !has_scheme => (
            Broken,
            format!(
                "Amazon API Gateway has no such route ({code}). Check the stage and the path, or add \
                 the card's `securitySchemes` if the route needs an AWS signature."
            ),
        ),
        _ if reply.leads_to_login && has_scheme => (
            AuthRequired,
            format!("The endpoint sends a caller with no credential to a login page ({code})."),
        ),
        (401..=403, _) if reply.is_markup && !reply.asks_for_credential && !has_scheme => (
            Broken,
            format!(
                "A web page refuses the call ({code}), and the card describes no credential. A static \
                 site, a firewall or a login page is in the agent's place: pass the endpoint's path \
                 on to the agent, or add the card's `securitySchemes`."
            ),
        ),
        (402, _) => (AuthRequired, format!("The endpoint asks for payment ({code}).")),
        // 496 is nginx's code for a missing client certificate.
        (401 | 403 | 496, _) => {
            (AuthRequired, format!("The endpoint asks for a credential ({code})."))
        }
        _ if reply.asks_for_credential => {
            (AuthRequired, "The endpoint's error asks for a credential.".to_owned())
        }
        _ => judge_content(reply, interface),
    };
    Probe::answered(status, evidence, reply)
}

/// Returns the evidence for a host that refuses everything.
pub(super) fn switched_off(reply: &Reply) -> String {
    format!(
        "The host refuses every request ({}), as a platform does for a site that is switched off, \
         unpaid or parked. Check the site's state, and any firewall, with its host.",
        status_in_words(reply)
    )
}

fn judge_content(reply: &Reply, interface: &Interface) -> (HealthStatus, String) {
    use FaultKind::*;
    let asked = || format!("Asked for a task in {}, the endpoint", dialect_in_words(interface));
    let up = |answer: &str| (HealthStatus::Up, format!("{} {answer}.", asked()));
    let broken = |answer: &str, fix: &str| {
        (HealthStatus::Broken, format!("{} {answer} ({}). {fix}", asked(), status_in_words(reply)))
    };
    let check_card = "Check that the card gives the agent's own URL, binding and version.";
    let check_log = "Check the agent's log, and the database that holds its tasks.";
    match (reply.kind(), &reply.redirect) {
        (Some(TaskNotFound), _) => up("rightly said that it has no such task"),
        (None, _) if reply.gave_task => up("gave a result"),
        (_, Some(url)) if !reply.is_json => {
            let answer = format!("redirected to {url}, where no A2A answer was to be had");
            broken(&answer, "Give the agent's final URL in the card, with no login page before it.")
        }
        _ if reply.lacks_method() => {
            broken("did not know that request, in any version", check_card)
        }
        (Some(InternalError), _) => broken("failed with an internal error", check_log),
        _ if reply.status >= 500 => broken("failed with an internal error", check_log),
        (Some(kind @ (InvalidParams | UnsupportedOperation | ExtensionSupportRequired)), _) => {
            up(&format!("knew the method and gave error {}", kind.code()))
        }
        // Other services give A2A's remaining codes meanings of their own.
        (Some(_), _) => broken("gave an error that A2A does not have for that request", check_log),
        (None, _) => broken("gave an answer that is not A2A", check_card),
    }
}

pub(super) fn dialect_in_words(interface: &Interface) -> String {
    match Dialect::of(interface) {
        Some(dialect) => dialect.to_string(),
        None => format!("A2A {} over gRPC", Generation::of(&interface.protocol_version)),
    }
}

fn status_in_words(reply: &Reply) -> String {
    match reply.grpc_status {
        Some(code) => format!("gRPC status {code}"),
        None => format!("HTTP {}", reply.status),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::a2a::Binding;

    fn verdict(binding: Binding, status: u16, body: &str) -> &'static str {
        let reply = Reply::read(binding, status, |_| false, body.as_bytes(), "t1");
        match judge(&reply, &Interface::default(), false) {
            Probe::Answered { status, .. } => status.as_str(),
            Probe::Silent { .. } => "silent",
            Probe::Skipped { .. } => "skipped",
        }
    }

    #[test]
    fn json_rpc_answers_are_told_apart() {
        for (status, body, expected) in [
            (404, r#"{"error":{"code":-32001}}"#, "up"),
            (200, r#"{"jsonrpc":"2.0","result":null}"#, "up"),
            (200, r#"{"result":{"id":"t1"}}"#, "up"),
            (200, "event: message\ndata: {\"error\":{\"code\":-32001}}\n\n", "up"),
            (200, ": ping\n\ndata: {\"error\":{\"code\":-32001}}\n\n", "up"),
            (200, r#"{"error":{"code":404,"message":"Task not found"}}"#, "up"),
            (200, r#"{"error":{"code":-32603,"data":"Task t1 not found"}}"#, "up"),
            (200, r#"{"error":{"code":-32603,"data":{"why":"No such task"}}}"#, "up"),
            (200, r#"{"error":{"code":-32000,"data":[{"reason":"TASK_NOT_FOUND"}]}}"#, "up"),
            (400, r#"{"error":"Missing API key"}"#, "auth-required"),
            (500, r#"{"error":"Incorrect API key provided"}"#, "broken"),
            (403, "\u{feff}<html>Forbidden</html>", "broken"),
            (404, r#"{"error":"No such task"}"#, "up"),
            (404, r#"{"detail":"Not Found"}"#, "broken"),
            (401, "", "auth-required"),
            (402, r#"{"x402Version":1}"#, "auth-required"),
            (403, "<html>Forbidden</html>", "broken"),
            (403, "<?xml version='1.0'?><Error>AccessDenied</Error>", "broken"),
            (503, "<html><title>Just a moment...</title></html>", "broken"),
            (406, r#"{"error":{"code":-32000,"message":"Not Acceptable"}}"#, "broken"),
            (200, r#"{"jsonrpc":"2.0","id":1,"result":{}}"#, "broken"),
            (200, r#"{"status":"ok"}"#, "broken"),
            (200, "<html>Tasks</html>", "broken"),
            (405, "Method Not Allowed", "broken"),
            (500, "", "broken"),
            (503, r#"{"error":{"code":-32001}}"#, "silent"),
            (429, "", "skipped"),
        ] {
            assert_eq!(verdict(Binding::JsonRpc, status, body), expected, "{status} {body}");
        }
    }

    #[test]
    fn a_missing_task_and_a_refusal_are_told_from_a_failing_database() {
        for (code, message, expected) in [
            (-32001, "没有", "up"),
            (-32000, "No such task", "up"),
            (-32004, "Unsupported", "up"),
            (-32603, "Task t1 not found", "up"),
            (-32603, "Task with ID 'beef-12' was not found in the database", "up"),
            (-32603, "failed to get task: not found", "up"),
            (-32603, "TaskNotFoundError", "up"),
            (-32000, "Could not find task t1", "up"),
            (-32002, "The task doesn't exist", "up"),
            (-32603, "Failed to get task: unknown error", "broken"),
            (-32603, "Error loading task: getaddrinfo ENOTFOUND cache", "broken"),
            (-32603, "GetItem failed for task: Requested resource not found", "broken"),
            (-32603, "Task store not found", "broken"),
            (-32603, "Table 'agent.task' doesn't exist", "broken"),
            (-32603, "role \"tasks\" does not exist", "broken"),
            (-32000, "NOAUTH Authentication required.", "broken"),
            (-32001, "Session not found", "broken"),
            (-32001, "Request timed out", "broken"),
            (-32002, "Server not initialized", "broken"),
            (-32603, "Internal error", "broken"),
            (-32603, "no such table: tasks", "broken"),
            (-32603, "relation \"tasks\" does not exist", "broken"),
            (-32603, "password authentication failed for user \"agent\"", "broken"),
            (-32000, "Task store unavailable", "broken"),
            (-32601, "No method tasks/get", "broken"),
            (-32001, "Unauthorized", "auth-required"),
            (-32603, "Unauthenticated", "auth-required"),
            (-31401, "no", "auth-required"),
            (-31403, "permission denied", "auth-required"),
        ] {
            let body = serde_json::json!({"error": {"code": code, "message": message}}).to_string();
            assert_eq!(verdict(Binding::JsonRpc, 200, &body), expected, "{body}");
        }
    }

    #[test]
    fn a_declared_credential_explains_only_what_a_credential_would_get_past() {
        let (no, key) = (HealthStatus::Broken, HealthStatus::AuthRequired);
        for (status, body, [without, with], cause) in [
            (403, "<h1>Error 403 - This web app is stopped.</h1>", [no, no], "switched off"),
            (404, "The endpoint is offline. ERR_NGROK_3200", [no, no], "switched off"),
            (200, "<h1>This domain is for sale</h1>", [no, no], "parked"),
            (403, "<title>Attention Required! | Cloudflare</title>", [no, no], "Cloudflare"),
            (403, "error code: 1010", [no, no], "Cloudflare"),
            (403, "<p>errors&#46;edgesuite&#46;net</p>", [no, no], "Akamai"),
            (403, "<Error><Code>AccessDenied</Code></Error>", [no, no], "only files"),
            (403, r#"{"detail":"CSRF Failed: token missing."}"#, [no, key], "CSRF"),
            (403, r#"{"message":"Missing Authentication Token"}"#, [no, key], "no such route"),
            (400, "<h1>No required SSL certificate was sent</h1>", [key, key], "mutual TLS"),
        ] {
            let reply = Reply::read(Binding::JsonRpc, status, |_| false, body.as_bytes(), "t1");
            let found = [false, true].map(|it| judge(&reply, &Interface::default(), it));
            assert_eq!(found.each_ref().map(Probe::status), [Some(without), Some(with)], "{body}");
            assert!(format!("{:?}", found[0]).contains(cause), "{found:?}");
        }
    }

    #[test]
    fn a_missing_task_is_told_from_a_missing_route() {
        for (status, body, expected) in [
            (404, r#"{"error":{"code":404,"details":[{"reason":"TASK_NOT_FOUND"}]}}"#, "up"),
            (404, r#"{"message":"Task not found"}"#, "up"),
            (404, r#"{"code":-32001,"message":"t1"}"#, "up"),
            (404, r#"{"title":"Task Not Found","status":404}"#, "up"),
            (404, "task t1 not found", "up"),
            (404, r#"{"detail":"Not Found"}"#, "broken"),
            (404, r#"{"message":"Route GET:/tasks/t1 not found"}"#, "broken"),
            (404, r#"{"error":{"code":404,"status":"NOT_FOUND","message":"Not found"}}"#, "broken"),
            (404, "<h1>Task Master: not found</h1>", "broken"),
            (404, "", "broken"),
            (200, r#"{"name":"An agent card"}"#, "broken"),
        ] {
            assert_eq!(verdict(Binding::Rest, status, body), expected, "{status} {body}");
        }
    }
}
