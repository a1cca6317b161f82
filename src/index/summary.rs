//! What a result shows of a listing, packed so that a page of results needs no database read.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::model::search::{AgentSummary, HealthSummary, SignatureSummary, SkillSummary};
use crate::model::{AuthKind, HealthStatus, Interface, Listing, Skill, cut, time_from_millis};

const MAX_DESCRIPTION_BYTES: usize = 4000;
const MAX_SKILL_DESCRIPTION_BYTES: usize = 1000;
const MAX_TAGS: usize = 12;
const MAX_SKILL_IDS: usize = 20;
const MAX_EXAMPLES: usize = 4;
const MAX_EXAMPLE_BYTES: usize = 200;

#[derive(Serialize, Deserialize)]
pub struct Summary<'a> {
    pub id: &'a str,
    pub name: &'a str,
    description: &'a str,
    version: &'a str,
    pub card_url: &'a str,
    host: &'a str,
    provider: Option<&'a str>,
    /// URL, binding, version and tenant.
    interfaces: Vec<(&'a str, &'a str, &'a str, Option<&'a str>)>,
    tags: Vec<&'a str>,
    examples: Vec<&'a str>,
    signature: SignatureSummary,
    pub auth: Vec<AuthKind>,
    endpoint_elsewhere: bool,
    created_at: i64,
    updated_at: i64,
    /// Each packed by itself, as a result shows few of them.
    skills: Vec<&'a [u8]>,
}

#[derive(Serialize, Deserialize)]
pub struct PackedSkill<'a> {
    /// It comes first, so that it can be unpacked alone.
    pub id: &'a str,
    pub name: &'a str,
    description: &'a str,
    tags: Vec<&'a str>,
}

impl<'a> Summary<'a> {
    pub fn pack(listing: &Listing) -> Box<[u8]> {
        let (card, signature) = (&listing.card, &listing.verdict.signature);
        let interfaces = card.supported_interfaces.iter().map(|interface| {
            let Interface { url, protocol_binding, protocol_version, tenant } = interface;
            (&**url, &**protocol_binding, &**protocol_version, tenant.as_deref())
        });
        let provider = card.provider.as_ref().map(|provider| &*provider.organization);
        let skills: Vec<_> =
            card.skills.iter().map(|skill| pack(&PackedSkill::of(skill))).collect();
        let summary = Summary {
            id: &listing.id,
            name: &listing.name,
            description: cut(&card.description, MAX_DESCRIPTION_BYTES),
            version: &card.version,
            card_url: &listing.card_url,
            host: &listing.host,
            provider: provider.filter(|name| !name.is_empty()),
            interfaces: interfaces.collect(),
            tags: commonest_tags(&card.skills),
            examples: examples(&card.skills),
            signature: SignatureSummary {
                status: signature.status,
                binding: signature.binding,
                verified: signature.verified,
            },
            auth: listing.verdict.auth.clone(),
            endpoint_elsewhere: listing.endpoint_elsewhere,
            created_at: listing.created_at.timestamp_millis(),
            updated_at: listing.updated_at.timestamp_millis(),
            skills: skills.iter().map(Vec::as_slice).collect(),
        };
        // Copied, as shrinking in place would keep the buffer's spare half.
        pack(&summary).as_slice().into()
    }

    pub fn unpack(packed: &'a [u8]) -> Self {
        unpack(packed)
    }

    /// Skills are units from 1.
    pub fn skill(&self, unit: usize) -> PackedSkill<'a> {
        unpack(self.skills[unit - 1])
    }

    pub fn interfaces(&self) -> impl Iterator<Item = Interface> {
        self.interfaces.iter().map(|&(url, binding, version, tenant)| Interface {
            url: url.into(),
            protocol_binding: binding.into(),
            protocol_version: version.into(),
            tenant: tenant.map(Into::into),
        })
    }

    pub fn agent(&self, status: HealthStatus) -> AgentSummary {
        AgentSummary {
            id: self.id.into(),
            name: self.name.into(),
            description: self.description.into(),
            version: self.version.into(),
            card_url: self.card_url.into(),
            host: self.host.into(),
            provider: self.provider.map(Into::into),
            supported_interfaces: self.interfaces().collect(),
            tags: self.tags.iter().map(|&tag| tag.into()).collect(),
            skill_count: self.skills.len(),
            signature: self.signature,
            health: HealthSummary { status },
            auth: self.auth.clone(),
            endpoint_elsewhere: self.endpoint_elsewhere,
            created_at: time_from_millis(self.created_at),
            updated_at: time_from_millis(self.updated_at),
            skill_ids: self.skills.iter().take(MAX_SKILL_IDS).map(|it| unpack(it)).collect(),
            examples: self.examples.iter().map(|&example| example.into()).collect(),
        }
    }
}

impl<'a> PackedSkill<'a> {
    fn of(skill: &'a Skill) -> Self {
        Self {
            id: &skill.id,
            name: &skill.name,
            description: cut(&skill.description, MAX_SKILL_DESCRIPTION_BYTES),
            tags: skill.tags.iter().map(String::as_str).collect(),
        }
    }

    pub fn summary(&self) -> SkillSummary {
        SkillSummary {
            id: self.id.into(),
            name: self.name.into(),
            description: self.description.into(),
            tags: self.tags.iter().map(|&tag| tag.into()).collect(),
        }
    }
}

fn pack(value: &impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(value).expect("every list has a known length")
}

fn unpack<'a, T: Deserialize<'a>>(packed: &'a [u8]) -> T {
    postcard::from_bytes(packed).expect("summaries are packed here, and saved with a checksum")
}

/// Each skill's first example comes before any skill's second.
fn examples(skills: &[Skill]) -> Vec<&str> {
    let round = |at| skills.iter().filter_map(move |skill| skill.examples.get(at));
    let examples = (0..MAX_EXAMPLES).flat_map(round).take(MAX_EXAMPLES);
    examples.map(|example: &String| cut(example, MAX_EXAMPLE_BYTES)).collect()
}

fn commonest_tags(skills: &[Skill]) -> Vec<&str> {
    let mut seen: HashMap<String, (isize, usize, &str)> = HashMap::default();
    for (place, tag) in skills.iter().flat_map(|skill| &skill.tags).enumerate() {
        seen.entry(tag.to_lowercase()).or_insert((0, place, tag)).0 -= 1;
    }
    let mut tags: Vec<_> = seen.into_values().collect();
    tags.sort_unstable();
    tags.into_iter().take(MAX_TAGS).map(|(_, _, tag)| tag).collect()
}
