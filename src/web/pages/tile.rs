//! An agent as an index card, filed under the domain that serves it.

use std::borrow::Cow;
use std::fmt;

use askama::Template;
use askama::filters::HtmlSafe;

use super::identicon::Identicon;
use super::task::VisitorTask;
use super::words::{self, Marked};
use crate::model::search::{AgentResult, AgentSummary, SkillSummary};
use crate::registry::search::highlights;

/// An agent as it is drawn among results.
#[derive(Template)]
#[template(path = "parts/tile.html")]
pub struct Tile<'a> {
    agent: &'a AgentSummary,
    matched: &'a [SkillSummary],
    /// The query's words, to be highlighted.
    terms: &'a [String],
    is_weak: bool,
    /// It has a box that adds it to a comparison.
    is_comparable: bool,
    is_picked: bool,
    /// What its link tells the agent's page of the search.
    task: VisitorTask,
}

impl HtmlSafe for Tile<'_> {}

impl<'a> Tile<'a> {
    /// Makes the tile of an agent. One with no id is a preview, and links nowhere.
    pub fn of(agent: &'a AgentSummary) -> Self {
        Self {
            agent,
            matched: &[],
            terms: &[],
            is_weak: false,
            is_comparable: false,
            is_picked: false,
            task: VisitorTask::default(),
        }
    }

    /// Makes the tile of a result of the search for `words`, with their terms marked. `picks` are the
    /// agents that are ticked for comparison.
    pub fn found(
        result: &'a AgentResult,
        terms: &'a [String],
        words: &str,
        picks: &[String],
    ) -> Self {
        let matched = result.matched_skills.as_deref().unwrap_or_default();
        Self {
            agent: &result.agent,
            matched,
            terms,
            is_weak: result.weak == Some(true),
            is_comparable: true,
            is_picked: picks.contains(&result.agent.id),
            task: VisitorTask::new(words, matched.iter().map(|skill| &skill.id)),
        }
    }

    fn marked<'t>(&'t self, text: &'t str, characters: usize) -> Highlighted<'t> {
        Highlighted { text: words::clipped(text, characters), terms: self.terms }
    }
}

struct Highlighted<'a> {
    text: Cow<'a, str>,
    terms: &'a [String],
}

impl HtmlSafe for Highlighted<'_> {}

impl fmt::Display for Highlighted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use askama::filters::{Escaper, Html};
        let mut done = 0;
        for found in highlights(self.terms, &self.text) {
            Html.write_escaped_str(&mut *f, &self.text[done..found.start])?;
            done = found.end;
            f.write_str("<mark>")?;
            Html.write_escaped_str(&mut *f, &self.text[found])?;
            f.write_str("</mark>")?;
        }
        Html.write_escaped_str(f, &self.text[done..])
    }
}
