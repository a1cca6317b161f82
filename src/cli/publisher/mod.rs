//! The publisher's tools: `check`, `diff`, `keygen` and `sign`. They need no running registry,
//! unless `diff` is given a listing's id.

mod check;
mod diff;
mod files;
mod keygen;
mod report;
mod sign;
mod targets;

pub use check::CheckArgs;
pub use diff::DiffArgs;
pub use keygen::KeygenArgs;
pub use sign::SignArgs;
