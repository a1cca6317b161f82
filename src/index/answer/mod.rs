//! The questions that the index answers.

mod agents;
mod cursor;
mod route;
mod skills;
mod suggest;

use super::catalog::{Admitted, Catalog};
use super::rank::{Intent, Keywords, Plan, Ranking};
use super::text::TextIndex;
use super::{Index, SearchError};
use crate::model::HealthStatus;
use crate::model::search::{Filter, Filters, Mode, SemanticState, Stats};

type Result<T> = std::result::Result<T, SearchError>;

impl Index {
    async fn plan(&self, text: &str, intent: Intent, mode: Mode) -> Result<Plan> {
        let model = self.embedder.model();
        let mut plan = Plan::new(text, intent, &self.state.read().catalog, model);
        if mode == Mode::Keyword {
            plan.is_jargon = false;
        } else if model.is_some() && !plan.is_jargon {
            plan.set_meaning(&self.embedder.embed(&plan.sentences).await?);
        }
        Ok(plan)
    }

    /// Ranks what the filters admit and `narrow` leaves, and reads the answer off the ranking.
    async fn rank<T>(
        &self,
        plan: &Plan,
        filters: &Filters,
        narrow: impl FnOnce(&Catalog, &mut Admitted),
        answer: impl FnOnce(&Ranking) -> Result<T>,
    ) -> Result<T> {
        let found = self.ask_meili(plan, filters).await?;
        let state = self.state.read();
        let keywords =
            found.as_deref().map_or(Keywords::Segments(&state.segments), Keywords::Found);
        let mut admitted = state.catalog.admit(filters);
        narrow(&state.catalog, &mut admitted);
        answer(
            &Ranking::new(&state.catalog, plan, &admitted, keywords)
                .map_err(anyhow::Error::from)?,
        )
    }

    async fn ask_meili(&self, plan: &Plan, filters: &Filters) -> Result<Option<Vec<u64>>> {
        let TextIndex::Meili(meili) = &self.text else { return Ok(None) };
        let (groups, mut stamps): (Vec<Vec<u64>>, Vec<u64>) = {
            let catalog = &self.state.read().catalog;
            let fingerprints = |numbers: Vec<u32>| {
                numbers.into_iter().map(|number| catalog.values.fingerprint(number)).collect()
            };
            let groups = catalog.admit(filters).groups.into_iter().map(|it| fingerprints(it.1));
            // These may be marked as written while Meilisearch answers without them.
            (groups.collect(), catalog.unwritten.iter().map(|it| catalog.entry(it).stamp).collect())
        };
        let found = meili.find(&plan.terms, &groups).await;
        stamps.extend(found.map_err(|error| {
            SearchError::Unavailable(format!("Search is unavailable: Meilisearch failed: {error}"))
        })?);
        Ok(Some(stamps))
    }

    /// Whether any listing has this value, in its canonical spelling.
    pub fn has_value(&self, filter: Filter, value: &str) -> bool {
        self.state.read().catalog.values.find(filter, value).is_some()
    }

    /// `backlog` counts only what has reached the index.
    pub fn stats(&self) -> Stats {
        let (semantic, semantic_detail) = self.embedder.state();
        let catalog = &self.state.read().catalog;
        let mut waiting = catalog.unwritten.clone();
        if semantic != SemanticState::Off {
            waiting = waiting.or(&catalog.live.clone().without(&catalog.meanings.embedded));
        }
        let answering = [HealthStatus::Up, HealthStatus::AuthRequired];
        Stats {
            agents: catalog.count(),
            skills: catalog.skill_count,
            hosts: catalog.values.distinct(Filter::Host),
            verified: catalog.values.members_of(Filter::Verified, "true").len(),
            answering: answering.map(|status| catalog.with_health(status).count()).iter().sum(),
            backlog: waiting.count(),
            semantic,
            semantic_detail,
        }
    }
}
