//! Embeddings as the database keeps them: one vector for an agent, and one for each of its skills.
//!
//! The value is a row of records and then a trailer. A record holds the passage's key, a scale, and
//! a signed byte for each dimension. The scale is negative if the passage was read as foreign. The
//! trailer holds the model's name, its length in one byte, and [`TRAILER_MARK`]. A value with no
//! trailer is of [`UNNAMED_MODEL`].

use foldhash::HashMap;

use super::models::Models;
use super::passage::{embed_for_index, passages};
use super::quantized::{AgentVectors, VectorsAndSigns};
use super::reranker::{Cosines, RERANKER_DIMENSIONS, TaskVectors, embed_for_reranker};
use super::spec::MINILM;
use super::vector::Embedding;
use crate::index::hash::fingerprint;
use crate::model::search::SearchDocument;

const TRAILER_MARK: &[u8] = b"\0model\0";
const UNNAMED_MODEL: &str = "all-MiniLM-L6-v2 int8, 1";

const SCALE_AT: usize = 8;
const COMPONENTS_AT: usize = 12;

/// What an agent's vectors are for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum VectorKind {
    /// They are searched in memory.
    Index,
    /// They rerank the shortlist of a route.
    Reranker,
}

impl VectorKind {
    /// Identifies the models and the way in which texts are embedded. Stored vectors record it, so
    /// they are made again when it changes.
    fn model(self) -> &'static str {
        match self {
            Self::Index => MINILM.name,
            Self::Reranker => "all-mpnet-base-v2, granite-107m and all-MiniLM-L6-v2 int8, 1",
        }
    }

    fn record_bytes(self) -> usize {
        COMPONENTS_AT + if self == Self::Index { MINILM.dimensions } else { RERANKER_DIMENSIONS }
    }

    /// Returns a hash of the model and of the digest of some passages.
    pub fn stamp(self, passages: u64) -> i64 {
        (passages ^ fingerprint(self.model())) as i64
    }
}

/// One agent's vectors of one kind. While a large card is being embedded, some are missing.
#[derive(PartialEq, Eq)]
pub struct StoredVectors {
    kind: VectorKind,
    records: Vec<u8>,
}

impl StoredVectors {
    /// Reads a stored value. One that another model made gives no vectors.
    pub fn decode(mut bytes: Vec<u8>, kind: VectorKind) -> Self {
        let trailer = bytes.strip_suffix(TRAILER_MARK).and_then(|rest| {
            let (&length, rest) = rest.split_last()?;
            rest.split_at_checked(rest.len().checked_sub(length.into())?)
        });
        let (records, name) = trailer.unwrap_or((&bytes, UNNAMED_MODEL.as_bytes()));
        bytes.truncate(if name == kind.model().as_bytes() { records.len() } else { 0 });
        Self { kind, records: bytes }
    }

    /// Returns the value to store.
    pub fn encode(&self) -> Vec<u8> {
        let model = self.kind.model();
        [&self.records, model.as_bytes(), &[model.len() as u8], TRAILER_MARK].concat()
    }

    /// Returns the vectors of a document, and how many of them it had to make. It takes those that
    /// it can from `self`, makes at most `most_new`, and leaves out the rest. A foreign passage that
    /// only the English model has read is made again once the multilingual ones are there.
    pub fn updated(
        &self,
        document: &SearchDocument,
        models: &Models,
        most_new: usize,
    ) -> anyhow::Result<(Self, usize)> {
        let known: HashMap<_, _> = self.records().map(|it| (&it[..SCALE_AT], it)).collect();
        let (passages, mut records, mut new) = (Vec::from_iter(passages(document)), vec![], vec![]);
        for passage in &passages {
            let (record, may_make) = (known.get(&passage.key()[..]), new.len() < most_new);
            let is_foreign = may_make && passage.is_foreign(models);
            let record = record.filter(|it| !is_foreign || scale_of(it) < 0.0);
            if record.is_some() || may_make {
                records.push(record);
                new.extend(record.is_none().then_some((passage, is_foreign)));
            }
        }
        let embeddings = match self.kind {
            VectorKind::Index => embed_for_index(&new, models)?,
            VectorKind::Reranker => embed_for_reranker(&new, models)?,
        };
        let mut updated = Self { kind: self.kind, records: Vec::new() };
        let mut made = new.iter().zip(&embeddings);
        for record in records {
            if let Some(record) = record {
                updated.records.extend_from_slice(record);
            } else if let Some(((passage, is_foreign), embedding)) = made.next() {
                updated.push(passage.key(), embedding, *is_foreign);
            }
        }
        Ok((updated, new.len()))
    }

    /// Returns vectors for a document that were made from other texts, each taken from the next donor.
    /// With them a benchmark fills a large catalog in seconds.
    pub fn stand_in<'a>(
        document: &SearchDocument,
        kind: VectorKind,
        donors: impl Iterator<Item = &'a Self>,
    ) -> Self {
        let mut records = Vec::new();
        for ((unit, passage), donor) in passages(document).enumerate().zip(donors) {
            records.extend(passage.key());
            records.extend_from_slice(
                &donor.records().cycle().nth(unit).expect("a donor has vectors")[SCALE_AT..],
            );
        }
        Self { kind, records }
    }

    /// Returns the digest of the passages that these were made from, if none is missing.
    pub fn digest(&self) -> u64 {
        let keys = self.records().flat_map(|record| &record[..SCALE_AT]);
        fingerprint(keys.copied().collect::<Vec<u8>>())
    }

    /// Returns how much memory they take.
    pub fn bytes(&self) -> usize {
        self.records.len()
    }

    /// Returns the index's vectors in the form that is searched.
    pub fn quantized(&self) -> VectorsAndSigns {
        AgentVectors::of(self.records().map(|record| {
            let (scale, components) = (scale_of(record), record[COMPONENTS_AT..].iter());
            (Embedding(components.map(|&x| f32::from(x as i8) * scale).collect()), scale < 0.0)
        }))
    }

    /// Compares a task with the reranker's vectors of one unit. `embedding` is the task in the
    /// index's space.
    pub fn cosines(&self, unit: usize, task: &TaskVectors, embedding: &Embedding) -> Cosines {
        let record = &self.records[unit * self.kind.record_bytes()..][..self.kind.record_bytes()];
        let scale = scale_of(record);
        task.cosines(embedding, (&record[COMPONENTS_AT..], scale), scale < 0.0)
    }

    fn records(&self) -> std::slice::ChunksExact<'_, u8> {
        self.records.chunks_exact(self.kind.record_bytes())
    }

    fn push(&mut self, key: [u8; SCALE_AT], embedding: &Embedding, is_foreign: bool) {
        let end = self.records.len() + self.kind.record_bytes();
        let highest = embedding.0.iter().fold(0.0f32, |most, x| most.max(x.abs()));
        let scale = highest / if is_foreign { -127.0 } else { 127.0 };
        self.records.extend(key.into_iter().chain(scale.to_le_bytes()));
        self.records.extend(embedding.0.iter().map(|x| (x / scale).round() as i8 as u8));
        self.records.resize(end, 0);
    }
}

fn scale_of(record: &[u8]) -> f32 {
    f32::from_le_bytes(std::array::from_fn(|at| record[SCALE_AT + at]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::index::embedding::passages_digest;

    #[test]
    fn vectors_load_only_for_the_model_that_made_them() {
        let document = SearchDocument { name: "Sky Watch".into(), ..Default::default() };
        let mut unnamed =
            fingerprint("all-MiniLM-L6-v2 int8, 1\0Sky Watch\0").to_le_bytes().to_vec();
        unnamed.resize(396, 1);
        let named = StoredVectors::decode(unnamed.clone(), VectorKind::Index).encode();
        assert!(named.starts_with(&unnamed) && named.len() > unnamed.len());

        for bytes in [unnamed, named] {
            let stored = StoredVectors::decode(bytes.clone(), VectorKind::Index);
            assert_eq!(stored.digest(), passages_digest(&document));
            assert_eq!(StoredVectors::decode(bytes, VectorKind::Reranker).bytes(), 0);
        }
    }
}
