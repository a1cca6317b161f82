//! Advice for a card that search and routing will find hard to find.

use super::findings::{Findings, quoted};
use super::node::Node;
use crate::model::format::Pointer;
use crate::model::{AgentCard, Skill};

/// A shorter description, of about three English words, gives a task too little to match.
const FEWEST_DESCRIBING_BYTES: usize = 20;

/// Adds at most one finding of each kind, so that advice crowds out no fault.
pub fn advise(root: Node, card: &AgentCard, findings: &mut Findings) {
    let says_little = |name: &str, description: &str| {
        description.len() < FEWEST_DESCRIBING_BYTES || description.eq_ignore_ascii_case(name)
    };
    if !card.description.is_empty() && says_little(&card.name, &card.description) {
        let message = "The description says too little to find the agent by. Say in a sentence or \
            two what it does, in the words that a caller would use.";
        findings.inform(
            "short-description",
            &root.get("description").place(&Pointer::Root),
            message,
        );
    }
    let skills = root.get("skills").place(&Pointer::Root);
    if let Some(which) = some_of(&card.skills, |it| says_little(&it.name, &it.description)) {
        let message = format_args!(
            "{which} too short a description. Routing goes by descriptions, so say in a sentence \
             what each skill does."
        );
        findings.inform("short-skill-descriptions", &skills, message);
    }
    if let Some(which) = some_of(&card.skills, |it| it.examples.is_empty()) {
        let message = format_args!(
            "{which} no examples, which makes a skill harder to find. Add `examples`: up to three \
             tasks as a caller would write them."
        );
        findings.inform("skills-without-examples", &skills, message);
    }
}

/// Begins a sentence about the skills that have a fault, if any has.
fn some_of(skills: &[Skill], has_fault: impl Fn(&Skill) -> bool) -> Option<String> {
    let mut faulty = skills.iter().filter(|skill| has_fault(skill));
    let first = quoted(&faulty.next()?.name);
    Some(match faulty.count() {
        0 => format!("The skill {first} has"),
        others => format!("The skill {first} and {others} more have"),
    })
}
