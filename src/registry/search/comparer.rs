//! Finding copies and namesakes. It follows the change feed behind the index, and stores its marks in
//! the database, so that every node gives the same answer.

use std::sync::Arc;

use tokio::sync::watch;

use super::blocking::with_index;
use super::precedence::{Rows, settle};
use super::progress::Progress;
use super::queries::Search;
use crate::index::Index;
use crate::model::Clock;
use crate::model::search::Comparison;
use crate::registry::Result;
use crate::store::{ComparisonBatch, Store};

const CHANGES_PER_BATCH: usize = 256;

/// The service that compares each new or changed listing with the rest.
pub struct Comparer {
    store: Store,
    clock: Clock,
    index: Arc<Index>,
    progress: watch::Sender<Progress>,
}

impl Comparer {
    /// Makes the comparer of the index that `search` reads.
    pub fn new(search: &Search, clock: &Clock) -> Self {
        let (store, index) = (search.store.clone(), search.index.clone());
        Self { store, clock: clock.clone(), index, progress: search.progress.clone() }
    }

    /// Compares the next batch of the changed listings, and returns whether more are waiting.
    pub async fn compare_batch(&self) -> Result<bool> {
        let Progress { indexed, compared, .. } = *self.progress.borrow();
        if compared.is_some_and(|compared| compared >= indexed) {
            return Ok(false);
        }
        let from = self.store.compared_through().await?;
        let after = from.max(compared.unwrap_or(0));
        self.advance_to(after);
        let mut changes = self.store.index_changes(after, CHANGES_PER_BATCH).await?;
        changes.retain(|change| change.sequence <= indexed);
        let has_more = changes.len() == CHANGES_PER_BATCH;
        let through =
            changes.last().filter(|_| has_more).map_or(indexed.max(after), |it| it.sequence);

        let mut ids: Vec<String> = changes.into_iter().map(|change| change.id).collect();
        let mut rows = self.store.seniorities(&ids).await?;
        // Most changes are of health, or are the marks themselves.
        ids.retain(|id| match (rows.get(id), self.index.comparison_fingerprint(id)) {
            (Some(row), current @ Some(_)) => row.is_due || row.fingerprint != current,
            _ => true,
        });
        if !ids.is_empty() {
            let subjects = ids.clone();
            let comparisons = with_index(&self.index, move |index| index.compare(&subjects)).await;
            let others = comparisons.iter().flatten().flat_map(|it| &it.resemblances);
            let others: Vec<String> = others.map(|it| it.other.id.clone()).collect();
            rows.extend(self.store.seniorities(&others).await?);
            let batch = ComparisonBatch { from, through, ..decide(ids, &comparisons, rows) };
            if !self.store.save_comparisons(&batch, self.clock.now()).await? {
                return Ok(true);
            }
        }
        self.advance_to(through);
        Ok(has_more)
    }

    /// Waits until the index has a change that is not yet compared.
    pub async fn wait_for_changes(&self) {
        _ = self.progress.subscribe().wait_for(|it| it.compared < Some(it.indexed)).await;
    }

    fn advance_to(&self, sequence: i64) {
        self.progress.send_modify(|progress| progress.compared = Some(sequence));
    }
}

/// Settles each listing in turn. One with no comparison has left the catalog.
fn decide(ids: Vec<String>, comparisons: &[Option<Comparison>], before: Rows) -> ComparisonBatch {
    let (mut batch, mut rows) = (ComparisonBatch::default(), before.clone());
    for (id, comparison) in ids.into_iter().zip(comparisons) {
        let Some(comparison) = comparison else {
            rows.entry(id.clone()).and_modify(|row| row.fingerprint = None);
            batch.unsettled.push(id);
            continue;
        };
        let marked = settle(comparison, &mut rows);
        // Only so many are compared at a time, so there may be more to mark.
        batch.unfinished.extend((!marked.is_empty()).then(|| id.clone()));
        batch.unsettled.extend(marked);
        if let (Some(old), Some(new)) = (before.get(&id), rows.get(&id)) {
            let has_changed = old.fingerprint.is_some_and(|it| Some(it) != new.fingerprint);
            let has_other_marks =
                (&old.copy_of, &old.namesake_of) != (&new.copy_of, &new.namesake_of);
            batch
                .unsettled
                .extend((has_changed || old.text_since.is_some() && has_other_marks).then_some(id));
        }
    }
    let rows = rows.into_iter().filter(|(id, row)| before[id] != *row);
    batch.changed = rows.map(|(id, row)| (id.clone(), before[&id].clone(), row)).collect();
    batch
}
