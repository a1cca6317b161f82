//! The corpus itself: the agents by slot, and the tables that look them up.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use quick_cache::sync::Cache;
use strum::VariantArray;

use super::agent::IndexedAgent;
use super::analysed::AnalysedDocument;
use super::copies::CopyIndex;
use super::dictionary::Dictionary;
use super::facet_table::FacetTable;
use super::inverted::InvertedIndex;
use super::order::{Orders, SortKey};
use super::postings::{Posting, Postings};
use super::restricted::Restricted;
use super::skill_table::SkillTable;
use super::values::FilterValues;
use crate::index::categories::CategoryIndex;
use crate::index::embedding::VectorIndex;
use crate::index::hash::fingerprint;
use crate::index::slots::{KeyedSlots, Slot, Slots};
use crate::index::top::{TopK, rank};
use crate::model::HealthStatus;
use crate::model::search::{EXTENDED_SUFFIX, Sort};

const FACETS_CACHED: usize = 32;

/// The numbers of the values that facets show, each with its count, in the order shown.
pub(super) type Commonest = Arc<[(u32, u32)]>;

/// The facets of large sets, by the corpus's revision. Each page of a list has the same ones.
pub(super) struct FacetCache(pub Cache<(u64, Slots), Commonest>);

impl Default for FacetCache {
    fn default() -> Self {
        Self(Cache::new(FACETS_CACHED))
    }
}

/// Every listed agent, in memory.
#[derive(Default)]
pub struct Corpus {
    /// Every change up to this one is applied.
    pub sequence: i64,
    agents: Vec<Option<Arc<IndexedAgent>>>,
    vacant: Vec<Slot>,
    /// The occupied slots. A read on behalf of a caller starts from [`Self::visible`] instead.
    pub live: Slots,
    /// Counts the agents added and removed, so that what is derived can tell when it is behind.
    pub revision: u64,
    pub terms: Dictionary,
    pub inverted: InvertedIndex,
    pub skills: SkillTable,
    pub values: FilterValues,
    pub copies: CopyIndex,
    pub restricted: Restricted,
    /// The agents that have an extended document too.
    pub(super) superseded: Slots,
    pub vectors: VectorIndex,
    pub categories: CategoryIndex,
    orders: Orders,
    /// Slots by the fingerprint of the id.
    by_id: HashMap<u64, Slot>,
    pub by_replica: KeyedSlots,
    pub(super) by_skill: KeyedSlots,
    pub(super) by_interface: HashMap<u64, Slots>,
    by_health: [Slots; HealthStatus::VARIANTS.len()],
    pub(super) facet_table: FacetTable,
    pub(super) facet_cache: FacetCache,
    /// Each slot's fingerprint of its listing's id, tie-breaker, site and number of skills, for walks
    /// that need nothing else of an agent.
    listing_keys: Vec<u64>,
    ties: Vec<u32>,
    sites: Vec<u32>,
    skill_counts: Vec<u16>,
}

impl Corpus {
    /// Returns how many skills an agent has.
    pub fn skill_count(&self, slot: Slot) -> usize {
        self.skill_counts[slot as usize].into()
    }

    /// Counts the skills of some agents.
    pub fn count_skills(&self, slots: &Slots) -> usize {
        slots.iter().map(|slot| self.skill_count(slot)).sum()
    }

    /// Returns the slots in order, starting with the one at `from` if it is still there.
    pub fn sorted(&self, sort: Sort, from: Option<SortKey>) -> Box<dyn Iterator<Item = Slot> + '_> {
        self.orders.walk(&self.agents, sort, from)
    }

    /// Returns the slots created, or with [`Sort::Updated`] changed, after a time in milliseconds.
    pub(super) fn after(&self, sort: Sort, millis: i64) -> &[Slot] {
        self.orders.after(&self.agents, sort, millis)
    }

    /// Returns the agents whose name key starts with `key`, in alphabetical order.
    pub fn names_starting_with(&self, key: &str) -> impl Iterator<Item = Slot> {
        self.sorted(Sort::Name, Some(SortKey::before_name(key)))
            .take_while(move |&slot| self.agent(slot).name_key.starts_with(key))
    }

    /// Returns the `count` slots with the highest scores, the highest first.
    pub fn highest(&self, scored: impl Iterator<Item = (Slot, f32)>, count: usize) -> Vec<Slot> {
        self.top(scored, count).in_order()
    }

    /// Returns those of some slots that take some places when the highest score comes first.
    pub fn at_places(&self, among: &Slots, scores: &[f32], places: Range<usize>) -> Vec<Slot> {
        let contenders = among.contenders(bytemuck::cast_slice(scores), places.end);
        let scored = contenders.iter().map(|slot| (slot, scores[slot as usize]));
        self.top(scored, places.end).in_order_from(places.start)
    }

    fn top(&self, scored: impl Iterator<Item = (Slot, f32)>, count: usize) -> TopK<Slot> {
        let mut top = TopK::new(count);
        // The bits of a score that is not negative sort as the score does.
        scored.for_each(|(slot, score)| {
            if top.wants(score.to_bits()) {
                top.offer(rank(score.to_bits(), self.tie(slot)), slot);
            }
        });
        top
    }

    /// Returns how many agents it holds.
    pub fn count(&self) -> usize {
        self.by_id.len()
    }

    /// Returns one more than the highest slot.
    pub fn capacity(&self) -> usize {
        self.agents.len()
    }

    /// Returns the slot of the agent with this id.
    pub fn find(&self, id: &str) -> Option<Slot> {
        self.by_id.get(&fingerprint(id)).copied()
    }

    /// Returns an agent's slot, and then that of its extended document. A caller sees one of them.
    fn with_extended(&self, slot: Slot) -> impl Iterator<Item = Slot> + use<> {
        let id = self.superseded.contains(slot).then(|| &self.agent(slot).id);
        [slot].into_iter().chain(id.and_then(|id| self.find(&format!("{id}{EXTENDED_SUFFIX}"))))
    }

    /// Returns the agent in an occupied slot.
    pub fn agent(&self, slot: Slot) -> &Arc<IndexedAgent> {
        self.agents[slot as usize].as_ref().expect("only live slots are passed around")
    }

    /// Returns an agent's postings of one term.
    pub fn postings(&self, slot: Slot, term: u32) -> impl Iterator<Item = Posting> + Clone {
        let (first, has_more) = self.inverted.first_posting(term, slot).unzip();
        let later = if has_more == Some(true) { &*self.agent(slot).later_postings } else { &[] };
        let later = later[later.partition_point(|it| it.term < term)..].iter().copied();
        first.into_iter().chain(later.take_while(move |it| it.term == term))
    }

    /// Returns a number that orders equal scores alike on every node, which slots would not.
    pub fn tie(&self, slot: Slot) -> u32 {
        self.ties[slot as usize]
    }

    /// Returns a number that the agents of one site share.
    pub fn site(&self, slot: Slot) -> u32 {
        self.sites[slot as usize]
    }

    /// Returns the agent that this one is a copy of, in each of its documents.
    pub fn original_of(&self, slot: Slot) -> impl Iterator<Item = Slot> {
        let is_copy = self.copies.copies.contains(slot);
        self.with_fingerprint(is_copy.then(|| self.agent(slot).copy_of).flatten())
    }

    /// Returns the agent that had this one's name first, in each of its documents.
    pub fn namesake_of(&self, slot: Slot) -> impl Iterator<Item = Slot> {
        let is_namesake = self.copies.namesakes.contains(slot);
        self.with_fingerprint(is_namesake.then(|| self.agent(slot).namesake_of).flatten())
    }

    /// Returns the agents that took this one's name after it.
    pub fn namesakes_after(&self, slot: Slot) -> impl Iterator<Item = Slot> {
        self.copies.by_earlier_listing.get(self.listing_keys[slot as usize])
    }

    /// Returns the slots of a listing's documents.
    pub fn documents_of(&self, id: &str) -> impl Iterator<Item = Slot> + use<'_> {
        self.with_fingerprint(Some(fingerprint(id)))
    }

    fn with_fingerprint(&self, id: Option<u64>) -> impl Iterator<Item = Slot> {
        let slot = id.and_then(|id| self.by_id.get(&id));
        slot.into_iter().flat_map(|&slot| self.with_extended(slot))
    }

    /// Returns the agents that are official, or have gone unchanged since a time in milliseconds and
    /// are neither flagged, copies nor namesakes.
    pub fn established(&self, unchanged_since: i64) -> Slots {
        let changed: Slots = self.after(Sort::Updated, unchanged_since).iter().copied().collect();
        let CopyIndex { copies, namesakes, flagged, official, .. } = &self.copies;
        let doubtful = [&changed, copies, namesakes, flagged].into_iter();
        doubtful.fold(self.live.clone(), Slots::without).or(official)
    }

    /// Returns the agents with this name key.
    pub fn named(&self, key: &str) -> Vec<Slot> {
        self.orders.named(&self.agents, key)
    }

    /// Returns the agents in one state of health.
    pub fn with_health(&self, status: HealthStatus) -> &Slots {
        &self.by_health[status as usize]
    }

    /// Returns an agent's health.
    pub fn health(&self, slot: Slot) -> HealthStatus {
        let mut statuses = HealthStatus::VARIANTS.iter().copied();
        statuses.find(|&status| self.with_health(status).contains(slot)).unwrap_or_default()
    }

    /// Records an agent's health.
    pub fn set_health(&mut self, slot: Slot, status: HealthStatus) {
        self.by_health.iter_mut().for_each(|slots| slots.remove(slot));
        self.by_health[status as usize].insert(slot);
    }

    /// Adds a document, in place of any with its id.
    pub fn insert(&mut self, analysed: AnalysedDocument) {
        if !analysed.agent.is_superseded {
            self.remove_extended(&analysed.agent.id);
        }
        let health = analysed.health;
        let has_same_passages = |&slot: &Slot| self.agent(slot).passages == analysed.agent.passages;
        let kept = self.find(&analysed.agent.id).filter(has_same_passages);
        let embedding = kept.and_then(|slot| self.vectors.remove(slot));
        self.remove_document(&analysed.agent.id);
        let (agent, postings) = analysed.numbered(&mut self.terms, &mut self.values);
        let agent = Arc::new(agent);
        let slot = self.place(agent.clone(), &postings, health);
        self.inverted.insert(&postings, slot);
        self.orders.set(&self.agents, slot, true);
        agent.all_skill_keys().for_each(|key| self.by_skill.set(key, slot, true));
        if let Some(embedding) = embedding {
            self.vectors.insert(slot, embedding);
        }
        self.facet_table.insert(slot, &agent.values, &self.values);
        if self.facet_table.needs_rebuild() {
            self.rebuild_facet_table();
        }
    }

    /// Makes an empty corpus with the dictionaries of a snapshot.
    pub(super) fn with_dictionaries(
        sequence: i64,
        terms: Dictionary,
        values: FilterValues,
    ) -> Self {
        Self { sequence, terms, values, ..Self::default() }
    }

    /// Adds what [`Self::place`] leaves out, once a snapshot's agents are all placed.
    pub(super) fn finish_loading(&mut self, inverted: InvertedIndex) {
        self.inverted = inverted;
        let keys = |slot| self.agent(slot).all_skill_keys().map(move |key| (key, slot));
        (self.orders, self.by_skill) = rayon::join(
            || Orders::of(&self.agents, &self.live),
            || self.live.iter().flat_map(keys).collect(),
        );
        self.rebuild_facet_table();
    }

    fn rebuild_facet_table(&mut self) {
        let rows = self.live.iter().map(|slot| (slot, &*self.agent(slot).values));
        self.facet_table = FacetTable::of(rows, &self.values, self.count());
    }

    /// Removes the agent with this id, if there is one.
    pub fn remove(&mut self, id: &str) {
        self.remove_extended(id);
        self.remove_document(id);
    }

    fn remove_extended(&mut self, id: &str) {
        if self.find(id).is_some_and(|slot| self.superseded.contains(slot)) {
            self.remove_document(&format!("{id}{EXTENDED_SUFFIX}"));
        }
    }

    fn remove_document(&mut self, id: &str) {
        let Some(slot) = self.by_id.remove(&fingerprint(id)) else { return };
        let agent = self.agent(slot).clone();
        let postings = agent.postings();
        self.orders.set(&self.agents, slot, false);
        agent.all_skill_keys().for_each(|key| self.by_skill.set(key, slot, false));
        self.set_in_lookups(&agent, &postings, slot, false);
        self.vectors.remove(slot);
        self.categories.set(slot, &[]);
        let sets = [&mut self.live, &mut self.superseded].into_iter().chain(&mut self.by_health);
        sets.for_each(|slots| slots.remove(slot));
        self.facet_table.remove(slot);
        self.inverted.remove(&postings, slot);
        self.skills.remove(slot);
        self.agents[slot as usize] = None;
        self.vacant.push(slot);
    }

    /// Puts an agent everywhere but in the tables that are quicker to build for all agents at once.
    /// While none has left, slots are given out in order.
    pub(super) fn place(
        &mut self,
        agent: Arc<IndexedAgent>,
        postings: &Postings,
        health: HealthStatus,
    ) -> Slot {
        let slot = self.vacant.pop().unwrap_or_else(|| {
            self.agents.push(None);
            self.listing_keys.push(0);
            self.ties.push(0);
            self.sites.push(0);
            self.skill_counts.push(0);
            self.agents.len() as Slot - 1
        });
        self.set_in_lookups(&agent, postings, slot, true);
        self.set_health(slot, health);
        self.categories.set(slot, &agent.category_words.categories(None));
        let id = fingerprint(&*agent.id);
        self.by_id.insert(id, slot);
        self.live.insert(slot);
        if agent.is_superseded {
            self.superseded.insert(slot);
        }
        self.skills.insert(slot, &agent, &self.values);
        self.skill_counts[slot as usize] = agent.skill_count() as u16;
        self.listing_keys[slot as usize] = fingerprint(agent.listing_id());
        self.ties[slot as usize] = id as u32;
        self.sites[slot as usize] = agent.site as u32;
        self.agents[slot as usize] = Some(agent);
        slot
    }

    fn set_in_lookups(
        &mut self,
        agent: &IndexedAgent,
        postings: &Postings,
        slot: Slot,
        is_present: bool,
    ) {
        self.revision += 1;
        postings.terms().for_each(|term| self.terms.count(term, is_present));
        agent.values.iter().for_each(|&number| self.values.set(number, slot, is_present));
        self.copies.set(agent, slot, is_present);
        self.by_replica.set(agent.replica_key, slot, is_present);
        self.restricted.set(&agent.audience, postings, slot, is_present);
        for &key in &agent.interfaces {
            let slots = self.by_interface.entry(key).or_default();
            if is_present {
                slots.insert(slot);
            } else {
                slots.remove(slot);
                if slots.iter().next().is_none() {
                    self.by_interface.remove(&key);
                }
            }
        }
    }
}
