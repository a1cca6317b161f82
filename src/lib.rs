//! agentdex: a registry of A2A agents. `docs/architecture.md` explains the modules.

pub mod a2a;
pub mod card;
pub mod fetch;
pub mod index;
pub mod model;
pub mod registry;
pub mod store;
pub mod verify;
