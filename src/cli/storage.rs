//! The arguments that say where a registry keeps its data.

use std::path::PathBuf;

use clap::Args;
use url::Url;

use super::usage::WrongUsage;
use crate::app::DataDir;

/// The arguments that say where a registry keeps its data.
#[derive(Args)]
#[command(next_help_heading = "Storage")]
pub struct StorageArgs {
    /// The folder for the database, the index, the models and the admin token
    #[arg(long, env = "AGENTDEX_DATA_DIR", value_name = "DIR", default_value = "agentdex-data")]
    data_dir: PathBuf,

    /// Keep records in PostgreSQL (postgres://…), which several nodes can share
    #[arg(long, env = "AGENTDEX_DATABASE_URL", hide_env_values = true, value_name = "URL")]
    database_url: Option<String>,
}

impl StorageArgs {
    /// Returns the data folder.
    pub fn data_dir(&self) -> DataDir {
        DataDir::at(&self.data_dir)
    }

    /// Returns whether the records are in the data folder's SQLite database.
    pub fn is_sqlite(&self) -> bool {
        self.database_url.is_none()
    }

    /// Returns the database's URL. It is checked here, because clap would quote a refused value
    /// with its password.
    pub fn database_url(&self) -> Result<String, WrongUsage> {
        let Some(typed) = &self.database_url else { return Ok(self.data_dir().database_url()) };
        match Url::parse(typed) {
            Ok(url) if matches!(url.scheme(), "postgres" | "postgresql") => Ok(url.into()),
            _ => Err(WrongUsage(
                "--database-url must look like postgres://user:password@host/database, with any \
                 / ? or # in the password percent-encoded"
                    .to_owned(),
            )),
        }
    }
}
