//! The text index: for a term, the listings that have it. It is tantivy or Meilisearch.
//!
//! A document is named by its entry's stamp, so it never changes. Keeping the index current is
//! writing the stamps that it lacks and deleting the rest, which also repairs it and lets several
//! nodes write to one Meilisearch.

mod embedded;
mod meili;
mod meili_http;

use std::sync::Arc;

pub use embedded::{Embedded, Segments};
use foldhash::HashSet;
pub use meili::{Meili, MeiliSettings};

use super::catalog::{Catalog, Slot, impact};

/// Bounds the memory that one write takes.
const DOCUMENTS_PER_WRITE: usize = 5000;

pub enum TextIndex {
    Embedded(Arc<Embedded>),
    Meili(Box<Meili>),
}

pub struct Document {
    stamp: u64,
    /// Each with its impact.
    terms: Vec<(Arc<str>, u8)>,
    /// The fingerprints of its filter values.
    values: Vec<u64>,
}

impl Document {
    pub fn of(catalog: &Catalog, slot: Slot) -> Self {
        let entry = catalog.entry(slot);
        let terms = entry.terms().map(|it| (catalog.terms.text(it[0].term).clone(), impact(it)));
        let values = entry.values.iter().map(|&number| catalog.values.fingerprint(number));
        Self { stamp: entry.stamp, terms: terms.collect(), values: values.collect() }
    }
}

/// What stands between the stamps that a text index holds and the catalog.
pub struct Difference {
    pub missing: Vec<Document>,
    /// More are missing, or obsolete, than one write takes.
    pub is_partial: bool,
    pub obsolete: Vec<u64>,
}

impl Difference {
    pub fn between(held: &HashSet<u64>, catalog: &Catalog) -> Self {
        let missing = catalog.by_stamp.iter().filter(|(stamp, _)| !held.contains(stamp));
        let mut missing: Vec<Slot> = missing.map(|(_, &slot)| slot).collect();
        // Documents in the order of their slots make searches read memory in order.
        missing.sort_unstable();
        let obsolete = held.iter().filter(|stamp| !catalog.by_stamp.contains_key(stamp));
        let mut obsolete: Vec<u64> = obsolete.copied().collect();
        let is_partial = missing.len().max(obsolete.len()) > DOCUMENTS_PER_WRITE;
        missing.truncate(DOCUMENTS_PER_WRITE);
        obsolete.truncate(DOCUMENTS_PER_WRITE);
        Self {
            missing: missing.into_iter().map(|slot| Document::of(catalog, slot)).collect(),
            is_partial,
            obsolete,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.missing.is_empty() && self.obsolete.is_empty()
    }

    pub fn apply_to(&self, held: &mut HashSet<u64>) {
        held.extend(self.missing.iter().map(|document| document.stamp));
        self.obsolete.iter().for_each(|stamp| _ = held.remove(stamp));
    }
}
