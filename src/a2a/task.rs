//! Messages, tasks and their events in one shape, whichever dialect carried them.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::model::word_enum;

/// How many of a task's latest artifacts can still be changed. It keeps adding one cheap.
const OPEN_ARTIFACTS: usize = 64;

word_enum! {
    #[derive(Default)]
    pub enum TaskState {
        Submitted, Working, InputRequired, AuthRequired, Completed, Canceled, Failed, Rejected,
        #[default] Unknown,
    }
}

impl TaskState {
    /// Returns whether the agent is at work, so that more will come unasked.
    pub fn is_running(self) -> bool {
        matches!(self, Self::Submitted | Self::Working)
    }

    /// Returns whether the task goes on only when the caller sends another message with its id.
    pub fn is_waiting(self) -> bool {
        matches!(self, Self::InputRequired | Self::AuthRequired)
    }
}

/// A piece of content. It is the agent's own, and untrusted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "kind", rename_all = "camelCase")]
pub enum Part {
    Text {
        text: String,
    },
    Data {
        data: Value,
    },
    #[serde(rename_all = "camelCase")]
    File {
        name: Option<String>,
        media_type: Option<String>,
        /// Always an `http` or `https` URL.
        url: Option<String>,
        /// Any other address, such as `s3://…`. It may be `javascript:`, so never make it a link.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        uri: Option<String>,
        base64: Option<String>,
    },
}

impl Part {
    /// Makes a text part.
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text { text: text.into() }
    }
}

/// What a caller or an agent says, with the task and the context that it belongs to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Message {
    pub task_id: Option<String>,
    pub context_id: Option<String>,
    pub parts: Vec<Part>,
}

impl Message {
    /// Returns the text parts, a line each.
    pub fn text(&self) -> String {
        let texts = self.parts.iter().filter_map(|part| match part {
            Part::Text { text } => Some(text.as_str()),
            _ => None,
        });
        texts.collect::<Vec<_>>().join("\n")
    }
}

/// A result of a task.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Artifact {
    pub id: String,
    pub name: Option<String>,
    pub parts: Vec<Part>,
}

/// One step of an agent's answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
pub enum TaskEvent {
    /// A direct answer, for which no task was started.
    Message(Message),
    /// The task's new state, and in `parts` what the agent said with it.
    Status {
        state: TaskState,
        #[serde(flatten)]
        message: Message,
    },
    /// A result. It replaces the one with the same id, unless `append` says that it continues it.
    #[serde(rename_all = "camelCase")]
    Artifact { artifact: Artifact, append: bool, last_chunk: bool },
}

/// What an agent's events add up to. After a direct answer it has no id, and is `completed`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Task {
    pub state: TaskState,
    /// The ids, and what the agent said with the latest state.
    #[serde(flatten)]
    pub message: Message,
    pub artifacts: Vec<Artifact>,
    /// What the agent said with earlier states, the oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub history: Vec<Part>,
}

impl Task {
    /// Updates the task with one event.
    pub fn apply(&mut self, event: TaskEvent) {
        match event {
            TaskEvent::Message(message) => {
                // Within a task, a message says nothing about its state.
                if self.message.task_id.is_none() {
                    self.state = TaskState::Completed;
                }
                self.set_message(message);
            }
            TaskEvent::Status { state, message } => {
                self.state = state;
                self.set_message(message);
            }
            TaskEvent::Artifact { artifact, append, .. } => {
                let mut open = self.artifacts.iter_mut().rev().take(OPEN_ARTIFACTS);
                match open.find(|held| held.id == artifact.id) {
                    Some(held) if append => held.extend(artifact.parts),
                    Some(held) => *held = artifact,
                    None => self.artifacts.push(artifact),
                }
            }
        }
    }

    fn set_message(&mut self, message: Message) {
        if self.message.parts != message.parts {
            self.history.append(&mut self.message.parts);
        }
        self.message = Message {
            task_id: message.task_id.or(self.message.task_id.take()),
            context_id: message.context_id.or(self.message.context_id.take()),
            parts: message.parts,
        };
    }

    /// Returns the events that add up to this task. The state comes last, as it may end a stream.
    pub(super) fn into_events(self) -> Vec<TaskEvent> {
        let whole = |artifact| TaskEvent::Artifact { artifact, append: false, last_chunk: true };
        let status = TaskEvent::Status { state: self.state, message: self.message };
        self.artifacts.into_iter().map(whole).chain([status]).collect()
    }
}

impl Artifact {
    /// Streamed text arrives a few words at a time, and is joined again here.
    fn extend(&mut self, parts: Vec<Part>) {
        for part in parts {
            match (self.parts.last_mut(), part) {
                (Some(Part::Text { text }), Part::Text { text: more }) => text.push_str(&more),
                (_, part) => self.parts.push(part),
            }
        }
    }
}
