//! Changing the index: listings, their vectors, the text index and the snapshot.

use std::sync::Arc;

use foldhash::HashSet;
use tokio::task::spawn_blocking;

use super::catalog::{Slot, Snapshot};
use super::profile::{Profile, stamp_of};
use super::text::{Difference, Embedded, Meili, TextIndex};
use super::{Index, Vectors};
use crate::model::{Listing, ListingState};

/// What the text index was last seen to hold.
#[derive(Default)]
pub(super) struct Written {
    stamps: Option<HashSet<u64>>,
    /// The catalog's revision when nothing was left to write.
    revision: Option<u64>,
}

impl Index {
    /// Brings these listings up to date, as of change `sequence`. They are searchable at once.
    /// It blocks, but searches wait for only one listing at a time.
    pub fn apply(&self, listings: &[Listing], gone: &[String], sequence: i64) {
        gone.iter().for_each(|id| self.state.write().catalog.remove(id));
        for listing in listings {
            let health = listing.health.status;
            if listing.state != ListingState::Listed {
                self.state.write().catalog.remove(&listing.id);
            } else if let Some(slot) = self.unchanged(listing) {
                self.state.write().catalog.set_health(slot, health);
            } else {
                let profile = Profile::of(listing);
                self.state.write().catalog.insert(profile, health);
            }
        }
        self.state.write().catalog.sequence = sequence;
    }

    fn unchanged(&self, listing: &Listing) -> Option<Slot> {
        let stamp = stamp_of(listing);
        self.state.read().catalog.by_stamp.get(&stamp).copied()
    }

    /// The last change applied.
    pub fn sequence(&self) -> i64 {
        self.state.read().catalog.sequence
    }

    pub fn count(&self) -> usize {
        self.state.read().catalog.count()
    }

    /// Some of the listings that have no vectors. Each call starts somewhere else, so that nodes
    /// share the work.
    pub fn unembedded(&self, limit: usize) -> Vec<String> {
        let catalog = &self.state.read().catalog;
        let waiting = catalog.live.clone().without(&catalog.meanings.embedded);
        let start = rand::random_range(0..=waiting.count().saturating_sub(limit));
        waiting.iter().skip(start).take(limit).map(|it| catalog.entry(it).id.to_string()).collect()
    }

    /// Takes a listing's vectors, unless they were made from another card than the one held.
    pub fn attach(&self, id: &str, vectors: &Vectors) -> bool {
        let (digest, meaning) = (vectors.digest(), vectors.meaning());
        let catalog = &mut self.state.write().catalog;
        let slot = catalog.find(id).filter(|&slot| catalog.entry(slot).passages == digest);
        slot.map(|slot| catalog.meanings.insert(slot, meaning)).is_some()
    }

    /// Writes the snapshot that the next start reads. It blocks.
    pub fn save(&self) -> anyhow::Result<()> {
        let path = self.snapshot_path.lock();
        let snapshot = Snapshot::of(&self.state.read().catalog);
        snapshot.write(&path, &self.label)
    }

    /// Brings the text index up to the catalog as it is now.
    pub async fn write_text(&self) -> anyhow::Result<()> {
        let mut written = self.written.lock().await;
        let (revision, unwritten) = {
            let catalog = &self.state.read().catalog;
            (Some(catalog.revision), catalog.unwritten.count())
        };
        // Taken, so that after a failure the index itself is asked.
        let believed = written.stamps.take();
        let is_current = believed.is_some() && written.revision == revision && unwritten == 0;
        let stamps = match &self.text {
            TextIndex::Embedded(_) if is_current => believed.unwrap_or_default(),
            TextIndex::Embedded(embedded) => self.write_embedded(embedded, believed).await?,
            TextIndex::Meili(meili) => self.write_meili(meili, believed).await?,
        };
        *written = Written { stamps: Some(stamps), revision };
        Ok(())
    }

    fn difference(&self, held: &HashSet<u64>) -> Difference {
        Difference::between(held, &self.state.read().catalog)
    }

    async fn write_embedded(
        &self,
        embedded: &Arc<Embedded>,
        believed: Option<HashSet<u64>>,
    ) -> anyhow::Result<HashSet<u64>> {
        let mut next = believed.map(|held| self.difference(&held));
        loop {
            let is_last = next.as_ref().is_some_and(|difference| !difference.is_partial);
            let (embedded, difference) = (embedded.clone(), next.filter(|it| !it.is_empty()));
            let mut segments =
                spawn_blocking(move || embedded.write(difference.as_ref())).await??;
            let held = segments.stamps();
            {
                let state = &mut *self.state.write();
                state.catalog.unwritten =
                    state.catalog.live.clone().without(&segments.bind(&state.catalog));
                std::mem::swap(&mut state.segments, &mut segments);
            }
            if is_last {
                return Ok(held);
            }
            next = Some(self.difference(&held));
        }
    }

    async fn write_meili(
        &self,
        meili: &Meili,
        believed: Option<HashSet<u64>>,
    ) -> anyhow::Result<HashSet<u64>> {
        let held = match meili.held(believed).await? {
            Some(held) => {
                self.mark_written(&held);
                self.fill(meili, &meili.name, held).await?
            }
            None => self.rebuild_meili(meili).await?,
        };
        self.mark_written(&held);
        Ok(held)
    }

    /// Fills a new index and swaps it in, so that no node ever searches half of one.
    async fn rebuild_meili(&self, meili: &Meili) -> anyhow::Result<HashSet<u64>> {
        tracing::info!(index = meili.name, "building the Meilisearch index");
        self.mark_written(&HashSet::default());
        let draft = meili.create_draft().await?;
        let built = async {
            let held = self.fill(meili, &draft, HashSet::default()).await?;
            meili.swap_in(&draft).await.map(|()| held)
        };
        let built = built.await;
        meili.delete(&draft).await.and(built)
    }

    async fn fill(
        &self,
        meili: &Meili,
        name: &str,
        mut held: HashSet<u64>,
    ) -> anyhow::Result<HashSet<u64>> {
        loop {
            let difference = self.difference(&held);
            meili.write(name, &difference).await?;
            difference.apply_to(&mut held);
            if !difference.is_partial {
                return Ok(held);
            }
        }
    }

    fn mark_written(&self, held: &HashSet<u64>) {
        let catalog = &mut self.state.write().catalog;
        let missing = catalog.by_stamp.iter().filter(|(stamp, _)| !held.contains(stamp));
        catalog.unwritten = missing.map(|(_, &slot)| slot).collect();
    }
}
