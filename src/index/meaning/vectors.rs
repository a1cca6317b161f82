//! Embeddings as bytes: one vector for a card, and one for each of its skills.

use super::{DIMENSIONS, Embedding, Model};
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

/// An embedding in whole numbers, ready to compare with stored ones.
#[derive(Clone)]
pub struct Vector {
    scale: f32,
    pub(super) components: [i16; DIMENSIONS],
}

impl Vector {
    pub fn of(embedding: &Embedding) -> Option<Self> {
        let scale = embedding.0.iter().fold(0.0f32, |most, x| most.max(x.abs())) / 127.0;
        (scale > 0.0)
            .then(|| Self { scale, components: embedding.0.map(|x| (x / scale).round() as i16) })
    }

    /// Nothing for a passage that the model could not read.
    #[inline(always)]
    pub(super) fn cosine(&self, record: &Record) -> Option<f32> {
        let pairs = self.components.iter().zip(&record[COMPONENTS_AT..]);
        let dot: i32 = pairs.map(|(&a, &b)| i32::from(a) * i32::from(b as i8)).sum();
        let scale = scale_of(record);
        (scale > 0.0).then_some(dot as f32 * scale * self.scale)
    }
}

#[inline(always)]
fn scale_of(record: &Record) -> f32 {
    f32::from_le_bytes(std::array::from_fn(|at| record[SCALE_AT + at]))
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

    fn embed(&self, model: &Model) -> anyhow::Result<Record> {
        let (name, body) = (model.embed(self.name)?, model.embed(&self.body)?);
        let blend = Embedding::blend([(&name, NAME_SHARE), (&body, 1.0 - NAME_SHARE)]);
        let mut record = [0; RECORD_BYTES];
        record[..SCALE_AT].copy_from_slice(&self.key());
        if let Some(vector) = Vector::of(&blend) {
            record[SCALE_AT..COMPONENTS_AT].copy_from_slice(&vector.scale.to_le_bytes());
            record[COMPONENTS_AT..].copy_from_slice(&vector.components.map(|x| x as u8));
        }
        Ok(record)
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
#[derive(Default, PartialEq, Eq)]
pub struct Vectors(Box<[u8]>);

impl From<Vec<u8>> for Vectors {
    fn from(bytes: Vec<u8>) -> Self {
        Self(bytes.into())
    }
}

impl Vectors {
    /// Embeds the passages that `earlier` does not hold already.
    pub fn of(card: &AgentCard, model: &Model, earlier: &Self) -> anyhow::Result<Self> {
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

    pub(super) fn records(&self) -> &[Record] {
        self.0.as_chunks().0
    }

    /// One direction for the whole listing.
    pub fn centre(&self) -> Option<Vector> {
        let mut sum = Embedding::NONE;
        for record in self.records() {
            let components: [f32; DIMENSIONS] =
                std::array::from_fn(|at| f32::from(record[COMPONENTS_AT + at] as i8));
            sum.add(&components, scale_of(record));
        }
        Vector::of(&sum.normalised())
    }

    /// The cosine of the query and each unit.
    pub fn cosines(&self, query: &Vector, mut each: impl FnMut(usize, Option<f32>)) {
        pulp::Arch::new().dispatch(
            #[inline(always)]
            || {
                for (unit, record) in self.records().iter().enumerate() {
                    each(unit, query.cosine(record));
                }
            },
        );
    }
}
