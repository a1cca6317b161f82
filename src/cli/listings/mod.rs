//! The commands that change a running registry's listings, as a deploy does.

mod add;
mod known;
mod list_file;
mod placement;
mod remove;
mod report;
mod sync;
mod sync_lines;
mod sync_run;

pub use add::AddArgs;
pub use remove::RemoveArgs;
pub use sync::SyncArgs;
