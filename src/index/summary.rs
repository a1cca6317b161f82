//! What a result shows of an agent, packed so that a page of results needs no database read.
//!
//! Every text and list in a result is cut to a limit, so a page has a bounded size.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::model::search::{
    AgentSummary, HealthSummary, SearchDocument, SignatureSummary, SkillDocument, SkillSummary,
    listing_id_of,
};
use crate::model::{
    AuthKind, Deprecation, HealthStatus, Interface, Placement, Standing, cut, time_from_millis,
};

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

/// An agent as results show it, borrowed from its packed bytes.
#[derive(Serialize, Deserialize)]
pub struct PackedAgent<'a> {
    pub id: &'a str,
    pub name: &'a str,
    pub description: &'a str,
    pub version: &'a str,
    pub digest: &'a str,
    pub card_url: &'a str,
    pub host: &'a str,
    pub provider: Option<&'a str>,
    /// URL, binding, version and tenant.
    interfaces: Vec<(&'a str, &'a str, &'a str, Option<&'a str>)>,
    is_redirected: bool,
    pub required_extensions: Vec<&'a str>,
    tags: Vec<&'a str>,
    examples: Vec<&'a str>,
    pub deprecation: Option<Deprecation>,
    signature: SignatureSummary,
    pub auth: Vec<AuthKind>,
    pub standing: Standing,
    pub placement: Placement,
    endpoint_elsewhere: bool,
    is_stale: bool,
    created_at: i64,
    updated_at: i64,
    /// Each packed by itself, as a result shows few of them.
    skills: Vec<&'a [u8]>,
}

/// A skill as results show it, borrowed from its packed bytes.
#[derive(Serialize, Deserialize)]
pub struct PackedSkill<'a> {
    /// It comes first, so that it can be unpacked alone.
    pub id: &'a str,
    pub name: &'a str,
    pub description: &'a str,
    tags: Vec<&'a str>,
}

impl<'a> PackedAgent<'a> {
    /// Packs what results show of a document.
    pub fn pack(document: &SearchDocument) -> Box<[u8]> {
        let interfaces = document.interfaces.iter().map(|interface| {
            let Interface { url, protocol_binding, protocol_version, tenant } = interface;
            (&**url, &**protocol_binding, &**protocol_version, tenant.as_deref())
        });
        let skills: Vec<_> =
            document.skills.iter().map(|skill| pack(&PackedSkill::of(skill))).collect();
        let summary = PackedAgent {
            id: listing_id_of(&document.id),
            name: cut(&document.name, MAX_LABEL_BYTES),
            description: cut(&document.description, MAX_DESCRIPTION_BYTES),
            version: cut(&document.version, MAX_LABEL_BYTES),
            digest: &document.digest,
            card_url: &document.card_url,
            host: &document.host,
            provider: Some(cut(&document.provider, MAX_LABEL_BYTES))
                .filter(|name| !name.is_empty()),
            interfaces: interfaces.collect(),
            is_redirected: document.is_redirected,
            required_extensions: within(
                MAX_INTERFACE_BYTES,
                document.required_extensions.iter().map(|uri| cut(uri, MAX_INTERFACE_BYTES)),
                |uri| uri.len(),
            ),
            tags: commonest_tags(&document.skills),
            examples: examples(&document.skills),
            deprecation: document.deprecation.clone(),
            signature: document.signature,
            auth: document.auth.clone(),
            standing: document.standing.clone(),
            placement: document.placement.clone(),
            endpoint_elsewhere: document.endpoint_elsewhere,
            is_stale: document.is_stale,
            created_at: document.created_at,
            updated_at: document.updated_at,
            skills: skills.iter().map(Vec::as_slice).collect(),
        };
        // Copied, as shrinking in place would keep the buffer's spare half.
        pack(&summary).as_slice().into()
    }

    /// Reads what [`Self::pack`] made.
    pub fn unpack(packed: &'a [u8]) -> Self {
        unpack(packed)
    }

    /// Returns the skill that is this unit, counted from 1.
    pub fn skill(&self, unit: usize) -> PackedSkill<'a> {
        unpack(self.skills[unit - 1])
    }

    fn skill_ids(&self) -> impl Iterator<Item = &'a str> {
        self.skills.iter().map(|packed| unpack(packed))
    }

    /// Returns the unit of the skill that has this id.
    pub fn unit_of(&self, skill_id: &str) -> Option<usize> {
        self.skill_ids().position(|id| id == skill_id).map(|at| at + 1)
    }

    /// Returns all its interfaces, the preferred one first.
    pub fn interfaces(&self) -> impl Iterator<Item = Interface> {
        self.interfaces.iter().map(|&(url, binding, version, tenant)| Interface {
            url: url.into(),
            protocol_binding: binding.into(),
            protocol_version: version.into(),
            tenant: tenant.map(Into::into),
        })
    }

    /// Returns whether the publisher's own key vouches for the card and for where calls go.
    pub fn is_verified_to_call(&self) -> bool {
        self.signature.verified && !self.is_redirected
    }

    /// Builds the summary that a result holds.
    pub fn agent(&self, status: HealthStatus) -> AgentSummary {
        AgentSummary {
            id: self.id.into(),
            name: self.name.into(),
            description: self.description.into(),
            version: self.version.into(),
            card_url: self.card_url.into(),
            host: self.host.into(),
            provider: self.provider.map(Into::into),
            supported_interfaces: within(MAX_INTERFACE_BYTES, self.interfaces(), |it| {
                let tenant = it.tenant.as_ref().map_or(0, String::len);
                it.url.len() + it.protocol_binding.len() + it.protocol_version.len() + tenant
            }),
            tags: self.tags.iter().map(|&tag| tag.into()).collect(),
            skill_count: self.skills.len(),
            deprecation: self.deprecation.clone(),
            signature: self.signature,
            health: HealthSummary { status },
            stale: self.is_stale,
            auth: self.auth.clone(),
            standing: self.standing.clone(),
            placement: self.placement.clone(),
            endpoint_elsewhere: self.endpoint_elsewhere,
            created_at: time_from_millis(self.created_at),
            updated_at: time_from_millis(self.updated_at),
            skill_ids: self.skill_ids().take(MAX_SKILL_IDS).map(Into::into).collect(),
            examples: self.examples.iter().map(|&example| example.into()).collect(),
        }
    }
}

impl<'a> PackedSkill<'a> {
    fn of(skill: &'a SkillDocument) -> Self {
        Self {
            id: &skill.id,
            name: cut(&skill.name, MAX_LABEL_BYTES),
            description: cut(&skill.description, MAX_SKILL_DESCRIPTION_BYTES),
            tags: within(MAX_TAG_BYTES, skill.tags.iter().map(String::as_str), |tag| tag.len()),
        }
    }

    /// Builds the summary that a result holds.
    pub fn summary(&self) -> SkillSummary {
        SkillSummary {
            id: self.id.into(),
            name: self.name.into(),
            description: self.description.into(),
            tags: self.tags.iter().map(|&tag| tag.into()).collect(),
        }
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
    postcard::to_stdvec(value).expect("every list has a known length")
}

fn unpack<'a, T: Deserialize<'a>>(packed: &'a [u8]) -> T {
    postcard::from_bytes(packed).expect("summaries are packed here, and saved with a checksum")
}

/// Returns a few sample requests. Each skill's first comes before any skill's second.
fn examples(skills: &[SkillDocument]) -> Vec<&str> {
    let round = |at| skills.iter().filter_map(move |skill| skill.examples.get(at));
    let examples = (0..MAX_EXAMPLES).flat_map(round).take(MAX_EXAMPLES);
    examples.map(|example: &String| cut(example, MAX_EXAMPLE_BYTES)).collect()
}

fn commonest_tags(skills: &[SkillDocument]) -> Vec<&str> {
    let mut seen: HashMap<String, (isize, usize, &str)> = HashMap::default();
    for (place, tag) in skills.iter().flat_map(|skill| &skill.tags).enumerate() {
        seen.entry(tag.to_lowercase()).or_insert((0, place, tag)).0 -= 1;
    }
    let mut tags: Vec<_> = seen.into_values().collect();
    tags.sort_unstable();
    within(MAX_TAG_BYTES, tags.into_iter().take(MAX_TAGS).map(|(_, _, tag)| tag), |tag| tag.len())
}
