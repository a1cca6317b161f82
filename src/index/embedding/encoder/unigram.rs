//! SentencePiece's Unigram tokenizer. It keeps only a hash of each piece, so that a vocabulary of
//! 250,000 takes 9 MB, where Hugging Face's tokenizer takes over 200.

use std::borrow::Cow;
use std::hash::BuildHasher;

use foldhash::HashMap;
use foldhash::quality::FixedState;
use serde::Deserialize;
use unicode_normalization::UnicodeNormalization;

const WORD_START: char = '▁';
const LONGEST_PIECE_CHARS: usize = 16;
/// The log-probability of a character that no piece has, which is below that of any piece.
const UNKNOWN_SCORE: f32 = -30.0;

#[derive(Deserialize)]
struct UnigramFile<'a> {
    #[serde(borrow)]
    model: UnigramModel<'a>,
}

#[derive(Deserialize)]
struct UnigramModel<'a> {
    unk_id: u32,
    #[serde(borrow)]
    vocab: Vec<(Cow<'a, str>, f32)>,
}

/// A vocabulary of pieces of words.
pub struct Unigram {
    /// Each piece's id and log-probability, by its hash.
    pieces: HashMap<u64, (u32, f32)>,
    unknown: u32,
}

impl Unigram {
    /// Reads a `tokenizer.json`.
    pub fn load(json: &[u8]) -> anyhow::Result<Self> {
        let UnigramModel { unk_id, vocab } = serde_json::from_slice::<UnigramFile>(json)?.model;
        // Control tokens such as `<s>` have the score 0, and no text may spell them.
        let pieces = (0..).zip(vocab).filter(|(_, (_, score))| *score < 0.0);
        let pieces = pieces.map(|(id, (piece, score))| (hash(&piece), (id, score))).collect();
        Ok(Self { pieces, unknown: unk_id })
    }

    /// Returns the likeliest pieces of a text, each as its id and its log-probability.
    pub fn split(&self, text: &str) -> Vec<(u32, f32)> {
        let text: String = text.nfkc().collect();
        let words = text.split(|c: char| c.is_whitespace() || c.is_control());
        words.filter(|word| !word.is_empty()).flat_map(|word| self.split_word(word)).collect()
    }

    fn split_word(&self, word: &str) -> Vec<(u32, f32)> {
        let word = format!("{WORD_START}{word}");
        let bounds: Vec<usize> = word.char_indices().map(|it| it.0).chain([word.len()]).collect();
        // For each bound: the best total up to it, the bound before, and the piece between them.
        let mut best = vec![(0.0, 0, (self.unknown, 0.0))];
        for end in 1..bounds.len() {
            let unknown = (best[end - 1].0 + UNKNOWN_SCORE, end - 1, (self.unknown, UNKNOWN_SCORE));
            let known = (end.saturating_sub(LONGEST_PIECE_CHARS)..end).filter_map(|start| {
                let piece = *self.pieces.get(&hash(&word[bounds[start]..bounds[end]]))?;
                Some((best[start].0 + piece.1, start, piece))
            });
            best.push(known.fold(unknown, |a, b| if b.0 > a.0 { b } else { a }));
        }
        let (mut pieces, mut end) = (Vec::new(), bounds.len() - 1);
        while end > 0 {
            pieces.push(best[end].2);
            end = best[end].1;
        }
        pieces.reverse();
        pieces.dedup_by(|a, b| a.0 == self.unknown && b.0 == self.unknown);
        pieces
    }
}

fn hash(piece: &str) -> u64 {
    FixedState::default().hash_one(piece)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_text_is_split_into_its_likeliest_pieces() {
        let json = r#"{"model": {"unk_id": 1, "vocab": [["<s>", 0], ["<unk>", 0], ["▁", -3],
            ["▁re", -4], ["▁rege", -5], ["gen", -4], ["n", -6], ["天气", -9]]}}"#;
        let unigram = Unigram::load(json.as_bytes()).unwrap();
        let ids = |text| Vec::from_iter(unigram.split(text).into_iter().map(|piece| piece.0));
        assert_eq!(ids(" ｒegen\n天气"), [3, 5, 2, 7]);
        assert_eq!(ids("<s>"), [2, 1]);
        assert!(ids(" ").is_empty());
    }
}
