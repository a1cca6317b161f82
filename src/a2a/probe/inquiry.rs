//! The course of one probe. A healthy agent gets one request. Any other gets the few more that tell
//! why it failed, and whether it can be called in another way.

use std::time::{Duration, Instant};

use url::Url;

use super::obstacle::Obstacle;
use super::reply::{Question, Reply};
use super::verdict::{Probe, dialect_in_words, judge, switched_off};
use super::{grpc, http, variants};
use crate::a2a::{Binding, Dialect, FaultKind, Generation};
use crate::fetch::{FetchError, Fetcher, Method, Request};
use crate::model::{
    AgentCard, BINDING_GRPC, Finding, HealthStatus, Interface, Reach, Severity, WELL_KNOWN_PATHS,
};

/// Enough for three bindings in two versions, and too few to flood a host through one card.
const MAX_TARGETS: usize = 8;
const ACCEPTS_INVALID_SEND: &str = "accepts-invalid-message";

/// What a probe knows of the listing.
#[derive(Clone, Copy)]
pub struct ProbeContext<'a> {
    pub card_url: &'a Url,
    pub reach: Reach,
    /// Whether the card describes a way to authenticate.
    pub has_scheme: bool,
    /// The findings of the last probe.
    pub findings: &'a [Finding],
    /// The time for the first request, and again for all others together.
    pub timeout: Duration,
}

/// Returns the card's interfaces that are probed: the first few in a standard binding.
pub fn probe_targets(card: &AgentCard) -> Vec<Interface> {
    let is_standard =
        |it: &&Interface| Dialect::of(it).is_some() || it.protocol_binding == BINDING_GRPC;
    card.supported_interfaces.iter().filter(is_standard).take(MAX_TARGETS).cloned().collect()
}

/// Asks an interface for a task that does not exist, and judges its health by the answer.
pub async fn probe(fetcher: &Fetcher, target: &Interface, context: ProbeContext<'_>) -> Probe {
    let mut probe = inquire(fetcher, target, context).await;
    if let Probe::Answered { status: HealthStatus::AuthRequired, evidence, .. } = &mut probe
        && fetcher.credential_for(context.card_url).is_some()
    {
        evidence.push_str(
            " The credential of its [[fetch]] profile goes only to the card's own origin, and along \
             no redirect. If the endpoint is there, check `bearer_token_file`, `header`, `oauth` and \
             `client_identity_file`.",
        );
    }
    probe
}

async fn inquire(fetcher: &Fetcher, target: &Interface, context: ProbeContext<'_>) -> Probe {
    let mut inquiry =
        Inquiry { fetcher, target, context, deadline: Instant::now() + context.timeout };
    let reply = match inquiry.ask(target, Question::MissingTask).await {
        Ok(reply) => reply,
        Err(error) => return Probe::unanswered(error, target),
    };
    inquiry.deadline = Instant::now() + context.timeout;
    let verdict = judge(&reply, target, context.has_scheme);
    match verdict.status() {
        Some(HealthStatus::AuthRequired) if Box::pin(inquiry.refuses_all(&reply)).await => {
            Probe::answered(HealthStatus::Broken, switched_off(&reply), &reply)
        }
        Some(HealthStatus::Broken) => {
            Box::pin(inquiry.look_further(&reply)).await.unwrap_or(verdict)
        }
        _ => inquiry.reached_as(target, &reply, verdict, None),
    }
}

struct Inquiry<'a> {
    fetcher: &'a Fetcher,
    target: &'a Interface,
    context: ProbeContext<'a>,
    deadline: Instant,
}

impl Inquiry<'_> {
    async fn ask(&self, interface: &Interface, question: Question) -> Result<Reply, FetchError> {
        let (fetcher, reach, timeout) = (self.fetcher, self.context.reach, self.time_left());
        match Dialect::of(interface) {
            Some(_) => http::ask(fetcher, interface, question, reach, timeout).await,
            None => Box::pin(grpc::ask(fetcher, interface, question, reach, timeout)).await,
        }
    }

    fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    /// Returns whether a bare 402 or 403 is the whole host's, since its public card gets one too.
    async fn refuses_all(&self, reply: &Reply) -> bool {
        let ProbeContext { card_url, reach, has_scheme, .. } = self.context;
        let is_bare = matches!(reply.status, 402 | 403) && !reply.asks_for_credential;
        let public = match self.target.http_url().filter(|_| is_bare) {
            Some(url) if url.origin() == card_url.origin() => Some(card_url.clone()),
            // A gateway of its own may well guard every path of an agent that says it is protected.
            Some(url) if !has_scheme => url.join(WELL_KNOWN_PATHS[0]).ok(),
            _ => None,
        };
        let Some(url) = public else { return false };
        let request =
            Request { timeout: self.time_left(), ..Request::new(Method::GET, url, reach, 0) };
        // A protected card gets that refusal from a host that only dislikes the credential.
        self.fetcher.credential_for(card_url).is_none()
            && self.fetcher.send(request).await.is_ok_and(|answer| answer.status() == reply.status)
    }

    /// Looks for a way to call an endpoint whose first reply was not that of an A2A server.
    async fn look_further(&self, first: &Reply) -> Option<Probe> {
        if first.is_bare_message {
            return self.try_task_paths().await;
        }
        let misses_route = matches!(first.status, 404 | 405);
        let is_operation = self.target.without_operation().is_some();
        // A framework that validates the envelope refuses an unknown method with no JSON-RPC code.
        let is_invalid =
            matches!(first.status, 400 | 422) && first.is_json && first.fault.is_none();
        let is_stopped =
            matches!(first.obstacle, Some(Obstacle::Challenge(_) | Obstacle::SwitchedOff));
        if is_stopped || !(first.lacks_method() || misses_route || is_operation || is_invalid) {
            return None;
        }
        let mut senders = vec![self.target.clone()];
        for variant in variants::of(self.target) {
            let reply = self.ask(&variant, Question::MissingTask).await.ok()?;
            let verdict = judge(&reply, &variant, self.context.has_scheme);
            let is_same_place = variant.url == self.target.url
                && variant.protocol_binding == self.target.protocol_binding;
            // Elsewhere, only a server's own word that it has no such task is proof enough.
            let works = if is_same_place && !is_rest(&variant) {
                verdict.status().is_some_and(HealthStatus::is_answering)
            } else {
                reply.misses_task() && fits_generation(&variant, &reply)
            };
            if works {
                return Some(self.reached_as(&variant, &reply, verdict, None));
            }
            senders.extend(is_same_place.then_some(variant));
        }
        for interface in senders {
            if let Some(verdict) = self.try_sending(&interface, first).await {
                return Some(verdict);
            }
        }
        None
    }

    /// Finds out whether an endpoint with no task look-up knows the method that sends a message.
    async fn try_sending(&self, interface: &Interface, first: &Reply) -> Option<Probe> {
        let was_accepted = self.context.findings.iter().any(|it| it.code == ACCEPTS_INVALID_SEND);
        if was_accepted {
            // It might do work for each such request, so it never gets a second.
            return first.is_json.then(|| self.sends_only(interface, first, true));
        }
        let reply = self.ask(interface, Question::InvalidSend).await.ok()?;
        let verdict = judge(&reply, interface, self.context.has_scheme);
        if verdict.status()? == HealthStatus::AuthRequired {
            return Some(self.reached_as(interface, &reply, verdict, None));
        }
        let is_unknown = matches!(reply.status, 404 | 405 | 501)
            || reply.lacks_method() && reply.kind() != Some(FaultKind::InvalidRequest);
        let is_objection = reply.fault.is_some() && (reply.is_json || reply.grpc_status.is_some())
            || reply.is_json && matches!(reply.status, 400 | 422);
        // One error for every request shows nothing, except at a URL that is the method's own.
        let is_particular = (reply.status, reply.kind()) != (first.status, first.kind())
            || interface.without_operation().is_some();
        let knows_method = reply.gave_result || is_objection && is_particular && !is_unknown;
        knows_method.then(|| self.sends_only(interface, &reply, reply.gave_result))
    }

    fn sends_only(&self, interface: &Interface, reply: &Reply, accepts_invalid: bool) -> Probe {
        let evidence = format!(
            "The endpoint cannot look a task up, but knows the method that sends a message in {}.",
            dialect_in_words(interface)
        );
        let (code, fault) = match accepts_invalid {
            true => {
                (ACCEPTS_INVALID_SEND, "accepts a number as a message, and has no task look-up")
            }
            false => ("no-task-lookup", "takes messages, but has no task look-up"),
        };
        let message = format!(
            "The endpoint {} {fault}. A2A requires one (GetTask, or tasks/get in 0.3), and clients \
             that poll a task will fail: add it, and refuse invalid requests.",
            self.target.url
        );
        let finding = Finding::new(Severity::Warning, code, "", message);
        let verdict = Probe::answered(HealthStatus::Up, evidence, reply);
        self.reached_as(interface, reply, verdict, Some(finding))
    }

    /// Tries python-a2a's layout: A2A 0.1, with each JSON-RPC method at a path of its own.
    async fn try_task_paths(&self) -> Option<Probe> {
        let working = Interface {
            url: format!("{}/tasks/send", self.target.url.trim_end_matches('/')),
            protocol_version: Generation::V0_1.to_string(),
            ..self.target.clone()
        };
        let reply =
            self.ask(&working, Question::MissingTask).await.ok().filter(Reply::misses_task)?;
        let message = format!(
            "The endpoint {} speaks python-a2a's own dialect: bare messages, and A2A 0.1 under \
             /tasks/send. Only that library's client can call it, and the official SDKs cannot: \
             serve the agent with one of them.",
            self.target.url
        );
        Some(Probe::Answered {
            status: HealthStatus::Up,
            evidence: "The endpoint answers only in python-a2a's own form of A2A 0.1.".to_owned(),
            latency: reply.latency,
            findings: vec![Finding::new(Severity::Warning, "nonstandard-endpoint", "", message)],
            call_as: Some(working),
        })
    }

    /// Adds to a verdict how the interface that gave it differs from the card's.
    fn reached_as(
        &self,
        asked: &Interface,
        reply: &Reply,
        mut verdict: Probe,
        finding: Option<Finding>,
    ) -> Probe {
        if let Probe::Answered { findings, call_as, .. } = &mut verdict {
            let mut working = asked.clone();
            *findings = variants::findings(self.target, asked);
            if let Some(url) = reply.redirect.as_ref().filter(|_| !reply.leads_to_login) {
                let message = format!(
                    "The endpoint {} redirects to {url}. Most A2A clients follow no redirect, and \
                     will fail: give {url} in the card.",
                    asked.url
                );
                findings.push(Finding::new(Severity::Warning, "endpoint-redirects", "", message));
                working.url = url.to_string();
            }
            findings.extend(finding);
            *call_as = Some(working).filter(|working| working != self.target);
        }
        verdict
    }
}

fn is_rest(interface: &Interface) -> bool {
    Dialect::of(interface).is_some_and(|dialect| dialect.binding == Binding::Rest)
}

/// In HTTP+JSON, 1.0 under `/v1` has the very paths of 0.3, and only its errors tell it apart.
fn fits_generation(variant: &Interface, reply: &Reply) -> bool {
    let is_current = Generation::of(&variant.protocol_version) == Generation::V1;
    !(is_rest(variant) && is_current && variant.url.ends_with("/v1")) || reply.has_current_error
}
