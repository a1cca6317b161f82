//! What changed between two versions of a card, and whether it breaks callers. No I/O.

mod auth;
mod calling;
mod changes;
mod excerpts;
mod members;
mod modes;
mod schemes;
mod signatures;
mod skills;
mod versions;

pub use signatures::signature_change;
pub use skills::renamed_skills;
pub use versions::{differences, unapproved_replaced};
