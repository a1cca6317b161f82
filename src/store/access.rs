//! API keys and browser sessions. Only hashes of their tokens are kept.

use sqlx::Row;
use sqlx::any::AnyRow;

use super::rows::Columns;
use super::{Result, Store};
use crate::model::{ApiKey, Time};

impl Store {
    pub async fn add_key(&self, key: &ApiKey, token_hash: &str) -> Result<()> {
        let sql = "INSERT INTO api_keys (id, name, scope, token_hash, created_at) VALUES ($1, $2, $3, $4, $5)";
        let insert = sqlx::query(sql).bind(&key.id).bind(&key.name).bind(key.scope.as_str());
        self.write(insert.bind(token_hash).bind(key.created_at.timestamp_millis())).await.map(drop)
    }

    pub async fn remove_key(&self, id: &str) -> Result<bool> {
        Ok(self.write(sqlx::query("DELETE FROM api_keys WHERE id = $1").bind(id)).await? == 1)
    }

    pub async fn keys(&self) -> Result<Vec<ApiKey>> {
        let select = sqlx::query("SELECT * FROM api_keys ORDER BY created_at");
        select.fetch_all(&self.readers).await?.iter().map(key_from).collect()
    }

    pub async fn key(&self, token_hash: &str) -> Result<Option<ApiKey>> {
        let select = sqlx::query("SELECT * FROM api_keys WHERE token_hash = $1").bind(token_hash);
        self.look_up(select).await?.as_ref().map(key_from).transpose()
    }

    pub async fn add_session(
        &self,
        token_hash: &str,
        credential_hash: &str,
        expires_at: Time,
    ) -> Result<()> {
        let sql =
            "INSERT INTO sessions (token_hash, credential_hash, expires_at) VALUES ($1, $2, $3)";
        let insert = sqlx::query(sql).bind(token_hash).bind(credential_hash);
        self.write(insert.bind(expires_at.timestamp_millis())).await.map(drop)
    }

    /// The hash of the credential behind a live session.
    pub async fn session(&self, token_hash: &str, now: Time) -> Result<Option<String>> {
        let sql = "SELECT credential_hash FROM sessions WHERE token_hash = $1 AND expires_at > $2";
        let select = sqlx::query_scalar(sql).bind(token_hash).bind(now.timestamp_millis());
        Ok(select.fetch_optional(&self.readers).await?)
    }

    pub async fn remove_session(&self, token_hash: &str) -> Result<()> {
        self.write(sqlx::query("DELETE FROM sessions WHERE token_hash = $1").bind(token_hash))
            .await
            .map(drop)
    }

    pub async fn forget_sessions(&self, now: Time) -> Result<()> {
        self.delete_any("sessions WHERE expires_at <= $1", now).await
    }
}

fn key_from(row: &AnyRow) -> Result<ApiKey> {
    Ok(ApiKey {
        id: row.try_get("id")?,
        name: row.try_get("name")?,
        scope: row.parsed("scope")?,
        created_at: row.time("created_at")?,
        token: None,
    })
}
