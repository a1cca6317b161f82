//! The protocol's errors, read from and written in either binding (A2A 1.0, section 5.4).

use serde_json::{Value, json};
use strum::VariantArray;

use super::{Binding, Dialect, Generation};

/// An error says what it is about at its start.
const MAX_WORDS: usize = 100;
/// Words with which an agent's own storage, or the way to it, is named in an error.
const STORAGE_WORDS: &str = "table relation column database collection file module host store bucket redis noauth connection";

/// The kinds of error that JSON-RPC and A2A define, each with its code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, strum::VariantArray)]
#[strum(serialize_all = "SCREAMING_SNAKE_CASE")]
pub enum FaultKind {
    ParseError = -32700,
    InvalidRequest = -32600,
    MethodNotFound = -32601,
    InvalidParams = -32602,
    InternalError = -32603,
    TaskNotFound = -32001,
    TaskNotCancelable = -32002,
    PushNotificationNotSupported = -32003,
    UnsupportedOperation = -32004,
    ContentTypeNotSupported = -32005,
    InvalidAgentResponse = -32006,
    ExtendedAgentCardNotConfigured = -32007,
    ExtensionSupportRequired = -32008,
    VersionNotSupported = -32009,
    /// Any code that A2A does not define.
    Other = -32000,
}

impl FaultKind {
    /// Returns the JSON-RPC error code.
    pub fn code(self) -> i64 {
        self as i64
    }

    fn reason(self) -> &'static str {
        self.into()
    }

    /// Makes an error of this kind with a message.
    pub fn with(self, message: impl Into<String>) -> Fault {
        Fault { kind: self, message: message.into() }
    }

    /// Returns whether the endpoint did nothing and may know another generation. Servers that check
    /// the method as part of the envelope call an unknown one an invalid request.
    pub(super) fn is_wrong_generation(self) -> bool {
        matches!(self, Self::MethodNotFound | Self::VersionNotSupported | Self::InvalidRequest)
    }

    pub(super) fn is_unsupported(self) -> bool {
        self == Self::UnsupportedOperation || self.is_wrong_generation()
    }

    /// Returns the HTTP status and its gRPC name.
    pub fn status(self) -> (u16, &'static str) {
        use FaultKind::*;
        match self {
            TaskNotFound | MethodNotFound => (404, "NOT_FOUND"),
            InternalError | InvalidAgentResponse | Other => (500, "INTERNAL"),
            ParseError | InvalidRequest | InvalidParams | ContentTypeNotSupported => {
                (400, "INVALID_ARGUMENT")
            }
            _ => (400, "FAILED_PRECONDITION"),
        }
    }
}

/// An error as the A2A protocol carries it from an agent to its caller.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    pub kind: FaultKind,
    pub message: String,
}

impl Fault {
    /// Reads the error that an answer holds, if any.
    pub(super) fn read(binding: Binding, status: u16, body: &Value) -> Option<Self> {
        // Before 1.0 the members of an HTTP+JSON error stand at the top.
        let error = body.get("error").filter(|error| error.is_object()).unwrap_or(body);
        let code = error["code"].as_i64().filter(|code| *code < 0);
        let failed_in_rest =
            binding == Binding::Rest && (status >= 400 || body["error"].is_object());
        if code.is_none() && !failed_in_rest {
            return None;
        }
        let data = &error["data"];
        let details =
            error["details"].as_array().or(data.as_array()).map_or(&[][..], Vec::as_slice);
        let named = FaultKind::VARIANTS.iter().copied().find(|kind| {
            code == Some(kind.code()) || details.iter().any(|info| info["reason"] == kind.reason())
        });
        let texts = [&error["message"], &error["detail"], &error["title"], &error["error"], error];
        let message = texts.into_iter().find_map(Value::as_str).unwrap_or_default();
        let mut fault = named.unwrap_or(FaultKind::Other).with(message).clarified();
        // Some frameworks keep JSON-RPC's own message, and put the exception's in `data`.
        let causes = data.as_object().into_iter().flat_map(|members| members.values());
        if causes.chain([data]).filter_map(Value::as_str).any(says_task_is_missing) {
            fault.kind = FaultKind::TaskNotFound;
        }
        Some(match (fault.kind, binding, status) {
            (FaultKind::Other, Binding::Rest, 404 | 405) if named.is_none() => {
                FaultKind::MethodNotFound.with(message)
            }
            _ => fault,
        })
    }

    /// Corrects the kind where the message shows that a task is missing, or that none is meant.
    pub(super) fn clarified(self) -> Self {
        let says = |signs: &[&str]| words_of(&self.message).iter().any(|it| signs.contains(&&**it));
        let kind = match self.kind {
            // MCP's servers have this code for a lost session and for a timeout.
            FaultKind::TaskNotFound
                if says(&["session", "timed", "timeout"]) && !says(&["task"]) =>
            {
                FaultKind::Other
            }
            kind @ (FaultKind::TaskNotFound | FaultKind::MethodNotFound) => kind,
            _ if says_task_is_missing(&self.message) => FaultKind::TaskNotFound,
            kind => kind,
        };
        Self { kind, ..self }
    }

    /// Returns whether the message is about the agent's own storage, as in "no such table: tasks".
    pub(super) fn speaks_of_storage(&self) -> bool {
        words_of(&self.message).iter().any(|word| is_storage(word))
    }

    /// Returns whether it says, by its code or in words, that the method is not there.
    pub(super) fn is_unknown_method(&self) -> bool {
        let signs = ["method", "not implemented", "notimplemented", "not supported", "unsupported"];
        let is_said = || signs.iter().any(|sign| self.message.to_lowercase().contains(sign));
        self.kind.is_wrong_generation()
            || matches!(self.kind, FaultKind::Other | FaultKind::InternalError)
                && is_said()
                && !self.speaks_of_storage()
    }

    /// Writes the `error` member of an answer.
    pub fn write(&self, dialect: Dialect) -> Value {
        let info = json!([{
            "@type": "type.googleapis.com/google.rpc.ErrorInfo",
            "reason": self.kind.reason(),
            "domain": "a2a-protocol.org",
        }]);
        let (message, (status, name)) = (&self.message, self.kind.status());
        match (dialect.generation, dialect.binding) {
            (Generation::V1, Binding::Rest) => {
                json!({"code": status, "status": name, "message": message, "details": info})
            }
            (Generation::V1, _) => {
                json!({"code": self.kind.code(), "message": message, "data": info})
            }
            _ => json!({"code": self.kind.code(), "message": message}),
        }
    }
}

fn is_storage(word: &str) -> bool {
    STORAGE_WORDS.split(' ').any(|sign| sign == word)
}

/// Returns whether a message says that a task is missing, and not something that a task needs.
fn says_task_is_missing(message: &str) -> bool {
    let fillers = ["the", "with", "id", "was", "is", "does", "doesn", "could", "can", "such"];
    let is_id = |word: &str| {
        word.chars().all(|c| c.is_ascii_hexdigit()) || word.contains(|c: char| c.is_ascii_digit())
    };
    let words = words_of(message);
    let words: Vec<&str> =
        words.iter().map(String::as_str).filter(|it| !fillers.contains(it) && !is_id(it)).collect();
    // The "t" is what is left of "doesn't".
    let is_denial = |rest: &[&str]| {
        matches!(
            rest,
            ["not" | "t" | "cannot", "found" | "exist" | "exists", ..]
                | ["notfound", ..]
                | ["unknown"]
        )
    };
    let is_missing = |at: usize| {
        let (before, after) = (&words[..at], &words[at + 1..]);
        // One word may stand for the id, which a caller can choose.
        let is_said = matches!(
            before,
            [.., "no" | "unknown"] | [.., "not" | "t" | "cannot", "find" | "found"]
        ) || is_denial(after)
            || after.get(1..).is_some_and(is_denial);
        let mut near = before.iter().rev().take(2).chain(after.first());
        is_said && !near.any(|word| is_storage(word) || *word == "method")
    };
    words.iter().enumerate().any(|(at, word)| {
        word.starts_with("tasknotfound") || matches!(*word, "task" | "taskid") && is_missing(at)
    })
}

/// Splits a message into lower-case words. A framework's own 404 repeats the path, which has "tasks"
/// in it, so paths are left out.
fn words_of(message: &str) -> Vec<String> {
    let pieces = message.split_whitespace().filter(|piece| !piece.contains('/'));
    let words = pieces.flat_map(|piece| piece.split(|c: char| !c.is_alphanumeric()));
    words.take(MAX_WORDS).map(str::to_lowercase).collect()
}
