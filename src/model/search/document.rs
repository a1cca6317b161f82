//! The search document: all that search knows of a listed agent, whatever format its card has.

use serde::{Deserialize, Serialize};

use super::SignatureSummary;
use crate::model::{
    Audience, AuthKind, Deprecation, HealthStatus, Interface, Placement, RenamedSkills, Standing,
    cut,
};

/// The most text that a document keeps of an agent and its skills. The largest real card has
/// 211 kB in all.
pub const MAX_DOCUMENT_BYTES: usize = 256 * 1024;
/// What each text counts beyond its length, so that very many tiny ones are bounded too.
const TEXT_OVERHEAD: usize = 4;

/// What follows a listing's id in the id of its extended document. No listing's id has a `+`.
pub const EXTENDED_SUFFIX: &str = "+extended";

/// Returns the id of the listing that a document is of.
pub fn listing_id_of(document_id: &str) -> &str {
    document_id.strip_suffix(EXTENDED_SUFFIX).unwrap_or(document_id)
}

/// A listed agent as the indexes read it.
///
/// One whose extended card adds skills has a second, *extended* document with those too. Its team
/// sees that one in place of the first, and nobody else knows of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct SearchDocument {
    /// The listing's id, with [`EXTENDED_SUFFIX`] in an extended document.
    pub id: String,
    /// The listing's team sees an extended document in its place.
    pub is_superseded: bool,
    pub name: String,
    /// Another name that the card gives itself, or nothing.
    pub display_name: String,
    pub description: String,
    /// The sample requests that its origin's manifest gives for it.
    pub representative_queries: Vec<String>,
    pub version: String,
    pub digest: String,
    pub card_url: String,
    pub host: String,
    /// The registrable domain of the host. Sites take turns in indexing and embedding.
    pub site: String,
    /// The organisation that the card names, or nothing.
    pub provider: String,
    /// Those that a caller can use, as far as probes have shown.
    pub interfaces: Vec<Interface>,
    /// One of them is at another origin than the card names, where no signature vouches for it.
    pub is_redirected: bool,
    pub required_extensions: Vec<String>,
    /// The names of its capabilities, and the URIs of its extensions.
    pub capabilities: Vec<String>,
    /// The media types of a skill that names none of its own.
    pub input_modes: Vec<String>,
    pub output_modes: Vec<String>,
    pub skills: Vec<SkillDocument>,
    pub renamed_skills: RenamedSkills,
    pub deprecation: Option<Deprecation>,
    pub signature: SignatureSummary,
    pub auth: Vec<AuthKind>,
    pub standing: Standing,
    pub placement: Placement,
    pub endpoint_elsewhere: bool,
    pub is_stale: bool,
    /// Times are in milliseconds since 1970.
    pub created_at: i64,
    pub updated_at: i64,
    /// It is left out of the document's hash, so that a change of health needs no new analysis.
    #[serde(skip)]
    pub health: HealthStatus,
}

/// One skill of a [`SearchDocument`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct SkillDocument {
    pub id: String,
    pub name: String,
    pub description: String,
    pub tags: Vec<String>,
    pub examples: Vec<String>,
    pub input_modes: Vec<String>,
    pub output_modes: Vec<String>,
}

impl SearchDocument {
    /// Returns the document of a listing, and then its extended one if there are extra skills.
    pub fn with_extended(mut self, extra: Vec<SkillDocument>) -> Vec<Self> {
        if extra.is_empty() || self.placement.team.is_none() {
            return vec![self.bounded()];
        }
        let mut extended = Self { id: format!("{}{EXTENDED_SUFFIX}", self.id), ..self.clone() };
        extended.skills.extend(extra);
        self.is_superseded = true;
        vec![self.bounded(), extended.bounded()]
    }

    /// Returns those who may find it.
    pub fn audience(&self) -> Audience {
        match &self.placement.team {
            Some(team) if self.id.ends_with(EXTENDED_SUFFIX) => Audience::Team(team.clone()),
            _ => self.placement.audience(),
        }
    }

    /// Cuts the document down to [`MAX_DOCUMENT_BYTES`]. The agent's own text and each skill get an
    /// equal share, and what a short one does not need goes to the others. Skills' ids stay whole,
    /// because callers send them to the agent; skills whose ids alone do not fit are left out.
    pub fn bounded(mut self) -> Self {
        let mut room = MAX_DOCUMENT_BYTES / 2;
        let fits = |skill: &&SkillDocument| {
            room.checked_sub(skill.id.len() + TEXT_OVERHEAD).map(|left| room = left).is_some()
        };
        let kept = self.skills.iter().take_while(fits).count();
        self.skills.truncate(kept);
        room += MAX_DOCUMENT_BYTES / 2;

        let own = Texts {
            name: &mut self.name,
            lists: [&mut self.capabilities, &mut self.input_modes, &mut self.output_modes],
            description: &mut self.description,
            examples: &mut self.representative_queries,
        };
        let skills = self.skills.iter_mut().map(|skill| Texts {
            name: &mut skill.name,
            lists: [&mut skill.input_modes, &mut skill.output_modes, &mut skill.tags],
            description: &mut skill.description,
            examples: &mut skill.examples,
        });
        let mut parts: Vec<Texts> = skills.collect();
        let (own_bytes, skill_bytes) = (own.bytes(), parts.iter().map(Texts::bytes).sum::<usize>());
        if own_bytes + skill_bytes > room {
            // The agent's name and description matter more than one skill among a thousand.
            room -= own.shorten(room.saturating_sub(skill_bytes).max(room / 8));
            parts.sort_by_cached_key(Texts::bytes);
            for (left, part) in (1..=parts.len()).rev().zip(parts) {
                room -= part.shorten(room / left);
            }
        }
        self
    }
}

/// The texts of an agent or a skill that may be cut, the most important first.
struct Texts<'a> {
    name: &'a mut String,
    lists: [&'a mut Vec<String>; 3],
    description: &'a mut String,
    examples: &'a mut Vec<String>,
}

impl Texts<'_> {
    fn bytes(&self) -> usize {
        let listed = self.lists.iter().chain([&self.examples]).flat_map(|list| list.iter());
        let listed: usize = listed.map(|text| text.len() + TEXT_OVERHEAD).sum();
        self.name.len() + self.description.len() + listed
    }

    /// Cuts the texts to at most `share` bytes, and returns how many they then take.
    fn shorten(self, share: usize) -> usize {
        let shorten_text = |text: &mut String, room: usize| {
            *text = cut(text, room).to_owned();
            room - text.len()
        };
        let shorten_list = |mut room: usize, list: &mut Vec<String>| {
            list.retain(|text| {
                room.checked_sub(text.len() + TEXT_OVERHEAD).map(|left| room = left).is_some()
            });
            list.shrink_to_fit();
            room
        };
        let room = shorten_text(self.name, share);
        let for_description = self.description.len().min(room / 2);
        let room = self.lists.into_iter().fold(room - for_description, shorten_list);
        let room = shorten_text(self.description, room + for_description);
        share - shorten_list(room, self.examples)
    }
}

#[cfg(test)]
mod tests {
    use rand::rngs::StdRng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn a_document_within_the_limit_is_whole_and_any_other_is_cut_to_it() {
        let mut random = StdRng::seed_from_u64(1);
        for round in 0..60 {
            let (skills, longest) = ([0, 3, 365, 1000][round % 4], [9, 90, 1500][round % 3]);
            let mut text = || "é".repeat(random.random_range(0..longest));
            let mut document = SearchDocument { description: text().repeat(99), ..<_>::default() };
            for at in 0..skills {
                let (id, name) = (format!("{at}{}", text()), text());
                let (description, tags) = (text(), vec![text(); 2]);
                document.skills.push(SkillDocument {
                    id,
                    name,
                    description,
                    tags,
                    ..<_>::default()
                });
            }
            let bytes = |document: &SearchDocument| {
                let texts = document
                    .skills
                    .iter()
                    .flat_map(|it| [&it.id, &it.name, &it.description].into_iter().chain(&it.tags));
                texts.chain([&document.description]).map(String::len).sum::<usize>()
            };
            let bounded = document.clone().bounded();
            assert!(bytes(&bounded) <= MAX_DOCUMENT_BYTES);
            assert!(bytes(&document) > 211_000 || bounded == document);
            assert!(bounded.skills.iter().zip(&document.skills).all(|(a, b)| a.id == b.id));
        }
    }
}
