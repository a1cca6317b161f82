//! The A2A wire protocol: probes, messages and streams, in each generation and binding.

mod card;
mod client;
mod credential;
mod dialect;
mod endpoint;
mod error;
mod example;
mod extended_card;
mod fault;
mod placement;
mod plan;
mod probe;
mod read;
mod requirement;
mod send;
mod server;
mod sse;
mod task;
mod write;

pub use card::{card_for, current_card};
pub use client::{Client, TaskEvents};
pub use credential::{Secret, Secrets};
pub use dialect::{Binding, Dialect, Generation, Operation};
pub use error::CallError;
pub use example::ExampleCall;
pub use extended_card::{ExtendedCardError, fetch_extended_card};
pub use fault::{Fault, FaultKind};
pub use placement::Placement;
pub use plan::CallPlan;
pub use probe::{Probe, ProbeContext, probe, probe_targets};
pub use read::events as task_events;
pub use requirement::{Alternative, RequiredCredential, alternatives, named_credentials};
pub use server::{Call, Exchange};
pub use sse::SseReader;
pub use task::{Artifact, Message, Part, Task, TaskEvent, TaskState};
pub use write::new_id;
