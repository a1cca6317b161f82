//! Every read of the index: the steps of a search in order, and the lock that they hold.
//!
//! The lock is held while words are looked up, and again from matching until a page is picked.
//! Splitting the text, running the model and building the results all happen without it.

use super::analysis::name_key;
use super::corpus::{Admitted, Corpus};
use super::error::Result;
use super::matching::Matches;
use super::page::{self, NameMatch};
use super::query::{Intent, QueryPlan, QueryText};
use super::rank::Ranking;
use super::search_index::Index;
use crate::model::search::{
    AgentResult, Filter, Filters, Mode, Results, RouteAnswer, RouteRequest, SearchQuery,
    SemanticState, SkillResult, Sort, Stats, Suggestion,
};
use crate::model::{AuthKind, HealthStatus, Time, Visibility};

impl Index {
    /// Searches agents, or lists them when the query has no text.
    pub async fn agents(
        &self,
        visibility: &Visibility,
        query: &SearchQuery,
    ) -> Result<Results<AgentResult>> {
        let admit = |corpus: &Corpus| corpus.admit(visibility, &query.filters);
        let hits = if query.q.trim().is_empty() {
            let corpus = &self.state.read().corpus;
            page::list_agents(query, corpus, &admit(corpus))?
        } else {
            let plan = self.analyse(&query.q, Intent::Search, query.mode).await?;
            self.rank(&plan, admit, |ranking| page::ranked_agents(query, ranking))??
        };
        Ok(hits.map(page::Hit::into_agent))
    }

    /// Lists the agents that are official, or have gone unchanged since a time and need no review.
    pub fn established(
        &self,
        visibility: &Visibility,
        query: &SearchQuery,
        unchanged_since: Time,
    ) -> Result<Results<AgentResult>> {
        let hits = {
            let corpus = &self.state.read().corpus;
            let mut admitted = corpus.admit(visibility, &query.filters);
            admitted.slots =
                corpus.established(unchanged_since.timestamp_millis()).and(&admitted.slots);
            page::list_agents(query, corpus, &admitted)?
        };
        Ok(hits.map(page::Hit::into_agent))
    }

    /// Searches skills, or lists them when the query has no text.
    pub async fn skills(
        &self,
        visibility: &Visibility,
        query: &SearchQuery,
    ) -> Result<Results<SkillResult>> {
        let admit = |corpus: &Corpus| corpus.admit(visibility, &query.filters);
        let hits = if query.q.trim().is_empty() {
            let corpus = &self.state.read().corpus;
            page::list_skills(query, corpus, &admit(corpus))?
        } else {
            let plan = self.analyse(&query.q, Intent::Search, query.mode).await?;
            self.rank(&plan, admit, |ranking| page::ranked_skills(query, ranking))??
        };
        Ok(hits.map(page::Hit::into_skill))
    }

    /// Returns the agents most like one, or nothing if no visible agent has this id.
    pub fn similar(
        &self,
        visibility: &Visibility,
        id: &str,
        limit: usize,
    ) -> Result<Option<Vec<AgentResult>>> {
        let plan = {
            let corpus = &self.state.read().corpus;
            corpus.find_visible(visibility, id).map(|slot| QueryPlan::like(slot, corpus))
        };
        let Some(plan) = plan else { return Ok(None) };
        let others = |corpus: &Corpus| {
            let mut admitted = corpus.admit(visibility, &Filters::default());
            corpus.find(id).into_iter().for_each(|slot| admitted.slots.remove(slot));
            admitted
        };
        let hits = self.rank(&plan, others, |ranking| page::best_agents(ranking, limit))?;
        Ok(Some(hits.into_iter().map(page::Hit::into_agent).collect()))
    }

    /// Returns the agents, skills and interfaces to call for a task, the best first.
    pub async fn route(
        &self,
        visibility: &Visibility,
        request: &RouteRequest,
    ) -> Result<RouteAnswer> {
        let mut filters = request.filters.clone();
        if !filters.values(Filter::Auth).is_empty() {
            filters.add(Filter::Auth, AuthKind::None.as_str()).map_err(anyhow::Error::from)?;
        }
        let plan = self.analyse(&request.task, Intent::Search, Mode::Hybrid).await?;
        let callable = |corpus: &Corpus| {
            page::callable(corpus, corpus.admit(visibility, &filters), &request.exclude)
        };
        let pick = |ranking: &Ranking| page::route(ranking, request.limit, &filters);
        let (mut candidates, is_crowded_out) = self.rank(&plan, callable, pick)?;
        // Looking at every agent's skills is too slow to do first.
        if is_crowded_out {
            let able = |corpus: &Corpus| page::with_fitting_skill(corpus, callable(corpus));
            (candidates, _) = self.rank(&plan, able, pick)?;
        }
        Ok(RouteAnswer { candidates })
    }

    /// Completes what someone has typed with names of agents, tags and names of skills.
    pub async fn suggest(
        &self,
        visibility: &Visibility,
        typed: &str,
        limit: usize,
    ) -> Result<Vec<Suggestion>> {
        if name_key(typed).is_empty() {
            return Ok(Vec::new());
        }
        let plan = self.analyse(typed, Intent::Complete, Mode::Keyword).await?;
        let admit = |corpus: &Corpus| corpus.admit(visibility, &Filters::default());
        self.rank(&plan, admit, |ranking| page::suggestions(ranking, typed, limit))
    }

    /// Makes suggestions of the names that another search engine found. Only visible agents count,
    /// and all text comes from this index. It returns nothing if none of the names is left.
    pub fn suggest_from(
        &self,
        visibility: &Visibility,
        found: &[NameMatch],
        typed: &str,
        limit: usize,
    ) -> Option<Vec<Suggestion>> {
        page::checked_suggestions(&self.state.read().corpus, visibility, found, typed, limit)
    }

    /// Returns a stretch of the visible agents' ids, the oldest first.
    pub fn ids(&self, visibility: &Visibility, offset: usize, limit: usize) -> Vec<String> {
        let corpus = &self.state.read().corpus;
        let visible = corpus.visible(visibility);
        let slots = corpus.sorted(Sort::Oldest, None);
        let slots = slots.filter(|&slot| visible.contains(slot)).skip(offset).take(limit);
        slots.map(|slot| corpus.agent(slot).id.to_string()).collect()
    }

    /// Returns whether a visible agent has this filter value, given in its canonical spelling.
    pub fn has_value(&self, visibility: &Visibility, filter: Filter, value: &str) -> bool {
        let corpus = &self.state.read().corpus;
        let visible = corpus.visible(visibility);
        corpus.values.members_of(filter, value).iter().any(|&slot| visible.contains(slot))
    }

    /// Counts the visible agents. Its `backlog` counts only those that have reached the index.
    pub fn stats(&self, visibility: &Visibility) -> Stats {
        let (semantic, semantic_detail) = self.embedder.state();
        let corpus = &self.state.read().corpus;
        let visible = corpus.visible(visibility);
        let mut waiting = corpus.unwritten.clone();
        if semantic != SemanticState::Off {
            waiting = waiting.or(&corpus.live.clone().without(&corpus.vectors.embedded));
        }
        let verified = corpus.values.members_of(Filter::Verified, "true").iter();
        let answering = [HealthStatus::Up, HealthStatus::AuthRequired];
        Stats {
            agents: visible.count(),
            skills: corpus.count_skills(visible),
            hosts: corpus.values.count_distinct(Filter::Host, visible),
            verified: verified.filter(|&&slot| visible.contains(slot)).count(),
            answering: answering
                .map(|it| corpus.with_health(it).count_shared(visible))
                .iter()
                .sum(),
            backlog: waiting.count_shared(visible),
            semantic,
            semantic_detail,
        }
    }

    /// The first step: turns a text into terms and, unless the mode is `keyword`, vectors.
    async fn analyse(&self, text: &str, intent: Intent, mode: Mode) -> Result<QueryPlan> {
        let (text, model) = (QueryText::split(text), self.embedder.model());
        let mut plan = QueryPlan::new(&text, intent, &self.state.read().corpus, model);
        if mode == Mode::Keyword {
            plan.is_jargon = false;
        } else if model.is_some() && !plan.is_jargon {
            plan.set_embeddings(&self.embedder.embed(&plan.sentences).await?);
        }
        Ok(plan)
    }

    /// The other steps: matches among what `admit` gives, ranks, and lets `pick` choose the page.
    fn rank<T>(
        &self,
        plan: &QueryPlan,
        admit: impl FnOnce(&Corpus) -> Admitted,
        pick: impl FnOnce(&Ranking) -> T,
    ) -> Result<T> {
        let state = self.state.read();
        let admitted = admit(&state.corpus);
        let matches = Matches::find(&state.corpus, &state.segments, plan, &admitted);
        Ok(pick(&Ranking::of(
            &state.corpus,
            plan,
            &admitted,
            matches.map_err(anyhow::Error::from)?,
        )))
    }
}
