//! The tables of the file that `--config` names.

use serde::Deserialize;

use crate::fetch::ProfileSettings;

/// The settings that are tables, or lists of them. [`crate::config::load`] reads it.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ConfigFile {
    #[serde(default)]
    pub fetch: Vec<ProfileSettings>,
}
