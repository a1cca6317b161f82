//! The health probe. It asks for a task that does not exist, so it never starts one.

use std::time::Duration;

use serde_json::{Value, json};

use super::endpoint::{AgentEndpoint, new_id, parse_body};
use super::{Binding, Dialect, Fault, FaultKind, Operation};
use crate::fetch::{FetchError, Fetcher};
use crate::model::{AgentCard, Finding, HealthStatus, Interface, Reach, Severity};

/// Enough for three bindings in two versions, and too few to flood a host through one card.
const MAX_TARGETS: usize = 8;
/// Far more than any error needs.
const MAX_ANSWER_BYTES: usize = 64 << 10;

/// What a probe showed. Evidence never quotes the body, which its reader may have no right to see.
#[derive(Clone, Debug, PartialEq)]
pub enum Probe {
    /// A definite answer: `Up`, `AuthRequired` or `Broken`.
    Answered {
        status: HealthStatus,
        evidence: String,
        latency: Duration,
        findings: Vec<Finding>,
        call_as: Option<Interface>,
    },
    /// No connection, a timeout or a gateway's error. It may pass.
    Silent { evidence: String, error: Option<FetchError> },
    /// It says nothing about the agent: a refusal by the policy, our own fault or a rate limit.
    Skipped { evidence: String, error: Option<FetchError> },
}

/// Returns the card's interfaces that are probed.
pub fn probe_targets(card: &AgentCard) -> Vec<Interface> {
    let known = card.supported_interfaces.iter().filter(|it| Dialect::of(it).is_some());
    known.take(MAX_TARGETS).cloned().collect()
}

/// Asks an interface for a task that does not exist, and judges its health by the answer. If it
/// does not know the card's generation, the other one is tried.
pub async fn probe(
    fetcher: &Fetcher,
    target: &Interface,
    reach: Reach,
    timeout: Duration,
) -> Probe {
    let Some(mut endpoint) = AgentEndpoint::new(target, reach, timeout, MAX_ANSWER_BYTES) else {
        let evidence = "Only JSON-RPC and HTTP+JSON endpoints are probed.".to_owned();
        return Probe::Skipped { evidence, error: None };
    };
    let declared = endpoint.dialect;
    let first = match ask(fetcher, &endpoint).await {
        Ok(reply) if reply.is_wrong_generation() => reply,
        outcome => return outcome.map_or_else(unanswered, |reply| reply.judge(declared)),
    };
    let other = declared.with(declared.generation.other());
    endpoint.dialect = other;
    let mut second = ask(fetcher, &endpoint).await.map_or_else(unanswered, |it| it.judge(other));
    match &mut second {
        Probe::Answered { status: HealthStatus::Up, findings, call_as, .. } => {
            findings.push(version_mismatch(target, other));
            *call_as = Some(Interface {
                protocol_version: other.generation.to_string(),
                ..target.clone()
            });
            second
        }
        Probe::Answered { status: HealthStatus::Broken, .. } => first.judge(declared),
        _ => second,
    }
}

fn version_mismatch(target: &Interface, spoken: Dialect) -> Finding {
    let message = format!(
        "The card offers A2A {} at its endpoint, which answers only to {spoken}. Clients that \
         follow the card will fail: set protocolVersion to \"{}\", or serve both versions.",
        target.protocol_version, spoken.generation
    );
    Finding::new(Severity::Warning, "endpoint-version-mismatch", "", message)
}

fn unanswered(error: FetchError) -> Probe {
    let evidence = error.to_string();
    if error.is_unreachable() {
        Probe::Silent { evidence, error: Some(error) }
    } else {
        Probe::Skipped { evidence, error: Some(error) }
    }
}

struct ProbeResponse {
    status: u16,
    latency: Duration,
    fault: Option<Fault>,
    /// It makes up a task for any id, or says that there is none with a null result.
    gave_task: bool,
}

async fn ask(fetcher: &Fetcher, endpoint: &AgentEndpoint) -> Result<ProbeResponse, FetchError> {
    let task_id = new_id();
    let mut answer = endpoint.call(fetcher, Operation::GetTask, &json!({"id": task_id})).await?;
    let (status, latency) = (answer.status(), answer.elapsed());
    let body = match answer.body().await {
        Err(FetchError::TooLarge(_)) => Value::Null,
        body => parse_body(&body?).unwrap_or_default(),
    };
    Ok(ProbeResponse {
        latency,
        ..ProbeResponse::read(endpoint.dialect.binding, status, &body, &task_id)
    })
}

impl ProbeResponse {
    fn read(binding: Binding, status: u16, body: &Value, task_id: &str) -> Self {
        let task = if binding == Binding::JsonRpc { body.get("result") } else { Some(body) };
        let is_task = |task: &Value| task["status"]["state"].is_string() || task["id"] == task_id;
        let gave_task = status == 200
            && task.is_some_and(|task| is_task(task) || task.is_null() && body["jsonrpc"] == "2.0");
        let fault = Fault::read(binding, status, body);
        Self { status, latency: Duration::ZERO, fault, gave_task }
    }

    fn is_wrong_generation(&self) -> bool {
        let is_conclusive = matches!(self.status, 401..=403 | 408 | 429 | 502..);
        !is_conclusive && self.fault.as_ref().is_some_and(|fault| fault.kind.is_wrong_generation())
    }

    fn judge(&self, dialect: Dialect) -> Probe {
        let http = self.status;
        let (status, evidence) = match http {
            429 => {
                let evidence = "The endpoint limits the rate of requests (HTTP 429).".to_owned();
                return Probe::Skipped { evidence, error: None };
            }
            // Past 519 are the codes with which CDNs say that the origin is away.
            408 | 502..=504 | 520.. => {
                let evidence = format!("The endpoint is unavailable (HTTP {http}).");
                return Probe::Silent { evidence, error: None };
            }
            402 => (HealthStatus::AuthRequired, "The endpoint asks for payment (HTTP 402).".into()),
            401 | 403 => (
                HealthStatus::AuthRequired,
                format!("The endpoint asks for a credential (HTTP {http})."),
            ),
            _ => self.judge_content(dialect),
        };
        Probe::Answered {
            status,
            evidence,
            latency: self.latency,
            findings: Vec::new(),
            call_as: None,
        }
    }

    fn judge_content(&self, dialect: Dialect) -> (HealthStatus, String) {
        use FaultKind::*;
        let http = self.status;
        let up = |answer: &str| {
            (HealthStatus::Up, format!("Asked for a task in {dialect}, the endpoint {answer}."))
        };
        let broken = |answer: &str| {
            let evidence =
                format!("Asked for a task in {dialect}, the endpoint {answer} (HTTP {http}).");
            (HealthStatus::Broken, evidence)
        };
        match self.fault.as_ref().map(|fault| (fault.kind, fault.message.as_str())) {
            Some((_, message)) if asks_for_credential(message) => {
                (HealthStatus::AuthRequired, "The endpoint's error asks for a credential.".into())
            }
            Some((TaskNotFound, _)) => up("rightly said that it has no such task"),
            Some((kind, _)) if kind.is_wrong_generation() => {
                broken("knew neither that request nor the other generation's")
            }
            Some((InternalError, _)) if http >= 500 => broken("failed with an internal error"),
            Some((ParseError | Other, _)) => broken("gave an error that is not one of A2A's"),
            Some((kind, _)) => up(&format!("knew the method and gave error {}", kind.code())),
            None if self.gave_task => up("gave a result"),
            None if (300..400).contains(&http) => broken("redirected elsewhere"),
            None => broken("gave an answer that is not A2A"),
        }
    }
}

/// JSON-RPC servers often put a refusal in a 200 answer, under a code of their own choosing.
fn asks_for_credential(message: &str) -> bool {
    let message = message.to_ascii_lowercase();
    let signs =
        ["unauthorized", "unauthenticated", "authentication", "api key", "payment required"];
    signs.iter().any(|sign| message.contains(sign))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::a2a::Generation;

    fn verdict(binding: Binding, status: u16, body: &str) -> &'static str {
        let reply =
            ProbeResponse::read(binding, status, &parse_body(body.as_bytes()).unwrap(), "t1");
        match reply.judge(Dialect { generation: Generation::V1, binding }) {
            Probe::Answered { status, .. } => status.as_str(),
            Probe::Silent { .. } => "silent",
            Probe::Skipped { .. } => "skipped",
        }
    }

    #[test]
    fn json_rpc_answers_are_told_apart() {
        for (status, body, expected) in [
            (200, r#"{"error":{"code":-32001,"message":"没有"}}"#, "up"),
            (404, r#"{"error":{"code":-32001}}"#, "up"),
            (200, r#"{"error":{"code":-32000,"message":"No such task"}}"#, "up"),
            (200, r#"{"error":{"code":-32004,"message":"Unsupported"}}"#, "up"),
            (200, r#"{"jsonrpc":"2.0","result":null}"#, "up"),
            (200, r#"{"result":{"id":"t1"}}"#, "up"),
            (200, r#"{"error":{"code":-32001,"message":"Unauthorized"}}"#, "auth-required"),
            (401, "", "auth-required"),
            (402, "{}", "auth-required"),
            (200, r#"{"error":{"code":-32601,"message":"No method tasks/get"}}"#, "broken"),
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
