//! Texts as an encoder takes them.

/// The tokens of one text, those that open and close it included.
#[derive(Default)]
pub struct Tokens {
    pub ids: Vec<u32>,
    /// Each token's weight in the text's vector.
    pub weights: Vec<f32>,
}

impl Tokens {
    /// Gives all tokens the same weight.
    pub fn even(ids: Vec<u32>) -> Self {
        Self { weights: vec![1.0; ids.len()], ids }
    }

    /// Drops words from the end until at most so many tokens are left. The closing token stays.
    pub fn shorten(&mut self, most: usize) {
        if self.ids.len() > most.max(2) {
            let dropped = most.max(2) - 1..self.ids.len() - 1;
            self.ids.drain(dropped.clone());
            self.weights.drain(dropped);
        }
    }

    /// Shortens texts to at most so many tokens in all. Each gets an equal share, and what a short one
    /// does not need goes to the others.
    pub fn share(texts: &mut [Self], mut room: usize) {
        let mut shortest_first = Vec::from_iter(texts);
        shortest_first.sort_by_key(|text| text.ids.len());
        let count = shortest_first.len();
        for (at, text) in shortest_first.into_iter().enumerate() {
            text.shorten(room / (count - at));
            room = room.saturating_sub(text.ids.len());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_texts_give_up_their_last_words() {
        let mut texts = [9, 3, 20, 0].map(|length| Tokens::even(Vec::from_iter(0..length)));
        Tokens::share(&mut texts, 32);
        assert_eq!(texts.each_ref().map(|it| it.ids.len()), [9, 3, 20, 0]);
        Tokens::share(&mut texts, 13);
        assert_eq!(texts[2].weights.len(), 5);
        let expected = [vec![0, 1, 2, 3, 8], vec![0, 1, 2], vec![0, 1, 2, 3, 19], vec![]];
        assert_eq!(texts.map(|it| it.ids), expected);
    }
}
