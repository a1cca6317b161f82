//! What a visitor searched for, on its way from a result to the agent's page.

use url::form_urlencoded::Serializer;

use super::context::PageContext;
use crate::model::Skill;

/// Every result's link repeats the words, so longer ones are left behind. So is a longer skill id.
const MAX_CARRIED_BYTES: usize = 300;
const MAX_SKILLS: usize = 3;

/// The words of a search, and the skills of one agent that matched them.
#[derive(Default)]
pub struct VisitorTask {
    pub words: String,
    /// The best comes first.
    pub skill_ids: Vec<String>,
}

impl VisitorTask {
    /// Keeps as much of a search as a link can carry.
    pub fn new(words: &str, skill_ids: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let fits = |text: &str| text.len() <= MAX_CARRIED_BYTES;
        let ids = skill_ids.into_iter().map(|id| id.as_ref().to_owned());
        Self {
            words: if fits(words) { words.trim().to_owned() } else { String::new() },
            skill_ids: ids.filter(|id| fits(id)).take(MAX_SKILLS).collect(),
        }
    }

    /// Reads the task from the address of an agent's page.
    pub fn of(context: &PageContext) -> Self {
        let ids = context.parameters().filter(|(name, _)| name == "skill").map(|(_, id)| id);
        Self::new(&context.parameter("q"), ids)
    }

    /// Returns the address of an agent's page that shows this task.
    pub fn link(&self, agent_id: &str) -> String {
        let mut query = Serializer::new(String::new());
        query.extend_pairs((!self.words.is_empty()).then_some(("q", &self.words)));
        query.extend_pairs(self.skill_ids.iter().map(|id| ("skill", id)));
        let query = query.finish();
        format!("/agents/{agent_id}{}{query}", if query.is_empty() { "" } else { "?" })
    }

    /// Returns whether a skill is one of those that matched.
    pub fn matches(&self, skill: &Skill) -> bool {
        self.skill_ids.contains(&skill.id)
    }

    /// Returns the skill that matched best, if the card still has one that did.
    pub fn best<'a>(&self, skills: &'a [Skill]) -> Option<&'a Skill> {
        self.skill_ids.iter().find_map(|id| skills.iter().find(|skill| skill.id == *id))
    }

    /// Returns the skills that matched, and then the others in the card's order.
    pub fn in_order<'a>(&self, skills: &'a [Skill]) -> Vec<&'a Skill> {
        let place = |skill: &Skill| self.skill_ids.iter().position(|id| *id == skill.id);
        let mut skills: Vec<_> = skills.iter().collect();
        skills.sort_by_key(|skill| place(skill).unwrap_or(usize::MAX));
        skills
    }
}
