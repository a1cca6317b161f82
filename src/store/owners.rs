//! Owners of origins, and their hashed tokens.

use sqlx::Row;
use sqlx::any::AnyRow;

use super::rows::Columns;
use super::{Result, Store};
use crate::model::{Owner, Time, origin_of};

impl Store {
    /// Makes this the origin's only live token. False if the proof was used before.
    pub async fn replace_owner(&self, owner: &Owner, token_hash: &str, now: Time) -> Result<bool> {
        let origin = origin_of(&owner.origin);
        let mut writing = self.begin().await?;
        let sql = "INSERT INTO owners (proof, origin, method, internal, token_hash, checked_at) \
            VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING";
        let insert = sqlx::query(sql).bind(&owner.proof).bind(&origin).bind(owner.method.as_str());
        let insert =
            insert.bind(i64::from(owner.internal)).bind(token_hash).bind(now.timestamp_millis());
        if insert.execute(writing.db()).await?.rows_affected() == 0 {
            return Ok(false);
        }
        let void =
            sqlx::query("UPDATE owners SET token_hash = NULL WHERE origin = $1 AND proof <> $2");
        void.bind(&origin).bind(&owner.proof).execute(writing.db()).await?;
        writing.commit().await?;
        Ok(true)
    }

    pub async fn is_proof_used(&self, proof: &str) -> Result<bool> {
        self.exists(sqlx::query("SELECT proof FROM owners WHERE proof = $1").bind(proof)).await
    }

    pub async fn is_claimed(&self, origin: &str) -> Result<bool> {
        let sql = "SELECT proof FROM owners WHERE origin = $1 AND token_hash IS NOT NULL";
        self.exists(sqlx::query(sql).bind(origin)).await
    }

    pub async fn owner(&self, token_hash: &str) -> Result<Option<Owner>> {
        let select = sqlx::query("SELECT * FROM owners WHERE token_hash = $1").bind(token_hash);
        self.look_up(select).await?.as_ref().map(owner_from).transpose()
    }

    pub async fn pinned_ids_of_origin(&self, site: &str, origin: &str) -> Result<Vec<String>> {
        let sql =
            "SELECT id FROM listings WHERE site = $1 AND origin = $2 AND pinned_keys IS NOT NULL";
        Ok(sqlx::query_scalar(sql).bind(site).bind(origin).fetch_all(&self.readers).await?)
    }

    /// False if the token was void already.
    pub async fn void_owner(&self, proof: &str) -> Result<bool> {
        let sql = "UPDATE owners SET token_hash = NULL WHERE proof = $1 AND token_hash IS NOT NULL";
        Ok(self.write(sqlx::query(sql).bind(proof)).await? == 1)
    }

    /// Takes owners last checked before `stale`, marking them so that no other node does.
    pub async fn take_unchecked_owners(
        &self,
        stale: Time,
        now: Time,
        limit: i64,
    ) -> Result<Vec<Owner>> {
        let due =
            "SELECT proof FROM owners WHERE token_hash IS NOT NULL AND checked_at <= $1 LIMIT $2";
        let take = "UPDATE owners SET checked_at = $3 WHERE proof IN";
        let bounds = [stale.timestamp_millis(), limit, now.timestamp_millis()];
        self.take_due(due, take, bounds).await?.iter().map(owner_from).collect()
    }
}

fn owner_from(row: &AnyRow) -> Result<Owner> {
    Ok(Owner {
        origin: row.parsed("origin")?,
        proof: row.try_get("proof")?,
        method: row.parsed("method")?,
        internal: row.flag("internal")?,
    })
}
