//! An agent as an index card, filed under the domain that serves it.

use std::borrow::Cow;
use std::fmt::{self, Write};

use askama::Template;
use askama::filters::HtmlSafe;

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

/// A pattern of punched holes, drawn from an id. It stands in for the card's icon, which would be
/// a request to a stranger's server.
pub struct Sigil(u64);

impl Sigil {
    /// Makes the pattern of an id.
    pub fn of(id: &str) -> Self {
        // FNV-1a, whose value is the same in every release.
        let mix = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        Self(id.bytes().fold(0xcbf2_9ce4_8422_2325, mix) >> 20)
    }
}

impl HtmlSafe for Sigil {}

impl fmt::Display for Sigil {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut holes = String::from("M3 3h0");
        for cell in (0..15).filter(|cell| self.0 >> cell & 1 == 1) {
            let (column, row) = (cell % 3 + 1, cell / 3 + 1);
            write!(holes, "M{column} {row}h0M{} {row}h0", 6 - column)?;
        }
        let hue = (self.0 >> 15) % 8;
        write!(
            f,
            r#"<svg class="sigil hue-{hue}" viewBox="-.5 -.5 7 7" aria-hidden="true"><path d="{holes}"/></svg>"#
        )
    }
}
