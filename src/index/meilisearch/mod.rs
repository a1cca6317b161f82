//! Agents and skills as readable documents on a Meilisearch server, which all nodes share.

mod client;
mod documents;
mod http;

pub use client::{Checkpoint, MeiliSettings, Meilisearch};
