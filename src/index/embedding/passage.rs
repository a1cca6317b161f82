//! The texts of an agent that are embedded: one passage for its card, and one for each skill.

use super::language::Familiarity;
use super::models::{EVERY_TOKEN, Models};
use super::spec::MINILM;
use super::vector::Embedding;
use crate::index::analysis::name_key;
use crate::index::hash::fingerprint;
use crate::model::search::SearchDocument;

/// A name is embedded apart from its description, which it would otherwise colour too much.
const NAME_SHARE: f32 = 0.3;
const EXAMPLES_EMBEDDED: usize = 3;

/// The text that is embedded for an agent or for one of its skills.
pub(super) struct Passage<'a> {
    pub name: &'a str,
    /// Its description or else its tags, and its first examples.
    pub body: String,
    /// What it says that it does, without the names, tags and examples that advertise it.
    pub description: &'a str,
}

impl Passage<'_> {
    /// Returns a hash of the text, by which its vectors are found again.
    pub fn key(&self) -> [u8; 8] {
        fingerprint([MINILM.name, self.name, &self.body].join("\0")).to_le_bytes()
    }

    /// Returns whether the multilingual models are to read it. A name says little of the language.
    pub fn is_foreign(&self, models: &Models) -> bool {
        let text = if self.body.trim().is_empty() { self.name } else { &self.body };
        models.is_foreign(text, |_| Familiarity::Unknown)
    }
}

/// Embeds passages in the index's space. Each is given with whether it is foreign.
pub(super) fn embed_for_index(
    passages: &[(&Passage, bool)],
    models: &Models,
) -> anyhow::Result<Vec<Embedding>> {
    let mut embeddings = vec![Embedding::NONE; passages.len()];
    for is_foreign in [false, true] {
        let alike = || passages.iter().enumerate().filter(|(_, it)| it.1 == is_foreign);
        let texts = Vec::from_iter(alike().flat_map(|(_, (it, _))| [it.name, &it.body]));
        if !texts.is_empty() {
            let made = models.embed(&texts, is_foreign, EVERY_TOKEN)?;
            for ((at, _), [name, body]) in alike().zip(made.as_chunks().0) {
                embeddings[at] = Embedding::blend([(name, NAME_SHARE), (body, 1.0 - NAME_SHARE)]);
            }
        }
    }
    Ok(embeddings)
}

/// Returns the card's passage, and then each skill's.
pub(super) fn passages(document: &SearchDocument) -> impl Iterator<Item = Passage<'_>> {
    let with_examples = |about: String, examples: &[String]| {
        examples.iter().take(EXAMPLES_EMBEDDED).fold(about, |body, it| body + " " + it)
    };
    let skills = document.skills.iter().map(move |skill| {
        let about = Some(skill.description.clone()).filter(|text| !text.trim().is_empty());
        let about = about.unwrap_or_else(|| skill.tags.join(", "));
        Passage {
            name: &skill.name,
            body: with_examples(about, &skill.examples),
            description: skill_description(&document.name, &skill.name, &skill.description),
        }
    });
    let SearchDocument { name, description, .. } = document;
    let body = with_examples(description.clone(), &document.representative_queries);
    [Passage { name, body, description }].into_iter().chain(skills)
}

/// Returns what a skill says that it does. With no description that is its name, unless it only
/// repeats the agent's.
pub fn skill_description<'a>(agent_name: &str, name: &'a str, description: &'a str) -> &'a str {
    let is_bare = description.trim().is_empty() && name_key(name) != name_key(agent_name);
    if is_bare { name } else { description }
}

/// Returns a hash that is the same for two documents that are embedded alike.
pub fn passages_digest(document: &SearchDocument) -> u64 {
    fingerprint(passages(document).flat_map(|passage| passage.key()).collect::<Vec<u8>>())
}
