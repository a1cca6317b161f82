//! The cache of embeddings, which nodes share and restarts keep.

use sqlx::AssertSqlSafe;

use super::rows::placeholders;
use super::{Result, Store};

impl Store {
    /// Listings' ids with their vectors, in the order of the ids.
    pub async fn vectors_after(&self, id: &str, limit: i64) -> Result<Vec<(String, Vec<u8>)>> {
        let sql = "SELECT listing_id, vectors FROM vectors WHERE listing_id > $1 \
            ORDER BY listing_id LIMIT $2";
        Ok(sqlx::query_as(sql).bind(id).bind(limit).fetch_all(&self.readers).await?)
    }

    /// `ids` is short, and not empty.
    pub async fn vectors(&self, ids: &[String]) -> Result<Vec<(String, Vec<u8>)>> {
        let list = placeholders(1, ids.len());
        let sql = format!("SELECT listing_id, vectors FROM vectors WHERE listing_id IN ({list})");
        let select =
            ids.iter().fold(sqlx::query_as(AssertSqlSafe(sql)), |query, id| query.bind(id));
        Ok(select.fetch_all(&self.readers).await?)
    }

    pub async fn save_vectors(&self, vectors: &[(&str, &[u8])]) -> Result<()> {
        let sql = "INSERT INTO vectors (listing_id, vectors) VALUES ($1, $2) \
            ON CONFLICT (listing_id) DO UPDATE SET vectors = excluded.vectors";
        let mut writing = self.begin().await?;
        for &(id, bytes) in vectors {
            sqlx::query(sql).bind(id).bind(bytes).execute(writing.db()).await?;
        }
        writing.commit().await
    }
}
