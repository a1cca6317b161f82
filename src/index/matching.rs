//! The second step of a search: which agents match, and which of them are worth scoring in full.

use super::corpus::{Admitted, Corpus, IMPACT_STEP, impact};
use super::embedding::{Embedding, QueryVector};
use super::near::NearMatches;
use super::query::{QueryPart, QueryPlan};
use super::slots::{Slot, Slots};
use super::text::Segments;
use super::weights::WEIGHT_UNIT;

/// How many agents are scored in full for the whole query, by words and again by vectors.
const SHORTLIST: usize = 50;
const SHORTLIST_OF_SENTENCE: usize = 15;
/// How many more join it from other sites, when one site has most of it.
const SHORTLIST_OF_OTHER_SITES: usize = 15;
/// How many of the best keyword hits lend their vectors to a query of unknown words.
const FEEDBACK_HITS: usize = 5;
/// Two skills on one subject are nearer to each other than a few words are to either.
const FEEDBACK_LENGTH: f32 = 0.6;

/// What a query finds among the admitted agents, before anything is scored in full.
pub struct Matches {
    /// The corpus's number for each of the plan's terms.
    pub terms: Vec<Option<u32>>,
    /// For each term, the agents that have it, with its impact in each.
    pub postings: Vec<Vec<(Slot, u8)>>,
    /// The agents that have a term of the query.
    pub keyword_hits: Slots,
    pub near: NearMatches,
    /// Each slot's score by impacts alone.
    pub rough_scores: Vec<f32>,
    /// The agents that the query names, each with what that adds to its score.
    pub named: Vec<(Slot, f32)>,
    /// The likeliest agents by words, by vectors and by name.
    pub shortlist: Vec<Slot>,
    /// Stands in for the vector of a query whose words the model does not know.
    pub feedback: Option<QueryVector>,
}

impl Matches {
    /// Looks a plan up in the text index, the vectors and the names.
    pub fn find(
        corpus: &Corpus,
        segments: &Segments,
        plan: &QueryPlan,
        admitted: &Admitted,
    ) -> std::io::Result<Self> {
        let among = &admitted.slots;
        let mut matches = Self {
            terms: plan.terms.iter().map(|term| corpus.terms.find(term)).collect(),
            postings: vec![Vec::new(); plan.terms.len()],
            keyword_hits: Slots::default(),
            near: NearMatches::default(),
            rough_scores: vec![0.0; corpus.capacity()],
            named: plan.named(corpus, &admitted.visible),
            shortlist: Vec::new(),
            feedback: None,
        };
        matches.named.retain(|&(slot, _)| among.contains(slot));
        if plan.is_jargon {
            // What the words mean must not depend on the filters.
            matches.read_postings(corpus, segments, plan, &admitted.searched)?;
            let by_words =
                matches.best_by_words(corpus, &plan.parts[0], &admitted.searched, SHORTLIST);
            matches.feedback = matches.feedback_vector(corpus, &by_words);
            matches.postings.iter_mut().for_each(|it| it.retain(|it| among.contains(it.0)));
        } else {
            matches.read_postings(corpus, segments, plan, among)?;
        }

        let mut shortlist = Vec::new();
        // The whole query comes last, and leaves its hits and rough scores behind.
        for (at, part) in plan.parts.iter().enumerate().rev() {
            let length = if at == 0 { SHORTLIST } else { SHORTLIST_OF_SENTENCE };
            let by_words = matches.best_by_words(corpus, part, among, length);
            let vector = part.vector.as_ref().or(matches.feedback.as_ref());
            let mut compared = vector.map_or(Vec::new(), |vector| {
                matches.near.add(corpus, vector, &admitted.searched, length)
            });
            compared.retain(|&(slot, _)| among.contains(slot));
            let nearest = corpus.highest(compared.iter().copied(), length);
            let crowded_out = |list: &Vec<Slot>| corpus.crowded_out(list, length, among);
            if let Some(others) = [&by_words, &nearest].into_iter().find_map(crowded_out) {
                let hits = matches.keyword_hits.clone().and(&others);
                let hits = hits.iter().map(|it| matches.with_rough_score(it));
                shortlist.extend(corpus.highest(hits, SHORTLIST_OF_OTHER_SITES));
                compared.retain(|&(slot, _)| others.contains(slot));
                shortlist.extend(corpus.highest(compared.into_iter(), SHORTLIST_OF_OTHER_SITES));
            }
            shortlist.extend(by_words.into_iter().chain(nearest));
        }
        let named = matches.named.iter().map(|&(slot, _)| matches.with_rough_score(slot));
        shortlist.extend(corpus.highest(named, SHORTLIST));
        let originals = shortlist
            .iter()
            .flat_map(|&slot| [corpus.original_of(slot), corpus.namesake_of(slot)])
            .flatten();
        shortlist.extend(Vec::from_iter(originals.filter(|&slot| among.contains(slot))));
        shortlist.sort_unstable();
        shortlist.dedup();
        Ok(Self { shortlist, ..matches })
    }

    fn with_rough_score(&self, slot: Slot) -> (Slot, f32) {
        (slot, self.rough_scores[slot as usize])
    }

    /// Reads from the text index, and from memory for the agents that it does not hold yet.
    fn read_postings(
        &mut self,
        corpus: &Corpus,
        segments: &Segments,
        plan: &QueryPlan,
        among: &Slots,
    ) -> std::io::Result<()> {
        let written = among.clone().without(&corpus.unwritten);
        for (term, found) in plan.terms.iter().zip(&mut self.postings) {
            segments.find(term, &written, found)?;
        }
        for slot in corpus.unwritten.clone().and(among).iter() {
            for (term, found) in self.terms.iter().zip(&mut self.postings) {
                let impact = term.map_or(0, |term| impact(corpus.agent(slot).postings_of(term)));
                found.extend((impact > 0).then_some((slot, impact)));
            }
        }
        Ok(())
    }

    fn best_by_words(
        &mut self,
        corpus: &Corpus,
        part: &QueryPart,
        among: &Slots,
        count: usize,
    ) -> Vec<Slot> {
        self.rough_scores.fill(0.0);
        self.keyword_hits = Slots::with_capacity(corpus.capacity());
        for &(term, weight) in &part.weights {
            let weight = weight * f32::from(IMPACT_STEP) / WEIGHT_UNIT;
            for &(slot, impact) in &self.postings[term] {
                self.rough_scores[slot as usize] += weight * f32::from(impact);
                self.keyword_hits.insert(slot);
            }
        }
        // A crowd of copies must not push their original off the shortlist.
        corpus.demote_copies(among, &self.keyword_hits, &Slots::default(), &mut self.rough_scores);
        corpus.highest(self.keyword_hits.iter().map(|slot| self.with_rough_score(slot)), count)
    }

    /// Blends the vectors of the best keyword hits, which is pseudo-relevance feedback. The model
    /// would place an unknown word, such as a product's name, by its spelling and near every other
    /// unknown word. The skills that use the word say better what it means.
    fn feedback_vector(&self, corpus: &Corpus, by_words: &[Slot]) -> Option<QueryVector> {
        let sample = |&slot: &Slot| {
            let agent = corpus.agent(slot);
            let postings = self.terms.iter().flatten().flat_map(|&term| agent.postings_of(term));
            let unit = postings.max_by_key(|posting| posting.in_skill)?.unit;
            let embedding = corpus.vectors.get(slot)?.embedding(unit.into());
            Some((embedding, self.rough_scores[slot as usize]))
        };
        let samples: Vec<_> = by_words.iter().filter_map(sample).take(FEEDBACK_HITS).collect();
        let blend = Embedding::blend(samples.iter().map(|(it, score)| (it, *score)));
        QueryVector::of(&blend.scaled(FEEDBACK_LENGTH))
    }
}
