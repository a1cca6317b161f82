//! The arguments that choose a node's models, and the operator's language model.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use clap::builder::{BoolishValueParser, PossibleValuesParser, TypedValueParser};
use etcetera::BaseStrategy;
use strum::VariantNames;
use url::Url;

use super::client::parse_server;
use crate::app::DataDir;
use crate::model::search::ModelSet;
use crate::registry::search::{ModelSettings, RouterSettings, SearchSettings};

/// The options for search by meaning and for routing.
#[derive(Args)]
pub struct ModelArgs {
    /// full searches across languages and routes best (1.2 GB to download); small reads English (24 MB)
    #[arg(long, env = "AGENTDEX_MODELS", value_name = "SET", default_value = "full", help_heading = "Search",
        value_parser = PossibleValuesParser::new(ModelSet::VARIANTS).try_map(|it| it.parse::<ModelSet>()))]
    models: ModelSet,

    /// Where the models are kept or downloaded to [default: in the data folder; for the demo, in your cache folder]
    #[arg(long, env = "AGENTDEX_MODEL_DIR", value_name = "DIR", help_heading = "Search")]
    model_dir: Option<PathBuf>,

    /// Download the models from this mirror of Hugging Face
    #[arg(long, env = "HF_ENDPOINT", value_name = "URL", default_value = "https://huggingface.co", value_parser = parse_server, help_heading = "Search")]
    model_hub: Url,

    /// Search by keywords alone, and download no model
    #[arg(long, env = "AGENTDEX_NO_SEMANTIC", value_parser = BoolishValueParser::new(), help_heading = "Search")]
    no_semantic: bool,

    /// Let a language model pick from route's shortlist: an OpenAI-compatible API, such as http://127.0.0.1:8081/v1
    #[arg(long, env = "AGENTDEX_ROUTER_URL", value_name = "URL", value_parser = parse_server, help_heading = "Search")]
    router_url: Option<Url>,

    /// The model to ask for there
    #[arg(
        long,
        env = "AGENTDEX_ROUTER_MODEL",
        value_name = "NAME",
        requires = "router_url",
        help_heading = "Search"
    )]
    router_model: Option<String>,

    /// That API's key
    #[arg(
        long,
        env = "AGENTDEX_ROUTER_KEY",
        hide_env_values = true,
        value_name = "KEY",
        requires = "router_url",
        help_heading = "Search"
    )]
    router_key: Option<String>,

    /// How long a route waits for it before giving the built-in answer
    #[arg(long, env = "AGENTDEX_ROUTER_TIMEOUT", value_name = "TIME", default_value = "3s", value_parser = humantime::parse_duration, help_heading = "Search")]
    router_timeout: Duration,
}

impl ModelArgs {
    /// Keeps the models in the user's cache folder unless another was given, for a node whose data
    /// folder does not last.
    pub fn keep_in_cache(&mut self) -> anyhow::Result<()> {
        if self.model_dir.is_none() && !self.no_semantic {
            let cache = etcetera::choose_base_strategy()?.cache_dir();
            self.model_dir = Some(cache.join("agentdex").join("models"));
        }
        Ok(())
    }

    /// Returns the settings of search, without Meilisearch.
    pub fn settings(self, data_dir: &DataDir) -> SearchSettings {
        let folder = self.model_dir.unwrap_or_else(|| data_dir.model_dir());
        let models = ModelSettings { set: self.models, folder, hub: self.model_hub };
        let (model, key, timeout) = (self.router_model, self.router_key, self.router_timeout);
        SearchSettings {
            index_dir: data_dir.index_dir(),
            models: (!self.no_semantic).then_some(models),
            router: self.router_url.map(|url| RouterSettings { url, model, key, timeout }),
            meili: None,
        }
    }
}
