//! The publisher's tools: `check`, `keygen` and `sign`. They need no running registry.

mod check;
mod files;
mod keygen;
mod report;
mod sign;

pub use check::CheckArgs;
pub use keygen::KeygenArgs;
pub use sign::SignArgs;
