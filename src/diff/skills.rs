//! Changes to skills.

use foldhash::{HashMap, HashSet};

use super::auth::{Security, compare_skill};
use super::changes::Diff;
use super::modes;
use crate::model::{AgentCard, RenamedSkills, Skill, quoted, reads_as_instruction};

/// The most old ids that a listing remembers.
const MAX_RENAMED_SKILLS: usize = 100;
/// A longer old id is not remembered.
const MAX_ID_BYTES: usize = 256;

pub(super) fn compare(diff: &mut Diff, old: &AgentCard, new: &AgentCard, security: &[Security; 2]) {
    let (before, after, renamed) = (by_id(old), by_id(new), renames(old, new));
    for skill in &old.skills {
        let Skill { id, name, .. } = skill;
        let Some(&kept) = after.get(id.as_str()).or(renamed.get(id.as_str())) else {
            diff.add("skill-removed", id, &format!("The skill {} was removed.", quoted(name)))
                .breaks();
            continue;
        };
        if kept.id != *id {
            diff.add("skill-renamed", id, &format!("The skill {} has another id.", quoted(name)))
                .between(id, &kept.id)
                .breaks();
        }
        compare_kept(diff, (old, skill), (new, kept));
        compare_skill(diff, security, skill, kept);
    }
    let new_ids: HashSet<&str> = renamed.values().map(|skill| skill.id.as_str()).collect();
    for Skill { id, name, .. } in &new.skills {
        if !before.contains_key(id.as_str()) && !new_ids.contains(id.as_str()) {
            diff.add("skill-added", id, &format!("The skill {} was added.", quoted(name)));
        }
    }
}

/// Returns a listing's renamed skills after a new version. An old id follows its skill through
/// later renames, and is forgotten when that skill goes or another takes the id.
pub fn renamed_skills(earlier: &RenamedSkills, old: &AgentCard, new: &AgentCard) -> RenamedSkills {
    let (present, renamed) = (by_id(new), renames(old, new));
    let latest = old.skills.iter().filter_map(|it| Some((&it.id, *renamed.get(it.id.as_str())?)));
    let carried = earlier.iter().filter_map(|(former, id)| {
        Some((former, *present.get(id.as_str()).or(renamed.get(id.as_str()))?))
    });
    latest
        .chain(carried)
        .filter(|(former, skill)| {
            !present.contains_key(former.as_str())
                && former.len().max(skill.id.len()) <= MAX_ID_BYTES
                // The listing is no longer flagged once such an id has left its card.
                && !reads_as_instruction(former)
        })
        .take(MAX_RENAMED_SKILLS)
        .map(|(former, skill)| (former.clone(), skill.id.clone()))
        .collect()
}

/// Pairs each id that is gone with a new skill of the same name, or else of the same description.
fn renames<'a>(old: &'a AgentCard, new: &'a AgentCard) -> HashMap<&'a str, &'a Skill> {
    let (mut unpaired_old, mut unpaired_new) = (by_id(old), by_id(new));
    unpaired_old.retain(|id, _| unpaired_new.remove(id).is_none());
    let mut renamed = HashMap::default();
    let texts: [fn(&Skill) -> &str; 2] = [|skill| &skill.name, |skill| &skill.description];
    for text in texts {
        let by_text = |skills: &HashMap<&str, &'a Skill>| {
            let mut groups: HashMap<&str, Vec<&Skill>> = HashMap::default();
            skills.values().for_each(|skill| groups.entry(text(skill)).or_default().push(skill));
            groups
        };
        let added = by_text(&unpaired_new);
        for (shared, gone) in by_text(&unpaired_old) {
            // Text that several skills share does not say which became which.
            if let ([from], Some([to])) = (&gone[..], added.get(shared).map(Vec::as_slice))
                && !shared.is_empty()
            {
                unpaired_old.remove(from.id.as_str());
                unpaired_new.remove(to.id.as_str());
                renamed.insert(from.id.as_str(), *to);
            }
        }
    }
    renamed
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
            let message = format!("The {member} of the skill {} changed.", quoted(&new.name));
            diff.add("skill-changed", &new.id, &message).between(before, after);
        }
    }

    let modes = [
        (
            "input",
            "accepts",
            [&old.input_modes, &new.input_modes],
            [&old_card.default_input_modes, &new_card.default_input_modes],
        ),
        (
            "output",
            "produces",
            [&old.output_modes, &new.output_modes],
            [&old_card.default_output_modes, &new_card.default_output_modes],
        ),
    ];
    for (direction, verb, own, defaults) in modes {
        // A skill with no modes of its own follows the card's, whose changes are reported once.
        if own[0] != own[1] {
            let [before, after] =
                [0, 1].map(|side| if own[side].is_empty() { defaults[side] } else { own[side] });
            let subject = format!("the {direction} modes of {}", new.id);
            let what = format!("the types that the skill {} {verb}", quoted(&new.name));
            modes::compare(diff, &subject, &what, before, after);
        }
    }
}
