//! Which agents are near a query in meaning. Filters have no say in it, so that choosing one only
//! ever takes matches away, and a facet's count is what choosing its value gives.

use super::corpus::Corpus;
use super::embedding::QueryVector;
use super::slots::{Slot, Slots};
use super::weights::with_card;

/// For each place on a shortlist, this many are found by their signs and compared exactly.
const ROUGH_CANDIDATES: usize = 8;
/// How many skills of large agents are compared. Past that, only their cards are.
const SKILLS_COMPARED: usize = 5000;
/// A card or a skill is near from this share of the best cosine, kept within these bounds.
const LEAST_SHARE_OF_BEST: f32 = 0.6;
const LEAST_COSINE: (f32, f32) = (0.2, 0.3);

/// The agents and skills that match a query by meaning.
#[derive(Default)]
pub struct NearMatches {
    pub agents: Slots,
    /// Those agents with how near they are, once for each part of the query that found them.
    pub nearness: Vec<(Slot, f32)>,
    /// The units that are near, in rising order. An agent that only its signs found has none.
    units: Vec<(Slot, usize)>,
}

impl NearMatches {
    /// Adds what is near one part of the query among some agents, for a shortlist of `count`. It
    /// returns every agent that it considered, matching or not, with how near it is.
    pub fn add(
        &mut self,
        corpus: &Corpus,
        query: &QueryVector,
        searched: &Slots,
        count: usize,
    ) -> Vec<(Slot, f32)> {
        let (wanted, tie) = (count * ROUGH_CANDIDATES, |slot| corpus.tie(slot));
        let (mut rough, by_signs) = corpus.vectors.roughly_nearest(query, searched, wanted, tie);
        let mut compared: Slots = rough.iter().copied().collect();
        // One site's crowd of near cards must not keep all others from being compared.
        if rough.len() == wanted
            && let Some(others) = corpus.crowded_out(&rough, wanted, searched)
        {
            let others = others.without(&compared);
            rough.extend(corpus.vectors.roughly_nearest(query, &others, wanted / 2, tie).0);
            compared = rough.iter().copied().collect();
        }
        let (mut nearness, mut units) = (Vec::new(), Vec::new());
        let mut is_affordable = corpus.within_skills(SKILLS_COMPARED);
        let mut rough = Vec::from_iter(rough.into_iter().map(|slot| (slot, is_affordable(slot))));
        // The units then come in order.
        rough.sort_unstable_by_key(|&(slot, _)| slot);
        for (slot, is_affordable) in rough {
            let Some(vectors) = corpus.vectors.get(slot) else { continue };
            let (mut card, mut skill) = (0.0, None::<f32>);
            let compared_units = if is_affordable { usize::MAX } else { 1 };
            vectors.cosines(query, compared_units, |unit, cosine| {
                let cosine = cosine.unwrap_or(0.0);
                units.extend((cosine >= LEAST_COSINE.0).then_some((slot, unit, cosine)));
                match unit {
                    0 => card = cosine,
                    _ => skill = Some(skill.map_or(cosine, |best| best.max(cosine))),
                }
            });
            nearness.push((slot, with_card(card, skill.unwrap_or(card)).max(0.0)));
        }
        let best = units.iter().map(|unit| unit.2).fold(0.0, f32::max);
        let least = (LEAST_SHARE_OF_BEST * best).clamp(LEAST_COSINE.0, LEAST_COSINE.1);
        for (slot, unit, _) in units.into_iter().filter(|unit| unit.2 >= least) {
            self.agents.insert(slot);
            self.units.push((slot, unit));
        }
        self.units.sort();

        for (slot, cosine) in by_signs.into_iter().filter(|it| !compared.contains(it.0)) {
            self.agents.insert(slot);
            // A guess must not push an agent that was compared exactly off the shortlist.
            nearness.push((slot, cosine * LEAST_COSINE.0));
        }
        self.nearness.extend(nearness.iter().filter(|it| self.agents.contains(it.0)));
        nearness
    }

    /// Returns the skills that are near, each as a slot and a unit.
    pub fn skills(&self) -> impl Iterator<Item = (Slot, usize)> {
        self.units.iter().copied().filter(|&(_, unit)| unit > 0)
    }

    /// Returns the units of an agent's skills that are near.
    pub fn skills_of(&self, slot: Slot) -> impl Iterator<Item = usize> {
        let units = if self.agents.contains(slot) { &self.units[..] } else { &[] };
        let from = &units[units.partition_point(|unit| unit.0 < slot)..];
        from.iter().take_while(move |it| it.0 == slot).map(|it| it.1).filter(|&unit| unit > 0)
    }
}
