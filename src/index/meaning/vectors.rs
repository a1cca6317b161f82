//! Embeddings as they are stored: one vector for a card, and one for each of its skills.

use super::compact::MeaningAndSigns;
use super::{DIMENSIONS, Embedding, Meaning, Session};
use crate::index::profile::fingerprint;
use crate::model::AgentCard;

/// Change it with the model or with how texts are embedded: stored vectors are then made again.
const RECIPE: &str = "all-MiniLM-L6-v2 int8, 1";
/// A name is embedded apart from its description, which it would otherwise colour too much.
const NAME_SHARE: f32 = 0.3;

/// A record holds its passage's fingerprint, a scale, and a signed byte for each dimension.
const SCALE_AT: usize = 8;
const COMPONENTS_AT: usize = 12;
const RECORD_BYTES: usize = COMPONENTS_AT + DIMENSIONS;

type Record = [u8; RECORD_BYTES];

fn record_of(key: [u8; SCALE_AT], embedding: &Embedding) -> Record {
    let scale = embedding.0.iter().fold(0.0f32, |most, x| most.max(x.abs())) / 127.0;
    let mut record = [0; RECORD_BYTES];
    record[..SCALE_AT].copy_from_slice(&key);
    record[SCALE_AT..COMPONENTS_AT].copy_from_slice(&scale.to_le_bytes());
    record[COMPONENTS_AT..].copy_from_slice(&embedding.0.map(|x| (x / scale).round() as i8 as u8));
    record
}

fn embedding_in(record: &Record) -> Embedding {
    let scale = f32::from_le_bytes(std::array::from_fn(|at| record[SCALE_AT + at]));
    Embedding(std::array::from_fn(|at| f32::from(record[COMPONENTS_AT + at] as i8) * scale))
}

/// What is embedded of one unit.
struct Passage<'a> {
    name: &'a str,
    body: String,
}

impl Passage<'_> {
    fn key(&self) -> [u8; SCALE_AT] {
        fingerprint([RECIPE, self.name, &self.body].join("\0")).to_le_bytes()
    }

    fn embed(&self, model: &Session) -> anyhow::Result<Record> {
        let (name, body) = (model.embed(self.name)?, model.embed(&self.body)?);
        let blend = Embedding::blend([(&name, NAME_SHARE), (&body, 1.0 - NAME_SHARE)]);
        Ok(record_of(self.key(), &blend))
    }
}

fn passages(card: &AgentCard) -> impl Iterator<Item = Passage<'_>> {
    let skills = card.skills.iter().map(|skill| {
        let about = Some(skill.description.clone()).filter(|text| !text.trim().is_empty());
        let about = about.unwrap_or_else(|| skill.tags.join(", "));
        let examples = skill.examples.iter().take(3);
        Passage { name: &skill.name, body: examples.fold(about, |body, it| body + " " + it) }
    });
    [Passage { name: &card.name, body: card.description.clone() }].into_iter().chain(skills)
}

/// The same for two cards that embed alike.
pub fn passages_digest(card: &AgentCard) -> u64 {
    fingerprint(passages(card).flat_map(|passage| passage.key()).collect::<Vec<u8>>())
}

/// One listing's vectors, as the database keeps them.
#[derive(PartialEq, Eq)]
pub struct Vectors(Box<[u8]>);

impl From<Vec<u8>> for Vectors {
    fn from(bytes: Vec<u8>) -> Self {
        Self(bytes.into())
    }
}

impl Vectors {
    /// Embeds the passages that `earlier` does not hold already.
    pub fn of(card: &AgentCard, model: &Session, earlier: &Self) -> anyhow::Result<Self> {
        let mut bytes = Vec::with_capacity((card.skills.len() + 1) * RECORD_BYTES);
        for passage in passages(card) {
            let key = passage.key();
            let known = earlier.records().iter().find(|record| record.starts_with(&key));
            bytes.extend(known.map_or_else(|| passage.embed(model), |record| Ok(*record))?);
        }
        Ok(bytes.into())
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// The [`passages_digest`] of the card that these were made from.
    pub fn digest(&self) -> u64 {
        let keys = self.records().iter().flat_map(|record| &record[..SCALE_AT]);
        fingerprint(keys.copied().collect::<Vec<u8>>())
    }

    fn records(&self) -> &[Record] {
        self.0.as_chunks().0
    }

    pub fn meaning(&self) -> MeaningAndSigns {
        Meaning::of(self.records().iter().map(embedding_in))
    }
}
