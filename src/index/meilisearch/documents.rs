//! The shape of the documents in Meilisearch. Other programs query them, so `docs/search.md` has it.

use meilisearch_sdk::settings::Settings;
use serde::Serialize;

use crate::index::hash::fingerprint;
use crate::model::search::{SearchDocument, SkillDocument};
use crate::model::{AuthKind, HealthStatus, Interface, SignatureStatus};

/// The version of the shape, which is part of each index's name. Change it with the shape or the
/// settings, so that nodes of two releases keep to their own indexes.
pub const SHAPE: &str = "v1";

/// One listed agent.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct MeiliAgent<'a> {
    id: &'a str,
    name: &'a str,
    description: &'a str,
    version: &'a str,
    card_url: &'a str,
    host: &'a str,
    provider: Option<&'a str>,
    supported_interfaces: &'a [Interface],
    capabilities: &'a [String],
    skill_names: Vec<&'a str>,
    tags: Vec<&'a str>,
    auth: &'a [AuthKind],
    signature: SignatureStatus,
    verified: bool,
    deprecated: bool,
    health: HealthStatus,
    created_at: i64,
    updated_at: i64,
}

impl<'a> MeiliAgent<'a> {
    /// Describes the agent of a search document.
    pub fn of(document: &'a SearchDocument) -> Self {
        let mut tags: Vec<&str> =
            document.skills.iter().flat_map(|skill| &skill.tags).map(String::as_str).collect();
        tags.sort_unstable();
        tags.dedup();
        Self {
            id: &document.id,
            name: &document.name,
            description: &document.description,
            version: &document.version,
            card_url: &document.card_url,
            host: &document.host,
            provider: Some(&*document.provider).filter(|name| !name.is_empty()),
            supported_interfaces: &document.interfaces,
            capabilities: &document.capabilities,
            skill_names: document.skills.iter().map(|skill| &*skill.name).collect(),
            tags,
            auth: &document.auth,
            signature: document.signature.status,
            verified: document.signature.verified,
            deprecated: document.deprecation.is_some(),
            health: document.health,
            created_at: document.created_at,
            updated_at: document.updated_at,
        }
    }

    /// Returns the settings of the index of agents.
    pub fn settings() -> Settings {
        let searched = ["name", "skillNames", "tags", "description", "provider", "host"];
        let filtered =
            ["host", "provider", "capabilities", "tags", "auth", "signature", "verified", "health"];
        Settings::new()
            .with_searchable_attributes(searched)
            .with_filterable_attributes(filtered)
            .with_sortable_attributes(["name", "createdAt", "updatedAt"])
    }
}

/// One skill of a listed agent.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct MeiliSkill<'a> {
    /// The agent's id and a hash of the skill's, which may hold characters that a key may not.
    pub id: String,
    agent_id: &'a str,
    agent_name: &'a str,
    skill_id: &'a str,
    name: &'a str,
    description: &'a str,
    tags: &'a [String],
    examples: &'a [String],
    /// A hash of all the agent's skill ids, by which the skills that it has dropped are deleted.
    pub skill_set: String,
}

impl<'a> MeiliSkill<'a> {
    /// Describes each skill of a search document.
    pub fn all_of(document: &'a SearchDocument) -> impl Iterator<Item = Self> {
        let ids = document.skills.iter().fold(document.id.clone(), |ids, it| ids + "\0" + &it.id);
        let skill_set = format!("s{:016x}", fingerprint(ids));
        document.skills.iter().map(move |skill: &'a SkillDocument| Self {
            id: format!("{}_{:016x}", document.id, fingerprint(&skill.id)),
            agent_id: &document.id,
            agent_name: &document.name,
            skill_id: &skill.id,
            name: &skill.name,
            description: &skill.description,
            tags: &skill.tags,
            examples: &skill.examples,
            skill_set: skill_set.clone(),
        })
    }

    /// Returns the settings of the index of skills.
    pub fn settings() -> Settings {
        Settings::new()
            .with_searchable_attributes(["name", "tags", "description", "examples", "agentName"])
            .with_filterable_attributes(["agentId", "tags", "skillSet"])
    }
}
