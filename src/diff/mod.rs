//! What changed between two versions of a card, and whether it breaks callers. No I/O.

mod auth;
mod calling;
mod changes;
mod signatures;
mod skills;
mod versions;

pub use signatures::signature_change;
pub use versions::differences;
