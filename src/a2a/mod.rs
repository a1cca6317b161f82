//! The A2A wire protocol: probes, messages and streams, in each generation and binding.

mod dialect;
mod endpoint;
mod fault;
mod probe;

pub use dialect::{Binding, Dialect, Generation, Operation};
pub use fault::{Fault, FaultKind};
pub use probe::{Probe, probe, probe_target};
