//! The tables of the file that `--config` names.

use serde::Deserialize;

use crate::config::tables;
use crate::fetch::ProfileSettings;
use crate::registry::kubernetes::KubernetesSettings;
use crate::sso::{Grant, SignInSettings, TokenSettings};

/// The settings that are tables, or lists of them. [`crate::config::load`] reads it.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ConfigFile {
    pub sign_in: Option<SignInSettings>,
    #[serde(default, deserialize_with = "tables")]
    pub tokens: Vec<TokenSettings>,
    #[serde(default, deserialize_with = "tables")]
    pub grants: Vec<Grant>,
    #[serde(default, deserialize_with = "tables")]
    pub fetch: Vec<ProfileSettings>,
    pub kubernetes: Option<KubernetesSettings>,
}
