//! Which of two listings that resemble each other is the original. No I/O.
//!
//! The operator's mark wins over all, then proof of running the endpoint, and then age. Only a listing
//! that is not itself a copy is an original by age, so the marks settle whatever the order of changes.

use std::collections::HashMap;

use crate::model::search::{Compared, Comparison, Repeats, Seniority};

/// A text that keeps less than this share of its words is a new text, and loses its age. Otherwise
/// an old listing could turn into a newer one's copy and be taken for its original.
const LEAST_KEPT: f32 = 0.5;

/// The stored rows of some listings, by id.
pub(super) type Rows = HashMap<String, Seniority>;

/// One of two listings that are compared.
#[derive(Clone, Copy)]
struct Side<'a> {
    agent: &'a Compared,
    row: &'a Seniority,
    /// What it repeats of the other.
    repeats: Repeats,
}

/// Records a comparison in the rows, and returns the other listings that it has marked.
pub(super) fn settle(comparison: &Comparison, rows: &mut Rows) -> Vec<String> {
    let agent = &comparison.agent;
    let Some(mut row) = rows.get(&agent.id).map(|row| aged(row.clone(), comparison)) else {
        return Vec::new();
    };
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
        let own = Side { agent: &comparison.agent, row, repeats: it.taken };
        Some((own, Side { agent: &it.other, row: others_row, repeats: it.given }, it.has_same_name))
    })
}

/// Returns the row with the times since which the listing has had its present text and name.
fn aged(mut row: Seniority, comparison: &Comparison) -> Seniority {
    let (now, words) = (comparison.updated_at, &comparison.word_hashes);
    if let Some(old) = &row.word_hashes {
        let kept = old.iter().filter(|hash| words.binary_search(hash).is_ok()).count();
        if (kept as f32) < LEAST_KEPT * old.len().max(words.len()) as f32 {
            (row.word_hashes, row.text_since) = (None, None);
        }
    }
    if row.name_hash.is_some_and(|old| old != comparison.name_hash) {
        row.name_since = None;
    }
    row.word_hashes.get_or_insert_with(|| words.clone());
    row.is_due = false;
    row.text_since.get_or_insert(now);
    row.name_since.get_or_insert(now);
    (row.name_hash, row.fingerprint) =
        (Some(comparison.name_hash), Some(comparison.agent.fingerprint));
    row
}

fn is_copy(own: Side, other: Side) -> bool {
    // A copy stays one when its original grows or is rewritten, and so becomes the younger text.
    let is_known = own.row.copy_of.as_ref() == Some(&other.agent.id);
    match by_right(own, other) {
        Some(yields) => yields && (own.repeats.text || own.repeats.endpoint),
        None => {
            other.row.copy_of.is_none()
                && (is_known && (own.repeats.text || other.repeats.text)
                    || own.repeats.text && other.text_order() < own.text_order())
        }
    }
}

fn is_namesake(own: Side, other: Side) -> bool {
    by_right(own, other)
        .unwrap_or(other.row.namesake_of.is_none() && other.name_order() < own.name_order())
}

/// Returns whether `own` yields to `other` whatever their ages, or none if age decides.
fn by_right(own: Side, other: Side) -> Option<bool> {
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
