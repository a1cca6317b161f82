//! What changed between two versions of a card, and whether it breaks callers. No I/O.

mod auth;
mod calling;
mod changes;
mod skills;
mod versions;

pub use versions::differences;
