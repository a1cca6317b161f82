//! Changes to skills.

use foldhash::HashMap;

use super::auth::{Security, compare_skill};
use super::calling::compare_modes;
use super::changes::Diff;
use crate::model::{AgentCard, Skill};

pub(super) fn compare(diff: &mut Diff, old: &AgentCard, new: &AgentCard, security: &[Security; 2]) {
    let (before, after) = (by_id(old), by_id(new));
    let is_added = |skill: &&Skill| !before.contains_key(skill.id.as_str());
    let mut added_by_name: HashMap<&str, &Skill> =
        new.skills.iter().filter(is_added).map(|skill| (skill.name.as_str(), skill)).collect();
    let mut renamed = Vec::new();

    for skill in &old.skills {
        let Skill { id, name, .. } = skill;
        if let Some(kept) = after.get(id.as_str()) {
            compare_kept(diff, (old, skill), (new, kept));
            compare_skill(diff, security, skill, kept);
        } else if let Some(successor) = added_by_name.remove(name.as_str()) {
            renamed.push(&successor.id);
            diff.add("skill-renamed", id, &format!("The skill “{name}” has another id."))
                .between(id, &successor.id)
                .breaks();
        } else {
            diff.add("skill-removed", id, &format!("The skill “{name}” was removed.")).breaks();
        }
    }
    for skill in new.skills.iter().filter(is_added).filter(|skill| !renamed.contains(&&skill.id)) {
        diff.add("skill-added", &skill.id, &format!("The skill “{}” was added.", skill.name));
    }
}

fn by_id(card: &AgentCard) -> HashMap<&str, &Skill> {
    card.skills.iter().map(|skill| (skill.id.as_str(), skill)).collect()
}

fn compare_kept(
    diff: &mut Diff,
    (old_card, old): (&AgentCard, &Skill),
    (new_card, new): (&AgentCard, &Skill),
) {
    let texts = |skill: &Skill| {
        [
            ("name", skill.name.clone()),
            ("description", skill.description.clone()),
            ("tags", skill.tags.join(", ")),
            ("examples", skill.examples.join("\n")),
        ]
    };
    for ((member, before), (_, after)) in texts(old).into_iter().zip(texts(new)) {
        if before != after {
            let message = format!("The {member} of the skill “{}” changed.", new.name);
            diff.add("skill-changed", &new.id, &message).between(before, after);
        }
    }

    let modes = [
        (
            "input",
            [&old.input_modes, &new.input_modes],
            [&old_card.default_input_modes, &new_card.default_input_modes],
        ),
        (
            "output",
            [&old.output_modes, &new.output_modes],
            [&old_card.default_output_modes, &new_card.default_output_modes],
        ),
    ];
    for (direction, own, defaults) in modes {
        // A skill with no modes of its own follows the card's, whose changes are reported once.
        if own[0] != own[1] {
            let [before, after] =
                [0, 1].map(|side| if own[side].is_empty() { defaults[side] } else { own[side] });
            compare_modes(diff, &format!("the {direction} modes of {}", new.id), before, after);
        }
    }
}
