//! A whole encoder: from token ids to one vector for each text.

use rten_simd::{SimdOp, SimdUnaryOp};
use rten_vecmath::{Gelu, Normalize, NormalizeOptions, Sum, SumSquareSub};

use super::attention::Attention;
use super::dense::{Activations, Dense};
use super::linear_map::weighted_sum;
use super::tokens::Tokens;
use super::weights::ModelWeights;

const WORDS: &str = "embeddings.word_embeddings.weight";
const POSITIONS: &str = "embeddings.position_embeddings.weight";
const TOKEN_TYPES: &str = "embeddings.token_type_embeddings.weight";
/// Only MPNet has it, and it has no token types.
const DISTANCE_BIASES: &str = "encoder.relative_attention_bias.weight";
/// The states of more tokens would not stay in the processor's cache.
const TOKENS_A_BATCH: usize = 96;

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
    pub quantization: Quantization,
}

/// Which states share a range when they are rounded to bytes.
#[derive(Clone, Copy)]
pub enum Quantization {
    EachToken,
    /// As in a model that ONNX Runtime has quantized.
    EachText,
}

/// A loaded BERT, XLM-RoBERTa or MPNet.
pub struct Encoder {
    /// Words and positions are read from it for each text.
    weights: Box<dyn ModelWeights>,
    architecture: Architecture,
    width: usize,
    token_type: Vec<f32>,
    distance_biases: Option<Vec<f32>>,
    first_norm: LayerNorm,
    layers: Vec<EncoderLayer>,
}

struct EncoderLayer {
    query: Dense,
    key: Dense,
    value: Dense,
    attention_output: Dense,
    attention_norm: LayerNorm,
    expansion: Dense,
    output: Dense,
    output_norm: LayerNorm,
}

impl Encoder {
    /// Reads a model's layers.
    pub fn load(
        architecture: Architecture,
        weights: impl ModelWeights + 'static,
    ) -> anyhow::Result<Self> {
        let mut weights: Box<dyn ModelWeights> = Box::new(weights);
        let (width, epsilon) = (weights.rows(WORDS, 0..1)?.len(), architecture.norm_epsilon);
        let distance_biases = weights.tensor(DISTANCE_BIASES)?;
        let (names, token_type) = match distance_biases {
            Some(_) => (MPNET_NAMES, vec![0.0; width]),
            None => (BERT_NAMES, weights.rows(TOKEN_TYPES, 0..1)?),
        };
        let first_norm = LayerNorm::load(&*weights, "embeddings.LayerNorm", epsilon)?;
        let layer = |number| EncoderLayer::load(&mut *weights, number, names, epsilon);
        let layers = (0..architecture.layers).map(layer).collect::<Result<_, _>>()?;
        Ok(Self { weights, architecture, width, token_type, distance_biases, first_norm, layers })
    }

    /// Returns for each text the weighted sum of its tokens' last states, which is empty if it has no
    /// token. Short texts cost less together than each alone, because the weights are read once.
    pub fn encode(&self, texts: &[Tokens]) -> anyhow::Result<Vec<Vec<f32>>> {
        let (mut vectors, mut batch, mut tokens) = (Vec::new(), Vec::new(), 0);
        let mut waiting = texts.iter().filter(|text| !text.ids.is_empty()).peekable();
        while let Some(text) = waiting.next() {
            batch.push(text);
            tokens += text.ids.len();
            if waiting.peek().is_none_or(|next| tokens + next.ids.len() > TOKENS_A_BATCH) {
                vectors.append(&mut self.encode_batch(&std::mem::take(&mut batch))?);
                tokens = 0;
            }
        }
        let mut vectors = vectors.into_iter();
        let of_text = |text: &Tokens| text.ids.first().and_then(|_| vectors.next());
        Ok(texts.iter().map(of_text).map(Option::unwrap_or_default).collect())
    }

    fn encode_batch(&self, texts: &[&Tokens]) -> anyhow::Result<Vec<Vec<f32>>> {
        let Architecture { attention_heads, quantization, .. } = self.architecture;
        let lengths = texts.iter().map(|text| text.ids.len());
        let attention =
            |tokens| Attention::new(tokens, attention_heads, self.distance_biases.as_deref());
        let attentions = Vec::from_iter(lengths.clone().map(attention));
        let groups = match quantization {
            Quantization::EachToken => vec![1; lengths.sum()],
            Quantization::EachText => lengths.collect(),
        };
        let mut states = self.first_states(texts)?;
        for layer in &self.layers {
            states = layer.apply(&states, &attentions, &groups)?;
        }
        let mut rest = &states[..];
        let pooled = |text: &&Tokens| {
            let own;
            (own, rest) = rest.split_at(text.ids.len() * self.width);
            Ok(weighted_sum(own, &text.weights)?)
        };
        texts.iter().map(pooled).collect()
    }

    fn first_states(&self, texts: &[&Tokens]) -> anyhow::Result<Vec<f32>> {
        let (mut states, first) = (Vec::new(), self.architecture.first_position);
        for text in texts {
            let positions = self.weights.rows(POSITIONS, first..first + text.ids.len())?;
            for (&id, position) in text.ids.iter().zip(positions.chunks_exact(self.width)) {
                let word = self.weights.rows(WORDS, id as usize..id as usize + 1)?;
                states.extend(
                    (0..self.width).map(|at| word[at] + self.token_type[at] + position[at]),
                );
            }
        }
        Ok(self.first_norm.apply(states))
    }
}

impl EncoderLayer {
    fn load(
        weights: &mut dyn ModelWeights,
        number: usize,
        names: [&str; 5],
        epsilon: f32,
    ) -> anyhow::Result<Self> {
        let named = |part: &str| format!("encoder.layer.{number}.{part}");
        let [query, key, value, output, norm] = names.map(|it| named(&format!("attention.{it}")));
        let attention_norm = LayerNorm::load(weights, &norm, epsilon)?;
        let output_norm = LayerNorm::load(weights, &named("output.LayerNorm"), epsilon)?;
        let mut dense = |name: String| {
            anyhow::Ok(Dense::new(
                weights.take_matrix(&name)?,
                weights.required(&(name + ".bias"))?,
            ))
        };
        Ok(Self {
            query: dense(query)?,
            key: dense(key)?,
            value: dense(value)?,
            attention_output: dense(output)?,
            attention_norm,
            expansion: dense(named("intermediate.dense"))?,
            output: dense(named("output.dense"))?,
            output_norm,
        })
    }

    /// `groups` says which states are quantized together.
    fn apply(
        &self,
        states: &[f32],
        texts: &[Attention],
        groups: &[usize],
    ) -> anyhow::Result<Vec<f32>> {
        let (quantized, width) =
            (|it: &[f32]| Activations::of(it, groups), self.output_norm.bias.len());
        let input = quantized(states);
        let (queries, keys) = (self.query.apply(&input, None)?, self.key.apply(&input, None)?);
        let (values, mut mixed) = (self.value.apply(&input, None)?, vec![0.0; states.len()]);
        let mut own = 0..0;
        for text in texts {
            own = own.end..own.end + text.tokens * width;
            let inputs = [&queries, &keys, &values].map(|all| &all[own.clone()]);
            text.attend(inputs, &mut mixed[own.clone()])?;
        }
        let attended = self.attention_output.apply(&quantized(&mixed), Some(states))?;
        let attended = self.attention_norm.apply(attended);
        let mut expanded = self.expansion.apply(&quantized(&attended), None)?;
        Gelu {}.map_mut(&mut expanded);
        Ok(self.output_norm.apply(self.output.apply(&quantized(&expanded), Some(&attended))?))
    }
}

struct LayerNorm {
    scale: Vec<f32>,
    bias: Vec<f32>,
    epsilon: f32,
}

impl LayerNorm {
    fn load(weights: &dyn ModelWeights, name: &str, epsilon: f32) -> anyhow::Result<Self> {
        let scale = weights.required(&format!("{name}.weight"))?;
        Ok(Self { scale, bias: weights.required(&format!("{name}.bias"))?, epsilon })
    }

    fn apply(&self, mut states: Vec<f32>) -> Vec<f32> {
        for state in states.chunks_exact_mut(self.bias.len()) {
            let mean = Sum::new(state).dispatch() / state.len() as f32;
            let variance = SumSquareSub::new(state, mean).dispatch() / state.len() as f32;
            let options = NormalizeOptions {
                pre_scale_bias: mean,
                scale: (variance + self.epsilon).sqrt().recip(),
                element_scale: Some(&self.scale),
                bias: 0.0,
                element_bias: Some(&self.bias),
            };
            Normalize::new_mut(state, options).dispatch();
        }
        states
    }
}
