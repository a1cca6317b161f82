//! The cache of embeddings, which nodes share and restarts keep. Its ids are those of search documents.

use sqlx::AssertSqlSafe;

use super::rows::placeholders;
use super::{Result, Store};
use crate::model::search::{EXTENDED_SUFFIX, listing_id_of};

/// A page of vectors ends with the row that passes this size.
const BYTES_PER_PAGE: i64 = 4 << 20;
const DELETES_PER_WRITE: i64 = 256;

/// An id, its vectors of one kind, and the stamp of the reranker's if it has those.
pub type VectorRow = (String, Vec<u8>, Option<i64>);

impl Store {
    /// Returns the next page of the index's vectors, in the order of the ids. A page has at most
    /// `limit` rows and about 4 MiB.
    pub async fn vectors_after(&self, id: &str, limit: i64) -> Result<Vec<VectorRow>> {
        let sql = "SELECT listing_id, CAST(LENGTH(vectors) AS BIGINT) FROM vectors \
            WHERE listing_id > $1 ORDER BY listing_id LIMIT $2";
        let sizes: Vec<(String, i64)> =
            sqlx::query_as(sql).bind(id).bind(limit).fetch_all(&self.readers).await?;
        let mut room = BYTES_PER_PAGE;
        let has_room = |(_, bytes): &&(String, i64)| {
            room -= bytes;
            room + bytes > 0
        };
        let Some((last, _)) = sizes.iter().take_while(has_room).last() else {
            return Ok(Vec::new());
        };
        let sql = "SELECT listing_id, vectors, reranker_stamp FROM vectors \
            WHERE listing_id > $1 AND listing_id <= $2 ORDER BY listing_id";
        Ok(sqlx::query_as(sql).bind(id).bind(last).fetch_all(&self.readers).await?)
    }

    /// Returns the index's vectors of a few listings.
    pub async fn vectors(&self, ids: &[String]) -> Result<Vec<VectorRow>> {
        self.vector_column("vectors", ids).await
    }

    /// Returns the reranker's vectors of those of these listings that have any.
    pub async fn reranker_vectors(&self, ids: &[String]) -> Result<Vec<VectorRow>> {
        self.vector_column("reranker_vectors", ids).await
    }

    /// Replaces the reranker's vectors of a listing that has the index's.
    pub async fn save_reranker_vectors(&self, id: &str, stamp: i64, vectors: &[u8]) -> Result<()> {
        let sql =
            "UPDATE vectors SET reranker_stamp = $2, reranker_vectors = $3 WHERE listing_id = $1";
        self.write(sqlx::query(sql).bind(id).bind(stamp).bind(vectors)).await.map(drop)
    }

    async fn vector_column(&self, column: &str, ids: &[String]) -> Result<Vec<VectorRow>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let list = placeholders(1, ids.len());
        let sql = format!(
            "SELECT listing_id, {column}, reranker_stamp FROM vectors \
             WHERE listing_id IN ({list}) AND {column} IS NOT NULL"
        );
        let select =
            ids.iter().fold(sqlx::query_as(AssertSqlSafe(sql)), |query, id| query.bind(id));
        Ok(select.fetch_all(&self.readers).await?)
    }

    /// Replaces the vectors of each of these listings that is still listed.
    pub async fn save_vectors(&self, vectors: &[(&str, &[u8])]) -> Result<()> {
        let sql = "INSERT INTO vectors (listing_id, vectors) \
            SELECT $1, $2 FROM listings WHERE id = $3 AND state = 'listed' \
            ON CONFLICT (listing_id) DO UPDATE SET vectors = excluded.vectors";
        let mut writing = self.begin().await?;
        for &(id, bytes) in vectors {
            sqlx::query(sql)
                .bind(id)
                .bind(bytes)
                .bind(listing_id_of(id))
                .execute(writing.db())
                .await?;
        }
        writing.commit().await
    }

    /// Deletes some vectors of listings that are erased or not listed, and returns whether it found
    /// any. The search for them runs outside the write, so it keeps no writer waiting.
    pub async fn delete_unlisted_vectors(&self) -> Result<bool> {
        let sql = "SELECT listing_id FROM vectors WHERE NOT EXISTS \
            (SELECT 1 FROM listings WHERE id = REPLACE(listing_id, $2, '') AND state = 'listed') LIMIT $1";
        let ids: Vec<String> = sqlx::query_scalar(sql)
            .bind(DELETES_PER_WRITE)
            .bind(EXTENDED_SUFFIX)
            .fetch_all(&self.readers)
            .await?;
        if ids.is_empty() {
            return Ok(false);
        }
        let sql =
            format!("DELETE FROM vectors WHERE listing_id IN ({})", placeholders(1, ids.len()));
        let delete = ids.iter().fold(sqlx::query(AssertSqlSafe(sql)), |query, id| query.bind(id));
        self.write(delete).await.map(|_| true)
    }
}
