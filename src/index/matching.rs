//! The second step of a search: which agents match, and which of them are worth scoring in full.

use foldhash::HashSet;

use super::corpus::{Admitted, Corpus};
use super::embedding::{Embedding, QueryVector};
use super::near::NearMatches;
use super::query::QueryPlan;
use super::slots::{Slot, Slots};

/// How many agents are scored in full for the whole query, by words and again by vectors.
const SHORTLIST: usize = 50;
const SHORTLIST_OF_SENTENCE: usize = 15;
/// How many more join it from other sites, when one site has most of it.
const SHORTLIST_OF_OTHER_SITES: usize = 15;
/// How many skills of large agents are scored in full, counted once for each part of the query.
const SKILLS_SCORED: usize = 40_000;
/// Where no match need be counted, the rarest terms are read until they have so many uses.
const USES_READ: usize = 200_000;
/// How many of the best keyword hits lend their vectors to a query of unknown words.
const FEEDBACK_HITS: usize = 5;
/// Two skills on one subject are nearer to each other than a few words are to either.
const FEEDBACK_LENGTH: f32 = 0.6;

/// What a query finds among the admitted agents, before anything is scored in full.
pub struct Matches {
    /// The corpus's number for each of the plan's terms.
    pub terms: Vec<Option<u32>>,
    /// The agents that have a term of the query.
    pub keyword_hits: Slots,
    pub near: NearMatches,
    /// Each slot's score by impacts alone, whether it is admitted or not.
    pub rough_scores: Vec<f32>,
    /// The agents that the query names, each with what that adds to its score.
    pub named: Vec<(Slot, f32)>,
    /// The likeliest agents by words, by vectors and by name.
    pub shortlist: Vec<Slot>,
    /// Stands in for the vector of a query whose words the model does not know.
    pub feedback: Option<QueryVector>,
}

impl Matches {
    /// Looks a plan up in the inverted index, the vectors and the names.
    pub fn find(corpus: &Corpus, plan: &QueryPlan, admitted: &Admitted) -> Self {
        let among = &admitted.slots;
        let mut matches = Self {
            terms: plan.terms.iter().map(|term| corpus.terms.find(term)).collect(),
            keyword_hits: Slots::default(),
            near: NearMatches::default(),
            rough_scores: Vec::new(),
            named: plan.named(corpus, &admitted.visible),
            shortlist: Vec::new(),
            feedback: None,
        };
        matches.named.retain(|&(slot, _)| among.contains(slot));
        if plan.is_jargon {
            // What the words mean must not depend on the filters.
            let by_words = matches.best_by_words(corpus, plan, 0, &admitted.searched, SHORTLIST);
            matches.feedback = matches.feedback_vector(corpus, &by_words);
        }

        let mut shortlist = Vec::new();
        // The whole query comes last, and leaves its hits and rough scores behind.
        for (at, part) in plan.parts.iter().enumerate().rev() {
            let length = if at == 0 { SHORTLIST } else { SHORTLIST_OF_SENTENCE };
            let by_words = matches.best_by_words(corpus, plan, at, among, length);
            let vector = part.vector.as_ref().or(matches.feedback.as_ref());
            let mut compared = vector.map_or(Vec::new(), |vector| {
                matches.near.add(corpus, vector, &admitted.searched, length)
            });
            compared.retain(|&(slot, _)| among.contains(slot));
            let nearest = corpus.highest(compared.iter().copied(), length);
            let crowded_out = |list: &Vec<Slot>| corpus.crowded_out(list, length, among);
            if let Some(others) = [&by_words, &nearest].into_iter().find_map(crowded_out) {
                let hits = matches.keyword_hits.clone().and(&others);
                let places = 0..SHORTLIST_OF_OTHER_SITES;
                shortlist.extend(corpus.at_places(&hits, &matches.rough_scores, places));
                compared.retain(|&(slot, _)| others.contains(slot));
                shortlist.extend(corpus.highest(compared.into_iter(), SHORTLIST_OF_OTHER_SITES));
            }
            shortlist.extend(nearest.into_iter().rev().chain(by_words.into_iter().rev()));
        }
        let named =
            matches.named.iter().map(|&(slot, _)| (slot, matches.rough_scores[slot as usize]));
        shortlist.extend(corpus.highest(named, SHORTLIST).into_iter().rev());
        // The likeliest now come first.
        shortlist.reverse();
        let (mut seen, mut is_affordable) =
            (HashSet::default(), corpus.within_skills(SKILLS_SCORED / plan.parts.len()));
        shortlist.retain(|&slot| seen.insert(slot) && is_affordable(slot));
        let originals = shortlist
            .iter()
            .flat_map(|&slot| corpus.original_of(slot).chain(corpus.namesake_of(slot)));
        shortlist.extend(Vec::from_iter(originals.filter(|&slot| among.contains(slot))));
        shortlist.sort_unstable();
        shortlist.dedup();
        Self { shortlist, ..matches }
    }

    /// Scores one part of the query by impacts, and returns its best hits.
    fn best_by_words(
        &mut self,
        corpus: &Corpus,
        plan: &QueryPlan,
        part: usize,
        among: &Slots,
        count: usize,
    ) -> Vec<Slot> {
        let weights = plan.parts[part].weights.iter();
        let mut terms =
            Vec::from_iter(weights.filter_map(|&(at, weight)| Some((self.terms[at]?, weight))));
        terms.sort_by_key(|&(term, _)| corpus.inverted.uses(term).len());
        let mut room = if part == 0 && plan.counts_matches { usize::MAX } else { USES_READ };
        self.rough_scores.clear();
        self.rough_scores.resize(corpus.capacity(), 0.0);
        for (term, weight) in terms {
            corpus.inverted.add_impacts(term, weight, &mut self.rough_scores);
            let Some(left) = room.checked_sub(corpus.inverted.uses(term).len()) else { break };
            room = left;
        }
        self.keyword_hits = Slots::reaching(bytemuck::cast_slice(&self.rough_scores), 1).and(among);
        // A crowd of copies must not push their original off the shortlist.
        corpus.demote_copies(among, &self.keyword_hits, &Slots::default(), &mut self.rough_scores);
        corpus.at_places(&self.keyword_hits, &self.rough_scores, 0..count)
    }

    /// Blends the vectors of the best keyword hits, which is pseudo-relevance feedback. The model
    /// would place an unknown word, such as a product's name, by its spelling and near every other
    /// unknown word. The skills that use the word say better what it means.
    fn feedback_vector(&self, corpus: &Corpus, by_words: &[Slot]) -> Option<QueryVector> {
        let sample = |&slot: &Slot| {
            let postings =
                self.terms.iter().flatten().flat_map(|&term| corpus.postings(slot, term));
            let unit = postings.max_by_key(|posting| posting.in_skill)?.unit;
            let embedding = corpus.vectors.get(slot)?.embedding(unit.into());
            Some((embedding, self.rough_scores[slot as usize]))
        };
        let samples: Vec<_> = by_words.iter().filter_map(sample).take(FEEDBACK_HITS).collect();
        let blend = Embedding::blend(samples.iter().map(|(it, score)| (it, *score)));
        QueryVector::of(&blend.scaled(FEEDBACK_LENGTH))
    }
}
