//! All SQL. One set of queries runs on SQLite and PostgreSQL.
//!
//! Reads use the pool of readers, or `look_up` for one row. Writes go through `begin`, which admits
//! one writer at a time across all nodes. Listings are saved through a queue that commits many at
//! once. A listing's crawl state is in the table `watches`.
//!
//! SQLite plans a statement again at every call if a bare parameter is its limit, or a key in a
//! join. The casts in frequent queries prevent that.

mod access;
mod accounts;
mod admission;
mod agent_events;
mod backup;
mod blocks;
mod changes;
mod comparisons;
mod connect;
mod database;
mod deliveries;
mod discovery;
mod error;
mod events;
mod form_answers;
mod health_changes;
mod history;
mod indexing;
mod labelled;
mod leases;
mod listings;
mod manifest_queries;
mod owners;
mod queues;
mod record;
mod reports;
mod rows;
mod save;
mod save_queue;
mod settings;
mod source_urls;
mod sources;
mod stored;
mod subscriptions;
mod transaction;
mod vectors;
mod word_search;

pub use admission::{Admission, CARD_ALLOWANCE, Inadmissible};
pub use agent_events::ReadEvents;
pub use comparisons::ComparisonBatch;
pub use database::{ROWS_PER_PAGE, Store};
pub use deliveries::LeaseTerms;
use error::Result;
pub use error::StoreError;
pub use events::ReplacedCard;
pub use indexing::{DOCUMENTS_PER_QUERY, IndexChange};
pub use labelled::LabelledListing;
pub use reports::REPORTS_PER_LISTING;
pub use save::{Merged, Save, Saved};
pub use subscriptions::NewSubscription;
pub use vectors::VectorRow;
