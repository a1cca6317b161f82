//! Splitting a query into sentences, because a request often holds several tasks.

const MAX_SENTENCES: usize = 8;
const FEWEST_WORDS: usize = 4;

/// Splits a text into sentences. One too short to be a task joins its neighbour, as do those beyond
/// the limit.
pub fn sentences(text: &str) -> Vec<&str> {
    let (mut cuts, mut words, mut previous) = (vec![0], 0, ' ');
    for (at, c) in text.char_indices() {
        words += usize::from(previous.is_whitespace() && !c.is_whitespace());
        let is_end = c == '\n' || c.is_whitespace() && matches!(previous, '.' | '?' | '!' | ';');
        if is_end && words >= FEWEST_WORDS {
            cuts.push(at);
            words = 0;
        }
        // A sentence may end inside a quotation or brackets.
        if previous.is_whitespace() || !matches!(c, '"' | '\'' | '”' | '’' | ')') {
            previous = c;
        }
    }
    if words < FEWEST_WORDS && cuts.len() > 1 {
        cuts.pop();
    }
    let stride = cuts.len().div_ceil(MAX_SENTENCES);
    let cuts: Vec<usize> = cuts.into_iter().step_by(stride).chain([text.len()]).collect();
    cuts.windows(2).map(|pair| text[pair[0]..pair[1]].trim()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_sentences_join_a_neighbour() {
        assert_eq!(
            sentences("Hi! Look up the word \"ouch.\" Convert 2.5 kg to pounds. Thank you."),
            ["Hi! Look up the word \"ouch.\"", "Convert 2.5 kg to pounds. Thank you."]
        );
    }

    #[test]
    fn a_long_request_loses_no_text() {
        let text = "Do this small thing. ".repeat(50);
        let found = sentences(&text);
        assert!(found.len() <= MAX_SENTENCES);
        assert_eq!(found.join(" "), text.trim());
    }
}
