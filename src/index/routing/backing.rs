//! How far an agent's descriptions back up the words by which it matched a task.
//!
//! A name, a tag or an example advertises, and anyone can spell a task there. Such words count for
//! no more than those that the descriptions and the skill's name have.

use crate::index::analysis::{name_key, terms_in};
use crate::index::page::Shortlisted;
use crate::index::query::QueryPlan;

/// The words of a task that an agent has, by where it has them.
pub struct Backing {
    /// The share of the agent's strength that is backed, from 0 to 1.
    pub share: f32,
    /// Whether it has any of the words elsewhere than in its own name.
    pub is_beyond_name: bool,
}

impl Backing {
    /// Looks for the task's words in an agent's card and in its likeliest unit.
    pub fn of(entry: &Shortlisted, plan: &QueryPlan) -> Self {
        let mut describing = entry.description.clone();
        if let Some(skill) = entry.skill(entry.units[0].0) {
            let is_named_apart = name_key(&skill.name) != name_key(&entry.name);
            describing.extend([" ", &skill.description, " "]);
            describing.extend(is_named_apart.then_some(skill.name));
        }
        let [described, named] = [&describing, &entry.name].map(|it| terms_in(&plan.terms, it));
        let (mut matched, mut backed, mut is_beyond_name) = (0.0, 0.0, false);
        for &(at, weight) in &plan.parts[0].weights {
            let is_in_unit = entry.has_terms[at];
            matched += if is_in_unit || described[at] || named[at] { weight } else { 0.0 };
            backed += if described[at] { weight } else { 0.0 };
            is_beyond_name |= described[at] || is_in_unit && !named[at];
        }
        let share = if matched > 0.0 { (2.0 * backed / matched).min(1.0) } else { 1.0 };
        Self { share, is_beyond_name }
    }
}
