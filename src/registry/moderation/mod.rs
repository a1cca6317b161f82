//! Moderation: approving and hiding listings, blocking domains, and the reports that prompt both.

mod blocks;
mod decisions;
mod reports;

pub(super) use blocks::hide_as_blocked;
pub use blocks::{Blocked, Blocks};
pub use decisions::Moderation;
pub use reports::Reports;
