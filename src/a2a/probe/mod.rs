//! The health probe. It asks for a task that does not exist, so it never starts one.

mod grpc;
mod http;
mod inquiry;
mod obstacle;
mod reply;
mod variants;
mod verdict;

pub use inquiry::{ProbeContext, probe, probe_targets};
pub use verdict::Probe;
