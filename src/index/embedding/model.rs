//! The English encoder, in whose space the index's vectors lie. It is given nothing but Latin script.

use std::collections::HashMap;

use rten_text::models::{Model as _, WordPiece};
use serde::Deserialize;

use super::encoder::{Encoder, OnnxWeights, Tokens};
use super::spec::{ModelSpec, Pooling};
use super::vector::Embedding;
use crate::index::analysis::{camel_case_pieces, fold, is_latin, is_stop_word};
use crate::model::cut;

/// A loaded model and its vocabulary.
pub struct EmbeddingModel {
    spec: &'static ModelSpec,
    encoder: Encoder,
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
        weights: &[u8],
    ) -> anyhow::Result<Self> {
        let vocabulary = serde_json::from_slice::<TokenizerFile>(tokenizer)?.model.vocab;
        let encoder = Encoder::load(spec.architecture, OnnxWeights::parse(weights)?)?;
        Ok(Self { spec, encoder, pieces: WordPiece::from_vocab(vocabulary, Default::default()) })
    }

    /// Returns whether a folded word is English, as far as the model's vocabulary tells: it is one
    /// piece, or a long one with an ending.
    pub fn knows(&self, word: &str) -> bool {
        let is_piece = |piece: &str| piece.len() > 2 && self.pieces.get_token_id(piece).is_some();
        let stems = ["s", "es", "ed", "ing"].iter().filter_map(|ending| word.strip_suffix(ending));
        word.bytes().all(|b| b.is_ascii_alphabetic())
            && (is_piece(word) || stems.filter(|stem| stem.len() > 4).any(is_piece))
    }

    /// Embeds texts, of which it reads so many tokens in all.
    pub(super) fn embed(
        &self,
        texts: &[&str],
        most_tokens: usize,
    ) -> anyhow::Result<Vec<Embedding>> {
        let tokens = texts.iter().map(|text| self.tokens(text).unwrap_or_default());
        Embedding::encode(&self.encoder, tokens.collect(), most_tokens)
    }

    /// Token ids with their pooling weights; nothing for a text that is mostly in another script.
    pub(super) fn tokens(&self, text: &str) -> Option<Tokens> {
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
        // Every word has a token.
        for word in words(text).into_iter().take(spec.max_tokens) {
            let is_filler = is_stop_word(&word) || !word.starts_with(char::is_alphanumeric);
            let mut keep = |_, id| ids.push(id);
            self.pieces.encode_with_offsets(&word, &mut keep).ok()?;
            weights.resize(ids.len(), if is_filler { filler_weight } else { 1.0 });
        }
        ids.push(spec.end_token);
        weights.push(1.0);
        let mut tokens = Tokens { ids, weights };
        tokens.shorten(spec.max_tokens);
        Some(tokens)
    }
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
