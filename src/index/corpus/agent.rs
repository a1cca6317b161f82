//! One agent as the corpus holds it. It never changes: a new card makes a new one.

use serde::{Deserialize, Serialize};

use super::claims::ClaimKeys;
use super::postings::{Posting, Postings};
use crate::index::categories::WordScores;
use crate::index::hash::skill_key;
use crate::index::record::Record;
use crate::index::summary::Summary;
use crate::model::Audience;
use crate::model::search::listing_id_of;

/// An analysed agent, whose terms and filter values are numbers in the corpus.
#[derive(Default, Serialize, Deserialize)]
pub struct IndexedAgent {
    /// The id of its search document.
    pub id: Box<str>,
    /// Its team sees its extended document instead.
    pub is_superseded: bool,
    /// A hash of the site that serves its card.
    pub site: u64,
    /// A hash of the team that manages it.
    pub team: Option<u64>,
    pub audience: Audience,
    /// A hash of its search document.
    pub content_hash: u64,
    /// A hash of the texts that are embedded.
    pub passages: u64,
    pub name_key: Box<str>,
    /// A hash of what its replicas have in common with it.
    pub replica_key: u64,
    pub created_at: i64,
    pub updated_at: i64,
    /// A hash of its terms.
    pub wording: u64,
    pub claims: ClaimKeys,
    pub category_words: WordScores,
    pub is_official: bool,
    pub is_flagged: bool,
    /// Hashes of the ids of the listings that it is a copy and a namesake of.
    pub copy_of: Option<u64>,
    pub namesake_of: Option<u64>,
    /// The key of each pair of a binding and a version that it offers.
    pub interfaces: Box<[u64]>,
    /// The card, then each skill.
    pub units: Box<[Unit]>,
    /// The key of each old id of a renamed skill, with that skill's unit.
    pub former_skill_keys: Box<[(u16, u64)]>,
    /// The id of the agent that replaces it.
    pub successor: Option<Box<str>>,
    /// How many postings it has.
    pub posting_count: u32,
    /// Each term's postings after the first, which the inverted index has. They are ordered by term.
    pub(super) later_postings: Box<[Posting]>,
    /// Each filter value once.
    pub values: Box<[u32]>,
    /// Tags and media types with the unit that has each, ordered by unit.
    pub unit_values: Box<[(u16, u32)]>,
    /// Its summary, and then all its postings.
    pub(super) record: Record,
}

/// The card as a whole, or one of its skills.
#[derive(Serialize, Deserialize)]
pub struct Unit {
    /// A skill's id and name, as the `skill` filter compares them.
    pub keys: [u64; 2],
    pub credit: f32,
}

impl IndexedAgent {
    /// Returns the id of its listing.
    pub fn listing_id(&self) -> &str {
        listing_id_of(&self.id)
    }

    /// Returns what results show of it.
    pub fn summary(&self) -> Summary<'_> {
        Summary(&self.record)
    }

    /// Returns the unit of the skill that has this id.
    pub fn unit_of(&self, skill_id: &str) -> Option<usize> {
        let key = skill_key(skill_id);
        (1..self.units.len()).find(|&unit| self.units[unit].keys[0] == key)
    }

    /// Returns whether one can be the other's copy or namesake: they are of different sites and teams,
    /// and everyone may see both, so that no mark names a hidden agent or tells of one.
    pub fn is_comparable_to(&self, other: &Self) -> bool {
        self.site != other.site
            && (self.team.is_none() || self.team != other.team)
            && [self, other].iter().all(|it| it.audience == Audience::Everyone)
    }

    /// Returns how many skills it has.
    pub fn skill_count(&self) -> usize {
        self.units.len() - 1
    }

    /// Returns what the `skill` filter finds a unit by: its id, its name and its old ids.
    pub fn skill_keys(&self, unit: usize) -> impl Iterator<Item = u64> {
        let former = self.former_skill_keys.iter().filter(move |(at, _)| usize::from(*at) == unit);
        self.units[unit].keys.into_iter().chain(former.map(|&(_, key)| key))
    }

    /// Returns the same for all its skills.
    pub(super) fn all_skill_keys(&self) -> impl Iterator<Item = u64> {
        let own = self.units[1..].iter().flat_map(|unit| unit.keys);
        own.chain(self.former_skill_keys.iter().map(|&(_, key)| key))
    }

    /// Reads all its postings. A search takes those of one term from the corpus instead.
    pub fn postings(&self) -> Postings {
        Postings::unpack(&self.record.part(self.record.parts() - 1))
    }

    /// Returns the tags and media types that a unit itself names.
    pub fn values_of(&self, unit: usize) -> impl Iterator<Item = u32> + Clone {
        let start = self.unit_values.partition_point(|&(at, _)| usize::from(at) < unit);
        let own =
            self.unit_values[start..].iter().take_while(move |(at, _)| usize::from(*at) == unit);
        own.map(|&(_, value)| value)
    }
}
