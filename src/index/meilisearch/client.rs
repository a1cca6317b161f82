//! Writing to Meilisearch, and asking it for names.
//!
//! A third index holds a checkpoint: the last change that the other two include. Any node may write
//! the changes after it. A slow node that overwrites a newer document also sets the checkpoint
//! back, so the newer change is written again. Nodes therefore need no lock, and always converge.

use std::time::Duration;

use anyhow::bail;
use meilisearch_sdk::client::Client;
use meilisearch_sdk::documents::DocumentDeletionQuery;
use meilisearch_sdk::errors::{Error, ErrorCode};
use meilisearch_sdk::indexes::Index;
use meilisearch_sdk::search::Selectors;
use meilisearch_sdk::task_info::TaskInfo;
use meilisearch_sdk::tasks::Task;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::documents::{MeiliAgent, MeiliSkill, SHAPE};
use super::http::Http;
use crate::index::page::NameMatch;
use crate::model::search::SearchDocument;

const TASK_POLL: Duration = Duration::from_millis(50);
const TASK_TIMEOUT: Duration = Duration::from_secs(600);
const CHECKPOINT_ID: &str = "checkpoint";

/// Where a Meilisearch server is, and its API key.
#[derive(Clone, Debug)]
pub struct MeiliSettings {
    pub url: String,
    pub key: Option<String>,
}

/// One registry's indexes on a Meilisearch server.
pub struct Meilisearch {
    client: Client<Http>,
    agents: Index<Http>,
    skills: Index<Http>,
    state: Index<Http>,
}

/// How far Meilisearch has followed the database.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Checkpoint {
    id: String,
    /// The last change that the indexes include.
    pub sequence: i64,
    /// The indexes of agents and of skills, as they were when this was written.
    indexes: [IndexInfo; 2],
}

/// What shows whether an index was deleted or emptied.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct IndexInfo {
    created_at: String,
    has_documents: bool,
}

impl Meilisearch {
    /// Names the indexes after the catalog, so that registries can share a server. It sends nothing.
    pub fn new(settings: MeiliSettings, client: reqwest::Client, catalog_id: &str) -> Self {
        let http = Http { client, key: settings.key.clone() };
        let client =
            Client::new_with_client(settings.url.trim_end_matches('/'), settings.key, http);
        let [agents, skills, state] = ["agents", "skills", "state"]
            .map(|kind| client.index(format!("agentdex-{catalog_id}-{SHAPE}-{kind}")));
        Self { client, agents, skills, state }
    }

    /// Returns the agents and then the skills whose names match what was typed, `limit` of each.
    pub async fn find_names(&self, typed: &str, limit: usize) -> anyhow::Result<Vec<NameMatch>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Ids {
            #[serde(alias = "id")]
            agent_id: String,
            skill_id: Option<String>,
        }
        let mut searches = self.client.multi_search();
        for (index, ids) in [(&self.agents, &["id"][..]), (&self.skills, &["agentId", "skillId"])] {
            let mut search = index.search();
            search.with_query(typed).with_limit(limit).with_attributes_to_search_on(&["name"]);
            search.with_attributes_to_retrieve(Selectors::Some(ids));
            searches.with_search_query(search);
        }
        let hits = searches.execute::<Ids>().await?.results.into_iter().flat_map(|it| it.hits);
        let ids = hits.map(|hit| hit.result);
        Ok(ids.map(|Ids { agent_id, skill_id }| NameMatch { agent_id, skill_id }).collect())
    }

    /// Returns the stored checkpoint, or nothing if it is missing or an index was deleted or emptied
    /// after it was written.
    pub async fn checkpoint(&self) -> anyhow::Result<Option<Checkpoint>> {
        let read = async {
            let stored: Checkpoint = self.state.get_document(CHECKPOINT_ID).await?;
            let is_intact = stored.indexes.iter().zip(self.describe().await?).all(|(then, now)| {
                then.created_at == now.created_at && (now.has_documents || !then.has_documents)
            });
            Ok(is_intact.then_some(stored))
        };
        match read.await {
            Err(Error::Meilisearch(error))
                if [ErrorCode::IndexNotFound, ErrorCode::DocumentNotFound]
                    .contains(&error.error_code) =>
            {
                Ok(None)
            }
            read => Ok(read?),
        }
    }

    /// Creates and configures the indexes, and sets the checkpoint to before the first change.
    /// Documents that are there stay until the changes replace or delete them.
    pub async fn start_over(&self) -> anyhow::Result<Checkpoint> {
        let agents = self.agents.set_settings(&MeiliAgent::settings()).await?;
        self.finish([agents, self.skills.set_settings(&MeiliSkill::settings()).await?]).await?;
        let indexes = self.describe().await?;
        let checkpoint = Checkpoint { id: CHECKPOINT_ID.to_owned(), sequence: 0, indexes };
        self.save(&checkpoint).await.map(|()| checkpoint)
    }

    /// Deletes every agent and skill.
    pub async fn clear(&self) -> anyhow::Result<()> {
        let agents = self.agents.delete_all_documents().await?;
        self.finish([agents, self.skills.delete_all_documents().await?]).await
    }

    /// Adds or replaces the `listed` agents and deletes the `gone` ones, with their skills. Then it
    /// moves the checkpoint to `sequence`.
    pub async fn write(
        &self,
        mut checkpoint: Checkpoint,
        listed: &[SearchDocument],
        gone: &[&str],
        sequence: i64,
    ) -> anyhow::Result<()> {
        let agents: Vec<_> = listed.iter().map(MeiliAgent::of).collect();
        let skills: Vec<_> = listed.iter().flat_map(MeiliSkill::all_of).collect();
        let mut tasks = Vec::new();
        if !gone.is_empty() {
            tasks.push(self.agents.delete_documents(gone).await?);
        }
        if !agents.is_empty() {
            tasks.push(self.agents.add_or_replace(&agents, Some("id")).await?);
        }
        let changed = listed.iter().map(|document| &*document.id).chain(gone.iter().copied());
        let mut obsolete = format!("agentId IN {}", filter_list(changed));
        if !skills.is_empty() {
            tasks.push(self.skills.add_or_replace(&skills, Some("id")).await?);
            let current = filter_list(skills.iter().map(|skill| &*skill.skill_set));
            obsolete += &format!(" AND skillSet NOT IN {current}");
        }
        let mut deletion = DocumentDeletionQuery::new(&self.skills);
        tasks.push(self.skills.delete_documents_with(deletion.with_filter(&obsolete)).await?);
        self.finish(tasks).await?;

        // The times of creation stay as they were read, so that a loss meanwhile is noticed later.
        for (info, index) in checkpoint.indexes.iter_mut().zip([&self.agents, &self.skills]) {
            info.has_documents = has_documents(index).await?;
        }
        self.save(&Checkpoint { sequence, ..checkpoint }).await
    }

    async fn save(&self, checkpoint: &Checkpoint) -> anyhow::Result<()> {
        let documents = std::slice::from_ref(checkpoint);
        self.finish([self.state.add_or_replace(documents, Some("id")).await?]).await
    }

    async fn describe(&self) -> Result<[IndexInfo; 2], Error> {
        let describe = async |index: &Index<Http>| {
            let created_at = self.client.get_index(&index.uid).await?.created_at;
            let created_at = created_at.map(|time| time.to_string()).unwrap_or_default();
            Ok::<_, Error>(IndexInfo { created_at, has_documents: has_documents(index).await? })
        };
        Ok([describe(&self.agents).await?, describe(&self.skills).await?])
    }

    /// Waits for tasks, and fails if one did. The SDK counts a failed task as completed.
    async fn finish(&self, tasks: impl IntoIterator<Item = TaskInfo>) -> anyhow::Result<()> {
        for task in tasks {
            let done = task.wait_for_completion(&self.client, Some(TASK_POLL), Some(TASK_TIMEOUT));
            if let Task::Failed { content } = done.await? {
                bail!("a Meilisearch task failed: {}", content.error);
            }
        }
        Ok(())
    }
}

async fn has_documents(index: &Index<Http>) -> Result<bool, Error> {
    let mut search = index.search();
    search.with_limit(1).with_attributes_to_retrieve(Selectors::Some(&["id"]));
    Ok(!search.execute::<IgnoredAny>().await?.hits.is_empty())
}

/// Writes a list for a filter. Ids and hashes hold only letters, digits and hyphens.
fn filter_list<'a>(values: impl Iterator<Item = &'a str>) -> String {
    let mut quoted: Vec<String> = values.map(|value| format!("\"{value}\"")).collect();
    quoted.dedup();
    format!("[{}]", quoted.join(","))
}
