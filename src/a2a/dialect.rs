//! The generations and bindings of A2A, and what each calls its operations.

use std::fmt;

use crate::model::{BINDING_HTTP_JSON, BINDING_JSONRPC, Interface};

/// A group of A2A versions that look alike on the wire. 0.2 belongs with 0.3.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Generation {
    #[strum(to_string = "0.1")]
    V0_1,
    #[strum(to_string = "0.3")]
    V0_3,
    #[strum(to_string = "1.0")]
    V1,
}

impl Generation {
    /// Returns the generation of a version. No version, or one that cannot be read, means 0.3 (A2A
    /// 1.0, section 3.6.2).
    pub fn of(version: &str) -> Self {
        let mut numbers = version.split('.').map(str::parse::<u32>);
        match (numbers.next(), numbers.next()) {
            (Some(Ok(0)), Some(Ok(1))) => Self::V0_1,
            (Some(Ok(1..)), _) => Self::V1,
            _ => Self::V0_3,
        }
    }

    /// Returns the generation to try when an endpoint does not know this one's methods.
    pub(super) fn other(self) -> Self {
        if self == Self::V1 { Self::V0_3 } else { Self::V1 }
    }
}

/// A protocol binding that agentdex can speak.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Binding {
    #[strum(to_string = "JSON-RPC")]
    JsonRpc,
    #[strum(to_string = "HTTP+JSON")]
    Rest,
}

/// A generation and a binding, which together decide what a request looks like.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dialect {
    pub generation: Generation,
    pub binding: Binding,
}

impl Dialect {
    /// Returns the interface's dialect, or `None` for gRPC and for a publisher's own binding.
    pub fn of(interface: &Interface) -> Option<Self> {
        let binding = match interface.protocol_binding.as_str() {
            BINDING_JSONRPC => Binding::JsonRpc,
            BINDING_HTTP_JSON => Binding::Rest,
            _ => return None,
        };
        let generation = match Generation::of(&interface.protocol_version) {
            // HTTP+JSON came after 0.1.
            Generation::V0_1 if binding == Binding::Rest => Generation::V0_3,
            generation => generation,
        };
        Some(Self { generation, binding })
    }

    pub(super) fn with(self, generation: Generation) -> Self {
        Self { generation, ..self }
    }
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "A2A {} over {}", self.generation, self.binding)
    }
}

/// An A2A operation, whatever its method or path is called in a dialect.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::VariantArray)]
pub enum Operation {
    Send,
    Stream,
    GetTask,
    CancelTask,
    GetExtendedCard,
}

impl Operation {
    pub(super) fn method(self, generation: Generation) -> &'static str {
        match (self, generation) {
            (Self::Send, Generation::V0_1) => "tasks/send",
            (Self::Send, Generation::V0_3) => "message/send",
            (Self::Send, Generation::V1) => "SendMessage",
            (Self::Stream, Generation::V0_1) => "tasks/sendSubscribe",
            (Self::Stream, Generation::V0_3) => "message/stream",
            (Self::Stream, Generation::V1) => "SendStreamingMessage",
            (Self::GetTask, Generation::V1) => "GetTask",
            (Self::GetTask, _) => "tasks/get",
            (Self::CancelTask, Generation::V1) => "CancelTask",
            (Self::CancelTask, _) => "tasks/cancel",
            (Self::GetExtendedCard, Generation::V1) => "GetExtendedAgentCard",
            (Self::GetExtendedCard, _) => "agent/getAuthenticatedExtendedCard",
        }
    }
}
