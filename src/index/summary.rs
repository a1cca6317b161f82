//! What a result shows of an agent, kept as JSON so that a page of results needs no database read
//! and little work.
//!
//! Every text and list in a result is cut to a limit, so a page has a bounded size.

use foldhash::HashMap;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::json::{add_member, write};
use super::record::Record;
use crate::model::search::{
    AgentSummary, HealthSummary, SearchDocument, SkillDocument, SkillSummary, listing_id_of,
};
use crate::model::{HealthStatus, Interface, cut, time_from_millis};

const MAX_DESCRIPTION_BYTES: usize = 4000;
const MAX_SKILL_DESCRIPTION_BYTES: usize = 1000;
const MAX_TAGS: usize = 12;
/// The limit of a name, a version or a provider.
const MAX_LABEL_BYTES: usize = 1024;
/// The limit of all tags together, of an agent or of one skill.
const MAX_TAG_BYTES: usize = 1024;
/// The limit of all interfaces that a result shows. The preferred one is always shown.
const MAX_INTERFACE_BYTES: usize = 4096;
const MAX_SKILL_IDS: usize = 20;
const MAX_EXAMPLES: usize = 4;
const MAX_EXAMPLE_BYTES: usize = 200;

/// The parts of a record. Each skill's follows the card's.
const DETAILS: usize = 0;
const CARD: usize = 1;

/// What routes and directory entries say of an agent, and other results do not.
#[derive(Serialize, Deserialize)]
pub struct Details {
    pub digest: String,
    /// All of them, the preferred one first.
    pub interfaces: Vec<Interface>,
    pub required_extensions: Vec<String>,
    /// The publisher's own key vouches for the card and for where calls go.
    pub is_verified_to_call: bool,
    skill_ids: Vec<String>,
    examples: Vec<String>,
}

/// An agent and its skills as results show them, read from the first parts of its record.
#[derive(Clone, Copy)]
pub struct Summary<'a>(pub &'a Record);

impl Summary<'_> {
    /// Returns those parts for a document.
    pub fn parts_of(document: &SearchDocument) -> Vec<Vec<u8>> {
        let mut card = serde_json::json!(agent_summary(document));
        // It changes too often to be kept here.
        card.as_object_mut().and_then(|members| members.shift_remove("health"));
        let skills = document.skills.iter().map(|skill| pack(&skill_summary(skill)));
        [pack(&details(document)), pack(&card)].into_iter().chain(skills).collect()
    }

    /// Returns the details.
    pub fn details(self) -> Details {
        unpack(&self.0.part(DETAILS))
    }

    /// Returns the agent, with no health and none of the details.
    pub fn card(self) -> AgentSummary {
        let mut json = Vec::new();
        self.write_agent(HealthStatus::default(), &mut json);
        unpack(&json)
    }

    /// Returns the agent as a result holds it.
    pub fn agent(self, status: HealthStatus) -> AgentSummary {
        let Details { skill_ids, examples, .. } = self.details();
        AgentSummary { health: HealthSummary { status }, skill_ids, examples, ..self.card() }
    }

    /// Returns the skill that is this unit, counted from 1.
    pub fn skill(self, unit: usize) -> SkillSummary {
        unpack(&self.0.part(CARD + unit))
    }

    /// Appends [`Self::agent`] as JSON.
    pub fn write_agent(self, status: HealthStatus, json: &mut Vec<u8>) {
        self.0.append_part(CARD, json);
        add_member(json, "health", |json| write(&HealthSummary { status }, json));
    }

    /// Appends [`Self::skill`] as JSON.
    pub fn write_skill(self, unit: usize, json: &mut Vec<u8>) {
        self.0.append_part(CARD + unit, json);
    }
}

fn agent_summary(document: &SearchDocument) -> AgentSummary {
    let label = |text: &str| cut(text, MAX_LABEL_BYTES).to_owned();
    let interface_bytes = |it: &Interface| {
        let tenant = it.tenant.as_ref().map_or(0, String::len);
        it.url.len() + it.protocol_binding.len() + it.protocol_version.len() + tenant
    };
    let interfaces = document.interfaces.iter().cloned();
    AgentSummary {
        id: listing_id_of(&document.id).into(),
        name: label(&document.name),
        description: cut(&document.description, MAX_DESCRIPTION_BYTES).into(),
        version: label(&document.version),
        card_url: document.card_url.clone(),
        host: document.host.clone(),
        provider: Some(label(&document.provider)).filter(|name| !name.is_empty()),
        supported_interfaces: within(MAX_INTERFACE_BYTES, interfaces, interface_bytes),
        tags: commonest_tags(&document.skills),
        skill_count: document.skills.len(),
        deprecation: document.deprecation.clone(),
        signature: document.signature,
        stale: document.is_stale,
        auth: document.auth.clone(),
        standing: document.standing.clone(),
        placement: document.placement.clone(),
        endpoint_elsewhere: document.endpoint_elsewhere,
        created_at: time_from_millis(document.created_at),
        updated_at: time_from_millis(document.updated_at),
        ..AgentSummary::default()
    }
}

fn details(document: &SearchDocument) -> Details {
    let extensions = document.required_extensions.iter();
    let extensions = extensions.map(|uri| cut(uri, MAX_INTERFACE_BYTES).to_owned());
    Details {
        digest: document.digest.clone(),
        interfaces: document.interfaces.clone(),
        required_extensions: within(MAX_INTERFACE_BYTES, extensions, String::len),
        is_verified_to_call: document.signature.verified && !document.is_redirected,
        skill_ids: document.skills.iter().take(MAX_SKILL_IDS).map(|it| it.id.clone()).collect(),
        examples: examples(&document.skills),
    }
}

fn skill_summary(skill: &SkillDocument) -> SkillSummary {
    SkillSummary {
        id: skill.id.clone(),
        name: cut(&skill.name, MAX_LABEL_BYTES).into(),
        description: cut(&skill.description, MAX_SKILL_DESCRIPTION_BYTES).into(),
        tags: within(MAX_TAG_BYTES, skill.tags.iter().cloned(), String::len),
    }
}

/// Takes the first item, and then as many as fit in so many bytes.
fn within<T>(limit: usize, items: impl Iterator<Item = T>, bytes: impl Fn(&T) -> usize) -> Vec<T> {
    let mut total = 0;
    let kept = items.enumerate().take_while(|(at, item)| {
        total += bytes(item);
        *at == 0 || total <= limit
    });
    kept.map(|(_, item)| item).collect()
}

fn pack(value: &impl Serialize) -> Vec<u8> {
    let mut json = Vec::new();
    write(value, &mut json);
    json
}

fn unpack<T: DeserializeOwned>(json: &[u8]) -> T {
    serde_json::from_slice(json).expect("summaries are packed here, and saved with a checksum")
}

/// Returns a few sample requests. Each skill's first comes before any skill's second.
fn examples(skills: &[SkillDocument]) -> Vec<String> {
    let round = |at| skills.iter().filter_map(move |skill| skill.examples.get(at));
    let examples = (0..MAX_EXAMPLES).flat_map(round).take(MAX_EXAMPLES);
    examples.map(|example: &String| cut(example, MAX_EXAMPLE_BYTES).into()).collect()
}

fn commonest_tags(skills: &[SkillDocument]) -> Vec<String> {
    let mut seen: HashMap<String, (isize, usize, &String)> = HashMap::default();
    for (place, tag) in skills.iter().flat_map(|skill| &skill.tags).enumerate() {
        seen.entry(tag.to_lowercase()).or_insert((0, place, tag)).0 -= 1;
    }
    let mut tags: Vec<_> = seen.into_values().collect();
    tags.sort_unstable();
    within(MAX_TAG_BYTES, tags.into_iter().take(MAX_TAGS).map(|it| it.2.clone()), String::len)
}
