//! Seeded cards and queries. Words are drawn at random, so they suit speed and not relevance.

use std::collections::HashSet;

use rand::distr::weighted::WeightedIndex;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

const WORDS: usize = 30_000;
const TAGS: usize = 2_000;
const STOP_WORDS: &str = "the of and a to in for is on with that by from as or it your an at can this all any \
    into each when about over are using";
/// Real words lead the vocabulary, because the model splits made-up ones into more tokens.
const REAL_WORDS: &str = include_str!("words.txt");

/// Items drawn with a frequency of one over their rank.
struct Zipf(Vec<String>, WeightedIndex<f64>);

impl Zipf {
    fn new(items: &[String], skipped: usize) -> Self {
        let weights = (skipped..items.len()).map(|rank| 1.0 / (rank + 1) as f64);
        Self(items[skipped..].to_vec(), WeightedIndex::new(weights).expect("positive weights"))
    }

    fn draw(&self, random: &mut StdRng, fewest: usize, most: usize) -> Vec<&str> {
        (0..random.random_range(fewest..=most))
            .map(|_| self.0[random.sample(&self.1)].as_str())
            .collect()
    }
}

/// The vocabulary is the same for every seed.
pub struct Generator {
    text: Zipf,
    content: Zipf,
    tags: Zipf,
    seed: u64,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        let random = &mut StdRng::seed_from_u64(0);
        let real: Vec<&str> = REAL_WORDS.split_whitespace().collect();
        let known = STOP_WORDS.split_whitespace().chain(real.iter().copied()).map(str::to_owned);
        let words = distinct(known.chain(std::iter::repeat_with(|| made_up_word(random))), WORDS);
        let pair = || real.sample(random, 2).copied().collect::<Vec<_>>().join("-");
        let tags = distinct(
            real.iter().map(|&word| word.to_owned()).chain(std::iter::repeat_with(pair)),
            TAGS,
        );
        let stop_words = STOP_WORDS.split_whitespace().count();
        Self {
            text: Zipf::new(&words, 0),
            content: Zipf::new(&words, stop_words),
            tags: Zipf::new(&tags, 0),
            seed,
        }
    }

    /// Card `number` is the same however many are made. Its endpoint is relative to its URL.
    pub fn card(&self, number: usize) -> Value {
        let random = &mut StdRng::seed_from_u64(self.seed << 32 | number as u64);
        let skill_count = 1 + random.random_range(0..=11).min(random.random_range(0..=11));
        let skills: Vec<Value> = (0..skill_count).map(|at| self.skill(random, at)).collect();
        let sentences: Vec<String> =
            (0..random.random_range(2..=4)).map(|_| self.sentence(random, 10, 22)).collect();
        let modes = |random: &mut StdRng| {
            ["text/plain", "application/json", "image/png"][..random.random_range(1..=3)].to_vec()
        };
        let mut card = json!({
            "name": format!("{} Agent", self.content.draw(random, 2, 2).join(" ")),
            "description": sentences.join(" "),
            "version": format!("1.{}.0", random.random_range(0..12)),
            "provider": {"organization": format!("{} Labs", self.content.draw(random, 1, 1)[0]), "url": "https://example.com"},
            "supportedInterfaces": [{"url": format!("/{number}/rpc"), "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}],
            "capabilities": {"streaming": random.random_bool(0.5), "pushNotifications": random.random_bool(0.2)},
            "defaultInputModes": modes(random),
            "defaultOutputModes": modes(random),
            "skills": skills,
        });
        if random.random_bool(0.4) {
            card["securitySchemes"] =
                json!({"token": {"httpAuthSecurityScheme": {"scheme": "Bearer"}}});
            card["securityRequirements"] = json!([{"schemes": {"token": {"list": []}}}]);
        }
        card
    }

    pub fn cards(&self, count: usize) -> Vec<String> {
        (0..count).map(|number| self.card(number).to_string()).collect()
    }

    /// Distinct queries of 1 to 3 words, in an order that makes any stretch a fair sample.
    pub fn queries(&self, count: usize) -> Vec<String> {
        let random = &mut StdRng::seed_from_u64(!self.seed);
        let mut seen = HashSet::new();
        let mut fresh = |random: &mut StdRng| {
            let length = *[1, 1, 2, 2, 3].choose(random).expect("not empty");
            std::iter::repeat_with(|| self.content.draw(random, length, length).join(" "))
                .find(|query| seen.insert(query.clone()))
        };
        let mut queries: Vec<String> = (0..count).filter_map(|_| fresh(random)).collect();
        rand::seq::SliceRandom::shuffle(&mut queries[..], random);
        queries
    }

    /// Distinct queries of 2 or 3 real words, which are too few for distinct queries of one.
    pub fn english_queries(&self, count: usize) -> Vec<String> {
        let random = &mut StdRng::seed_from_u64(!self.seed - 3);
        let real: Vec<&str> = REAL_WORDS.split_whitespace().collect();
        let query = || {
            let length = *[2, 2, 3].choose(random).expect("not empty");
            real.sample(random, length).copied().collect::<Vec<_>>().join(" ")
        };
        distinct(std::iter::repeat_with(query), count)
    }

    pub fn tasks(&self, count: usize) -> Vec<String> {
        let random = &mut StdRng::seed_from_u64(!self.seed - 1);
        (0..count).map(|_| self.sentence(random, 10, 24)).collect()
    }

    /// Sentences of the 100 words that most cards have, which are the costliest to search for.
    pub fn commonest_words(&self, seed: usize, sentences: usize, words: usize) -> String {
        let random = &mut StdRng::seed_from_u64(seed as u64);
        let mut word = |_| self.content.0[random.random_range(0..100)].as_str();
        let sentence = |_| Vec::from_iter((0..words).map(&mut word)).join(" ");
        Vec::from_iter((0..sentences).map(sentence)).join(". ")
    }

    /// The word that most cards have, of those that are searched for.
    pub fn commonest_word(&self) -> &str {
        &self.content.0[0]
    }

    pub fn tag_filters(&self, count: usize) -> Vec<&str> {
        self.tags.draw(&mut StdRng::seed_from_u64(!self.seed - 2), count, count)
    }

    fn skill(&self, random: &mut StdRng, at: usize) -> Value {
        let name = self.content.draw(random, 2, 3);
        json!({
            "id": format!("{}-{at}", name.join("-")),
            "name": name.join(" "),
            "description": self.sentence(random, 12, 28),
            "tags": self.tags.draw(random, 2, 5),
            "examples": (0..random.random_range(1..=2)).map(|_| self.sentence(random, 5, 10)).collect::<Vec<_>>(),
        })
    }

    fn sentence(&self, random: &mut StdRng, fewest: usize, most: usize) -> String {
        self.text.draw(random, fewest, most).join(" ") + "."
    }
}

fn made_up_word(random: &mut StdRng) -> String {
    let mut letter = |letters: &[u8]| char::from(*letters.choose(random).expect("not empty"));
    let syllables = if letter(b"223") == '2' { 2 } else { 3 };
    let mut word: String =
        (0..syllables).flat_map(|_| [letter(b"bcdfghjklmnprstvwz"), letter(b"aeiou")]).collect();
    word.extend([letter(b"lmnrtx"), letter(b"aiokp")]);
    word
}

fn distinct(items: impl Iterator<Item = String>, count: usize) -> Vec<String> {
    let mut seen = HashSet::new();
    items.filter(|item| seen.insert(item.clone())).take(count).collect()
}
