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
mod status;

pub use address::{Address, CardLocation};
pub use card_judge::Judge;
pub use essentials::essential_gap;
pub use inspector::{Inspection, Inspector};
pub use source::CardSource;
pub use status::explain_status;
