//! Self-attention within one text.

use rten_simd::SimdOp;
use rten_tensor::NdTensorView;
use rten_vecmath::Softmax;

use super::linear_map::add_product;

/// The attention of one text, which is laid out once for all layers.
pub struct Attention {
    pub tokens: usize,
    heads: usize,
    /// For each head, what is added to the score of each pair of tokens.
    biases: Vec<f32>,
}

impl Attention {
    /// Only MPNet has `distance_biases`: for each bucket of distances between tokens, each head's.
    pub fn new(tokens: usize, heads: usize, distance_biases: Option<&[f32]>) -> Self {
        let biases = distance_biases.map_or_else(
            || vec![0.0; heads * tokens * tokens],
            |table| {
                let pairs = (0..tokens * tokens).map(|pair| bucket(pair / tokens, pair % tokens));
                let buckets = &Vec::from_iter(pairs);
                let of_head = |head| buckets.iter().map(move |bucket| table[bucket * heads + head]);
                (0..heads).flat_map(of_head).collect()
            },
        );
        Self { tokens, heads, biases }
    }

    /// Takes the text's queries, keys and values, and writes each token's mix of the values.
    pub fn attend(&self, inputs: [&[f32]; 3], mixed: &mut [f32]) -> anyhow::Result<()> {
        let (tokens, width) = (self.tokens, mixed.len() / self.tokens);
        let size = width / self.heads;
        let (mut scores, mut of_head) = (self.biases.clone(), vec![0.0; tokens * size]);
        for (head, scores) in scores.chunks_exact_mut(tokens * tokens).enumerate() {
            let [queries, keys, values] = inputs.map(|rows| &rows[head * size..]);
            let queries =
                NdTensorView::from_slice_with_strides([tokens, size], queries, [width, 1])?;
            let keys = NdTensorView::from_slice_with_strides([size, tokens], keys, [1, width])?;
            let values = NdTensorView::from_slice_with_strides([tokens, size], values, [width, 1])?;
            add_product(scores, [queries, keys], (size as f32).sqrt().recip())?;
            for row in scores.chunks_exact_mut(tokens) {
                Softmax::new_mut(row).dispatch();
            }
            of_head.fill(0.0);
            let shares = NdTensorView::from_data([tokens, tokens], &*scores);
            add_product(&mut of_head, [shares, values], 1.0)?;
            for (row, part) in mixed.chunks_exact_mut(width).zip(of_head.chunks_exact(size)) {
                row[head * size..][..size].copy_from_slice(part);
            }
        }
        Ok(())
    }
}

/// Returns MPNet's bucket for the distance between two tokens. Each direction has 16: one for each
/// distance under 8, and then two for each doubling.
fn bucket(from: usize, to: usize) -> usize {
    let distance = from.abs_diff(to);
    let logarithm = || ((distance * distance).ilog2() as usize + 2).min(15);
    let step = if distance < 8 { distance } else { logarithm() };
    step + if to > from { 16 } else { 0 }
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

    #[test]
    fn each_head_takes_the_values_of_the_tokens_that_its_query_fits() {
        // Two tokens, and two heads of one number each. A query of zero fits both alike.
        let inputs = [[9.0, 0.0, -9.0, 9.0], [-9.0, 9.0, 9.0, -9.0], [1.0, 2.0, 3.0, 4.0]];
        let mut mixed = [0.0; 4];
        Attention::new(2, 2, None).attend(inputs.each_ref().map(|it| &it[..]), &mut mixed).unwrap();
        assert_eq!(mixed.map(f32::round), [3.0, 3.0, 1.0, 2.0]);
    }
}
