//! What a demo agent does with a message.

use std::time::Duration;

use serde::Deserialize;

use crate::a2a::{Artifact, Message, Part, TaskEvent, TaskState};
use crate::model::cut;

const WORDS_PER_CHUNK: usize = 6;
const CHUNK_PAUSE: Duration = Duration::from_millis(40);

/// How a demo agent answers one kind of message. In its texts, `{input}` and `{first sentence}`
/// stand for what the caller wrote last.
#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub(super) struct Script {
    /// It is chosen for a message that holds one of these, or for any if there are none.
    when: Vec<String>,
    /// A direct answer, which starts no task.
    say: Option<String>,
    /// Asked before any work is done.
    pub question: Option<String>,
    steps: Vec<String>,
    step_millis: u64,
    artifact: ScriptedArtifact,
}

#[derive(Clone, Default, Deserialize)]
struct ScriptedArtifact {
    name: String,
    parts: Vec<Part>,
}

impl Default for Script {
    fn default() -> Self {
        let (when, steps, artifact) = Default::default();
        Self { when, say: None, question: None, steps, step_millis: 400, artifact }
    }
}

impl Script {
    /// Returns whether this script answers the message.
    pub fn suits(&self, input: &str) -> bool {
        let input = input.to_lowercase();
        self.when.is_empty() || self.when.iter().any(|word| input.contains(word))
    }

    /// Returns the answer, if this script gives one without starting a task.
    pub fn direct_answer(&self, input: &str) -> Option<Part> {
        self.say.as_ref().map(|text| Part::text(fill(text, input)))
    }

    /// Returns the events of the task that `ids` names, each with the pause that follows it.
    pub fn perform(&self, ids: &Message, input: &str) -> Vec<(TaskEvent, Duration)> {
        let pause = Duration::from_millis(self.step_millis);
        let steps =
            self.steps.iter().map(|step| (status(ids, TaskState::Working, Some(step)), pause));
        let pieces: Vec<Part> =
            self.artifact.parts.iter().flat_map(|part| pieces(part, input)).collect();
        let count = pieces.len();
        let chunks = pieces.into_iter().enumerate().map(|(place, piece)| {
            let name = Some(self.artifact.name.clone());
            let artifact = Artifact { id: "result".to_owned(), name, parts: vec![piece] };
            let (append, last_chunk) = (place > 0, place + 1 == count);
            (TaskEvent::Artifact { artifact, append, last_chunk }, CHUNK_PAUSE)
        });
        let end = (status(ids, TaskState::Completed, None), Duration::ZERO);
        steps.chain(chunks).chain([end]).collect()
    }
}

pub(super) fn status(ids: &Message, state: TaskState, said: Option<&str>) -> TaskEvent {
    let parts = said.map(Part::text).into_iter().collect();
    TaskEvent::Status { state, message: Message { parts, ..ids.clone() } }
}

/// Text goes out a few words at a time, as a language model's does.
fn pieces(part: &Part, input: &str) -> Vec<Part> {
    let Part::Text { text } = part else { return vec![part.clone()] };
    let text = fill(text, input);
    let words: Vec<&str> = text.split_inclusive(' ').collect();
    words.chunks(WORDS_PER_CHUNK).map(|words| Part::text(words.concat())).collect()
}

fn fill(text: &str, input: &str) -> String {
    const MAX_QUOTED_BYTES: usize = 300;
    let input = input.trim();
    let input = cut(input, MAX_QUOTED_BYTES);
    let sentence = input.split_inclusive(". ").next().unwrap_or_default().trim_end();
    text.replace("{first sentence}", sentence).replace("{input}", input)
}
