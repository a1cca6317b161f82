//! The served JSON as a document, its limits, and the one description of a card's members.

mod canonical;
mod digest;
mod json;
mod limits;
pub mod members;
mod parse;
mod pointer;
mod raw;

pub use canonical::{Style, canonical_bytes};
pub use digest::digest;
pub use json::Json;
pub use limits::{JsonError, JsonExcess, JsonLimits, from_slice_within};
pub use parse::{Document, Flaw, FlawKind, ParseError};
pub use pointer::Pointer;
pub use raw::RawObject;

#[cfg(test)]
mod tests;
