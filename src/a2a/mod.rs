//! The A2A wire protocol: probes, messages and streams, in each generation and binding.

mod card;
mod client;
mod credential;
mod dialect;
mod endpoint;
mod error;
mod example;
mod fault;
mod probe;
mod read;
mod send;
mod server;
mod sse;
mod task;
mod write;

pub use card::{card_for, current_card};
pub use client::{Client, TaskEvents};
pub use credential::Secret;
pub use dialect::{Binding, Dialect, Generation, Operation};
pub use endpoint::new_id;
pub use error::CallError;
pub use example::{ExampleCall, example_call};
pub use fault::{Fault, FaultKind};
pub use probe::{Probe, ProbeContext, probe, probe_targets};
pub use server::{Call, Exchange};
pub use task::{Artifact, Message, Part, Task, TaskEvent, TaskState};
