//! The sample requests that a manifest gives for a card, by which its listing is found too.

use serde_json::json;
use sqlx::Row;
use sqlx::any::AnyRow;

use super::transaction::WriteTransaction;
use super::{Result, Store};
use crate::model::DiscoveredUrl;

impl Store {
    /// Gives the listing of a discovered URL the queries with which it was found.
    pub async fn keep_representative_queries(&self, found: &DiscoveredUrl) -> Result<()> {
        if found.representative_queries.is_none() {
            return Ok(());
        }
        let mut writing = self.begin().await?;
        writing.keep_representative_queries(found).await?;
        writing.commit().await
    }
}

impl WriteTransaction {
    /// Does nothing if there is no such listing, or the manifest may not speak for the card.
    pub(super) async fn keep_representative_queries(
        &mut self,
        found: &DiscoveredUrl,
    ) -> Result<()> {
        let Some(queries) = queries_of(found) else { return Ok(()) };
        let sql = "UPDATE listings SET representative_queries = $2 \
            WHERE card_url = $1 AND COALESCE(representative_queries, '[]') <> $2 RETURNING id";
        let update = sqlx::query_scalar(sql).bind(found.url.as_str()).bind(queries);
        let changed: Vec<String> = update.fetch_all(self.db()).await?;
        for id in changed {
            self.announce_if_listed(&id, found.found_at).await?;
        }
        Ok(())
    }
}

/// Returns a discovered URL's queries as they are stored.
pub(super) fn queries_of(found: &DiscoveredUrl) -> Option<String> {
    found.representative_queries.as_ref().map(|queries| json!(queries).to_string())
}

/// Reads the queries of a listing or of a discovered URL.
pub(super) fn queries_from(row: &AnyRow) -> Option<Vec<String>> {
    serde_json::from_str(row.try_get::<Option<&str>, _>("representative_queries").ok()??).ok()
}
