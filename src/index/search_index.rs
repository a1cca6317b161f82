//! The index of one node, and every write to it.

use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use foldhash::fast::RandomState;
use parking_lot::{Mutex, RwLock};

use super::categories::Topics;
use super::corpus::{AnalysedDocument, Corpus, MANY_SKILLS, Snapshot};
use super::embedding::{Embedder, StoredVectors, VectorKind};
use super::hash::{FORMAT, content_hash};
use super::record::RecordFile;
use super::slots::Slot;
use super::top::{TopK, rank};
use crate::model::search::SearchDocument;

/// Every listed agent, ready to be searched. Its writes block, so call them off the async threads.
pub struct Index {
    pub(super) corpus: RwLock<Corpus>,
    /// Embeds queries, once the model is loaded.
    pub embedder: Embedder,
    snapshot: Mutex<SnapshotFile>,
    /// Orders the agents that wait for vectors differently on each node, so that nodes share the work.
    embedding_order: RandomState,
}

struct SnapshotFile {
    path: PathBuf,
    /// Names the format and the database.
    label: String,
    /// The corpus's sequence number and revision when it was last saved.
    saved: (i64, u64),
    /// The file from which agents read their records.
    records: Option<Arc<RecordFile>>,
}

impl Index {
    /// Opens the index in `folder`. It starts from the snapshot there if that is of this database
    /// and not ahead of its `last_sequence`, and otherwise empty.
    pub fn open(
        folder: &Path,
        catalog_id: &str,
        last_sequence: i64,
        embedder: Embedder,
    ) -> anyhow::Result<Self> {
        create_folder(folder)?;
        let (path, label) = (folder.join("catalog"), format!("{FORMAT} {catalog_id}"));
        let read = Snapshot::read(&path, &label, last_sequence).inspect_err(|error| {
            if path.exists() {
                tracing::warn!("rebuilding the index, as its snapshot cannot be used: {error:#}");
            }
        });
        let (corpus, records) = read.ok().unzip();
        let corpus = corpus.unwrap_or_default();
        // Release 0.1.0 kept the words in files.
        _ = std::fs::remove_dir_all(folder.join("text"));
        let saved = (corpus.sequence, corpus.revision);
        Ok(Self {
            corpus: RwLock::new(corpus),
            embedder,
            snapshot: Mutex::new(SnapshotFile { path, label, saved, records }),
            embedding_order: RandomState::default(),
        })
    }

    /// Returns the sequence number up to which every change is applied.
    pub fn sequence(&self) -> i64 {
        self.corpus.read().sequence
    }

    /// Records that every change up to this sequence number is applied.
    pub fn set_sequence(&self, sequence: i64) {
        self.corpus.write().sequence = sequence;
    }

    /// Takes the document's health if the index holds the rest of it already, and says whether so.
    pub fn refresh(&self, document: &SearchDocument) -> bool {
        let hash = content_hash(document);
        let corpus = &mut self.corpus.write();
        let slot = corpus.find(&document.id).filter(|&it| corpus.agent(it).content_hash == hash);
        slot.map(|slot| corpus.set_health(slot, document.health)).is_some()
    }

    /// Adds an agent's documents in one step, in place of any with their ids. They are searchable at once.
    pub fn insert(&self, documents: impl IntoIterator<Item = AnalysedDocument>) {
        let corpus = &mut self.corpus.write();
        documents.into_iter().for_each(|document| corpus.insert(document));
    }

    /// Removes an agent, if the index holds it.
    pub fn remove(&self, id: &str) {
        self.corpus.write().remove(id);
    }

    /// Returns the ids of some agents that lack vectors of a kind. Sites take turns, in a random
    /// order, and within a site large agents come last.
    pub fn next_to_embed(&self, kind: VectorKind, limit: usize) -> Vec<String> {
        let corpus = &self.corpus.read();
        let waiting = match kind {
            VectorKind::Index => corpus.live.clone().without(&corpus.vectors.embedded),
            VectorKind::Reranker => {
                corpus.vectors.embedded.clone().without(&corpus.vectors.rerankable)
            }
        };
        // Only the first `limit` sites can get a turn, so the others' agents are passed over.
        let (mut sites, site_order) = (BTreeMap::<u64, TopK<Slot>>::new(), RandomState::default());
        let mut last_site = u64::MAX;
        for slot in waiting.iter() {
            let site = site_order.hash_one(corpus.site(slot));
            if site < last_site {
                let is_small = corpus.skill_count(slot) <= MANY_SKILLS;
                let order = self.embedding_order.hash_one(corpus.tie(slot)) as u32;
                let agents = sites.entry(site).or_insert_with(|| TopK::new(limit));
                agents.offer(rank(is_small.into(), order), slot);
                if sites.len() > limit {
                    last_site = sites.pop_last().map_or(0, |(site, _)| site);
                }
            }
        }
        let turns =
            sites.into_values().flat_map(|agents| agents.in_order().into_iter().enumerate());
        let mut turns = Vec::from_iter(turns);
        turns.sort_by_key(|&(round, _)| round);
        turns.iter().take(limit).map(|&(_, slot)| corpus.agent(slot).id.to_string()).collect()
    }

    /// Takes an agent's vectors if they were made from the text that it has now, and says whether so.
    pub fn attach(&self, id: &str, stored: &StoredVectors) -> bool {
        let (digest, vectors) = (stored.digest(), stored.quantized());
        let corpus = &mut self.corpus.write();
        let slot = corpus.find(id).filter(|&slot| corpus.agent(slot).passages == digest);
        let Some(slot) = slot else { return false };
        corpus.vectors.insert(slot, vectors);
        corpus.categories.by_meaning.remove(slot);
        true
    }

    /// Takes vectors as the database has them: each id, with the index's vectors and the stamp of the
    /// reranker's.
    pub fn restore(&self, rows: Vec<(String, Vec<u8>, Option<i64>)>) {
        for (id, bytes, stamp) in rows {
            self.attach(&id, &StoredVectors::decode(bytes, VectorKind::Index));
            stamp.map(|stamp| self.mark_rerankable(&id, stamp));
        }
    }

    /// Files up to `limit` agents by their new vectors, and returns whether there were any.
    pub fn file_by_meaning(&self, topics: &Topics, limit: usize) -> bool {
        let unfiled = |it: &Corpus| it.vectors.embedded.clone().without(&it.categories.by_meaning);
        // Searches need not wait for a write that has nothing to do.
        if unfiled(&self.corpus.read()).count() == 0 {
            return false;
        }
        let corpus = &mut *self.corpus.write();
        for slot in unfiled(corpus).iter().take(limit) {
            let cosines = corpus.vectors.get(slot).and_then(|vectors| topics.cosines(vectors));
            let categories = corpus.agent(slot).category_words.categories(cosines);
            corpus.categories.set(slot, &categories);
            corpus.categories.by_meaning.insert(slot);
        }
        true
    }

    /// Records that the database has an agent's vectors for the reranker, if their stamp is that of
    /// the text that it has now, and says whether so.
    pub fn mark_rerankable(&self, id: &str, stamp: i64) -> bool {
        let corpus = &mut self.corpus.write();
        let slot = corpus.find(id);
        let slot =
            slot.filter(|&it| VectorKind::Reranker.stamp(corpus.agent(it).passages) == stamp);
        slot.map(|slot| corpus.vectors.rerankable.insert(slot)).is_some()
    }

    /// Writes the snapshot that the next start reads, if the changes that it lacks are more than
    /// `tolerated_share` of the agents.
    pub fn save(&self, tolerated_share: f64) -> anyhow::Result<()> {
        let mut file = self.snapshot.lock();
        let (snapshot, current) = {
            let corpus = &self.corpus.read();
            let current = (corpus.sequence, corpus.revision);
            // Behind a backlog, the revision moves while the sequence number stands still.
            let unsaved = (current.1 - file.saved.1).max(current.0.abs_diff(file.saved.0));
            if unsaved as f64 <= corpus.count() as f64 * tolerated_share {
                return Ok(());
            }
            (Snapshot::of(corpus), current)
        };
        file.path.parent().map(create_folder).transpose()?;
        let written = snapshot.write(&file.path, &file.label);
        let records = written.with_context(|| format!("cannot write {}", file.path.display()))?;
        (file.saved, file.records) = (current, Some(records));
        Ok(())
    }

    /// Returns whether something has changed the snapshot since it was written. The index then lacks
    /// the text of some agents, and must be opened again.
    pub fn is_damaged(&self) -> bool {
        self.snapshot.lock().records.as_ref().is_some_and(|records| records.is_damaged())
    }
}

fn create_folder(folder: &Path) -> anyhow::Result<()> {
    std::fs::create_dir_all(folder)
        .with_context(|| format!("cannot create the index folder {}", folder.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn add(index: &Index, id: &str) {
        let document = SearchDocument { id: id.into(), name: "Weather".into(), ..<_>::default() };
        index.insert([AnalysedDocument::of(&document)]);
    }

    #[test]
    fn damage_to_a_snapshot_in_use_is_noticed_and_never_copied() {
        let folder = tempfile::tempdir().unwrap();
        let open = || Index::open(folder.path(), "test", 0, Embedder::new(None)).unwrap();
        let (index, path) = (open(), folder.path().join("catalog"));
        add(&index, "sky");
        index.save(0.0).unwrap();
        let mut bytes = std::fs::read(&path).unwrap();
        let at = bytes.windows(7).rposition(|it| it == b"Weather").unwrap();
        bytes[at] = b'X';
        std::fs::write(&path, bytes).unwrap();

        add(&index, "sun");
        assert!(index.save(0.0).is_err() && index.is_damaged());
        assert!(!path.with_extension("new").exists());
        assert_eq!(open().corpus.read().count(), 0);
    }

    #[test]
    fn a_deleted_folder_is_made_again() {
        let folder = tempfile::tempdir().unwrap();
        let open = || Index::open(&folder.path().join("index"), "test", 0, Embedder::new(None));
        let index = open().unwrap();
        for id in ["sky", "sun"] {
            add(&index, id);
            std::fs::remove_dir_all(folder.path().join("index")).unwrap();
            index.save(0.0).unwrap();
        }
        assert_eq!(open().unwrap().corpus.read().count(), 2);
    }
}
