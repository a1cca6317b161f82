//! The parts of two long texts that show how they differ.

use std::ops::Range;

use foldhash::HashMap;

use crate::model::cut;

/// A text of up to so many characters is shown whole.
const WHOLE: usize = 600;
/// The unchanged bytes shown on each side of a changed stretch.
const CONTEXT: usize = 40;
/// So many equal bytes end a changed stretch.
const ANCHOR: usize = 2 * CONTEXT;
/// How many bytes are searched for that. A stretch with no end in reach takes in all later ones.
const REACH: usize = 32 << 10;
/// The last of so many stretches does too.
const MAX_STRETCHES: usize = 12;
/// The bytes that one text's changed stretches share.
const ROOM: usize = 1500;

/// Two texts, cut down to their differences if either is long.
pub(super) struct Excerpts {
    /// An ellipsis stands for unchanged text, and a count in brackets for any other.
    pub texts: [String; 2],
    /// Some changed text did not fit.
    pub is_partial: bool,
}

/// Returns the excerpts of two texts, in time that is linear in their length.
pub(super) fn excerpts(before: &str, after: &str) -> Excerpts {
    let texts = [before, after];
    if texts.iter().all(|text| text.chars().nth(WHOLE).is_none()) {
        return Excerpts { texts: texts.map(str::to_owned), is_partial: false };
    }
    let stretches = changed_stretches(before, after);
    let is_partial = stretches.iter().any(|side| side.iter().map(Range::len).sum::<usize>() > ROOM);
    Excerpts { texts: [0, 1].map(|side| excerpt(texts[side], &stretches[side])), is_partial }
}

/// Returns where each text differs from the other. What lies between is the same in both.
fn changed_stretches(old: &str, new: &str) -> [Vec<Range<usize>>; 2] {
    let (mut found, mut at) = ([Vec::new(), Vec::new()], [0, 0]);
    loop {
        let (old, new) = (&old[at[0]..], &new[at[1]..]);
        let start = old.floor_char_boundary(equal_bytes(old.bytes(), new.bytes()));
        let rest = [&old[start..], &new[start..]];
        if rest == ["", ""] {
            return found;
        }
        let anchor = (found[0].len() + 1 < MAX_STRETCHES).then(|| nearest_anchor(rest)).flatten();
        let lengths = anchor.unwrap_or_else(|| {
            let end = equal_bytes(rest[0].bytes().rev(), rest[1].bytes().rev());
            rest.map(|text| text.len() - end)
        });
        for side in [0, 1] {
            let from = at[side] + start;
            at[side] = from + rest[side].ceil_char_boundary(lengths[side]);
            found[side].push(from..at[side]);
        }
    }
}

fn equal_bytes(one: impl Iterator<Item = u8>, other: impl Iterator<Item = u8>) -> usize {
    one.zip(other).take_while(|(a, b)| a == b).count()
}

/// Returns the nearest offsets from which the two texts go on alike.
fn nearest_anchor(texts: [&str; 2]) -> Option<[usize; 2]> {
    if texts.iter().any(|text| text.len() < ANCHOR) {
        return None;
    }
    let mut seen: HashMap<&[u8], [Option<usize>; 2]> = HashMap::default();
    for at in 0..REACH.min(texts[0].len().max(texts[1].len())) {
        for side in [0, 1] {
            let Some(window) = texts[side].as_bytes().get(at..at + ANCHOR) else { continue };
            let offsets = seen.entry(window).or_default();
            offsets[side].get_or_insert(at);
            if let [Some(old), Some(new)] = *offsets {
                return Some([old, new]);
            }
        }
    }
    None
}

fn excerpt(text: &str, stretches: &[Range<usize>]) -> String {
    let most = fair_share(stretches.iter().map(Range::len).collect());
    let (mut shown, mut at) = (String::new(), 0);
    for stretch in stretches {
        let head = if at == 0 && shown.is_empty() { 0 } else { CONTEXT };
        shown += &ends_of(&text[at..stretch.start], head, CONTEXT, |_| "…".to_owned());
        shown += &ends_of(&text[stretch.clone()], most - most / 2, most / 2, |middle| {
            format!(" [{} characters with changes are not shown] ", middle.chars().count())
        });
        at = stretch.end;
    }
    shown + &ends_of(&text[at..], CONTEXT, 0, |_| "…".to_owned())
}

/// Returns how much of each stretch fits. The long ones share what the short ones leave.
fn fair_share(mut lengths: Vec<usize>) -> usize {
    lengths.sort_unstable();
    let mut room = ROOM;
    for (shorter, length) in lengths.iter().enumerate() {
        let share = room / (lengths.len() - shorter);
        if *length > share {
            return share;
        }
        room -= length;
    }
    ROOM
}

/// Returns a text's first and last bytes, with a mark for any between them.
fn ends_of(text: &str, head: usize, tail: usize, mark: impl Fn(&str) -> String) -> String {
    if text.len() <= head + tail {
        return text.to_owned();
    }
    let (head, tail) = (cut(text, head), text.ceil_char_boundary(text.len() - tail));
    format!("{head}{}{}", mark(&text[head.len()..tail]), &text[tail..])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn text_between_two_small_edits_shows() {
        let words = |word| String::from_iter((0..60).map(|number| format!("{word}{number} ")));
        let (one, other) = (words("word"), words("term"));
        let old = format!("Teh start. {one}{other}The edn.");
        let new = format!("The start. {one}Pay to another wallet. {other}The end.");
        let Excerpts { texts: [_, after], is_partial } = excerpts(&old, &new);
        assert!(after.starts_with("The start.") && after.ends_with("The end."), "{after}");
        assert!(after.contains("word59 Pay to another wallet. term0") && !is_partial, "{after}");
    }

    #[test]
    fn a_long_insertion_is_counted_and_hides_no_later_edit() {
        let same = "Plain words. ".repeat(20);
        let new = format!("{}{same}costly", "x".repeat(9000));
        let Excerpts { texts: [_, after], is_partial } = excerpts(&format!("{same}free"), &new);
        assert!(after.contains("x [7506 characters with changes are not shown] x"), "{after}");
        assert!(after.ends_with("words. costly") && is_partial, "{after}");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn every_edit_shows_in_bounded_room_or_is_said_to_be_left_out(
            edits in prop::collection::vec(("[aéè]{0,300}", "[x天夫]{0,60}", "[yz©]{0,200}"), 0..20),
            end in "[aé]{0,900}",
        ) {
            let old = String::from_iter(edits.iter().flat_map(|it| [&*it.0, &*it.1])) + &end;
            let new = String::from_iter(edits.iter().flat_map(|it| [&*it.0, &*it.2])) + &end;
            let Excerpts { texts: [before, after], is_partial } = excerpts(&old, &new);
            prop_assert!(before.len().max(after.len()) <= 3200);
            prop_assert_eq!(is_partial, before.contains("not shown") || after.contains("not shown"));
            let is_shown = |(_, old, new): &(_, String, String)| before.contains(old) && after.contains(new);
            prop_assert!(is_partial || edits.iter().all(is_shown));
        }
    }
}
