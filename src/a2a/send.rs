//! Sending a message, and following the task that it starts.

use std::time::Duration;

use futures_util::stream::{self, StreamExt, TryStreamExt};
use serde_json::json;
use tokio::time::{Instant, sleep};

use super::client::{MAX_ANSWER_BYTES, TIME_LIMIT};
use super::write::JsonShape;
use super::{CallError, Client, Message, Operation, TaskEvent, TaskEvents};
use crate::fetch::FetchError;

const POLL_INTERVAL: Duration = Duration::from_secs(1);

impl Client {
    /// Sends a message and returns the agent's events. They end when the task ends or waits for the
    /// caller, or after the first error.
    pub async fn send(mut self, message: &Message) -> Result<TaskEvents, CallError> {
        let deadline = Instant::now() + TIME_LIMIT;
        let params = |shape: JsonShape| shape.send_params(message);
        let operation = if self.streams { Operation::Stream } else { Operation::Send };
        let events = match self.negotiate(operation, params).await {
            // Many cards claim streaming that their agents lack.
            Err(CallError::Fault(fault)) if self.streams && fault.kind.is_unsupported() => {
                self.negotiate(Operation::Send, params).await
            }
            events => events,
        };
        let events = match &message.task_id {
            Some(id) => self.unless_over(events, id).await?,
            None => events?,
        };
        let (continues, running, polled) = (message.task_id.is_some(), None, Vec::new());
        Ok(Follower { client: self, events, deadline, continues, running, polled }.events())
    }
}

/// Follows a task to its end: by its events, then by polling if it still runs when they stop.
struct Follower {
    client: Client,
    events: TaskEvents,
    deadline: Instant,
    /// The message was a reply within a waiting task.
    continues: bool,
    /// The task's id, for as long as it runs.
    running: Option<String>,
    /// What the latest poll gave, so that only news is passed on.
    polled: Vec<TaskEvent>,
}

impl Follower {
    fn events(self) -> TaskEvents {
        let step = |follower: Option<Self>| async {
            let mut follower = follower?;
            let event = follower.next().await.transpose()?;
            let may_be_stale = follower.continues && follower.running.is_none();
            let goes_on = match &event {
                Ok(TaskEvent::Status { state, message }) if state.is_running() => {
                    follower.running = message.task_id.clone();
                    true
                }
                // The stream of a continued task may open with the state that it had before.
                Ok(TaskEvent::Status { state, .. }) if state.is_waiting() && may_be_stale => true,
                Ok(TaskEvent::Status { .. }) | Err(_) => false,
                Ok(_) => true,
            };
            Some((event, goes_on.then_some(follower)))
        };
        stream::unfold(Some(self), step).boxed()
    }

    async fn next(&mut self) -> Result<Option<TaskEvent>, CallError> {
        loop {
            if let Some(event) = self.events.try_next().await? {
                return Ok(Some(event));
            }
            let Some(id) = self.running.clone() else { return Ok(None) };
            self.poll(&id).await?;
        }
    }

    async fn poll(&mut self, id: &str) -> Result<(), CallError> {
        sleep(POLL_INTERVAL).await;
        let too_late = FetchError::Timeout(TIME_LIMIT.as_secs());
        let left = self.deadline.checked_duration_since(Instant::now()).ok_or(too_late)?;
        self.client.endpoint.timeout = left;
        let task = self.client.call(Operation::GetTask, json!({"id": id})).await?;
        let events: Vec<TaskEvent> = task.try_collect().await?;
        let known = events.iter().zip(&self.polled).take_while(|(new, old)| new == old).count();
        // Each poll has a limit of its own, so what is passed on is taken from those to come.
        let passed_on = serde_json::to_vec(&events[known..]).map_or(0, |json| json.len());
        let left = self.client.endpoint.max_bytes.checked_sub(passed_on);
        self.client.endpoint.max_bytes = left.ok_or(FetchError::TooLarge(MAX_ANSWER_BYTES))?;
        self.events = stream::iter(events[known..].to_vec()).map(Ok).boxed();
        self.polled = events;
        Ok(())
    }
}
