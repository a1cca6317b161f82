//! The skill and the message that a visitor's first call starts from.

use crate::model::{AgentCard, Skill};

/// The most bytes in an example that is offered as a message.
pub const LONGEST_EXAMPLE: usize = 300;

/// Returns the skill with this id. Failing that, it is the first that has an example and takes the
/// card's own credentials, or the one that comes closest.
pub fn chosen_skill<'a>(card: &'a AgentCard, id: &str) -> Option<&'a Skill> {
    card.skills.iter().min_by_key(|skill| {
        let has_own = !skill.security_requirements.is_empty();
        (skill.id != id, has_own, examples_of(skill).next().is_none())
    })
}

/// Returns a skill's examples that are short enough to offer as a first message.
pub fn examples_of(skill: &Skill) -> impl Iterator<Item = &str> {
    let all = skill.examples.iter().map(|example| example.trim());
    all.filter(|example| (1..=LONGEST_EXAMPLE).contains(&example.len()))
}
