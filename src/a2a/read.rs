//! Reading any dialect's JSON. Shapes decide, not the declared version, as real agents mix them.

use serde_json::Value;

use super::{Artifact, Message, Part, Task, TaskEvent, TaskState};
use crate::model::format::{JsonExcess, JsonLimits};

/// The members under which the protobuf dialects wrap an answer.
const WRAPPERS: [&str; 5] = ["task", "statusUpdate", "artifactUpdate", "message", "msg"];
/// The most messages that are read from the end of a task's history.
const MAX_HISTORY: usize = 100;

/// Reads a body as JSON, within the limits. Plain text becomes a string, and markup becomes null.
pub(super) fn parse_body(body: &[u8]) -> Result<Value, JsonExcess> {
    JsonLimits::MESSAGE.check(body)?;
    let text = String::from_utf8_lossy(body);
    let text = text.trim_start_matches('\u{feff}').trim();
    Ok(serde_json::from_str(text)
        .unwrap_or_else(|_| if text.contains('<') { Value::Null } else { text.into() }))
}

/// The events in a result, or none if it is no task, message or update.
pub fn events(result: &Value) -> Option<Vec<TaskEvent>> {
    let body = unwrapped(result);
    if body["status"].is_object() {
        return Some(task(body).into_events());
    }
    if let Some(chunk) = body.get("artifact").filter(|chunk| chunk.is_object()) {
        // 0.1 keeps these flags inside the artifact.
        let flag = |name: &str| body[name] == true || chunk[name] == true;
        let (append, last_chunk) = (flag("append"), flag("lastChunk"));
        return Some(vec![TaskEvent::Artifact {
            artifact: artifact(0, chunk),
            append,
            last_chunk,
        }]);
    }
    message(body).map(|message| vec![TaskEvent::Message(message)])
}

/// Returns the parts of what the agent said after the caller's last message in a task's history.
pub(super) fn history(result: &Value) -> Vec<Vec<Part>> {
    let all = unwrapped(result)["history"].as_array().map_or(&[][..], Vec::as_slice);
    let is_agents =
        |message: &&Value| matches!(message["role"].as_str(), Some("agent" | "ROLE_AGENT"));
    let latest = all.iter().rev().take_while(is_agents).take(MAX_HISTORY).count();
    all[all.len() - latest..].iter().filter_map(parts).filter(|parts| !parts.is_empty()).collect()
}

fn unwrapped(result: &Value) -> &Value {
    let is_bare = result["status"].is_object() || result["artifact"].is_object();
    let wrapped = WRAPPERS.iter().map(|name| &result[name]).find(|inner| inner.is_object());
    wrapped.filter(|_| !is_bare).unwrap_or(result)
}

fn task(body: &Value) -> Task {
    let message = Message {
        task_id: text(body, &["taskId", "id"]),
        context_id: text(body, &["contextId", "sessionId"]),
        parts: parts(&body["status"]["message"]).unwrap_or_default(),
    };
    let artifacts = body["artifacts"].as_array().into_iter().flatten().enumerate();
    let artifacts = artifacts.map(|(place, body)| artifact(place, body));
    let artifacts = artifacts.filter(|artifact| !artifact.parts.is_empty()).collect();
    Task { state: state(&body["status"]["state"]), message, artifacts, history: Vec::new() }
}

fn state(word: &Value) -> TaskState {
    let word = word.as_str().unwrap_or_default().trim_start_matches("TASK_STATE_");
    // The 0.3 protobuf has the British spelling.
    word.replace('_', "-").replace("CANCELLED", "canceled").parse().unwrap_or_default()
}

pub(super) fn message(body: &Value) -> Option<Message> {
    let (task_id, context_id) = (text(body, &["taskId"]), text(body, &["contextId"]));
    Some(Message { task_id, context_id, parts: parts(body)? })
}

fn artifact(place: usize, body: &Value) -> Artifact {
    let index = || body["index"].as_u64().unwrap_or(place as u64).to_string();
    Artifact {
        id: text(body, &["artifactId"]).unwrap_or_else(index),
        name: text(body, &["name"]),
        parts: parts(body).unwrap_or_default(),
    }
}

fn parts(owner: &Value) -> Option<Vec<Part>> {
    let parts = owner["parts"].as_array().or(owner["content"].as_array())?;
    Some(parts.iter().filter_map(part).collect())
}

fn part(body: &Value) -> Option<Part> {
    if let Some(text) = body["text"].as_str() {
        return Some(Part::text(text));
    }
    if let Some(data) = body.get("data").filter(|data| !data.is_null()) {
        // The 0.3 protobuf alone nests the data, and tells no kind.
        let is_alone = |owner: &Value| owner.as_object().is_some_and(|members| members.len() == 1);
        let nested = data.get("data").filter(|_| is_alone(body) && is_alone(data));
        return Some(Part::Data { data: nested.unwrap_or(data).clone() });
    }
    let file = body.get("file").unwrap_or(body);
    let address = text(file, &["url", "uri", "fileWithUri"]);
    let inline = address.as_deref().and_then(|it| it.strip_prefix("data:")?.split_once(";base64,"));
    let base64 = text(file, &["raw", "bytes", "fileWithBytes"]);
    let base64 = base64.or(inline.map(|(_, bytes)| bytes.to_owned()));
    let url = address.as_deref().and_then(web_address);
    let uri = address.clone().filter(|_| url.is_none() && inline.is_none());
    (address.is_some() || base64.is_some()).then(|| Part::File {
        name: text(file, &["filename", "name"]),
        media_type: text(file, &["mediaType", "mimeType"]),
        url,
        uri,
        base64,
    })
}

/// Pages link to it, so a `javascript:` address must not get through.
fn web_address(text: &str) -> Option<String> {
    let url = url::Url::parse(text).ok()?;
    matches!(url.scheme(), "http" | "https").then(|| url.into())
}

/// The first of these members that holds any text.
pub(super) fn text(owner: &Value, names: &[&str]) -> Option<String> {
    let mut texts = names.iter().filter_map(|name| owner[name].as_str());
    texts.find(|text| !text.is_empty()).map(str::to_owned)
}
