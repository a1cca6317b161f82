//! A search document analysed for the corpus. This is the costly part of indexing, and needs no lock.

use foldhash::HashSet;

use super::agent::{IndexedAgent, Unit};
use super::claims::ClaimKeys;
use super::dictionary::Dictionary;
use super::postings::Postings;
use super::values::FilterValues;
use crate::index::analysis::name_key;
use crate::index::categories::WordScores;
use crate::index::embedding::passages_digest;
use crate::index::hash::{content_hash, fingerprint, fingerprint_of, interface_key, skill_key};
use crate::index::record::Record;
use crate::index::summary::Summary;
use crate::index::weights::{TermWeights, weigh};
use crate::model::search::{Filter, SearchDocument};
use crate::model::{HealthStatus, Placement};

/// Each distinct pair of a binding and a version costs the corpus a bit for every document.
const MAX_PAIRED_INTERFACES: usize = 16;

/// Each distinct filter value costs memory, and time whenever facets are counted. The largest real
/// card has about 900.
const MAX_DISTINCT_VALUES: usize = 2000;
/// The limit of tags and media types, counted once for each skill that has them.
const MAX_VALUE_USES: usize = 6000;
/// The limit of distinct media types, all of which a wildcard filter reads.
const MAX_MEDIA_TYPES: usize = 128;
/// A longer filter value is not indexed, which bounds the size of facets and suggestions.
const MAX_VALUE_BYTES: usize = 512;

/// A search document with its terms weighed and its filter values listed.
pub struct AnalysedDocument {
    /// It lacks all that depends on the numbers of its terms and values.
    pub(super) agent: IndexedAgent,
    pub(super) health: HealthStatus,
    pub(super) terms: Vec<TermWeights>,
    /// The first parts of its record.
    pub(super) summary: Vec<Vec<u8>>,
    /// Filter values, each with the unit that has it.
    pub(super) values: Vec<(u16, Filter, String)>,
}

impl AnalysedDocument {
    /// Analyses a document.
    pub fn of(document: &SearchDocument) -> Self {
        let weights = weigh(document);
        let skills = document.skills.iter();
        let keys = skills.map(|skill| [skill_key(&skill.id), skill_key(&skill.name)]);
        let units = [[0; 2]].into_iter().chain(keys).zip(weights.credits);
        let agent = IndexedAgent {
            id: document.id.as_str().into(),
            content_hash: content_hash(document),
            site: fingerprint(&document.site),
            team: document.placement.team.as_ref().map(|team| fingerprint(team.as_str())),
            audience: document.audience(),
            is_superseded: document.is_superseded,
            passages: passages_digest(document),
            name_key: name_key(&document.name).into(),
            replica_key: replica_key(document),
            created_at: document.created_at,
            updated_at: document.updated_at,
            wording: fingerprint_of(&Vec::from_iter(weights.terms.iter().map(|it| &it.term))),
            claims: ClaimKeys::of(document),
            category_words: WordScores::of(&weights.terms),
            is_official: document.standing.official,
            is_flagged: document.standing.flagged,
            copy_of: document.standing.copy_of.as_ref().map(fingerprint),
            namesake_of: document.standing.namesake_of.as_ref().map(fingerprint),
            interfaces: interface_keys(document),
            units: units.map(|(keys, credit)| Unit { keys, credit }).collect(),
            former_skill_keys: former_skill_keys(document),
            successor: document
                .deprecation
                .as_ref()
                .and_then(|it| it.successor.as_deref())
                .map(Into::into),

            ..IndexedAgent::default()
        };
        let (summary, values) = (Summary::parts_of(document), values(document));
        Self { agent, health: document.health, terms: weights.terms, summary, values }
    }

    /// Completes the agent with the numbers that the corpus's dictionaries give out.
    pub(super) fn numbered(
        mut self,
        terms: &mut Dictionary,
        values: &mut FilterValues,
    ) -> (IndexedAgent, Postings) {
        let postings = Postings::of(&self.terms, terms);
        let later = Vec::from_iter(postings.by_term().flat_map(|it| &it[1..]).copied());
        self.summary.push(postings.pack());

        let (mut numbers, mut unit_values) = (Vec::new(), Vec::new());
        for (unit, filter, value) in self.values {
            let number = values.number(filter, &value);
            numbers.push(number);
            unit_values.extend(filter.is_of_skills().then_some((unit, number)));
        }
        numbers.sort_unstable();
        numbers.dedup();
        unit_values.sort_unstable();
        unit_values.dedup();
        // The lists are copied, as shrinking one in place would keep its spare room.
        let agent = IndexedAgent {
            posting_count: postings.count() as u32,
            later_postings: later.as_slice().into(),
            values: numbers.as_slice().into(),
            unit_values: unit_values.as_slice().into(),
            record: Record::of(&self.summary),
            ..self.agent
        };
        (agent, postings)
    }
}

/// Replicas are one team's or site's listings of one version of an agent, with the same labels. A caller
/// switches between them unread, so they must also ask the same of it and deserve the same trust.
fn replica_key(document: &SearchDocument) -> u64 {
    let SearchDocument { site, name, version, skills, auth, required_extensions, .. } = document;
    let is_verified = document.signature.verified && !document.is_redirected;
    let standing = (is_verified, document.deprecation.is_some());
    let Placement { team, labels, .. } = &document.placement;
    let party = team.as_ref().ok_or(site);
    fingerprint_of(&(party, labels, name, version, skills, auth, required_extensions, standing))
}

fn former_skill_keys(document: &SearchDocument) -> Box<[(u16, u64)]> {
    let unit_of = |id: &String| (1..).zip(&document.skills).find(|(_, skill)| skill.id == *id);
    let renamed = document.renamed_skills.iter();
    renamed.filter_map(|(former, id)| Some((unit_of(id)?.0, skill_key(former)))).collect()
}

fn interface_keys(document: &SearchDocument) -> Box<[u64]> {
    let (interfaces, mut seen) = (document.interfaces.iter(), HashSet::default());
    let keys = interfaces.map(|it| interface_key(&it.protocol_binding, &it.protocol_version));
    keys.filter(|&key| seen.insert(key)).take(MAX_PAIRED_INTERFACES).collect()
}

fn values(document: &SearchDocument) -> Vec<(u16, Filter, String)> {
    let (mut values, mut distinct, mut media_types) = (Vec::new(), HashSet::default(), 0);
    let mut add = |unit: u16, filter: Filter, written: &str| {
        if written.trim().is_empty() || values.len() >= MAX_VALUE_USES {
            return;
        }
        let value = (filter, filter.canonical(written));
        let is_media_type = matches!(filter, Filter::Input | Filter::Output);
        let has_room = distinct.len() < MAX_DISTINCT_VALUES
            && (!is_media_type || media_types < MAX_MEDIA_TYPES);
        if has_room && value.1.len() <= MAX_VALUE_BYTES && distinct.insert(value.clone()) {
            media_types += usize::from(is_media_type);
        }
        values.extend(distinct.contains(&value).then_some((unit, filter, value.1)));
    };
    document.placement.labels.texts().for_each(|label| add(0, Filter::Label, &label));
    document.placement.team.iter().for_each(|team| add(0, Filter::Team, team.as_str()));
    add(0, Filter::Version, &document.version);
    add(0, Filter::Host, &document.host);
    add(0, Filter::Provider, &document.provider);
    add(0, Filter::Signature, document.signature.status.as_str());
    add(0, Filter::Verified, &document.signature.verified.to_string());
    add(0, Filter::Official, &document.standing.official.to_string());
    add(0, Filter::Changed, &(document.updated_at > document.created_at).to_string());
    add(0, Filter::Stale, &document.is_stale.to_string());
    document.auth.iter().for_each(|kind| add(0, Filter::Auth, kind.as_str()));
    for interface in &document.interfaces {
        add(0, Filter::Binding, &interface.protocol_binding);
        add(0, Filter::Protocol, &interface.protocol_version);
    }
    document.capabilities.iter().for_each(|name| add(0, Filter::Capability, name));

    let skills = document.skills.iter().map(|it| (&it.tags[..], &it.input_modes, &it.output_modes));
    let defaults = (&[][..], &document.input_modes, &document.output_modes);
    for (unit, (tags, inputs, outputs)) in (0..).zip([defaults].into_iter().chain(skills)) {
        tags.iter().for_each(|tag| add(unit, Filter::Tag, tag));
        for (filter, modes) in [(Filter::Input, inputs), (Filter::Output, outputs)] {
            // Some cards put a list in one text.
            modes.iter().flat_map(|it| it.split(',')).for_each(|mode| add(unit, filter, mode));
        }
    }
    values
}
