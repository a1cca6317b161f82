//! Embeddings as the database keeps them: one vector for an agent, and one for each of its skills.
//!
//! The value is a row of records and then a trailer. A record holds the fingerprint of the model's
//! name and the passage, a scale, and a signed byte for each dimension. The trailer holds the
//! model's name, its length in one byte, and [`TRAILER_MARK`]. A value with no trailer is of
//! [`UNNAMED_MODEL`].

use foldhash::HashMap;

use super::pool::ModelThread;
use super::quantized::{AgentVectors, VectorsAndSigns};
use super::spec::ModelSpec;
use super::vector::Embedding;
use crate::index::hash::fingerprint;
use crate::model::search::SearchDocument;

const TRAILER_MARK: &[u8] = b"\0model\0";
const UNNAMED_MODEL: &str = "all-MiniLM-L6-v2 int8, 1";
/// A name is embedded apart from its description, which it would otherwise colour too much.
const NAME_SHARE: f32 = 0.3;
const EXAMPLES_EMBEDDED: usize = 3;

const SCALE_AT: usize = 8;
const COMPONENTS_AT: usize = 12;

/// The text that is embedded for an agent or for one of its skills.
struct Passage<'a> {
    name: &'a str,
    body: String,
}

impl Passage<'_> {
    fn key(&self, model: &ModelSpec) -> [u8; SCALE_AT] {
        fingerprint([model.name, self.name, &self.body].join("\0")).to_le_bytes()
    }

    fn embed(&self, thread: &ModelThread) -> anyhow::Result<Embedding> {
        let (name, body) = (thread.embed(self.name)?, thread.embed(&self.body)?);
        Ok(Embedding::blend([(&name, NAME_SHARE), (&body, 1.0 - NAME_SHARE)]))
    }
}

fn passages(document: &SearchDocument) -> impl Iterator<Item = Passage<'_>> {
    let skills = document.skills.iter().map(|skill| {
        let about = Some(skill.description.clone()).filter(|text| !text.trim().is_empty());
        let about = about.unwrap_or_else(|| skill.tags.join(", "));
        let examples = skill.examples.iter().take(EXAMPLES_EMBEDDED);
        Passage { name: &skill.name, body: examples.fold(about, |body, it| body + " " + it) }
    });
    [Passage { name: &document.name, body: document.description.clone() }].into_iter().chain(skills)
}

/// Returns a hash that is the same for two documents that a model embeds alike.
pub fn passages_digest(document: &SearchDocument, model: &ModelSpec) -> u64 {
    fingerprint(passages(document).flat_map(|passage| passage.key(model)).collect::<Vec<u8>>())
}

/// One agent's vectors from one model. While a large card is being embedded, some are missing.
#[derive(PartialEq, Eq)]
pub struct StoredVectors {
    model: &'static str,
    record_bytes: usize,
    records: Vec<u8>,
}

impl StoredVectors {
    /// Reads a stored value. One that another model made gives no vectors.
    pub fn decode(mut bytes: Vec<u8>, model: &ModelSpec) -> Self {
        let trailer = bytes.strip_suffix(TRAILER_MARK).and_then(|rest| {
            let (&length, rest) = rest.split_last()?;
            rest.split_at_checked(rest.len().checked_sub(length.into())?)
        });
        let (records, name) = trailer.unwrap_or((&bytes, UNNAMED_MODEL.as_bytes()));
        bytes.truncate(if name == model.name.as_bytes() { records.len() } else { 0 });
        Self { model: model.name, record_bytes: COMPONENTS_AT + model.dimensions, records: bytes }
    }

    /// Returns the value to store.
    pub fn encode(&self) -> Vec<u8> {
        [&self.records, self.model.as_bytes(), &[self.model.len() as u8], TRAILER_MARK].concat()
    }

    /// Returns the vectors of a document, and how many of them it had to make. It takes those that
    /// it can from `self`, makes at most `most_new`, and leaves out the rest.
    pub fn updated(
        &self,
        document: &SearchDocument,
        thread: &ModelThread,
        most_new: usize,
    ) -> anyhow::Result<(Self, usize)> {
        let known: HashMap<_, _> = self.records().map(|it| (&it[..SCALE_AT], it)).collect();
        let (mut updated, mut made) = (Self::decode(Vec::new(), thread.spec()), 0);
        for passage in passages(document) {
            let key = passage.key(thread.spec());
            if let Some(record) = known.get(&key[..]) {
                updated.records.extend_from_slice(record);
            } else if made < most_new {
                updated.push(key, &passage.embed(thread)?);
                made += 1;
            }
        }
        Ok((updated, made))
    }

    /// Returns the [`passages_digest`] of the document that these were made from, if none is missing.
    pub fn digest(&self) -> u64 {
        let keys = self.records().flat_map(|record| &record[..SCALE_AT]);
        fingerprint(keys.copied().collect::<Vec<u8>>())
    }

    /// Returns the vectors in the form that is searched.
    pub fn quantized(&self) -> VectorsAndSigns {
        AgentVectors::of(self.records().map(|record| {
            let scale = f32::from_le_bytes(std::array::from_fn(|at| record[SCALE_AT + at]));
            Embedding(record[COMPONENTS_AT..].iter().map(|&x| f32::from(x as i8) * scale).collect())
        }))
    }

    fn records(&self) -> std::slice::ChunksExact<'_, u8> {
        self.records.chunks_exact(self.record_bytes)
    }

    fn push(&mut self, key: [u8; SCALE_AT], embedding: &Embedding) {
        let end = self.records.len() + self.record_bytes;
        let scale = embedding.0.iter().fold(0.0f32, |most, x| most.max(x.abs())) / 127.0;
        self.records.extend(key.into_iter().chain(scale.to_le_bytes()));
        self.records.extend(embedding.0.iter().map(|x| (x / scale).round() as i8 as u8));
        self.records.resize(end, 0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::index::embedding::spec::MINILM;

    #[test]
    fn vectors_load_only_for_the_model_that_made_them() {
        let document = SearchDocument { name: "Sky Watch".into(), ..Default::default() };
        let mut unnamed =
            fingerprint("all-MiniLM-L6-v2 int8, 1\0Sky Watch\0").to_le_bytes().to_vec();
        unnamed.resize(396, 1);
        let named = StoredVectors::decode(unnamed.clone(), &MINILM).encode();
        assert!(named.starts_with(&unnamed) && named.len() > unnamed.len());

        let other = ModelSpec { name: "another", ..MINILM };
        for bytes in [unnamed, named] {
            let stored = StoredVectors::decode(bytes.clone(), &MINILM);
            assert_eq!(stored.digest(), passages_digest(&document, &MINILM));
            assert_eq!(StoredVectors::decode(bytes, &other).records().len(), 0);
        }
    }
}
