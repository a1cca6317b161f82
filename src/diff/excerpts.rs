//! The parts of two long texts that show how they differ.

/// A text of up to so many characters is shown whole.
const WHOLE: usize = 600;
/// The unchanged characters shown on each side of an edit.
const CONTEXT: usize = 60;

/// Returns both texts, cut down to their difference if either is long. An ellipsis marks each cut.
pub(super) fn excerpts(before: &str, after: &str) -> [String; 2] {
    let [old, new] = [before, after].map(|text| text.chars().collect::<Vec<_>>());
    if old.len().max(new.len()) <= WHOLE {
        return [before.to_owned(), after.to_owned()];
    }
    let start = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let ends = old[start..].iter().rev().zip(new[start..].iter().rev());
    let end = ends.take_while(|(a, b)| a == b).count();
    let (cut_start, cut_end) = (start.saturating_sub(CONTEXT), end.saturating_sub(CONTEXT));
    [old, new].map(|text| {
        let shown = &text[cut_start..text.len() - cut_end];
        let (head, tail) = match shown.len() > WHOLE {
            true => (&shown[..WHOLE / 2], &shown[shown.len() - WHOLE / 2..]),
            false => (shown, &[][..]),
        };
        let mark = |cut: usize| if cut > 0 { &['…'][..] } else { &[] };
        [mark(cut_start), head, mark(tail.len()), tail, mark(cut_end)]
            .into_iter()
            .flatten()
            .collect()
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn an_edit_at_any_depth_shows_in_bounded_room(
            start in "[aé]{0,900}", old in "[x天]{0,700}", new in "[yz]{1,700}", end in "[aé]{0,900}",
        ) {
            let [before, after] = excerpts(&format!("{start}{old}{end}"), &format!("{start}{new}{end}"));
            prop_assert_ne!(&before, &after);
            prop_assert!(before.chars().count().max(after.chars().count()) <= WHOLE + 3);
            prop_assert!(new.len() > WHOLE - 2 * CONTEXT || after.contains(&new));
        }
    }
}
