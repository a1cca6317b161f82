//! The corpus: the listed agents in memory, with all that filtering, counting, ranking and showing
//! them needs.

mod agent;
mod analysed;
mod audiences;
mod claims;
mod copies;
mod crowding;
mod dictionary;
mod facet_table;
mod facets;
mod filter;
mod order;
mod snapshot;
mod tables;
#[cfg(test)]
mod tests;
mod values;

pub use agent::{IMPACT_STEP, IndexedAgent, Posting, impact, prefetch_postings};
pub use analysed::AnalysedDocument;
pub use audiences::Vocabulary;
pub use filter::Admitted;
pub use order::SortKey;
pub use snapshot::Snapshot;
pub use tables::Corpus;
