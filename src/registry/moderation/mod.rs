//! Moderation: approving and hiding listings, blocking domains, and the reports that prompt both.

mod blocks;
mod decisions;
mod queues;
mod reports;

pub(super) use blocks::hide_as_blocked;
pub use blocks::{BlockPreview, Blocked, Blocks};
pub use decisions::{Moderation, Reviewed};
pub use queues::Queues;
pub use reports::Reports;
