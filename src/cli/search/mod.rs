//! `agentdex search` and `show`: reading a running registry from a terminal or a script.

mod display;
mod find;
mod show;

pub use find::SearchArgs;
pub use show::ShowArgs;
