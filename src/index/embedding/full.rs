//! The models that `--models full` adds: two for other languages, and one for reranking.

use std::iter::once;

use tokio::task::spawn_blocking;

use super::download::ModelFiles;
use super::encoder::{Encoder, LinearMap, Safetensors, Tokens, Unigram};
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
            let [granite, paraphrase, mpnet] =
                found.map(|(it, file)| Encoder::load(it, Safetensors::open(file)?));
            Ok(Self {
                tokenizer: vocabulary,
                granite: granite?,
                paraphrase: paraphrase?,
                mpnet: mpnet?,
                map: LinearMap::load(LANGUAGE_MAP),
            })
        };
        spawn_blocking(load).await?
    }

    /// Returns each text's vectors from both multilingual models, joined. That is the map's input.
    /// Here and below, a model reads `most_tokens` of all the texts together.
    pub fn unmapped(&self, texts: &[&str], most_tokens: usize) -> anyhow::Result<Vec<Vec<f32>>> {
        let granite = self.multilingual(texts, most_tokens)?;
        let tokens = texts.iter().map(|text| self.tokens(text)).collect();
        let paraphrase = Embedding::encode(&self.paraphrase, tokens, most_tokens)?;
        Ok(granite.into_iter().zip(paraphrase).map(|(a, b)| [a.0, b.0].concat()).collect())
    }

    /// Embeds texts of any language in the English model's space.
    pub(super) fn mapped(
        &self,
        texts: &[&str],
        most_tokens: usize,
    ) -> anyhow::Result<Vec<Embedding>> {
        let mapped = |(text, unmapped): (&&str, _)| match text.contains(char::is_alphabetic) {
            true => Ok(Embedding(self.map.apply(unmapped)?).normalised()),
            false => Ok(Embedding::NONE),
        };
        texts.iter().zip(self.unmapped(texts, most_tokens)?).map(mapped).collect()
    }

    /// Embeds texts of any language, in a space of their own.
    pub(super) fn multilingual(
        &self,
        texts: &[&str],
        most_tokens: usize,
    ) -> anyhow::Result<Vec<Embedding>> {
        let mut tokens = Vec::from_iter(texts.iter().map(|text| self.tokens(text)));
        // Granite's vector is the state of the first token.
        tokens.iter_mut().for_each(|text| text.weights[1..].fill(0.0));
        Embedding::encode(&self.granite, tokens, most_tokens)
    }

    /// Embeds English texts with the larger model, in a space of their own.
    pub(super) fn large(
        &self,
        texts: &[&str],
        most_tokens: usize,
        english: &EmbeddingModel,
    ) -> anyhow::Result<Vec<Embedding>> {
        let tokens = |text: &&str| {
            let ids = english.tokens(text).unwrap_or_default().ids;
            let inner = ids.iter().skip(1).take(ids.len().saturating_sub(2));
            enclosed(inner.map(|&id| id + MPNET_OFFSET))
        };
        Embedding::encode(&self.mpnet, texts.iter().map(tokens).collect(), most_tokens)
    }

    fn tokens(&self, text: &str) -> Tokens {
        let pieces = self.tokenizer.split(cut(text, MINILM.max_text_bytes));
        enclosed(pieces.into_iter().map(|(id, _)| id))
    }
}

fn enclosed(ids: impl Iterator<Item = u32>) -> Tokens {
    let ids = once(START_TOKEN).chain(ids.take(MINILM.max_tokens - 2)).chain([END_TOKEN]);
    Tokens::even(ids.collect())
}
