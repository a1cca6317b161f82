//! agentdex: a registry of A2A agents. `docs/architecture.md` explains the modules.

pub mod a2a;
pub mod app;
pub mod card;
pub mod cli;
pub mod config;
pub mod demo;
pub mod diff;
pub mod fetch;
pub mod index;
pub mod jobs;
pub mod judge;
pub mod model;
pub mod registry;
pub mod sso;
pub mod store;
pub mod verify;
pub mod web;
