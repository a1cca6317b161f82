//! Bytes to a normalised card and findings. No I/O.
//!
//! The reader is lenient and the schema check is strict: whatever a client could call is read,
//! and each fault becomes a finding with its place and its fix.

mod authentication;
mod capabilities;
mod endpoint_faults;
mod endpoints;
mod findability;
mod findings;
mod node;
mod reader;
mod recognise;
mod schema;
mod schemes;
mod security;
mod skills;
mod surroundings;
mod text_risks;
mod upgrade;

pub use endpoints::declares_endpoint;
pub use node::folded;
pub use reader::read;
pub use recognise::{Refusal, parse};
pub use surroundings::Surroundings;
pub use upgrade::upgrade;
