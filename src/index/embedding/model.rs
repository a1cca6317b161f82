//! The English encoder, in whose space the index's vectors lie. It is given nothing but Latin script.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Context;
use rten::{ModelOptions, NodeId, RunOptions, ThreadPool};
use rten_tensor::prelude::*;
use rten_tensor::{NdTensor, NdTensorView};
use rten_text::models::{Model as _, WordPiece};
use serde::Deserialize;

use super::spec::{ModelSpec, Pooling};
use super::vector::Embedding;
use crate::index::analysis::{camel_case_pieces, fold, is_latin, is_stop_word};
use crate::model::cut;

/// A loaded model and its vocabulary.
pub struct EmbeddingModel {
    spec: &'static ModelSpec,
    network: rten::Model,
    /// Token ids, attention mask and token types.
    inputs: [NodeId; 3],
    reshapes: Vec<(NodeId, NdTensor<i32, 1>)>,
    output: NodeId,
    pieces: WordPiece,
}

#[derive(Deserialize)]
struct TokenizerFile {
    model: TokenizerModel,
}

#[derive(Deserialize)]
struct TokenizerModel {
    vocab: HashMap<String, u32>,
}

impl EmbeddingModel {
    pub(super) fn load(
        spec: &'static ModelSpec,
        tokenizer: &[u8],
        weights: Vec<u8>,
    ) -> anyhow::Result<Self> {
        let vocabulary = serde_json::from_slice::<TokenizerFile>(tokenizer)?.model.vocab;
        // Without prepacking, a short text takes three times as long.
        let network = ModelOptions::with_all_ops().prepack_weights(true).load(weights)?;
        let node = |name| network.node_id(name);
        Ok(Self {
            spec,
            inputs: [node("input_ids")?, node("attention_mask")?, node("token_type_ids")?],
            reshapes: reshapes(spec, &network)?,
            output: node("last_hidden_state")?,
            pieces: WordPiece::from_vocab(vocabulary, Default::default()),
            network,
        })
    }

    /// Returns whether a folded word is English, as far as the model's vocabulary tells: it is one
    /// piece, or a long one with an ending.
    pub fn knows(&self, word: &str) -> bool {
        let is_piece = |piece: &str| piece.len() > 2 && self.pieces.get_token_id(piece).is_some();
        let stems = ["s", "es", "ed", "ing"].iter().filter_map(|ending| word.strip_suffix(ending));
        word.bytes().all(|b| b.is_ascii_alphabetic())
            && (is_piece(word) || stems.filter(|stem| stem.len() > 4).any(is_piece))
    }

    pub(super) fn embed(&self, text: &str, pool: &Arc<ThreadPool>) -> anyhow::Result<Embedding> {
        let Some((ids, weights)) = self.tokens(text) else { return Ok(Embedding::NONE) };
        let shape = [1, ids.len()];
        let (ones, zeros) = (NdTensor::full(shape, 1), NdTensor::full(shape, 0));
        let tensors = [NdTensorView::from_data(shape, &ids[..]), ones.view(), zeros.view()];
        let reshapes = self.reshapes.iter().map(|(node, shape)| (*node, shape.view().into()));
        let inputs = self.inputs.into_iter().zip(tensors.map(Into::into)).chain(reshapes).collect();
        let options = RunOptions::default().with_thread_pool(Some(pool.clone()));
        let [states] = self.network.run_n(inputs, [self.output], Some(options))?;
        let states: NdTensor<f32, 3> =
            states.try_into().context("the model's output has changed")?;
        let mut sum = Embedding::NONE;
        for (state, weight) in states.into_data().chunks_exact(self.spec.dimensions).zip(weights) {
            sum.add(state, weight);
        }
        Ok(sum.normalised())
    }

    /// Token ids with their pooling weights; nothing for a text that is mostly in another script.
    pub(super) fn tokens(&self, text: &str) -> Option<(Vec<i32>, Vec<f32>)> {
        let (spec, text) = (self.spec, cut(text, self.spec.max_text_bytes));
        let Pooling::Mean { filler_weight } = spec.pooling;
        let letters = || text.chars().filter(|c| c.is_alphabetic());
        let is_latin = |c: &char| is_latin(*c) || matches!(c, 'Ａ'..='ｚ');
        // One character of an unspaced script says as much as two or three letters.
        let foreign_bytes: usize = letters().filter(|c| !is_latin(c)).map(char::len_utf8).sum();
        if letters().filter(is_latin).count() <= foreign_bytes {
            return None;
        }
        let (mut ids, mut weights) = (vec![spec.start_token], vec![1.0]);
        for word in words(text) {
            let is_filler = is_stop_word(&word) || !word.starts_with(char::is_alphanumeric);
            let mut keep = |_, id| ids.push(id as i32);
            self.pieces.encode_with_offsets(&word, &mut keep).ok()?;
            weights.resize(ids.len(), if is_filler { filler_weight } else { 1.0 });
        }
        ids.truncate(spec.max_tokens - 1);
        weights.truncate(spec.max_tokens - 1);
        ids.push(spec.end_token);
        weights.push(1.0);
        Some((ids, weights))
    }
}

/// The shapes into which each layer splits its attention heads, and in which it joins them. The
/// network would work them out for every text, in two fifths of all its operations.
fn reshapes(
    spec: &ModelSpec,
    network: &rten::Model,
) -> anyhow::Result<Vec<(NodeId, NdTensor<i32, 1>)>> {
    let (width, heads) = (spec.dimensions as i32, spec.attention_heads as i32);
    let (split, joined) = (&[1, -1, heads, width / heads][..], &[1, -1, width][..]);
    let mut reshapes = Vec::new();
    for layer in 0..spec.layers {
        for (suffix, shape) in [("", split), ("_1", split), ("_2", split), ("_3", joined)] {
            let name = format!("/encoder/layer.{layer}/attention/self/Concat{suffix}_output_0");
            reshapes.push((network.node_id(&name)?, NdTensor::from(shape.to_vec())));
        }
    }
    Ok(reshapes)
}

/// Words and punctuation marks as BERT splits them, with identifiers cut into their pieces.
/// rten-text's own normaliser panics on ordinary words.
fn words(text: &str) -> Vec<String> {
    let mut words = Vec::new();
    let is_mark = |c: char| c.is_ascii_punctuation() || c == '’';
    for chunk in text.split(|c: char| c.is_whitespace() || c == '_') {
        for marked in chunk.split_inclusive(is_mark) {
            let word = marked.trim_end_matches(is_mark);
            let mut pieces = camel_case_pieces(word);
            if pieces.is_empty() {
                pieces.push(0..word.len());
            }
            words.extend(pieces.into_iter().map(|piece| fold(&word[piece])));
            words.push(marked[word.len()..].replace('’', "'"));
        }
    }
    words.iter_mut().for_each(|word| word.retain(|c| c.is_ascii_graphic()));
    words.retain(|word| !word.is_empty());
    words
}
