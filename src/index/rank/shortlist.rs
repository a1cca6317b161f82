//! From a plan to its matches and their scores.

use foldhash::HashMap;

use super::fit::{Fit, with_card};
use super::plan::{Part, Plan};
use crate::index::catalog::{Admitted, Catalog, IMPACT_STEP, Slot, Slots, impact};
use crate::index::meaning::Vector;
use crate::index::text::Segments;
use crate::index::top::{Top, rank};
use crate::index::weights::WEIGHT_UNIT;

/// How many listings are scored in full for the whole query, by words and again by meaning.
const SHORTLIST: usize = 50;
const SHORTLIST_OF_SENTENCE: usize = 15;
/// For each place on the shortlist, this many are found by their signs and compared exactly.
const ROUGH_CANDIDATES: usize = 8;
/// A listing with none of the words matches if its cosine reaches this, and a share of the best.
const LEAST_COSINE: f32 = 0.2;
const LEAST_SHARE_OF_BEST: f32 = 0.6;
/// The share of a score that comes from the listing's best sentence; the rest is the whole query's.
const SENTENCE_SHARE: f32 = 0.55;
/// How far each sentence's best score is levelled with the others', so that every task in a
/// request gets its agent near the top.
const LEVELLING: f32 = 0.4;

/// Just above the weight that the highest impact stands for.
const HIGHEST_WEIGHT: f32 = 2.6;

/// Where the listings that have a query's terms come from.
pub enum Keywords<'a> {
    Segments(&'a Segments),
    /// The stamps that Meilisearch found.
    Found(&'a [u64]),
}

pub struct Ranking<'a> {
    pub catalog: &'a Catalog,
    pub plan: &'a Plan,
    pub admitted: &'a Admitted,
    /// The numbers of the plan's terms.
    pub(super) terms: Vec<Option<u32>>,
    /// For each term, the admitted listings that have it, with its impact in each.
    pub(super) postings: Vec<Vec<(Slot, u8)>>,
    /// Stands in for the meaning of a query that is jargon.
    borrowed: Option<Vector>,
    /// Every keyword hit, every listing named, and the shortlisted ones that are near in meaning.
    pub matches: Slots,
    /// By slot.
    scores: Vec<f32>,
    pub(super) named: Slots,
    pub(super) fits: HashMap<Slot, Fit>,
    /// The cosine from which a skill matches by meaning alone.
    pub(super) least_cosine: f32,
}

impl<'a> Ranking<'a> {
    pub fn new(
        catalog: &'a Catalog,
        plan: &'a Plan,
        admitted: &'a Admitted,
        keywords: Keywords,
    ) -> std::io::Result<Self> {
        let mut ranking = Self {
            catalog,
            plan,
            admitted,
            terms: plan.terms.iter().map(|term| catalog.terms.find(term)).collect(),
            postings: Vec::new(),
            borrowed: None,
            matches: Slots::default(),
            scores: vec![0.0; catalog.capacity()],
            named: Slots::default(),
            fits: HashMap::default(),
            least_cosine: LEAST_COSINE,
        };
        ranking.postings = ranking.read_postings(keywords)?;
        let mut named = plan.named(catalog);
        named.retain(|&(slot, _)| admitted.slots.contains(slot));
        ranking.named = named.iter().map(|&(slot, _)| slot).collect();

        let mut shortlist = Vec::new();
        // The whole query comes last, and leaves its rough scores behind.
        for (at, part) in plan.parts.iter().enumerate().rev() {
            let length = if at == 0 { SHORTLIST } else { SHORTLIST_OF_SENTENCE };
            let by_words = ranking.best_by_words(part, length);
            if plan.is_jargon {
                ranking.borrowed = ranking.borrow_meaning(&by_words);
            }
            let by_meaning = ranking.direction(part).map(|it| ranking.best_by_meaning(it, length));
            shortlist.extend(by_words.into_iter().chain(by_meaning.unwrap_or_default()));
        }
        shortlist.extend(ranking.best(&ranking.named, SHORTLIST));
        ranking.score_in_full(shortlist);
        for (slot, bonus) in named {
            ranking.matches.insert(slot);
            ranking.scores[slot as usize] += bonus;
        }
        catalog.copies.hold_down(&ranking.matches, &mut ranking.scores);
        Ok(ranking)
    }

    fn read_postings(&self, keywords: Keywords) -> std::io::Result<Vec<Vec<(Slot, u8)>>> {
        let (catalog, admitted) = (self.catalog, &self.admitted.slots);
        let mut postings = vec![Vec::new(); self.terms.len()];
        let to_read = match keywords {
            Keywords::Segments(segments) => {
                let written = admitted.clone().without(&catalog.unwritten);
                for (term, found) in self.plan.terms.iter().zip(&mut postings) {
                    segments.find(term, &written, found)?;
                }
                Slots::default()
            }
            Keywords::Found(stamps) => {
                stamps.iter().filter_map(|stamp| catalog.by_stamp.get(stamp)).copied().collect()
            }
        };
        for slot in to_read.or(&catalog.unwritten).and(admitted).iter() {
            for (term, found) in self.terms.iter().zip(&mut postings) {
                let impact = term.map_or(0, |term| impact(catalog.entry(slot).postings_of(term)));
                found.extend((impact > 0).then_some((slot, impact)));
            }
        }
        Ok(postings)
    }

    fn best_by_words(&mut self, part: &Part, count: usize) -> Vec<Slot> {
        self.scores.fill(0.0);
        self.matches = Slots::default();
        for &(term, weight) in &part.weights {
            let weight = weight * f32::from(IMPACT_STEP) / WEIGHT_UNIT;
            for &(slot, impact) in &self.postings[term] {
                self.scores[slot as usize] += weight * f32::from(impact);
                self.matches.insert(slot);
            }
        }
        // A crowd of copies must not push their original off the shortlist.
        self.catalog.copies.hold_down(&self.matches, &mut self.scores);
        self.best(&self.matches, count)
    }

    fn direction<'s>(&'s self, part: &'s Part) -> Option<&'s Vector> {
        part.vector.as_ref().or(self.borrowed.as_ref())
    }

    fn best_by_meaning(&self, query: &Vector, count: usize) -> Vec<Slot> {
        let meanings = &self.catalog.meanings;
        let (among, tie) = (&self.admitted.slots, |slot| self.catalog.tie(slot));
        let rough = meanings.roughly_nearest(query, among, count * ROUGH_CANDIDATES, tie);
        let nearness = |slot: Slot| {
            let (mut card, mut skill) = (0.0, None::<f32>);
            meanings.get(slot)?.cosines(query, |unit, cosine| {
                match (unit, cosine.unwrap_or(0.0)) {
                    (0, cosine) => card = cosine,
                    (_, cosine) => skill = Some(skill.map_or(cosine, |best| best.max(cosine))),
                }
            });
            Some((slot, with_card(card, skill.unwrap_or(card)).max(0.0)))
        };
        self.highest(rough.into_iter().filter_map(nearness), count)
    }

    fn score_in_full(&mut self, mut shortlist: Vec<Slot>) {
        let entries = shortlist.iter().map(|&slot| self.catalog.entry(slot));
        let originals = entries.flat_map(|entry| self.catalog.copies.originals_of(entry).take(4));
        shortlist.extend(Vec::from_iter(originals.filter(|&it| self.admitted.slots.contains(it))));
        shortlist.sort_unstable();
        shortlist.dedup();
        self.fits = shortlist.iter().map(|&slot| (slot, self.fit(slot, true))).collect();

        let nearness = |fit: &Fit| fit.cosines.iter().copied().fold(0.0, f32::max);
        // By the least answered part, so that an easy task does not shut out a harder one's agents.
        let best = self
            .tops()
            .into_iter()
            .fold(self.fits.values().map(nearness).fold(0.0, f32::max), f32::min);
        self.least_cosine = LEAST_COSINE.max(LEAST_SHARE_OF_BEST * best);
        self.fits.retain(|&slot, fit| {
            self.matches.contains(slot)
                || self.named.contains(slot)
                || nearness(fit) >= self.least_cosine
        });

        let tops = self.tops();
        let scored: Vec<(Slot, f32)> =
            self.fits.iter().map(|(&slot, fit)| (slot, combine(fit, &tops))).collect();
        // The rest keep the order of their rough scores, below every shortlisted listing.
        let lowest = scored.iter().map(|it| it.1).filter(|&it| it > 0.0).fold(1.0, f32::min);
        let highest_rough =
            self.plan.parts[0].weights.iter().map(|it| it.1).sum::<f32>() * HIGHEST_WEIGHT;
        let scale = lowest / highest_rough.max(1e-6);
        self.scores.iter_mut().for_each(|score| *score *= scale);
        for (slot, score) in scored {
            self.matches.insert(slot);
            self.scores[slot as usize] = score;
        }
    }

    /// The best score for each part.
    fn tops(&self) -> Vec<f32> {
        let top = |part| self.fits.values().map(|fit| fit.of_part(part)).fold(0.0, f32::max);
        (0..self.plan.parts.len()).map(top).collect()
    }

    fn fit(&self, slot: Slot, use_meaning: bool) -> Fit {
        let entry = self.catalog.entry(slot);
        let is_open = |unit| self.catalog.admits_skill(self.admitted, entry, unit);
        let direction = |part| self.direction(part).filter(|_| use_meaning);
        Fit::of(slot, self.plan, &self.terms, self.catalog, direction, is_open)
    }

    pub fn with_fit<T>(&self, slot: Slot, read: impl FnOnce(&Fit) -> T) -> T {
        match self.fits.get(&slot) {
            Some(fit) => read(fit),
            None => read(&self.fit(slot, false)),
        }
    }

    pub fn score(&self, slot: Slot) -> f32 {
        self.scores[slot as usize]
    }

    /// The best first.
    pub fn best(&self, among: &Slots, count: usize) -> Vec<Slot> {
        self.highest(among.iter().map(|slot| (slot, self.score(slot))), count)
    }

    fn highest(&self, scored: impl Iterator<Item = (Slot, f32)>, count: usize) -> Vec<Slot> {
        let mut top = Top::new(count);
        // The bits of a score that is not negative sort as the score does.
        scored.for_each(|(slot, score)| {
            if top.wants(score.to_bits()) {
                top.offer(rank(score.to_bits(), self.catalog.tie(slot)), slot);
            }
        });
        top.in_order()
    }
}

fn combine(fit: &Fit, tops: &[f32]) -> f32 {
    let highest = tops[1..].iter().copied().fold(0.0, f32::max);
    let levelled =
        |part: usize| fit.of_part(part) * (highest / tops[part].max(0.2)).powf(LEVELLING);
    match (1..tops.len()).map(levelled).reduce(f32::max) {
        Some(sentence) => SENTENCE_SHARE * sentence + (1.0 - SENTENCE_SHARE) * fit.of_part(0),
        None => fit.of_part(0),
    }
}
