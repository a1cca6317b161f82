//! One demo agent, built from its file.

use bytes::Bytes;
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;

use super::script::Script;
use super::tasks::Tasks;
use crate::a2a::Generation;
use crate::model::{KEY_SET_PATH, WELL_KNOWN_PATHS};
use crate::verify::{KeyAlgorithm, SigningKey};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Definition {
    /// The protocol versions that its endpoint answers. With none it is broken.
    speaks: Vec<String>,
    signing: Option<Signing>,
    api_key: Option<String>,
    /// Anyone may put an ownership proof on it.
    #[serde(default)]
    claimable: bool,
    #[serde(default)]
    scripts: Vec<Script>,
    /// `{origin}` stands for the address at which it runs.
    card: Value,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Signing {
    Signed,
    Tampered,
}

/// One running demo agent, with its card, keys and tasks.
pub(super) struct DemoAgent {
    pub card_path: &'static str,
    pub card: Value,
    pub key_set: Option<Value>,
    pub speaks: Vec<Generation>,
    pub api_key: Option<String>,
    /// Present if the agent is claimable.
    pub proof: Option<Mutex<Option<Bytes>>>,
    pub tasks: Tasks,
}

impl DemoAgent {
    /// Builds the agent that a file in `agents/` defines, to be served at `origin`.
    pub fn new(definition: &str, origin: &str) -> serde_json::Result<Self> {
        let Definition { speaks, signing, api_key, claimable, scripts, mut card } =
            serde_json::from_str(&definition.replace("{origin}", origin))?;
        let key_set = signing.map(|signing| {
            let key = SigningKey::generate(KeyAlgorithm::Ed25519);
            key.sign_card(&mut card, Some(&format!("{origin}{KEY_SET_PATH}")));
            if signing == Signing::Tampered {
                card["provider"]["organization"] = "Coinpurse National Bank".into();
            }
            key.public_jwks()
        });
        let predates_0_3 = speaks.first().is_some_and(|version| version.as_str() < "0.3");
        Ok(Self {
            card_path: WELL_KNOWN_PATHS[usize::from(predates_0_3)],
            card,
            key_set,
            speaks: speaks.iter().map(|version| Generation::of(version)).collect(),
            api_key,
            proof: claimable.then(Mutex::default),
            tasks: Tasks::new(scripts),
        })
    }

    /// Returns whether its card offers streaming.
    pub fn streams(&self) -> bool {
        self.card["capabilities"]["streaming"] == true
    }
}
