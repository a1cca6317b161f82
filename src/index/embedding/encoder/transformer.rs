//! A whole encoder: from token ids to one vector for each text.

use std::fs::File;
use std::sync::Arc;

use rten::ThreadPool;
use rten_tensor::NdTensor;

use super::dense::{Activations, Dense};
use super::graph::OperatorSetting::{Float, Int, Ints};
use super::graph::{Graph, GraphBuilder, GraphValue};
use super::safetensors::Safetensors;

const WORDS: &str = "embeddings.word_embeddings.weight";
const POSITIONS: &str = "embeddings.position_embeddings.weight";
const TOKEN_TYPES: &str = "embeddings.token_type_embeddings.weight";
/// Only MPNet has it: for each bucket of distances between two tokens, each head's bias.
const DISTANCE_BIASES: &str = "encoder.relative_attention_bias.weight";
const BUCKETS: usize = 32;
/// The bias of one more bucket, which keeps a token from attending to another text of its batch.
const OTHER_TEXT: f32 = -1e4;
/// Attention over a batch costs the square of its tokens.
const TOKENS_A_BATCH: usize = 128;

/// The names of a layer's query, key, value, attention output and attention norm.
const BERT_NAMES: [&str; 5] =
    ["self.query", "self.key", "self.value", "output.dense", "output.LayerNorm"];
const MPNET_NAMES: [&str; 5] = ["attn.q", "attn.k", "attn.v", "attn.o", "LayerNorm"];

/// What a model's weights do not say of it.
#[derive(Clone, Copy)]
pub struct Architecture {
    pub layers: usize,
    pub attention_heads: usize,
    /// The position of a text's first token: 0 in BERT, and 2 in RoBERTa and MPNet.
    pub first_position: usize,
    pub norm_epsilon: f32,
}

/// The tokens of one text, those that open and close it included.
pub struct Tokens {
    pub ids: Vec<u32>,
    /// Each token's weight in the text's vector. Tokens beyond the last weight have none.
    pub weights: Vec<f32>,
}

/// A loaded BERT, XLM-RoBERTa or MPNet.
pub struct Encoder {
    file: Safetensors,
    first_position: usize,
    width: usize,
    /// From words and positions to the first states.
    embedding: Graph,
    /// From the bucket of each pair of tokens to each head's biases.
    biases: Graph,
    /// For each layer: attention, its output, the expansion, and its output.
    layers: Vec<[Dense; 4]>,
    pooling: Graph,
}

impl Encoder {
    /// Reads and quantizes a model's weights. It keeps the file open, to read words from it.
    pub fn load(architecture: Architecture, weights: File) -> anyhow::Result<Self> {
        let Architecture { layers, attention_heads: heads, first_position, .. } = architecture;
        let file = Safetensors::open(weights)?;
        let width = file.rows(WORDS, 0..1)?.len();
        let (names, token_type, mut table) = if file.has(DISTANCE_BIASES) {
            (MPNET_NAMES, vec![0.0; width], file.tensor(DISTANCE_BIASES)?)
        } else {
            (BERT_NAMES, file.rows(TOKEN_TYPES, 0..1)?, vec![0.0; BUCKETS * heads])
        };
        let thread = Arc::new(ThreadPool::with_num_threads(1));
        let reader = LayerReader { file: &file, architecture, width, names, thread };

        let mut graph = GraphBuilder::default();
        let (words, token_type) = (graph.input(), graph.floats(&[width], &token_type));
        let words = graph.apply("Add", &[words, token_type]);
        let states = reader.add_and_normalise("embeddings.LayerNorm")?(&mut graph, words);
        let embedding = Activations::finish(graph, states)?;

        let mut graph = GraphBuilder::default();
        table.resize((BUCKETS + 1) * heads, OTHER_TEXT);
        let (buckets, table) = (graph.input(), graph.floats(&[BUCKETS + 1, heads], &table));
        let biases = graph.apply("Gather", &[table, buckets]);
        let biases = graph.apply_with("Transpose", &[biases], &[Ints("perm", &[2, 0, 1])]);
        let biases = graph.finish(&[biases])?;

        let mut graph = GraphBuilder::default();
        let inputs = [graph.input(), graph.input()];
        let sums = graph.apply("MatMul", &inputs);
        let layers = (0..layers).map(|number| reader.layer(number)).collect::<Result<_, _>>()?;
        let pooling = graph.finish(&[sums])?;
        Ok(Self { file, first_position, width, embedding, biases, layers, pooling })
    }

    /// Returns for each text the weighted sum of its tokens' last states. Short texts cost less
    /// together than each alone, because the weights are read once.
    pub fn encode(
        &self,
        texts: &[Tokens],
        thread: &Arc<ThreadPool>,
    ) -> anyhow::Result<Vec<Vec<f32>>> {
        let (mut vectors, mut start, mut tokens) = (Vec::new(), 0, 0);
        for (at, text) in texts.iter().enumerate() {
            tokens += text.ids.len();
            if texts.get(at + 1).is_none_or(|next| tokens + next.ids.len() > TOKENS_A_BATCH) {
                let sums = self.encode_batch(&texts[start..=at], tokens, thread)?;
                vectors.extend(sums.chunks_exact(self.width).map(<[f32]>::to_vec));
                (start, tokens) = (at + 1, 0);
            }
        }
        Ok(vectors)
    }

    fn encode_batch(
        &self,
        texts: &[Tokens],
        tokens: usize,
        thread: &Arc<ThreadPool>,
    ) -> anyhow::Result<Vec<f32>> {
        let (mut words, mut positions, mut start) = (Vec::new(), Vec::new(), 0);
        let mut buckets = vec![BUCKETS as i32; tokens * tokens];
        let mut weights = vec![0.0; texts.len() * tokens];
        for (text, weights) in texts.iter().zip(weights.chunks_exact_mut(tokens)) {
            let (length, first) = (text.ids.len(), self.first_position);
            positions.append(&mut self.file.rows(POSITIONS, first..first + length)?);
            weights[start..][..text.weights.len()].copy_from_slice(&text.weights);
            for (from, &id) in text.ids.iter().enumerate() {
                words.append(&mut self.file.rows(WORDS, id as usize..id as usize + 1)?);
                let row = &mut buckets[(start + from) * tokens + start..][..length];
                row.iter_mut().enumerate().for_each(|(to, it)| *it = bucket(from, to));
            }
            start += length;
        }
        let buckets = NdTensor::from_data([tokens, tokens], buckets);
        let [biases] = self.biases.run(vec![buckets.into()], thread)?;
        let inputs =
            [words, positions].map(|it| NdTensor::from_data([tokens, self.width], it).into());
        let mut states = Activations::of(&self.embedding, inputs.into(), thread)?;
        for [attention, attention_output, expansion, output] in &self.layers {
            let attended = attention.apply(&states, Some(&biases), thread)?;
            states = attention_output.apply(&attended, Some(&states.values), thread)?;
            let expanded = expansion.apply(&states, None, thread)?;
            states = output.apply(&expanded, Some(&states.values), thread)?;
        }
        let weights = NdTensor::from_data([texts.len(), tokens], weights);
        let [sums] = self.pooling.run(vec![weights.into(), states.values.into()], thread)?;
        Ok(NdTensor::<f32, 2>::try_from(sums)?.into_data())
    }
}

struct LayerReader<'a> {
    file: &'a Safetensors,
    architecture: Architecture,
    width: usize,
    names: [&'static str; 5],
    thread: Arc<ThreadPool>,
}

impl LayerReader<'_> {
    fn layer(&self, number: usize) -> anyhow::Result<[Dense; 4]> {
        let named = |part: &str| format!("encoder.layer.{number}.{part}");
        let [query, key, value, output, norm] =
            self.names.map(|it| named(&format!("attention.{it}")));
        let (attention_norm, output_norm) =
            (self.add_and_normalise(&norm)?, self.add_and_normalise(&named("output.LayerNorm"))?);
        let (attend, thread) = (|graph: &mut _, joined| self.attend(graph, joined), &self.thread);
        let activate = |graph: &mut GraphBuilder, it| graph.apply("Gelu", &[it]);
        Ok([
            Dense::new(self.joined(&[&query, &key, &value])?, attend, thread)?,
            Dense::new(self.joined(&[&output])?, attention_norm, thread)?,
            Dense::new(self.joined(&[&named("intermediate.dense")])?, activate, thread)?,
            Dense::new(self.joined(&[&named("output.dense")])?, output_norm, thread)?,
        ])
    }

    /// Returns the weights and the biases of some parts, each joined.
    fn joined(&self, names: &[&str]) -> anyhow::Result<(Vec<f32>, Vec<f32>)> {
        let (mut weights, mut biases) = (Vec::new(), Vec::new());
        for name in names {
            weights.append(&mut self.file.tensor(&format!("{name}.weight"))?);
            biases.append(&mut self.file.tensor(&format!("{name}.bias"))?);
        }
        Ok((weights, biases))
    }

    /// Returns what writes the sum of a value and a new input, normalised.
    fn add_and_normalise(
        &self,
        name: &str,
    ) -> anyhow::Result<impl FnOnce(&mut GraphBuilder, GraphValue) -> GraphValue + use<>> {
        let ((scale, bias), epsilon) = (self.joined(&[name])?, self.architecture.norm_epsilon);
        Ok(move |graph: &mut GraphBuilder, value| {
            let other = graph.input();
            let sum = graph.apply("Add", &[value, other]);
            let [scale, bias] = [scale, bias].map(|it| graph.floats(&[it.len()], &it));
            graph.apply_with(
                "LayerNormalization",
                &[sum, scale, bias],
                &[Float("epsilon", epsilon)],
            )
        })
    }

    /// Writes self-attention over joined queries, keys and values. Its new input is the biases.
    fn attend(&self, graph: &mut GraphBuilder, joined: GraphValue) -> GraphValue {
        let (heads, width) = (self.architecture.attention_heads as i64, self.width as i64);
        let (biases, shape) = (graph.input(), graph.ints(&[-1, 3 * heads, width / heads]));
        let by_head = graph.apply("Reshape", &[joined, shape]);
        let [queries, keys, values] =
            [(0, &[1, 0, 2]), (1, &[1, 2, 0]), (2, &[1, 0, 2])].map(|(at, order)| {
                let [start, end, axis] =
                    [at * heads, (at + 1) * heads, 1].map(|it| graph.ints(&[it]));
                let part = graph.apply("Slice", &[by_head, start, end, axis]);
                graph.apply_with("Transpose", &[part], &[Ints("perm", order)])
            });
        let damping = graph.floats(&[], &[((width / heads) as f32).sqrt().recip()]);
        let scores = graph.apply("MatMul", &[queries, keys]);
        let scores = graph.apply("Mul", &[scores, damping]);
        let scores = graph.apply("Add", &[scores, biases]);
        let attention = graph.apply_with("Softmax", &[scores], &[Int("axis", -1)]);
        let mixed = graph.apply("MatMul", &[attention, values]);
        let mixed = graph.apply_with("Transpose", &[mixed], &[Ints("perm", &[1, 0, 2])]);
        let shape = graph.ints(&[-1, width]);
        graph.apply("Reshape", &[mixed, shape])
    }
}

/// Returns MPNet's bucket for the distance between two tokens. Each direction has 16: one for each
/// distance under 8, and then two for each doubling.
fn bucket(from: usize, to: usize) -> i32 {
    let distance = from.abs_diff(to) as u32;
    let step = if distance < 8 { distance } else { ((distance * distance).ilog2() + 2).min(15) };
    step as i32 + if to > from { 16 } else { 0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn distances_fall_into_logarithmic_buckets() {
        let back = [0, 7, 8, 11, 12, 16, 23, 90, 91, 500].map(|distance| bucket(distance, 0));
        assert_eq!(back, [0, 7, 8, 8, 9, 10, 11, 14, 15, 15]);
        assert_eq!(bucket(0, 1), 17);
    }
}
