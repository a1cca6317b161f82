//! Which of two listings that resemble each other is the original. No I/O.
//!
//! The operator's mark wins over all, then proof of running the endpoint, and then age. Only a listing
//! that is not itself a copy is an original by age, so the marks settle whatever the order of changes.

use std::collections::HashMap;

use crate::model::search::{Compared, Comparison, Repeats, Seniority, WordAges};

/// The stored rows of some listings, by id.
pub(super) type Rows = HashMap<String, Seniority>;

/// One of two listings that are compared.
#[derive(Clone, Copy)]
struct Side<'a> {
    agent: &'a Compared,
    row: &'a Seniority,
    /// What it repeats of the other.
    repeats: Repeats,
    /// Since when it has had the words that both have.
    shared_since: i64,
}

/// Records a comparison in the rows, and returns the other listings that it has marked.
pub(super) fn settle(comparison: &Comparison, rows: &mut Rows) -> Vec<String> {
    let agent = &comparison.agent;
    let Some(mut row) = rows.get(&agent.id).map(|row| aged(row.clone(), comparison)) else {
        return Vec::new();
    };
    // Whoever came later to the shared words takes that time as their place, however old the listing.
    // Places only ever move back, and give all listings one order, so no marks can chase each other.
    let late: Vec<(String, i64)> = pairs(comparison, &row, rows)
        .flat_map(|(own, other, _)| [(own, other), (other, own)])
        .filter(|(late, early)| late.repeats.text && late.shared_since > early.shared_since)
        .map(|(late, _)| (late.agent.id.clone(), late.shared_since))
        .collect();
    for (id, since) in late {
        let late =
            if id == agent.id { &mut row } else { rows.get_mut(&id).expect("it was just read") };
        late.text_since = late.text_since.max(Some(since));
    }

    let originals = pairs(comparison, &row, rows).filter(|&(own, other, _)| is_copy(own, other));
    let copy_of =
        originals.min_by_key(|&(own, other, _)| (!own.repeats.endpoint, other.text_order()));
    let namesakes = pairs(comparison, &row, rows)
        .filter(|&(own, other, is_same)| is_same && is_namesake(own, other));
    let namesake_of = namesakes.min_by_key(|&(_, other, _)| other.name_order());
    let [copy_of, namesake_of] =
        [copy_of, namesake_of].map(|it| it.map(|(_, other, _)| other.agent.id.clone()));
    (row.copy_of, row.namesake_of) = (copy_of, namesake_of);

    let marks = pairs(comparison, &row, rows).map(|(own, other, is_same)| {
        let is_new_copy = other.row.copy_of.is_none() && is_copy(other, own);
        let is_new_namesake = other.row.namesake_of.is_none() && is_same && is_namesake(other, own);
        (other.agent.id.clone(), is_new_copy, is_new_namesake)
    });
    let marks: Vec<_> = marks.filter(|&(_, is_copy, is_namesake)| is_copy || is_namesake).collect();
    for (id, is_copy, is_namesake) in &marks {
        let other = rows.get_mut(id).expect("it was just read");
        other.copy_of = other.copy_of.take().or(is_copy.then(|| agent.id.clone()));
        other.namesake_of = other.namesake_of.take().or(is_namesake.then(|| agent.id.clone()));
    }
    rows.insert(agent.id.clone(), row);
    marks.into_iter().map(|(id, ..)| id).collect()
}

/// Returns the two sides of each resemblance, and whether they have one name. A listing that has
/// changed since its own comparison is left for when its turn comes.
fn pairs<'a>(
    comparison: &'a Comparison,
    row: &'a Seniority,
    rows: &'a Rows,
) -> impl Iterator<Item = (Side<'a>, Side<'a>, bool)> {
    comparison.resemblances.iter().filter_map(move |it| {
        let others_row =
            rows.get(&it.other.id).filter(|row| row.fingerprint == Some(it.other.fingerprint))?;
        let side = |agent, row: &'a Seniority, repeats| {
            let shared_since = row.words.as_ref().map_or(0, |words| words.since(&it.shared_words));
            Side { agent, row, repeats, shared_since }
        };
        Some((
            side(&comparison.agent, row, it.taken),
            side(&it.other, others_row, it.given),
            it.has_same_name,
        ))
    })
}

/// Returns the row with the times since which the listing has had its present text and name.
fn aged(mut row: Seniority, comparison: &Comparison) -> Seniority {
    let (now, words) = (comparison.updated_at, &comparison.word_hashes);
    let since = *row.text_since.get_or_insert(now);
    row.words = Some(
        row.words.map_or_else(|| WordAges::new(words, since), |old| old.changed_to(words, now)),
    );
    if row.name_hash.is_some_and(|old| old != comparison.name_hash) {
        row.name_since = None;
    }

    row.is_due = false;
    row.name_since.get_or_insert(now);
    (row.name_hash, row.fingerprint) =
        (Some(comparison.name_hash), Some(comparison.agent.fingerprint));
    row
}

fn is_copy(own: Side, other: Side) -> bool {
    match by_right(own, other) {
        Some(yields) => yields && (own.repeats.text || own.repeats.endpoint),
        None => {
            own.repeats.text
                && other.row.copy_of.is_none()
                && other.shared_since <= own.shared_since
                && other.text_order() < own.text_order()
        }
    }
}

fn is_namesake(own: Side, other: Side) -> bool {
    by_right(own, other)
        .unwrap_or(other.row.namesake_of.is_none() && other.name_order() < own.name_order())
}

/// Returns whether `own` yields to `other` whatever their ages, or none if age decides.
fn by_right(own: Side, other: Side) -> Option<bool> {
    if own.row.distinct_at == Some(own.agent.fingerprint) {
        return Some(false);
    }
    if own.agent.is_official || other.agent.is_official {
        return Some(!own.agent.is_official);
    }
    (own.repeats.endpoint != other.repeats.endpoint).then_some(own.repeats.endpoint)
}

impl<'a> Side<'a> {
    fn text_order(self) -> (bool, Option<i64>, &'a str) {
        (!self.agent.is_official, self.row.text_since, &self.agent.id)
    }

    fn name_order(self) -> (bool, Option<i64>, &'a str) {
        (!self.agent.is_official, self.row.name_since, &self.agent.id)
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::seq::SliceRandom;
    use rand::{RngExt, SeedableRng};

    use super::*;
    use crate::model::search::Resemblance;

    const LISTINGS: usize = 7;

    #[test]
    fn the_marks_settle_in_any_order_and_no_official_listing_has_one() {
        let mut random = StdRng::seed_from_u64(1);
        for _ in 0..500 {
            let agents: Vec<_> = (0..LISTINGS)
                .map(|at| Compared {
                    id: at.to_string(),
                    fingerprint: 1,
                    is_official: random.random_bool(0.1),
                })
                .collect();
            let names: Vec<u8> = agents.iter().map(|_| random.random_range(0..3)).collect();
            // Each listing has one preferred endpoint, which is at most one other's own.
            let repeats: Vec<Vec<Repeats>> = (0..LISTINGS)
                .map(|_| {
                    let lender = random.random_range(0..4 * LISTINGS);
                    (0..LISTINGS)
                        .map(|at| Repeats { text: random.random_bool(0.4), endpoint: at == lender })
                        .collect()
                })
                .collect();
            let comparison = |at: usize| Comparison {
                agent: agents[at].clone(),
                updated_at: at as i64,
                name_hash: names[at].into(),
                word_hashes: (0..5).collect(),
                resemblances: (0..LISTINGS)
                    .filter(|&other| other != at)
                    .map(|other| Resemblance {
                        other: agents[other].clone(),
                        taken: repeats[at][other],
                        given: repeats[other][at],
                        shared_words: vec![(at * other % 5) as u32],
                        has_same_name: names[at] == names[other],
                    })
                    .collect(),
            };
            // Each word comes at a time of its own, so ages give the listings no one order.
            let mut aged_row = || {
                let first = WordAges::new(&[], 0);
                let add = |ages: WordAges, last| {
                    ages.changed_to(&Vec::from_iter(0..=last), random.random_range(0..50))
                };
                Seniority { words: Some((0..5).fold(first, add)), ..Seniority::default() }
            };
            let mut rows: Rows = agents.iter().map(|it| (it.id.clone(), aged_row())).collect();
            let has_settled = (0..4 * LISTINGS).any(|_| {
                let mut order = Vec::from_iter(0..LISTINGS);
                order.shuffle(&mut random);
                let changes = order.into_iter().filter(|&at| {
                    let before = rows.clone();
                    settle(&comparison(at), &mut rows);
                    rows != before
                });
                changes.count() == 0
            });
            assert!(has_settled, "{agents:?} {names:?} {repeats:?}");
            for row in agents.iter().filter(|it| it.is_official).map(|it| &rows[&it.id]) {
                assert_eq!((&row.copy_of, &row.namesake_of), (&None, &None));
            }
        }
    }
}
