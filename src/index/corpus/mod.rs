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
mod growth;
mod inverted;
mod order;
mod postings;
mod restricted;
mod skill_set;
mod skill_table;
mod snapshot;
mod tables;
#[cfg(test)]
mod tests;
mod values;

pub use agent::IndexedAgent;
pub use analysed::AnalysedDocument;
pub use audiences::Vocabulary;
pub use crowding::MANY_SKILLS;
pub use filter::Admitted;
pub use order::SortKey;
pub use postings::Posting;
pub use skill_set::SkillSet;
pub use snapshot::Snapshot;
pub use tables::Corpus;
