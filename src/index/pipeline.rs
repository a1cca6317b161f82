//! Every read of the index: the steps of a search in order, and the lock that they hold.
//!
//! The lock is held while words are looked up, and again from matching until a page is picked.
//! Splitting the text, running the model and building the results all happen without it.

use std::iter::once;
use std::sync::Arc;

use foldhash::HashMap;

use super::analysis::name_key;
use super::corpus::{Admitted, Corpus};
use super::embedding::StoredVectors;
use super::error::Result;
use super::matching::Matches;
use super::page::{self, Hit, NameMatch};
use super::query::{Intent, QueryPlan, QueryText, familiarity};
use super::rank::Ranking;
use super::routing::{Judged, Shortlist, order_before_text, steps};
use super::search_index::Index;
use crate::model::search::{
    AgentResult, Filter, Filters, Mode, ModelSet, Results, RouteRequest, SearchQuery,
    SemanticState, Sort, Stats, Suggestion,
};
use crate::model::{AuthKind, HealthStatus, Time, Visibility};

/// How many agents are judged for a step, and for a task unless the caller wants more.
const JUDGED: usize = 20;
/// How many tokens the model reads of a query.
const QUERY_TOKENS: usize = 288;
/// The same of a task that has several steps, and of all its steps together.
const SPLIT_TASK_TOKENS: usize = 128;
const STEP_TOKENS: usize = 192;

impl Index {
    /// Searches agents, or lists them when the query has no text.
    pub async fn agents(
        &self,
        visibility: &Visibility,
        query: &SearchQuery,
    ) -> Result<Results<Hit>> {
        let admit = |corpus: &Corpus| corpus.admit(visibility, &query.filters);
        if query.q.trim().is_empty() {
            let corpus = &self.corpus.read();
            return page::list_agents(query, corpus, &admit(corpus));
        }
        let plan = self.analyse(visibility, &query.q, Intent::Search, query.mode).await?;
        self.rank(&plan, admit, |ranking| page::ranked_agents(query, ranking))
    }

    /// Searches agents in a fixed order without the loose matches, unless no match is close. It also
    /// returns how many match in all.
    pub async fn close_agents(
        &self,
        visibility: &Visibility,
        query: &SearchQuery,
    ) -> Result<(Results<AgentResult>, usize)> {
        let plan = self.analyse(visibility, &query.q, Intent::Search, query.mode).await?;
        let admit = |corpus: &Corpus| corpus.admit(visibility, &query.filters);
        let (hits, all) = self.rank(&plan, admit, |ranking| page::close_agents(query, ranking))?;
        Ok((hits.map(Hit::into_agent), all))
    }

    /// Lists the agents that are official, or have gone unchanged since a time and need no review.
    pub fn established(
        &self,
        visibility: &Visibility,
        query: &SearchQuery,
        unchanged_since: Time,
    ) -> Result<Results<AgentResult>> {
        let hits = {
            let corpus = &self.corpus.read();
            let mut admitted = corpus.admit(visibility, &query.filters);
            admitted.slots =
                corpus.established(unchanged_since.timestamp_millis()).and(&admitted.slots);
            page::list_agents(query, corpus, &admitted)?
        };
        Ok(hits.map(Hit::into_agent))
    }

    /// Searches skills, or lists them when the query has no text.
    pub async fn skills(
        &self,
        visibility: &Visibility,
        query: &SearchQuery,
    ) -> Result<Results<Hit>> {
        let admit = |corpus: &Corpus| corpus.admit(visibility, &query.filters);
        if query.q.trim().is_empty() {
            let corpus = &self.corpus.read();
            return page::list_skills(query, corpus, &admit(corpus));
        }
        let plan = self.analyse(visibility, &query.q, Intent::Search, query.mode).await?;
        self.rank(&plan, admit, |ranking| page::ranked_skills(query, ranking))
    }

    /// Returns the agents most like one, or nothing if no visible agent has this id.
    pub fn similar(
        &self,
        visibility: &Visibility,
        id: &str,
        limit: usize,
    ) -> Option<Vec<AgentResult>> {
        let plan = {
            let corpus = &self.corpus.read();
            corpus
                .find_visible(visibility, id)
                .map(|slot| QueryPlan::like(slot, corpus, &corpus.vocabulary(visibility)))
        };
        let plan = plan?;
        let others = |corpus: &Corpus| {
            let mut admitted = corpus.admit(visibility, &Filters::default());
            corpus.documents_of(id).for_each(|slot| admitted.slots.remove(slot));
            admitted.searched_alone()
        };
        let hits = self.rank(&plan, others, |ranking| page::best_agents(ranking, limit));
        Some(hits.into_iter().map(Hit::into_agent).collect())
    }

    /// Returns the shortlist for a whole task, and then one for each step if it has several.
    pub async fn shortlists(
        &self,
        visibility: &Visibility,
        request: &RouteRequest,
    ) -> Result<Vec<Shortlist>> {
        let mut filters = request.filters.clone();
        if !filters.values(Filter::Auth).is_empty() {
            filters.add(Filter::Auth, AuthKind::None.as_str()).map_err(anyhow::Error::from)?;
        }
        let callable = |corpus: &Corpus| {
            let admitted = corpus.admit(visibility, &filters);
            page::callable(corpus, admitted, &request.exclude).searched_alone()
        };
        let able = |it: &Corpus| page::with_fitting_skill(it, callable(it)).searched_alone();

        let (steps, mut shortlists) = (steps(&request.task), Vec::new());
        for text in
            once(request.task.trim()).chain(steps.iter().copied().filter(|_| steps.len() > 1))
        {
            let order = order_before_text(text).unwrap_or(text);
            let is_step = !shortlists.is_empty();
            let intent =
                if is_step { Intent::Step(steps.len()) } else { Intent::Route(steps.len()) };
            let judged = if is_step { JUDGED } else { request.limit.max(JUDGED) };
            let pick = |ranking: &Ranking| page::shortlist(ranking, judged, &filters);
            let plan = self.analyse(visibility, order, intent, Mode::Hybrid).await?;
            let (mut entries, is_crowded_out) = self.rank(&plan, callable, pick);
            // Looking at every agent's skills is too slow to do first.
            if is_crowded_out {
                (entries, _) = self.rank(&plan, able, pick);
            }
            shortlists.push(Shortlist {
                text: text.to_owned(),
                is_step,
                plan,
                task: None,
                entries,
            });
        }
        if self.embedder.loaded() == Some(ModelSet::Full) {
            self.embed_for_reranker(&mut shortlists).await?;
        }
        Ok(shortlists)
    }

    /// Scores a shortlist, and returns its agents with the best first. `vectors` has the reranker's
    /// vectors by their digest.
    pub async fn judge(
        &self,
        shortlist: Shortlist,
        vectors: &HashMap<u64, Arc<StoredVectors>>,
    ) -> Result<Vec<Judged>> {
        shortlist.judge(vectors, &self.embedder).await
    }

    /// Embeds each text that has a shortlist and a meaning, in one batch.
    async fn embed_for_reranker(&self, shortlists: &mut [Shortlist]) -> Result<()> {
        let is_judged =
            |it: &&mut Shortlist| !it.entries.is_empty() && it.plan.parts[0].vector.is_some();
        let judged: Vec<&mut Shortlist> = shortlists.iter_mut().filter(is_judged).collect();
        let texts = judged.iter().map(|it| (it.plan.sentences.join(" "), it.plan.is_foreign));
        let tasks = self.embedder.embed_tasks(texts.collect()).await?;
        judged.into_iter().zip(tasks).for_each(|(shortlist, task)| shortlist.task = Some(task));
        Ok(())
    }

    /// Completes what someone has typed with names of agents, tags and names of skills.
    pub async fn suggest(
        &self,
        visibility: &Visibility,
        query: &SearchQuery,
    ) -> Result<Vec<Suggestion>> {
        let (typed, limit) = (&query.q, query.limit);
        if name_key(typed).is_empty() {
            return Ok(Vec::new());
        }
        let plan = self.analyse(visibility, typed, Intent::Complete, Mode::Keyword).await?;
        let admit = |corpus: &Corpus| corpus.admit(visibility, &query.filters);
        Ok(self.rank(&plan, admit, |ranking| page::suggestions(ranking, typed, limit)))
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
        page::checked_suggestions(&self.corpus.read(), visibility, found, typed, limit)
    }

    /// Returns whether the caller sees an agent that not everyone may see.
    pub fn shows_restricted(&self, visibility: &Visibility) -> bool {
        let corpus = &self.corpus.read();
        corpus.restricted.slots.count_shared(&corpus.visible(visibility)) > 0
    }

    /// Counts the visible agents that were first listed before each of some rising times.
    pub fn count_listed_before(&self, visibility: &Visibility, times: &[Time]) -> Vec<usize> {
        self.corpus.read().count_listed_before(visibility, times)
    }

    /// Returns a stretch of the visible agents' ids, the oldest first.
    pub fn ids(&self, visibility: &Visibility, offset: usize, limit: usize) -> Vec<String> {
        let corpus = &self.corpus.read();
        let visible = &*corpus.visible(visibility);
        let slots = corpus.sorted(Sort::Oldest, None);
        let slots = slots.filter(|&slot| visible.contains(slot)).skip(offset).take(limit);
        slots.map(|slot| corpus.agent(slot).listing_id().to_owned()).collect()
    }

    /// Returns whether a visible agent has this filter value, given in its canonical spelling.
    pub fn has_value(&self, visibility: &Visibility, filter: Filter, value: &str) -> bool {
        let corpus = &self.corpus.read();
        let visible = &*corpus.visible(visibility);
        corpus.values.members_of(filter, value).iter().any(|&slot| visible.contains(slot))
    }

    /// Counts the visible agents. Its `backlog` counts only those that have reached the index.
    pub fn stats(&self, visibility: &Visibility) -> Stats {
        let (semantic, semantic_detail) = self.embedder.state();
        let corpus = &self.corpus.read();
        let visible = &*corpus.visible(visibility);
        let backlog = match semantic {
            SemanticState::Off => 0,
            _ => visible.count() - visible.count_shared(&corpus.vectors.embedded),
        };
        let is_rerankable = self.embedder.wanted() != Some(ModelSet::Full)
            || visible.count_shared(&corpus.vectors.rerankable) == visible.count();
        let is_filed = semantic == SemanticState::Off
            || visible.count_shared(&corpus.categories.by_meaning) == visible.count();
        let is_loaded = self.embedder.loaded() == self.embedder.wanted();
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
            backlog,
            settled: is_loaded && is_rerankable && is_filed && backlog == 0,
            semantic,
            semantic_detail,
        }
    }

    /// The first step: turns a text into terms and, unless the mode is `keyword`, vectors.
    async fn analyse(
        &self,
        visibility: &Visibility,
        text: &str,
        intent: Intent,
        mode: Mode,
    ) -> Result<QueryPlan> {
        let (mut query, models) = (QueryText::split(text), self.embedder.models());
        let mut plan = {
            let corpus = &self.corpus.read();
            let familiarity = |word: &str| familiarity(word, query.may_guess(), visibility, corpus);
            if mode == Mode::Hybrid && models.is_some_and(|it| it.is_foreign(text, familiarity)) {
                query.set_foreign();
            }
            QueryPlan::new(
                &query,
                intent,
                &corpus.vocabulary(visibility),
                models.map(|it| &it.english),
            )
        };
        if mode == Mode::Keyword {
            plan.is_jargon = false;
        } else if models.is_some() && !plan.is_jargon {
            let tokens = match intent {
                Intent::Step(steps) => STEP_TOKENS / steps,
                Intent::Route(2..) => SPLIT_TASK_TOKENS,
                _ => QUERY_TOKENS,
            };
            let embeddings =
                self.embedder.embed(plan.sentences.clone(), plan.is_foreign, tokens).await?;
            plan.set_embeddings(&embeddings);
        }
        Ok(plan)
    }

    /// The other steps: matches among what `admit` gives, ranks, and lets `pick` choose the page.
    fn rank<T>(
        &self,
        plan: &QueryPlan,
        admit: impl FnOnce(&Corpus) -> Admitted,
        pick: impl FnOnce(&Ranking) -> T,
    ) -> T {
        let corpus = &self.corpus.read();
        let admitted = admit(corpus);
        pick(&Ranking::of(corpus, plan, &admitted, Matches::find(corpus, plan, &admitted)))
    }
}
