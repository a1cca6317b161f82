//! The server's side of the protocol: a request becomes a [`Call`], and its outcome an answer.

use serde_json::{Value, json};
use strum::VariantArray;

use super::write::JsonShape;
use super::{
    Binding, Dialect, Fault, FaultKind, Generation, Message, Operation, Task, TaskEvent, read,
};
use crate::model::format::{JsonLimits, from_slice_within};

/// What a caller asks of an agent that has no push notifications and no extended card.
#[derive(Clone, Debug, PartialEq)]
pub enum Call {
    /// Unless `wait` is set, the caller wants the task as soon as it exists.
    Send {
        message: Message,
        wait: bool,
    },
    Stream(Message),
    GetTask(String),
    CancelTask(String),
    ListTasks,
}

/// One request being served. It writes answers in the request's dialect and under its JSON-RPC id.
#[derive(Clone, Debug)]
pub struct Exchange {
    pub dialect: Dialect,
    id: Value,
}

impl Exchange {
    /// Reads a JSON-RPC request. `version` is the `A2A-Version` header, and `spoken` the
    /// generations that the agent offers.
    pub fn json_rpc(
        body: &[u8],
        version: Option<&str>,
        spoken: &[Generation],
    ) -> (Self, Result<Call, Fault>) {
        let dialect = Dialect { generation: Generation::V0_3, binding: Binding::JsonRpc };
        let mut exchange = Self { dialect, id: Value::Null };
        let call = exchange.read_envelope(body, version, spoken);
        (exchange, call)
    }

    /// Reads an HTTP+JSON request. `path` is what follows the interface's URL, such as
    /// `/message:send`.
    pub fn rest(path: &str, body: &[u8], spoken: &[Generation]) -> (Self, Result<Call, Fault>) {
        let (generation, path) = match path.strip_prefix("/v1") {
            Some(rest) => (Generation::V0_3, rest),
            None => (Generation::V1, path),
        };
        let exchange =
            Self { dialect: Dialect { generation, binding: Binding::Rest }, id: Value::Null };
        let send = |operation| parse(body).and_then(|params| exchange.call(operation, &params));
        let call = match (path, path.strip_prefix("/tasks/")) {
            _ if !spoken.contains(&generation) => Err(unknown_method()),
            ("/message:send", _) => send(Operation::Send),
            ("/message:stream", _) => send(Operation::Stream),
            ("/tasks", _) => Ok(Call::ListTasks),
            (_, Some(task)) if !task.contains([':', '/']) => Ok(Call::GetTask(task.to_owned())),
            (_, Some(task)) if task.ends_with(":cancel") => {
                Ok(Call::CancelTask(task.trim_end_matches(":cancel").to_owned()))
            }
            _ => Err(not_offered(path)),
        };
        (exchange, call)
    }

    fn read_envelope(
        &mut self,
        body: &[u8],
        version: Option<&str>,
        spoken: &[Generation],
    ) -> Result<Call, Fault> {
        let request = parse(body)?;
        let has_id = request["id"].is_string() || request["id"].is_number();
        if has_id {
            self.id = request["id"].clone();
        }
        let method = request["method"].as_str().filter(|_| has_id && request["jsonrpc"] == "2.0");
        let method = method.ok_or_else(|| {
            FaultKind::InvalidRequest
                .with("Send one JSON-RPC request, with \"jsonrpc\": \"2.0\", an id and a method.")
        })?;
        // Without a version, the method tells: no name stands in both 0.x and 1.0.
        for generation in accepted(version, spoken)? {
            self.dialect.generation = generation;
            let mut operations = Operation::VARIANTS.iter();
            if let Some(operation) = operations.find(|it| it.method(generation) == method) {
                return self.call(*operation, &request["params"]);
            }
            if (generation, method) == (Generation::V1, "ListTasks") {
                return Ok(Call::ListTasks);
            }
        }
        Err(not_offered(method))
    }

    fn call(&self, operation: Operation, params: &Value) -> Result<Call, Fault> {
        let task_id = || {
            let id = read::text(params, &["id"]);
            id.ok_or_else(|| FaultKind::InvalidParams.with("The parameters need the task's `id`."))
        };
        let message = || {
            let message = read::message(&params["message"]).filter(|it| !it.parts.is_empty());
            let mut message = message.ok_or_else(|| {
                FaultKind::InvalidParams
                    .with("The parameters need a `message` with at least one part.")
            })?;
            if self.dialect.generation == Generation::V0_1 {
                message.task_id = Some(task_id()?);
                message.context_id = read::text(params, &["sessionId"]);
            }
            Ok(message)
        };
        let settings = &params["configuration"];
        let wait = settings["blocking"] != false && settings["returnImmediately"] != true;
        match operation {
            Operation::Send => message().map(|message| Call::Send { message, wait }),
            Operation::Stream => message().map(Call::Stream),
            Operation::GetTask => task_id().map(Call::GetTask),
            Operation::CancelTask => task_id().map(Call::CancelTask),
            Operation::GetExtendedCard => {
                Err(not_offered(operation.method(self.dialect.generation)))
            }
        }
    }

    /// Writes the answer to a get or a cancel.
    pub fn task(&self, task: &Task) -> Value {
        self.result(self.shape().task(task))
    }

    /// Writes the answer to a send that started a task, which is also the first event of a stream.
    pub fn started(&self, task: &Task) -> Value {
        self.result(self.shape().wrap("task", self.shape().task(task)))
    }

    /// Writes a direct answer, for which no task was started.
    pub fn message(&self, message: Message) -> Value {
        self.event(&Message::default(), &TaskEvent::Message(message))
    }

    /// Writes an update of the task that `ids` names.
    pub fn event(&self, ids: &Message, event: &TaskEvent) -> Value {
        self.result(self.shape().event(ids, event))
    }

    /// Writes the list for a caller who has no tasks to see.
    pub fn no_tasks(&self) -> Value {
        self.result(json!({"tasks": [], "nextPageToken": "", "pageSize": 0, "totalSize": 0}))
    }

    /// Writes an error, as an HTTP status and a body.
    pub fn fault(&self, fault: &Fault) -> (u16, Value) {
        let (status, error) = (fault.kind.status().0, fault.write(self.dialect));
        match (self.dialect.binding, self.dialect.generation) {
            (Binding::JsonRpc, _) => {
                (200, json!({"jsonrpc": "2.0", "id": self.id, "error": error}))
            }
            (Binding::Rest, Generation::V1) => (status, json!({"error": error})),
            (Binding::Rest, _) => (status, error),
        }
    }

    fn result(&self, result: Value) -> Value {
        if self.dialect.binding == Binding::Rest {
            return result;
        }
        let mut answer = json!({"jsonrpc": "2.0", "id": self.id});
        answer["result"] = result;
        answer
    }

    fn shape(&self) -> JsonShape {
        self.dialect.into()
    }
}

fn parse(body: &[u8]) -> Result<Value, Fault> {
    from_slice_within(body, JsonLimits::MESSAGE)
        .map_err(|error| FaultKind::ParseError.with(format!("The body is not JSON: {error}.")))
}

/// The generations in which to look for the method.
fn accepted(version: Option<&str>, spoken: &[Generation]) -> Result<Vec<Generation>, Fault> {
    let Some(version) = version.map(str::trim).filter(|version| !version.is_empty()) else {
        return Ok(spoken.to_vec());
    };
    let is_released = matches!(
        version.split('.').take(2).collect::<Vec<_>>()[..],
        ["0", "1" | "2" | "3"] | ["1", "0"] | ["1"]
    );
    let generation = Generation::of(version);
    if is_released && spoken.contains(&generation) {
        return Ok(vec![generation]);
    }
    let spoken: Vec<String> = spoken.iter().map(Generation::to_string).collect();
    let message = format!("This agent speaks A2A {}.", spoken.join(" and "));
    Err(FaultKind::VersionNotSupported.with(message))
}

/// The error for a method or path beyond those of [`Call`] (A2A 1.0, section 3.3.4).
fn not_offered(name: &str) -> Fault {
    let last = name.rsplit(['/', ':']).next().unwrap_or_default();
    match last {
        _ if name.contains("ushNotification") => {
            FaultKind::PushNotificationNotSupported.with("This agent sends no push notifications.")
        }
        "SubscribeToTask" | "resubscribe" | "subscribe" => {
            FaultKind::UnsupportedOperation.with("This agent offers no subscriptions.")
        }
        "GetExtendedAgentCard" | "extendedAgentCard" => {
            FaultKind::UnsupportedOperation.with("This agent has no extended card.")
        }
        "getAuthenticatedExtendedCard" | "card" => {
            FaultKind::ExtendedAgentCardNotConfigured.with("This agent has no extended card.")
        }
        _ => unknown_method(),
    }
}

fn unknown_method() -> Fault {
    FaultKind::MethodNotFound.with("There is no such method in this version of A2A.")
}
