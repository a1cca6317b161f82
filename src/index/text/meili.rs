//! The text index on a Meilisearch server, which all nodes of a registry share.
//!
//! Meilisearch drops a query's words from the end, so its own search finds almost nothing for a
//! sentence. Documents therefore hold analysed terms, and one filter asks for any of them.

use std::time::Duration;

use anyhow::bail;
use foldhash::HashSet;
use meilisearch_sdk::client::{Client, SwapIndexes};
use meilisearch_sdk::errors::{Error, ErrorCode};
use meilisearch_sdk::search::Selectors;
use meilisearch_sdk::settings::{PaginationSetting, Settings};
use meilisearch_sdk::task_info::TaskInfo;
use meilisearch_sdk::tasks::Task;
use serde::Serialize;
use serde::de::IgnoredAny;

use super::meili_http::Http;
use super::{Difference, Document};

/// Above any catalog's size, so that Meilisearch never cuts an answer short.
const UNLIMITED: usize = 100_000_000;
const SEARCH_TIMEOUT: Duration = Duration::from_secs(5);
const TASK_POLL: Duration = Duration::from_millis(50);
const TASK_TIMEOUT: Duration = Duration::from_secs(600);

#[derive(Clone, Debug)]
pub struct MeiliSettings {
    pub url: String,
    pub key: Option<String>,
}

pub struct Meili {
    client: Client<Http>,
    /// The index that searches use.
    pub name: String,
}

/// Numbers are in hexadecimal, as Meilisearch would round them to 53 bits.
#[derive(Serialize)]
struct Sent<'a> {
    stamp: String,
    terms: Vec<&'a str>,
    values: Vec<String>,
}

fn hex(number: &u64) -> String {
    format!("x{number:x}")
}

impl<'a> From<&'a Document> for Sent<'a> {
    fn from(document: &'a Document) -> Self {
        Self {
            stamp: hex(&document.stamp),
            terms: document.terms.iter().map(|(term, _)| &**term).collect(),
            values: document.values.iter().map(hex).collect(),
        }
    }
}

fn is(error: &Error, codes: &[ErrorCode]) -> bool {
    matches!(error, Error::Meilisearch(error) if codes.contains(&error.error_code))
}

impl Meili {
    /// The index is named after the catalog, so that registries can share a server.
    pub fn new(settings: MeiliSettings, client: reqwest::Client, catalog_id: &str) -> Self {
        let http = Http { client, key: settings.key.clone() };
        let client =
            Client::new_with_client(settings.url.trim_end_matches('/'), settings.key, http);
        Self { client, name: format!("agentdex-{catalog_id}") }
    }

    /// The stamps of the documents that have any of the terms, and a value from each group.
    pub async fn find(&self, terms: &[String], groups: &[Vec<u64>]) -> Result<Vec<u64>, Error> {
        // Terms and fingerprints hold no quote or backslash, so they cannot be read as syntax.
        let any_of = |field: &str, texts: &[String]| {
            let quoted: Vec<String> = texts.iter().map(|text| format!("\"{text}\"")).collect();
            format!("{field} IN [{}]", quoted.join(","))
        };
        let values = groups.iter().map(|it| any_of("values", &Vec::from_iter(it.iter().map(hex))));
        let conditions: Vec<String> = [any_of("terms", terms)].into_iter().chain(values).collect();
        let filter = conditions.join(" AND ");
        let found = tokio::time::timeout(SEARCH_TIMEOUT, self.stamps(Some(&filter))).await;
        found.unwrap_or_else(|_| Err(Error::Other("it did not answer in time".into())))
    }

    /// A facet lists every match without reading one document.
    async fn stamps(&self, filter: Option<&str>) -> Result<Vec<u64>, Error> {
        let index = self.client.index(&self.name);
        let mut search = index.search();
        search.with_limit(0).with_facets(Selectors::Some(&["stamp"]));
        if let Some(filter) = filter {
            search.with_filter(filter);
        }
        let facets = search.execute::<IgnoredAny>().await?.facet_distribution.unwrap_or_default();
        let stamps = facets.values().flat_map(|counts| counts.keys());
        Ok(stamps.filter_map(|it| u64::from_str_radix(it.strip_prefix('x')?, 16).ok()).collect())
    }

    /// What the index holds; nothing if it is missing or not set up. `believed` is returned as it
    /// is when the number of documents bears it out.
    pub async fn held(
        &self,
        believed: Option<HashSet<u64>>,
    ) -> Result<Option<HashSet<u64>>, Error> {
        let held = async {
            let index = self.client.index(&self.name);
            let mut count = index.search();
            count.with_hits_per_page(0).with_filter("stamp EXISTS");
            let total = count.execute::<IgnoredAny>().await?.total_hits;
            match believed.filter(|believed| total == Some(believed.len())) {
                Some(believed) => Ok(believed),
                None => Ok(self.stamps(None).await?.into_iter().collect()),
            }
        };
        match held.await {
            Err(error)
                if is(&error, &[ErrorCode::IndexNotFound, ErrorCode::InvalidSearchFilter]) =>
            {
                Ok(None)
            }
            held => held.map(Some),
        }
    }

    pub async fn write(&self, name: &str, difference: &Difference) -> anyhow::Result<()> {
        let index = self.client.index(name);
        if !difference.missing.is_empty() {
            let documents: Vec<Sent> = difference.missing.iter().map(Sent::from).collect();
            self.finish(index.add_or_replace(&documents, Some("stamp")).await?).await?;
        }
        if !difference.obsolete.is_empty() {
            let stamps: Vec<String> = difference.obsolete.iter().map(hex).collect();
            self.finish(index.delete_documents(&stamps).await?).await?;
        }
        Ok(())
    }

    /// Makes an empty index under a name of its own, to fill and then [`Self::swap_in`].
    pub async fn create_draft(&self) -> anyhow::Result<String> {
        let name = format!("{}-draft-{:08x}", self.name, rand::random::<u32>());
        let settings = Settings::new()
            .with_searchable_attributes(["stamp"])
            .with_filterable_attributes(["stamp", "terms", "values"])
            .with_pagination(PaginationSetting { max_total_hits: UNLIMITED })
            .with_max_values_per_facet(UNLIMITED);
        self.finish(self.client.index(&name).set_settings(&settings).await?).await?;
        Ok(name)
    }

    pub async fn swap_in(&self, draft: &str) -> anyhow::Result<()> {
        // Only an index that exists can be swapped. Updating no setting creates it if need be.
        self.finish(self.client.index(&self.name).set_settings(&Settings::new()).await?).await?;
        let swap = SwapIndexes { indexes: (self.name.clone(), draft.to_owned()), rename: None };
        self.finish(self.client.swap_indexes([&swap]).await?).await
    }

    pub async fn delete(&self, draft: &str) -> anyhow::Result<()> {
        self.finish(self.client.delete_index(draft).await?).await
    }

    /// The SDK counts a failed task as completed.
    async fn finish(&self, task: TaskInfo) -> anyhow::Result<()> {
        match task.wait_for_completion(&self.client, Some(TASK_POLL), Some(TASK_TIMEOUT)).await? {
            Task::Failed { content } => bail!("a task failed: {}", content.error),
            _ => Ok(()),
        }
    }
}
