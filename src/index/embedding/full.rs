//! The models that `--models full` adds: two for other languages, and one for reranking.

use std::iter::once;
use std::sync::Arc;

use rten::ThreadPool;
use tokio::task::spawn_blocking;

use super::download::ModelFiles;
use super::encoder::{Encoder, LinearMap, Tokens, Unigram};
use super::model::EmbeddingModel;
use super::spec::{EncoderSpec, GRANITE, MINILM, MPNET, MULTILINGUAL_TOKENIZER, PARAPHRASE};
use super::vector::Embedding;
use crate::model::cut;

/// Takes the two multilingual vectors of a text, joined, into the English model's space. The
/// command `cargo bench --bench language_map` makes it.
const LANGUAGE_MAP: &[u8] = include_bytes!("language_map.bin");
/// The length of a multilingual model's vectors.
pub(super) const MULTILINGUAL_DIMENSIONS: usize = 384;
/// The length of the larger English model's vectors.
pub(super) const LARGE_DIMENSIONS: usize = 768;

/// All three models open and close a text with these ids.
const START_TOKEN: u32 = 0;
const END_TOKEN: u32 = 2;
/// MPNet has the English model's vocabulary, behind so many tokens of its own.
const MPNET_OFFSET: u32 = 4;

/// The added models, loaded. They block for some milliseconds a text.
pub struct FullModels {
    pub(super) tokenizer: Unigram,
    granite: Encoder,
    paraphrase: Encoder,
    mpnet: Encoder,
    map: LinearMap,
}

impl FullModels {
    /// Loads the models, first downloading whichever file is missing or damaged.
    pub async fn obtain(files: &ModelFiles<'_>) -> anyhow::Result<Self> {
        let tokenizer = files.read(&MULTILINGUAL_TOKENIZER).await?;
        let open = async |spec: &'static EncoderSpec| {
            anyhow::Ok((spec.architecture, files.open(&spec.weights).await?))
        };
        let found = [open(&GRANITE).await?, open(&PARAPHRASE).await?, open(&MPNET).await?];
        let load = move || {
            let vocabulary = Unigram::load(&tokenizer)?;
            drop(tokenizer);
            let [granite, paraphrase, mpnet] = found.map(|(it, file)| Encoder::load(it, file));
            Ok(Self {
                tokenizer: vocabulary,
                granite: granite?,
                paraphrase: paraphrase?,
                mpnet: mpnet?,
                map: LinearMap::load(LANGUAGE_MAP, 2 * MULTILINGUAL_DIMENSIONS)?,
            })
        };
        spawn_blocking(load).await?
    }

    /// Returns a text's vectors from both multilingual models, joined. That is the map's input.
    pub(super) fn unmapped(
        &self,
        text: &str,
        thread: &Arc<ThreadPool>,
    ) -> anyhow::Result<Vec<f32>> {
        let granite = self.multilingual(&[text], MINILM.max_tokens, thread)?;
        let ids = self.pieces(text, MINILM.max_tokens);
        let paraphrase = encode(&self.paraphrase, &[mean_of(ids)], thread)?;
        Ok(granite.into_iter().chain(paraphrase).flat_map(|embedding| embedding.0).collect())
    }

    /// Embeds a text of any language in the English model's space.
    pub(super) fn mapped(&self, text: &str, thread: &Arc<ThreadPool>) -> anyhow::Result<Embedding> {
        if !text.contains(char::is_alphabetic) {
            return Ok(Embedding::NONE);
        }
        Ok(Embedding(self.map.apply(self.unmapped(text, thread)?, thread)?).normalised())
    }

    /// Embeds the first tokens of texts of any language, in a space of their own.
    pub(super) fn multilingual(
        &self,
        texts: &[&str],
        most_tokens: usize,
        thread: &Arc<ThreadPool>,
    ) -> anyhow::Result<Vec<Embedding>> {
        // Granite's vector is the state of the first token.
        let tokens =
            |text: &&str| Tokens { ids: self.pieces(text, most_tokens), weights: vec![1.0] };
        encode(&self.granite, &Vec::from_iter(texts.iter().map(tokens)), thread)
    }

    /// Embeds the first tokens of English texts with the larger model, in a space of their own.
    pub(super) fn large(
        &self,
        texts: &[&str],
        most_tokens: usize,
        english: &EmbeddingModel,
        thread: &Arc<ThreadPool>,
    ) -> anyhow::Result<Vec<Embedding>> {
        let tokens = |text: &&str| {
            let (ids, _) = english.tokens(text).unwrap_or_default();
            let inner = ids.iter().skip(1).take(ids.len().saturating_sub(2));
            mean_of(enclosed(inner.map(|&id| id as u32 + MPNET_OFFSET), most_tokens))
        };
        encode(&self.mpnet, &Vec::from_iter(texts.iter().map(tokens)), thread)
    }

    fn pieces(&self, text: &str, most_tokens: usize) -> Vec<u32> {
        let pieces = self.tokenizer.split(cut(text, MINILM.max_text_bytes));
        enclosed(pieces.into_iter().map(|(id, _)| id), most_tokens)
    }
}

fn enclosed(ids: impl Iterator<Item = u32>, most_tokens: usize) -> Vec<u32> {
    once(START_TOKEN).chain(ids.take(most_tokens - 2)).chain([END_TOKEN]).collect()
}

fn mean_of(ids: Vec<u32>) -> Tokens {
    Tokens { weights: vec![1.0; ids.len()], ids }
}

fn encode(
    encoder: &Encoder,
    texts: &[Tokens],
    thread: &Arc<ThreadPool>,
) -> anyhow::Result<Vec<Embedding>> {
    Ok(encoder.encode(texts, thread)?.into_iter().map(|sum| Embedding(sum).normalised()).collect())
}
