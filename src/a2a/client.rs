//! The A2A client: sends a message and follows the task that it starts.

use std::time::Duration;

use futures_util::stream::{self, BoxStream, StreamExt, TryStreamExt};
use serde_json::{Value, json};
use tokio::time::Instant;
use url::Url;

use super::endpoint::{Endpoint, parse_body};
use super::follow::follow;
use super::sse::SseReader;
use super::write::Shape;
use super::{Binding, Event, Fault, Generation, Message, Operation, Secret, probe_target, read};
use crate::fetch::{FetchError, FetchResponse, Fetcher};
use crate::model::{AgentCard, Reach};

/// For one call, a whole stream included.
pub(super) const TIME_LIMIT: Duration = Duration::from_secs(120);
/// For all that an agent sends in answer to one message.
pub(super) const MAX_ANSWER_BYTES: usize = 2 << 20;
const MAX_FAULT_CHARS: usize = 300;

pub type Events = BoxStream<'static, Result<Event, CallError>>;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CallError {
    #[error("The agent has no JSON-RPC or HTTP+JSON interface.")]
    NoInterface,
    #[error("The credential was not sent. {0}")]
    Credential(&'static str),
    #[error(transparent)]
    Fetch(#[from] FetchError),
    #[error("The agent refused the call (HTTP {0}): it needs a valid credential.")]
    Refused(u16),
    #[error("The agent answered with an error: {0}")]
    Fault(Fault),
    #[error("The agent's answer (HTTP {0}) is not A2A.")]
    NotA2a(u16),
}

/// Calls the first interface of one card that speaks JSON-RPC or HTTP+JSON.
#[derive(Clone)]
pub struct Client {
    fetcher: Fetcher,
    pub(super) endpoint: Endpoint,
    streams: bool,
    secret: Secret,
}

impl Client {
    /// A blank secret is none.
    pub async fn new(
        fetcher: &Fetcher,
        card: &AgentCard,
        reach: Reach,
        secret: &Secret,
    ) -> Result<Self, CallError> {
        let mut endpoint = probe_target(card)
            .and_then(|interface| Endpoint::new(&interface, reach, TIME_LIMIT, MAX_ANSWER_BYTES))
            .ok_or(CallError::NoInterface)?;
        if !secret.is_blank() {
            let url = &endpoint.url;
            if url.scheme() != "https" && !fetcher.is_on_allowed_network(url, reach).await {
                return Err(CallError::Credential("The agent's endpoint does not use HTTPS."));
            }
            secret.place(card, &mut endpoint)?;
        }
        let streams = card.capabilities.streaming == Some(true);
        Ok(Self { fetcher: fetcher.clone(), endpoint, streams, secret: secret.clone() })
    }

    pub fn url(&self) -> &Url {
        &self.endpoint.url
    }

    /// The events end when the task does or waits for the caller, or after the first error.
    pub async fn send(mut self, message: &Message) -> Result<Events, CallError> {
        let deadline = Instant::now() + TIME_LIMIT;
        let params = |shape: Shape| shape.send_params(message);
        let operation = if self.streams { Operation::Stream } else { Operation::Send };
        let events = match self.negotiate(operation, params).await {
            // Many cards claim streaming that their agents lack.
            Err(CallError::Fault(fault)) if self.streams && fault.kind.is_unsupported() => {
                self.negotiate(Operation::Send, params).await?
            }
            events => events?,
        };
        Ok(follow(self, events, deadline, message.task_id.is_some()))
    }

    pub async fn get_task(mut self, id: &str) -> Result<Events, CallError> {
        self.negotiate(Operation::GetTask, |_| json!({"id": id})).await
    }

    pub async fn cancel_task(mut self, id: &str) -> Result<Events, CallError> {
        self.negotiate(Operation::CancelTask, |_| json!({"id": id})).await
    }

    /// Calls in the card's generation, then in others for as long as the agent does not know the
    /// method. The one that works is kept.
    async fn negotiate(
        &mut self,
        operation: Operation,
        params: impl Fn(Shape) -> Value,
    ) -> Result<Events, CallError> {
        let declared = self.endpoint.dialect;
        let oldest = (declared.binding == Binding::JsonRpc).then_some(Generation::V0_1);
        let others = [Generation::V0_3, Generation::V1].into_iter().chain(oldest);
        let mut others = others.filter(|generation| *generation != declared.generation);
        let mut first_fault = None;
        loop {
            match self.call(operation, params(self.endpoint.dialect.into())).await {
                Err(CallError::Fault(fault)) if fault.kind.is_wrong_generation() => {
                    let fault = first_fault.get_or_insert(fault);
                    let next = others.next();
                    self.endpoint.dialect = declared.with(next.unwrap_or(declared.generation));
                    if next.is_none() {
                        return Err(CallError::Fault(fault.clone()));
                    }
                }
                outcome => return outcome,
            }
        }
    }

    /// Waits for the first event, as a stream may open only to report an error.
    pub(super) async fn call(
        &self,
        operation: Operation,
        params: Value,
    ) -> Result<Events, CallError> {
        let answer = self.endpoint.call(&self.fetcher, operation, &params).await?;
        let status = answer.status();
        if matches!(status, 401..=403) {
            return Err(CallError::Refused(status));
        }
        let client = self.clone();
        let read = move |document: Vec<u8>| client.read(status, &parse_body(&document));
        let mut events = documents(answer.into_long_lived())
            .map(move |document| document.map_err(CallError::from).and_then(&read))
            .map_ok(|events| stream::iter(events).map(Ok))
            .try_flatten()
            .boxed();
        let first = events.try_next().await?.ok_or(CallError::NotA2a(status))?;
        Ok(stream::iter([Ok(first)]).chain(events).boxed())
    }

    fn read(&self, status: u16, document: &Value) -> Result<Vec<Event>, CallError> {
        if let Some(mut fault) = Fault::read(self.endpoint.dialect.binding, status, document) {
            let said = self.secret.hide_in(&fault.message);
            fault.message = match said.trim() {
                "" => format!("HTTP {status}"),
                said => said.chars().take(MAX_FAULT_CHARS).collect(),
            };
            return Err(CallError::Fault(fault));
        }
        if document == "[DONE]" {
            return Ok(Vec::new());
        }
        read::events(document.get("result").unwrap_or(document)).ok_or(CallError::NotA2a(status))
    }
}

/// The data of each event in a stream, or else the whole body.
fn documents(mut answer: FetchResponse) -> BoxStream<'static, Result<Vec<u8>, FetchError>> {
    if !answer.header("content-type").is_some_and(|kind| kind.starts_with("text/event-stream")) {
        return stream::once(async move { Ok(answer.body().await?.into()) }).boxed();
    }
    let batches = stream::try_unfold(Some((answer, SseReader::default())), |open| async {
        let Some((mut answer, mut reader)) = open else { return Ok::<_, FetchError>(None) };
        Ok(Some(match answer.chunk().await? {
            Some(chunk) => (reader.push(&chunk), Some((answer, reader))),
            None => (reader.finish(), None),
        }))
    });
    batches.map_ok(|batch| stream::iter(batch).map(Ok)).try_flatten().boxed()
}
