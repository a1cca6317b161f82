//! The A2A client: calls an agent in whichever generation it turns out to speak.

use std::time::Duration;

use futures_util::stream::{self, BoxStream, StreamExt, TryStreamExt};
use serde_json::{Value, json};
use url::Url;

use super::endpoint::{AgentEndpoint, parse_body};
use super::sse::SseReader;
use super::write::JsonShape;
use super::{Binding, CallError, Fault, Generation, Operation, Secret, TaskEvent, read};
use crate::fetch::{FetchError, FetchResponse, Fetcher};
use crate::model::{AgentCard, Reach};

/// How long one call may take, a whole stream included.
pub(super) const TIME_LIMIT: Duration = Duration::from_secs(120);
/// The most that an agent may send in answer to one message.
pub(super) const MAX_ANSWER_BYTES: usize = 2 << 20;
const MAX_FAULT_CHARS: usize = 300;

/// The events of an agent's answer, as they arrive.
pub type TaskEvents = BoxStream<'static, Result<TaskEvent, CallError>>;

/// A client for one agent. It calls the card's first JSON-RPC or HTTP+JSON interface.
#[derive(Clone)]
pub struct Client {
    fetcher: Fetcher,
    pub(super) endpoint: AgentEndpoint,
    pub(super) streams: bool,
    secret: Secret,
}

impl Client {
    /// Chooses the interface and adds the credential. A blank secret counts as no credential.
    pub async fn new(
        fetcher: &Fetcher,
        card: &AgentCard,
        reach: Reach,
        secret: &Secret,
    ) -> Result<Self, CallError> {
        let (_, mut endpoint) = AgentEndpoint::of_card(card, reach, TIME_LIMIT, MAX_ANSWER_BYTES)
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

    /// Returns the URL of the interface that is called.
    pub fn url(&self) -> &Url {
        &self.endpoint.url
    }

    /// Asks for a task, and returns the events that add up to it.
    pub async fn get_task(mut self, id: &str) -> Result<TaskEvents, CallError> {
        self.negotiate(Operation::GetTask, |_| json!({"id": id})).await
    }

    /// Cancels a task, and returns the events that add up to it.
    pub async fn cancel_task(mut self, id: &str) -> Result<TaskEvents, CallError> {
        self.negotiate(Operation::CancelTask, |_| json!({"id": id})).await
    }

    /// Calls in the card's generation, then in others for as long as the agent does not know the
    /// method. The one that works is kept.
    pub(super) async fn negotiate(
        &mut self,
        operation: Operation,
        params: impl Fn(JsonShape) -> Value,
    ) -> Result<TaskEvents, CallError> {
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

    /// Makes one call in the endpoint's dialect. Waits for the first event, as a stream may open
    /// only to report an error.
    pub(super) async fn call(
        &self,
        operation: Operation,
        params: Value,
    ) -> Result<TaskEvents, CallError> {
        let answer = self.endpoint.call(&self.fetcher, operation, &params).await?;
        let status = answer.status();
        if matches!(status, 401..=403) {
            return Err(CallError::Refused(status));
        }
        let client = self.clone();
        let read = move |document: Vec<u8>| client.read(status, &parse_body(&document)?);
        let mut events = documents(answer.into_long_lived())
            .map(move |document| document.map_err(CallError::from).and_then(&read))
            .map_ok(|events| stream::iter(events).map(Ok))
            .try_flatten()
            .boxed();
        let first = events.try_next().await?.ok_or(CallError::NotA2a(status))?;
        Ok(stream::iter([Ok(first)]).chain(events).boxed())
    }

    fn read(&self, status: u16, document: &Value) -> Result<Vec<TaskEvent>, CallError> {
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
