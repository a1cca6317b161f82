//! Writing messages, tasks and events in the JSON of one dialect.

use serde_json::{Value, json};

use super::{Artifact, Binding, Dialect, Generation, Message, Part, Task, TaskEvent, TaskState};

/// The four JSON shapes. Over HTTP+JSON, 0.3 follows its protobuf and not its JSON Schema.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum JsonShape {
    V0_1,
    V0_3,
    V0_3Proto,
    V1,
}

impl From<Dialect> for JsonShape {
    fn from(dialect: Dialect) -> Self {
        match (dialect.generation, dialect.binding) {
            (Generation::V1, _) => Self::V1,
            (_, Binding::Rest) => Self::V0_3Proto,
            (Generation::V0_3, _) => Self::V0_3,
            (Generation::V0_1, _) => Self::V0_1,
        }
    }
}

impl JsonShape {
    /// Writes the parameters of a send that waits for the answer.
    pub fn send_params(self, message: &Message) -> Value {
        let body = self.message("user", message);
        match self {
            // The caller names the task.
            Self::V0_1 => without_nulls(json!({
                "id": message.task_id.clone().unwrap_or_else(new_id),
                "sessionId": message.context_id,
                "message": body,
            })),
            Self::V0_3 | Self::V0_3Proto => {
                // 0.2 requires the list; an empty one accepts anything.
                json!({"message": body, "configuration": {"blocking": true, "acceptedOutputModes": []}})
            }
            Self::V1 => json!({"message": body}),
        }
    }

    /// Marks what a result is: by `kind` in 0.3, and by a wrapping member in the protobuf shapes.
    pub fn wrap(self, member: &str, body: Value) -> Value {
        if self.is_proto() { Value::from_iter([(member, body)]) } else { body }
    }

    /// Writes a task with its status and artifacts.
    pub fn task(self, task: &Task) -> Value {
        let artifacts: Vec<Value> = task.artifacts.iter().map(|it| self.artifact(it)).collect();
        let context = if self == Self::V0_1 { "sessionId" } else { "contextId" };
        without_nulls(json!({
            "kind": self.only_0_3("task"),
            "id": task.message.task_id,
            context: task.message.context_id,
            "status": self.status(task.state, &task.message),
            "artifacts": (!artifacts.is_empty()).then_some(artifacts),
        }))
    }

    /// Writes a message or an update. `ids` names the task that an update belongs to.
    pub fn event(self, ids: &Message, event: &TaskEvent) -> Value {
        let (member, kind, mut body) = match event {
            TaskEvent::Message(message) => {
                return self.wrap("message", self.message("agent", message));
            }
            TaskEvent::Status { state, message } => {
                let last = (self != Self::V1).then_some(!state.is_running());
                let body = json!({"status": self.status(*state, message), "final": last});
                ("statusUpdate", "status-update", body)
            }
            TaskEvent::Artifact { artifact, append, last_chunk } => {
                let mut body = json!({"artifact": self.artifact(artifact)});
                let flags = if self == Self::V0_1 { &mut body["artifact"] } else { &mut body };
                (flags["append"], flags["lastChunk"]) = (json!(append), json!(last_chunk));
                ("artifactUpdate", "artifact-update", body)
            }
        };
        if self == Self::V0_1 {
            body["id"] = json!(ids.task_id);
        } else {
            (body["taskId"], body["contextId"]) = (json!(ids.task_id), json!(ids.context_id));
            body["kind"] = json!(self.only_0_3(kind));
        }
        self.wrap(member, without_nulls(body))
    }

    fn status(self, state: TaskState, message: &Message) -> Value {
        let state = match (self, state) {
            (Self::V0_3Proto, TaskState::Canceled) => "cancelled",
            _ => state.as_str(),
        };
        let message = (!message.parts.is_empty()).then(|| self.message("agent", message));
        without_nulls(json!({"state": self.word("TASK_STATE", state), "message": message}))
    }

    fn message(self, role: &str, message: &Message) -> Value {
        let (role, parts) = (self.word("ROLE", role), self.parts(&message.parts));
        if self == Self::V0_1 {
            return json!({"role": role, "parts": parts});
        }
        let member = if self == Self::V0_3Proto { "content" } else { "parts" };
        let mut body = without_nulls(json!({
            "kind": self.only_0_3("message"),
            "messageId": new_id(),
            "taskId": message.task_id,
            "contextId": message.context_id,
            "role": role,
        }));
        // The macro would copy them, and they can be large.
        body[member] = parts;
        body
    }

    fn artifact(self, artifact: &Artifact) -> Value {
        let id = (self != Self::V0_1).then_some(&artifact.id);
        without_nulls(
            json!({"artifactId": id, "name": artifact.name, "parts": self.parts(&artifact.parts)}),
        )
    }

    fn parts(self, parts: &[Part]) -> Value {
        parts.iter().map(|part| self.part(part)).collect()
    }

    fn part(self, part: &Part) -> Value {
        let (kind, content) = match (part, self) {
            (Part::Text { text }, _) => ("text", json!(text)),
            (Part::Data { data }, Self::V1) => {
                return json!({"data": data, "mediaType": "application/json"});
            }
            (Part::Data { data }, Self::V0_3Proto) => ("data", json!({"data": data})),
            (Part::Data { data }, _) => ("data", data.clone()),
            (Part::File { name, media_type, url, base64, .. }, Self::V1) => {
                let file =
                    json!({"url": url, "raw": base64, "filename": name, "mediaType": media_type});
                return without_nulls(file);
            }
            (Part::File { media_type, url, base64, .. }, Self::V0_3Proto) => {
                let file =
                    json!({"fileWithUri": url, "fileWithBytes": base64, "mimeType": media_type});
                ("file", without_nulls(file))
            }
            (Part::File { name, media_type, url, base64, .. }, _) => {
                let file =
                    json!({"uri": url, "bytes": base64, "name": name, "mimeType": media_type});
                ("file", without_nulls(file))
            }
        };
        match self {
            Self::V0_1 => json!({"type": kind, kind: content}),
            Self::V0_3 => json!({"kind": kind, kind: content}),
            Self::V0_3Proto | Self::V1 => json!({kind: content}),
        }
    }

    /// `input-required`, or `TASK_STATE_INPUT_REQUIRED` as protobuf spells it.
    fn word(self, prefix: &str, word: &str) -> String {
        if self.is_proto() {
            format!("{prefix}_{}", word.replace('-', "_").to_ascii_uppercase())
        } else {
            word.to_owned()
        }
    }

    fn only_0_3(self, kind: &str) -> Option<&str> {
        (self == Self::V0_3).then_some(kind)
    }

    fn is_proto(self) -> bool {
        matches!(self, Self::V0_3Proto | Self::V1)
    }
}

/// Returns a random UUID, which is the only kind of id that some agents accept.
pub fn new_id() -> String {
    let mut bytes: [u8; 16] = rand::random();
    (bytes[6], bytes[8]) = (bytes[6] & 0x0f | 0x40, bytes[8] & 0x3f | 0x80);
    [0..4, 4..6, 6..8, 8..10, 10..16].map(|group| hex::encode(&bytes[group])).join("-")
}

/// Drops the members that are null.
fn without_nulls(mut object: Value) -> Value {
    if let Some(members) = object.as_object_mut() {
        members.retain(|_, value| !value.is_null());
    }
    object
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use strum::VariantArray;

    use super::*;
    use crate::a2a::read;

    fn part() -> impl Strategy<Value = Part> {
        let file = |url| Part::File {
            name: None,
            media_type: None,
            url: Some(url),
            uri: None,
            base64: None,
        };
        prop_oneof![
            ".*".prop_map(Part::text),
            ("data|other", ".*").prop_map(|(name, text)| Part::Data { data: json!({name: text}) }),
            "https://example\\.com/[a-z]{0,8}".prop_map(file),
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), ..Default::default() })]

        #[test]
        fn a_task_reads_back_from_every_shape(
            shape in prop::sample::select(&[JsonShape::V0_1, JsonShape::V0_3, JsonShape::V0_3Proto, JsonShape::V1][..]),
            state in prop::sample::select(TaskState::VARIANTS),
            said in prop::collection::vec(part(), 0..3),
            made in prop::collection::vec(part(), 1..3),
        ) {
            let (task_id, context_id) = (Some("t".to_owned()), Some("c".to_owned()));
            let artifacts = vec![Artifact { id: "0".to_owned(), name: None, parts: made }];
            let task = Task { state, message: Message { task_id, context_id, parts: said }, artifacts, ..Task::default() };

            let events = read::events(&shape.wrap("task", shape.task(&task)));
            prop_assert_eq!(events, Some(task.into_events()));
        }
    }
}
