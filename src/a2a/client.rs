//! The A2A client: calls an agent in whichever generation it turns out to speak.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::stream::{self, BoxStream, StreamExt, TryStreamExt};
use parking_lot::Mutex;
use serde_json::{Value, json};
use url::Url;

use super::endpoint::AgentEndpoint;
use super::read::parse_body;
use super::sse::SseReader;
use super::write::JsonShape;
use super::{
    Binding, CallError, Fault, FaultKind, Generation, Message, Operation, Secrets, TaskEvent,
    TaskState, read,
};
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
    secrets: Secrets,
    /// The parts of each message so far, as JSON, so that a task's history does not repeat them.
    heard: Arc<Mutex<HashSet<String>>>,
}

impl Client {
    /// Chooses the interface and adds the credentials.
    pub async fn new(
        fetcher: &Fetcher,
        card: &AgentCard,
        reach: Reach,
        secrets: &Secrets,
    ) -> Result<Self, CallError> {
        let (_, mut endpoint) = AgentEndpoint::of_card(card, reach, TIME_LIMIT, MAX_ANSWER_BYTES)
            .ok_or(CallError::NoInterface)?;
        if !secrets.is_empty() {
            let url = &endpoint.url;
            if url.scheme() != "https" && !fetcher.is_on_allowed_network(url, reach).await {
                let why = "The agent's endpoint does not use HTTPS.";
                return Err(CallError::Credential(why.to_owned()));
            }
            secrets.place(card, &mut endpoint)?;
        }
        let streams = card.capabilities.streaming == Some(true);
        let (fetcher, secrets) = (fetcher.clone(), secrets.clone());
        Ok(Self { fetcher, endpoint, streams, secrets, heard: Arc::default() })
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
        let events = self.negotiate(Operation::CancelTask, |_| json!({"id": id})).await;
        self.unless_over(events, id).await
    }

    /// Turns the refusal of a call on a task into [`CallError::TaskOver`] if that is why. Agents
    /// have no common error for a task that has ended, so they are asked how it stands.
    pub(super) async fn unless_over(
        &self,
        outcome: Result<TaskEvents, CallError>,
        id: &str,
    ) -> Result<TaskEvents, CallError> {
        let Err(error) = outcome else { return outcome };
        let is_over = match &error {
            CallError::Fault(fault) if fault.kind == FaultKind::TaskNotFound => true,
            // The 0.3 Python SDK refuses by breaking off its HTTP+JSON stream.
            CallError::Fault(_) | CallError::NotA2a(_) | CallError::Fetch(FetchError::Garbled) => {
                self.has_ended(id).await
            }
            _ => false,
        };
        Err(if is_over { CallError::TaskOver(Box::new(error)) } else { error })
    }

    async fn has_ended(&self, id: &str) -> bool {
        let events = async {
            self.call(Operation::GetTask, json!({"id": id})).await?.try_collect::<Vec<_>>().await
        };
        match Box::pin(events).await.as_deref() {
            Ok([.., TaskEvent::Status { state, .. }]) => {
                *state != TaskState::Unknown && !state.is_running() && !state.is_waiting()
            }
            Err(CallError::Fault(fault)) => fault.kind == FaultKind::TaskNotFound,
            _ => false,
        }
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
        let read = move |document: Vec<u8>| client.read(operation, status, &parse_body(&document)?);
        let mut events = documents(answer.into_long_lived())
            .map(move |document| document.map_err(CallError::from).and_then(&read))
            .map_ok(|events| stream::iter(events).map(Ok))
            .try_flatten()
            .boxed();
        let first = events.try_next().await?.ok_or(CallError::NotA2a(status))?;
        Ok(stream::iter([Ok(first)]).chain(events).boxed())
    }

    fn read(
        &self,
        operation: Operation,
        status: u16,
        document: &Value,
    ) -> Result<Vec<TaskEvent>, CallError> {
        if let Some(mut fault) = Fault::read(self.endpoint.dialect.binding, status, document) {
            let said = self.secrets.hide_in(&fault.message);
            fault.message = match said.trim() {
                "" => format!("HTTP {status}"),
                said => said.chars().take(MAX_FAULT_CHARS).collect(),
            };
            return Err(CallError::Fault(fault));
        }
        if document == "[DONE]" {
            return Ok(Vec::new());
        }
        let result = document.get("result").unwrap_or(document);
        let events = read::events(result).ok_or(CallError::NotA2a(status))?;
        Ok(self.with_history(operation, result, events))
    }

    /// Puts first what the agent said while it worked, where only the task's history tells of it.
    fn with_history(
        &self,
        operation: Operation,
        result: &Value,
        events: Vec<TaskEvent>,
    ) -> Vec<TaskEvent> {
        let (state, last) = match events.last() {
            Some(TaskEvent::Status { state, message }) => (*state, message),
            Some(TaskEvent::Message(message)) => (TaskState::Working, message),
            _ => return events,
        };
        let mut heard = self.heard.lock();
        heard.insert(json!(last.parts).to_string());
        // The stream of a continued task may open with the task as it was before.
        if state.is_running() || state.is_waiting() && operation == Operation::Stream {
            return events;
        }
        let missed = read::history(result).into_iter();
        let missed = missed.filter(|parts| !heard.contains(&json!(parts).to_string()));
        let status = |parts| {
            let (task_id, context_id) = (last.task_id.clone(), last.context_id.clone());
            let message = Message { task_id, context_id, parts };
            TaskEvent::Status { state: TaskState::Working, message }
        };
        let mut all: Vec<_> = missed.map(status).collect();
        all.extend(events);
        all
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
