//! Scoring an agent for each category, and keeping the agents of each.

use std::sync::LazyLock;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::subjects::subject;
use crate::index::analysis::query_words;
use crate::index::embedding::{AgentVectors, EVERY_TOKEN, Models};
use crate::index::slots::{Slot, Slots};
use crate::index::weights::{TermWeights, WEIGHT_UNIT};
use crate::model::search::Category;

const COUNT: usize = Category::VARIANTS.len();
/// No card can be in every category by naming them all.
const MOST_FOR_AN_AGENT: usize = 3;
/// A further category must score this share of the agent's best.
const SHARE_OF_BEST: f32 = 0.87;
/// What a category's weightiest words in a card count for, in turn.
const WORD_SHARES: [f32; 3] = [1.0, 0.5, 0.25];
/// By words alone, a category needs about one use of one of its words.
const LEAST_BY_WORDS: f32 = 0.9;
/// With vectors, a score is the cosine with the nearest topic and this much of the score by words.
const WORDS_BESIDE_MEANING: f32 = 0.08;
const LEAST_BY_MEANING: f32 = 0.28;
/// Every card speaks of an agent, which brings it this much nearer to the topics about agents.
const NEARNESS_OF_ANY_AGENT: f32 = 0.06;

/// The category that each term points to.
static TERMS: LazyLock<HashMap<String, Category>> = LazyLock::new(|| {
    let terms_of = |&category: &Category| {
        query_words(subject(category).words).into_iter().map(move |word| (word.term(), category))
    };
    Category::VARIANTS.iter().flat_map(terms_of).collect()
});

/// How strongly a card's words point to each category, in the unit of term weights.
#[derive(Default, Serialize, Deserialize)]
pub struct WordScores([u16; COUNT]);

impl WordScores {
    /// Scores the terms of a card.
    pub fn of(terms: &[TermWeights]) -> Self {
        let mut weights = [const { Vec::new() }; COUNT];
        for term in terms {
            if let Some(&category) = TERMS.get(&term.term) {
                weights[category as usize].push(term.card);
            }
        }
        Self(weights.map(|mut weights| {
            weights.sort_unstable();
            let shares = weights.iter().rev().zip(WORD_SHARES);
            shares.map(|(&weight, share)| f32::from(weight) * share).sum::<f32>() as u16
        }))
    }

    /// Returns the categories of the agent with these words, given its cosines if it has any.
    pub fn categories(&self, cosines: Option<[f32; COUNT]>) -> Vec<Category> {
        let words = self.0.map(|score| f32::from(score) / WEIGHT_UNIT);
        let with_meaning = |cosines: [f32; COUNT]| {
            std::array::from_fn(|at| cosines[at] + WORDS_BESIDE_MEANING * words[at])
        };
        let (scores, least) =
            cosines.map_or((words, LEAST_BY_WORDS), |it| (with_meaning(it), LEAST_BY_MEANING));
        let mut best: Vec<_> = scores.into_iter().zip(Category::VARIANTS).collect();
        best.sort_by(|a, b| b.0.total_cmp(&a.0));
        let least = least.max(SHARE_OF_BEST * best[0].0);
        best.iter().take(MOST_FOR_AN_AGENT).filter(|it| it.0 >= least).map(|it| *it.1).collect()
    }
}

/// The vectors of all categories' topics.
pub struct Topics {
    vectors: AgentVectors,
    /// The category of each vector.
    categories: Vec<Category>,
}

impl Topics {
    /// Embeds every topic. It blocks.
    pub fn embed(models: &Models) -> anyhow::Result<Self> {
        let topics_of = |&category: &Category| {
            subject(category).topics.split(';').map(move |topic| (topic.trim(), category))
        };
        let (texts, categories): (Vec<_>, _) =
            Category::VARIANTS.iter().flat_map(topics_of).unzip();
        let embeddings = models.embed(&texts, false, EVERY_TOKEN)?.into_iter();
        Ok(Self { vectors: AgentVectors::of(embeddings.map(|it| (it, false))).0, categories })
    }

    /// Returns an agent's cosine with each category's nearest topic, if the models could read it.
    pub fn cosines(&self, agent: &AgentVectors) -> Option<[f32; COUNT]> {
        let mut nearest = [0.0f32; COUNT];
        self.vectors.cosines(&agent.centre()?, self.categories.len(), |topic, cosine| {
            let nearest = &mut nearest[self.categories[topic] as usize];
            *nearest = nearest.max(cosine.unwrap_or(0.0));
        });
        nearest[Category::Agents as usize] -= NEARNESS_OF_ANY_AGENT;
        Some(nearest)
    }
}

/// The agents in each category.
#[derive(Default)]
pub struct CategoryIndex {
    members: [Slots; COUNT],
    /// The agents that are filed by their present vectors, and not by words alone.
    pub by_meaning: Slots,
}

impl CategoryIndex {
    /// Returns the agents in a category.
    pub fn members(&self, category: Category) -> &Slots {
        &self.members[category as usize]
    }

    /// Files an agent under these categories and no others.
    pub fn set(&mut self, slot: Slot, categories: &[Category]) {
        self.members.iter_mut().for_each(|members| members.remove(slot));
        categories.iter().for_each(|&category| self.members[category as usize].insert(slot));
        self.by_meaning.remove(slot);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::index::weights::weigh;
    use crate::model::search::SearchDocument;

    fn filed(description: &str) -> Vec<Category> {
        let document = SearchDocument { description: description.into(), ..Default::default() };
        WordScores::of(&weigh(&document).terms).categories(None)
    }

    #[test]
    fn words_alone_file_a_card_with_no_tags() {
        assert_eq!(filed("Sends invoices, and works out the taxes."), [Category::Finance]);
        assert_eq!(filed("查询明天的天气"), [Category::Travel]);
        assert_eq!(filed("Says hello."), []);
    }

    #[test]
    fn a_card_that_names_every_subject_gets_only_a_few() {
        assert_eq!(filed("weather chess legal invoice music").len(), MOST_FOR_AN_AGENT);
    }

    #[test]
    fn no_word_points_to_two_categories() {
        for &category in Category::VARIANTS {
            for word in query_words(subject(category).words) {
                assert_eq!(TERMS[&word.term()], category, "{}", word.text);
            }
        }
    }
}
