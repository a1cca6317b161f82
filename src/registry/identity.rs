//! The cards that the registry serves: its own, signed with its own key, and each listing's in a
//! form that the official SDKs can read.

use std::collections::BTreeMap;

use bytes::Bytes;
use serde_json::{Value, json};

use super::{Registry, Result, Settings};
use crate::a2a::{Generation, card_for};
use crate::model::format::Document;
use crate::model::{
    AgentCard, BINDING_JSONRPC, Capabilities, Interface, KEY_SET_PATH, Principal, Scopes,
    SecurityRequirement, SecurityScheme, SignatureStatus, Skill,
};
use crate::store::Store;
use crate::verify::{KeyAlgorithm, Profile, SigningKey};

const KEY_SETTING: &str = "signing-key";

pub(super) struct Identity {
    key_set: Bytes,
    current_card: Bytes,
    older_card: Bytes,
}

impl Identity {
    /// The key is made at first start and kept in the database, so all nodes sign alike.
    pub async fn open(settings: &Settings, store: &Store) -> anyhow::Result<Self> {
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
            key_set: key.public_jwks().to_string().into(),
            current_card: signed(Generation::V1, &[Profile::Sdk1, Profile::Served])?,
            older_card: signed(
                Generation::V0_3,
                &[Profile::Sdk1, Profile::Sdk03, Profile::Served],
            )?,
        })
    }
}

impl Registry {
    pub fn own_card(&self, client: Generation) -> Bytes {
        let Identity { current_card, older_card, .. } = &self.identity;
        if client == Generation::V1 { current_card.clone() } else { older_card.clone() }
    }

    pub fn own_key_set(&self) -> Bytes {
        self.identity.key_set.clone()
    }

    /// A listing's normalised card. It keeps the publisher's signatures if an SDK would check them
    /// against the same bytes as at the origin.
    pub async fn card_for_sdk(
        &self,
        principal: &Principal,
        id: &str,
        client: Generation,
    ) -> Result<Value> {
        let listing = self.listing(principal, id).await?;
        let mut card = card_for(&listing.card, client);
        if listing.verdict.signature.status != SignatureStatus::Unsigned {
            let served = self.card_bytes(principal, id).await?;
            if let Some(signatures) = signatures_that_carry_over(&served, &card.to_string()) {
                card["signatures"] = signatures;
            }
        }
        Ok(card)
    }
}

fn signatures_that_carry_over(served: &[u8], rewritten: &str) -> Option<Value> {
    let served = Document::parse(served).ok()?.root;
    let rewritten = Document::parse(rewritten.as_bytes()).ok()?.root;
    let signs_alike = |profile: &Profile| profile.payload(&served) == profile.payload(&rewritten);
    let signatures = served.get("signatures")?;
    [Profile::Sdk1, Profile::Sdk03].iter().any(signs_alike).then(|| json!(signatures))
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
