//! Splitting a task into its steps, by punctuation and by the words that join requests.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::index::analysis::is_stop_word;

const MAX_STEPS: usize = 8;
/// A longer task holds a document to work on, whose sentences are no steps.
const MAX_TASK_BYTES: usize = 2000;

/// Words that announce the next step, in English and some other languages.
const SEQUENCE: &str = "then|after that|затем|потом|после этого|luego|\
    dann|danach|anschließend|puis|ensuite|em seguida|poi|ثم";
/// Words that do so only at the start of a clause. They are no part of the step.
const OPENERS: &str = r"and|also|first|second|third|next|separately|afterwards?|finally|lastly";
/// Verbs that begin a request even where no article or pronoun follows them.
const VERBS: &str = "add analyse analyze ask book build buy calculate cancel check compare compose \
    convert create delete deploy download draft draw email estimate explain extract fetch find fix \
    generate get give identify look make notify order pay prepare publish put recommend remind \
    remove reserve retrieve save scan schedule see sell send set show suggest summarise summarize \
    tell translate upload verify write";
/// Words that follow a verb far more often than a noun.
const OBJECTS: &str = "a an the my our your it them me us him her these those some whether up out";
const QUESTIONS: &str = "what what's how when where which who why will can could";
/// A clause that opens so is a condition of what follows it.
const CONDITIONS: &str = "if when once before after unless since as for in on at to with given";
/// A sentence that opens so gives background, unless it also has one of [`WISHES`].
const STATEMENTS: &str = "i i'm i've i'll we we're we've our my your the it it's this that there \
    he she they hi hello hey thanks thank я мы у мой моя наш наша ich wir mein meine tengo je";
/// A sentence with one of these among its first few words gives background too.
const LINKING_VERBS: &str = "is are was were has keeps";
const WISHES: &str = "need needs want like looking please help can could should must";

/// An order to work on a text, and then that text after a colon or in quotes.
static ORDER_AND_TEXT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?ix) ^ (?<order> (?:(?:please|can|could|you)\s){0,3}
        (?: summari[sz]e | translate | review | proofread | rewrite | paraphrase | shorten | classify
            | переведи\w* | übersetze\w* | traduce | traduis\w* | résume\w* | 翻译 | 总结 )
        [^:："“«\n.?!]{0,80} )
        (?: :\s | ： | ["“«] [^"”»]{20,} ["”»] [.\s]* $ )"#;
    Regex::new(pattern).expect("the pattern is valid")
});

/// The places where a step may end.
static JOINTS: LazyLock<Regex> = LazyLock::new(|| {
    let and = "and|и|а|y|und|et|e";
    let sequence = SEQUENCE.replace(' ', r"\s");
    let pattern = format!(
        r#"(?ix) (?<quote> "[^"]*" | “[^”]*” | «[^»]*» | `[^`]*` | \([^)]*\)
            | \b(?:mrs?|ms|dr|st|vs|approx|no|г|ул|\p{{L}}\.\p{{L}}|(?:am|vom|zum|den)\s\d\d?)\.\s )
        | (?<end> (?:[.!?]*\s*\n | [.!?;]+\s | [。！？；]+ | ^) \s* (?:\d\d?[.)]\s | [-*•]\s)?
            (?:(?:{OPENERS}|{sequence}),?\s)* )
        | (?<sequence> ,?\s (?:(?:{and})\s)? (?:{sequence}) ,?\s
            | (?:,?\sand|,) \s (?:afterwards?|finally|lastly) ,?\s
            | [，、]?(?:然后|然後|接着|それから|その後|그리고) | ，(?:再|并且?|最后) | 并(?:且|把) )
        | (?<and> ,?\sand\s(?:also\s|please\s)? | ,\s(?:also\s)? )
        | (?<foreign> ,?\s(?:{and})\s )"#,
    );
    Regex::new(&pattern).expect("the pattern is valid")
});

/// Returns the order in a task that hands over a text to work on, as in "Summarise this: …". What the
/// text is about says nothing of who can do the task, and its sentences are no steps.
pub fn order_before_text(task: &str) -> Option<&str> {
    Some(ORDER_AND_TEXT.captures(task.trim())?.name("order")?.as_str().trim())
}

/// Returns the steps of a task in order, as parts of its text. There is at least one.
pub fn steps(task: &str) -> Vec<&str> {
    let mut steps: Vec<Range<usize>> = Vec::new();
    let mut background = None;
    let is_whole = task.len() > MAX_TASK_BYTES || order_before_text(task).is_some();
    for clause in if is_whole { Vec::new() } else { clauses(task) } {
        let start = background.take().unwrap_or(clause.start);
        if is_background(&task[clause.clone()]) || steps.len() == MAX_STEPS {
            background = Some(start);
        } else {
            steps.push(start..clause.end);
        }
    }
    if let Some(last) = steps.last_mut().filter(|_| background.is_some()) {
        last.end = task.len();
    }
    if steps.len() < 2 {
        return vec![task.trim()];
    }
    steps.into_iter().map(|step| task[step].trim()).collect()
}

fn clauses(task: &str) -> Vec<Range<usize>> {
    let (mut clauses, mut start) = (Vec::new(), 0);
    for found in JOINTS.captures_iter(task) {
        let (joint, is) = (found.get_match().range(), |name| found.name(name).is_some());
        let (before, after) = (words(&task[start..joint.start]), words(&task[joint.end..]));
        let has_comma = task[start..joint.start].contains(',');
        let is_condition = !has_comma && before.first().is_some_and(|it| has(CONDITIONS, it));
        let is_cut = is("end")
            || is("sequence") && !is_condition && size(&task[start..joint.start]) > 1
            || is("and") && !is_condition && before.len() > 1 && is_request(&after)
            || is("foreign") && !has_comma && before.len() > 2 && after.len() > 2;
        if is_cut {
            let question_marks = task[joint.clone()].bytes().take_while(|&it| it == b'?').count();
            clauses.push(start..joint.start + question_marks);
            start = joint.end;
        }
    }
    clauses.push(start..task.len());
    clauses.retain(|clause| task[clause.clone()].contains(char::is_alphanumeric));
    clauses
}

/// Returns whether some words open with an order or a question.
fn is_request(words: &[String]) -> bool {
    let [first, second, ..] = words else { return false };
    let is_inflected = ["s", "ing", "ed", "ly"].iter().any(|ending| first.ends_with(ending));
    let may_be_verb = first.is_ascii() && !is_stop_word(first) && !is_inflected;
    has(VERBS, first)
        || may_be_verb && has(OBJECTS, second) && !["but", "like", "without"].contains(&&**first)
        || has(QUESTIONS, first) && first != "which" && first != "who" && words.len() > 3
}

fn is_background(clause: &str) -> bool {
    let words = words(clause);
    let is_linked = || words.iter().take(4).skip(1).any(|word| has(LINKING_VERBS, word));
    let is_statement = words.first().is_some_and(|first| {
        has(STATEMENTS, first)
            || is_linked()
                && !is_request(&words)
                && !has(CONDITIONS, first)
                && !has(QUESTIONS, first)
    });
    let is_wish = clause.ends_with('?') || words.iter().any(|word| has(WISHES, word));
    size(clause) < 2 || clause.trim_end().ends_with(':') || is_statement && !is_wish
}

/// Counts words, and in a script without spaces, pairs of characters.
fn size(text: &str) -> usize {
    text.split_whitespace().count().max(text.chars().filter(|&c| c > '\u{2E80}').count() / 2)
}

fn words(text: &str) -> Vec<String> {
    let bare = text.split_whitespace().map(|it| it.trim_matches(|c: char| !c.is_alphanumeric()));
    bare.take(40).map(|word| word.to_lowercase().replace('’', "'")).collect()
}

fn has(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn each_request_is_a_step() {
        for (task, expected) in [
            ("Book a flight and then find a hotel", "Book a flight|find a hotel"),
            ("Scan it, shorten the text and email Bo", "Scan it|shorten the text|email Bo"),
            (
                "1. Lint the code. 2. If it's clean, ship it.",
                "Lint the code|If it's clean, ship it.",
            ),
            ("To do:\n- buy milk\n- call a taxi", "To do:\n- buy milk|call a taxi"),
            (
                "I fly on Monday. Will it rain? Get a taxi. Thanks",
                "I fly on Monday. Will it rain?|Get a taxi. Thanks",
            ),
            (
                "First get a taxi. After that, book a room. Finally, pay",
                "get a taxi|book a room. Finally, pay",
            ),
            ("Найди отель, а потом переведи договор", "Найди отель|переведи договор"),
            ("查询北京的天气，然后预订酒店", "查询北京的天气|预订酒店"),
        ] {
            assert_eq!(steps(task).join("|"), expected);
        }
    }

    #[test]
    fn one_request_stays_whole() {
        for task in [
            "Find and book flights and hotels in Oslo, Bergen and Bodø",
            "Our cloud bill has doubled. Which machines can we drop?",
            "Translate \"Stop. Then turn left and find the door\" for Dr. Lee",
            "Model calls are eating our budget. Is there a cheaper host?",
            "If the build fails then roll it back",
            "Convert 2.5 kg, e.g. to pounds",
            "Wie ist das Wetter am 3. Mai in Berlin?",
            "Какая погода в г. Москва завтра?",
            "Translate to Chinese: Will it rain tomorrow? Where is my parcel?",
        ] {
            assert_eq!(steps(task), [task]);
        }
    }

    #[test]
    fn a_text_to_work_on_is_no_part_of_the_order() {
        for (task, order) in [
            (
                "Please summarise this article: Storms hit Oslo.",
                Some("Please summarise this article"),
            ),
            ("Review this code:\ndef add(a, b)", Some("Review this code")),
            ("Proofread \"The euro fell against the dollar\".", Some("Proofread")),
            ("Translate \"good morning\" into French", None),
            ("Find this: a cheap flight to Oslo", None),
            ("Summarise https://example.com at 10:30", None),
        ] {
            assert_eq!(order_before_text(task), order, "{task}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_task_has_a_few_steps(task in "x(\\PC|[.,?\n ]| and get it| then |然后){0,60}") {
            let found = steps(&task);
            prop_assert!((1..=MAX_STEPS).contains(&found.len()));
            prop_assert!(found.iter().all(|step| !step.is_empty() && task.contains(step)));
        }
    }
}
