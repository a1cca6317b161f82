//! The registry's own agent card, signed with its own key.

use std::collections::BTreeMap;
use std::time::SystemTime;

use bytes::Bytes;

use super::Settings;
use crate::a2a::{Generation, card_for};
use crate::model::format::Document;
use crate::model::{
    AgentCard, BINDING_JSONRPC, Capabilities, Interface, KEY_SET_PATH, Scopes, SecurityRequirement,
    SecurityScheme, Skill,
};
use crate::store::Store;
use crate::verify::{KeyAlgorithm, Profile, SigningKey};

const KEY_SETTING: &str = "signing-key";

/// The registry's own card and public key.
pub struct Identity {
    /// When this node made the card, which cannot change while it runs.
    pub made_at: SystemTime,
    key_set: Bytes,
    current_card: Bytes,
    older_card: Bytes,
}

impl Identity {
    /// Signs the card. The key is made at first start and kept in the database, so all nodes sign alike.
    pub(super) async fn open(settings: &Settings, store: &Store) -> anyhow::Result<Self> {
        let proposed = SigningKey::generate(KeyAlgorithm::Ed25519).private_jwk();
        let stored = store.setting_or_insert(KEY_SETTING, &proposed).await?;
        let key = SigningKey::from_private_jwk(&stored)?;
        let (card, key_set_url) = (own_card(settings), settings.url(KEY_SET_PATH));
        let signed = |client, profiles: &[Profile]| -> anyhow::Result<Bytes> {
            let text = card_for(&card, client).to_string();
            let mut root = Document::parse(text.as_bytes())?.root;
            key.sign(&mut root, profiles, Some(&key_set_url));
            Ok(serde_json::to_vec(&root)?.into())
        };
        Ok(Self {
            made_at: SystemTime::now(),
            key_set: key.public_jwks().to_string().into(),
            current_card: signed(Generation::V1, &[Profile::Sdk1, Profile::Served])?,
            older_card: signed(
                Generation::V0_3,
                &[Profile::Sdk1, Profile::Sdk03, Profile::Served],
            )?,
        })
    }

    /// Returns the signed card in the form that this generation of client reads.
    pub fn card(&self, client: Generation) -> Bytes {
        let Self { current_card, older_card, .. } = self;
        if client == Generation::V1 { current_card.clone() } else { older_card.clone() }
    }

    /// Returns the public key as a JWK Set.
    pub fn key_set(&self) -> Bytes {
        self.key_set.clone()
    }
}

fn own_card(settings: &Settings) -> AgentCard {
    let texts = |texts: &[&str]| texts.iter().map(|&text| text.to_owned()).collect();
    let interface = |generation: Generation| Interface {
        url: settings.url("/a2a"),
        protocol_binding: BINDING_JSONRPC.to_owned(),
        protocol_version: generation.to_string(),
        tenant: None,
    };
    let skill = Skill {
        id: "find-agent".to_owned(),
        name: "Find an agent".to_owned(),
        description: "Takes a task in plain words, and names the listed agents that can do it, \
            each with its card and endpoint."
            .to_owned(),
        tags: texts(&["registry", "discovery", "routing"]),
        examples: texts(&["Who can do this task?", "Find me an agent for this job"]),
        ..Skill::default()
    };
    let mut card = AgentCard {
        name: "agentdex".to_owned(),
        description: "A registry of A2A agents. Ask it who can do a task.".to_owned(),
        version: env!("CARGO_PKG_VERSION").to_owned(),
        supported_interfaces: [Generation::V1, Generation::V0_3].map(interface).into(),
        documentation_url: Some(settings.url("/llms.txt")),
        capabilities: Capabilities {
            streaming: Some(false),
            push_notifications: Some(false),
            ..Capabilities::default()
        },
        default_input_modes: texts(&["text/plain", "application/json"]),
        default_output_modes: texts(&["text/plain", "application/json"]),
        skills: vec![skill],
        ..AgentCard::default()
    };
    if settings.private {
        require_key(&mut card);
    }
    card
}

fn require_key(card: &mut AgentCard) {
    let scheme = SecurityScheme::Http {
        description: "An API key from the registry's operator.".to_owned(),
        scheme: "bearer".to_owned(),
        bearer_format: String::new(),
    };
    card.security_schemes.insert("key".to_owned(), scheme);
    let schemes = BTreeMap::from([("key".to_owned(), Scopes::default())]);
    card.security_requirements.push(SecurityRequirement { schemes });
}
