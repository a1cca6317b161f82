//! Finding the other parties' agents that resemble one, in time that does not grow with the catalog.

use std::cell::LazyCell;

use foldhash::{HashMap, HashMapExt};

use super::corpus::{Corpus, IndexedAgent};
use super::hash::{fingerprint, fingerprint_of};
use super::overlap::{Wording, may_overlap, rarity, terms_of};
use super::search_index::Index;
use super::slots::{KeyedSlots, Slot};
use crate::model::Audience;
use crate::model::search::{Compared, Comparison, Repeats, Resemblance};

/// The rarest words of an agent are looked up until so many uses of them are read.
const POSTINGS_READ: u32 = 2000;
/// So many words are looked up even past that, so that a crowd of copies hides no further one.
const LEAST_TERMS: usize = 2;
const MOST_POSTINGS_OF_A_TERM: u32 = 50_000;
/// How many of the agents that share the most are compared word by word.
const COMPARED_BY_TEXT: usize = 12;
/// How many agents are taken from under one name or endpoint, and how many are looked at for that.
const COMPARED_BY_KEY: usize = 16;
const READ_BY_KEY: usize = 2000;

impl Index {
    /// Compares each agent with the rest. One that the index does not hold gives none. It blocks.
    pub fn compare(&self, ids: &[String]) -> Vec<Option<Comparison>> {
        let compare = |id: &String| {
            let corpus = &self.corpus.read();
            corpus.find(id).map(|slot| comparison(corpus, slot))
        };
        ids.iter().map(compare).collect()
    }

    /// Returns a hash of all that a comparison reads of an agent, if the index holds it.
    pub fn comparison_fingerprint(&self, id: &str) -> Option<i64> {
        let corpus = &self.corpus.read();
        corpus.find(id).map(|slot| describe(corpus.agent(slot)).fingerprint)
    }
}

fn describe(agent: &IndexedAgent) -> Compared {
    let is_official = agent.is_official;
    let mut fingerprint = fingerprint_of(&(agent.wording, agent.site, &agent.claims, is_official));
    // Left out where it has neither, as the operator's `distinct` marks are stored with this number.
    if agent.team.is_some() || agent.audience != Audience::Everyone {
        fingerprint ^= fingerprint_of(&(agent.team, &agent.audience));
    }
    Compared { id: agent.id.to_string(), fingerprint: fingerprint as i64, is_official }
}

fn comparison(corpus: &Corpus, slot: Slot) -> Comparison {
    let agent = corpus.agent(slot);
    let (keys, index) = (&agent.claims, &corpus.copies);
    let is_foreign = |other: &Slot| agent.is_comparable_to(corpus.agent(*other));
    let under = |table: &KeyedSlots, key: u64| -> Vec<Slot> {
        table.get(key).take(READ_BY_KEY).filter(is_foreign).take(COMPARED_BY_KEY).collect()
    };
    let terms = terms_of(agent);
    let mut others = sharing_rare_words(corpus, agent, &terms);
    others.retain(|&other| may_overlap(&terms, &terms_of(corpus.agent(other))));
    others.extend(keys.name.into_iter().flat_map(|key| under(&index.by_name, key)));
    others.extend(
        keys.borrowed_endpoint.into_iter().flat_map(|key| under(&index.by_own_endpoint, key)),
    );
    others
        .extend(keys.own_endpoints.iter().flat_map(|&key| under(&index.by_borrowed_endpoint, key)));
    others.extend(corpus.original_of(slot).chain(corpus.namesake_of(slot)).filter(is_foreign));
    others.sort_unstable();
    others.dedup();

    let wording = LazyCell::new(|| Wording::of(agent, corpus));
    let resemblance = |other: Slot| {
        let other = corpus.agent(other);
        let others_wording = Wording::of(other, corpus);
        let relation =
            |later: (&IndexedAgent, &Wording), earlier: (&IndexedAgent, &Wording)| Repeats {
                text: later.1.repeats(earlier.1, corpus),
                endpoint: later.0.claims.borrows_from(&earlier.0.claims),
            };
        let (own, others) = ((&**agent, &*wording), (&**other, &others_wording));
        let (taken, given) = (relation(own, others), relation(others, own));
        let has_same_name = keys.name.is_some() && keys.name == other.claims.name;
        let is_alike = has_same_name || taken != Repeats::default() || given != Repeats::default();
        is_alike.then(|| {
            let is_shared = |term: &u32| others_wording.terms.binary_search(term).is_ok();
            let shared_words = hashes_of(terms.iter().copied().filter(is_shared), corpus);
            Resemblance { other: describe(other), taken, given, shared_words, has_same_name }
        })
    };
    Comparison {
        agent: describe(agent),
        updated_at: agent.updated_at,
        name_hash: keys.name.unwrap_or_default() as i64,
        word_hashes: hashes_of(terms.iter().copied(), corpus),
        resemblances: others.into_iter().filter_map(resemblance).collect(),
    }
}

/// Returns hashes of some terms, in order. Unlike their numbers, these are the same on every node.
fn hashes_of(terms: impl Iterator<Item = u32>, corpus: &Corpus) -> Vec<u32> {
    let mut hashes: Vec<u32> =
        terms.map(|term| fingerprint(&**corpus.terms.text(term)) as u32).collect();
    hashes.sort_unstable();
    hashes
}

/// Returns the agents of other sites, and no copies, that share the most of an agent's rare words.
fn sharing_rare_words(corpus: &Corpus, agent: &IndexedAgent, terms: &[u32]) -> Vec<Slot> {
    let mut shared = HashMap::<Slot, (usize, f32)>::with_capacity(POSTINGS_READ as usize);
    for term in rarest_shared_terms(corpus, terms) {
        let weight = rarity(term, corpus);
        for slot in corpus.inverted.agents(term).filter(|&it| !corpus.copies.copies.contains(it)) {
            let (count, sum) = shared.entry(slot).or_default();
            (*count, *sum) = (*count + 1, *sum + weight);
        }
    }
    // Against its length, so that very long cards, which share some words with any, crowd nobody out.
    let scored = shared.into_iter().filter(|(_, (count, _))| *count >= LEAST_TERMS).filter_map(
        |(slot, (_, sum))| {
            let other = corpus.agent(slot);
            agent.is_comparable_to(other).then(|| (slot, sum * sum / other.posting_count as f32))
        },
    );
    corpus.highest(scored, COMPARED_BY_TEXT)
}

fn rarest_shared_terms(corpus: &Corpus, terms: &[u32]) -> Vec<u32> {
    let uses = |term: u32| corpus.terms.uses()[term as usize];
    let is_useful = |&term: &u32| (2..=MOST_POSTINGS_OF_A_TERM).contains(&uses(term));
    let mut terms: Vec<u32> = terms.iter().copied().filter(is_useful).collect();
    terms.sort_unstable_by_key(|&term| (uses(term), corpus.terms.text(term)));
    let mut read = 0;
    let is_affordable = |&&term: &&u32| {
        read += uses(term);
        read <= POSTINGS_READ
    };
    let affordable = terms.iter().take_while(is_affordable).count();
    terms.truncate(affordable.max(LEAST_TERMS));
    terms
}
