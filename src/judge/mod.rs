//! Judging a card: finding it behind an address, fetching the keys that it names, verifying it and
//! reading it. This stage stores nothing, so `agentdex check` uses it without a registry.

mod address;
mod card_judge;
mod essentials;
mod inspector;
mod key_cache;
mod keys;
mod signature_findings;
mod source;

pub use address::{Address, CardLocation};
pub use card_judge::Judge;
pub use inspector::{Inspection, Inspector, explain_status};

pub use essentials::essential_gap;

pub use source::CardSource;
