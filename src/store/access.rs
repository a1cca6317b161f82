//! API keys and browser sessions. Only hashes of their tokens are kept.

use sqlx::Row;
use sqlx::any::AnyRow;

use super::rows::{Columns, to_json};
use super::{Result, Store};
use crate::model::{ApiKey, Event, Time};

const SESSIONS_PER_CREDENTIAL: i64 = 1000;

impl Store {
    /// Stores a key under the hash of its token.
    pub async fn add_key(&self, key: &ApiKey, token_hash: &str, event: Event) -> Result<()> {
        let sql = "INSERT INTO api_keys (id, name, scope, token_hash, created_at, teams, labels, expires_at) \
            VALUES ($1, $2, $3, $4, $5, $6, $7, $8)";
        let insert = sqlx::query(sql).bind(&key.id).bind(&key.name).bind(key.scope.as_str());
        let insert = insert.bind(token_hash).bind(key.created_at.timestamp_millis());
        let insert = insert.bind(to_json(&key.teams)).bind(to_json(&key.labels));
        let insert = insert.bind(key.expires_at.map(|end| end.timestamp_millis()));
        self.write_with_events(insert, &[event]).await.map(drop)
    }

    /// Removes the key that is the event's subject. Returns false if there is none.
    pub async fn remove_key(&self, event: Event) -> Result<bool> {
        let delete = sqlx::query("DELETE FROM api_keys WHERE id = $1").bind(&event.subject);
        self.write_with_events(delete, &[event]).await
    }

    /// Returns a page of keys, the oldest first.
    pub async fn keys(&self, offset: u32) -> Result<Vec<ApiKey>> {
        let sql = "SELECT * FROM api_keys ORDER BY created_at, id LIMIT $1 OFFSET $2";
        self.page(sqlx::query(sql), offset, key_from).await
    }

    /// Returns the key whose token has this hash.
    pub async fn key(&self, token_hash: &str) -> Result<Option<ApiKey>> {
        let select = sqlx::query("SELECT * FROM api_keys WHERE token_hash = $1").bind(token_hash);
        self.look_up(select).await?.as_ref().map(key_from).transpose()
    }

    /// Returns the key with this id.
    pub async fn key_with_id(&self, id: &str) -> Result<Option<ApiKey>> {
        let select = sqlx::query("SELECT * FROM api_keys WHERE id = $1").bind(id);
        self.look_up(select).await?.as_ref().map(key_from).transpose()
    }

    /// Records when a key was used.
    pub async fn set_key_used(&self, id: &str, at: Time) -> Result<()> {
        let update = sqlx::query("UPDATE api_keys SET last_used_at = $1 WHERE id = $2");
        self.write(update.bind(at.timestamp_millis()).bind(id)).await.map(drop)
    }

    /// Stores a session. A credential with too many loses its oldest.
    pub async fn add_session(
        &self,
        token_hash: &str,
        credential_hash: &str,
        expires_at: Time,
    ) -> Result<()> {
        let sql =
            "INSERT INTO sessions (token_hash, credential_hash, expires_at) VALUES ($1, $2, $3)";
        let insert = sqlx::query(sql).bind(token_hash).bind(credential_hash);
        let mut transaction = self.begin().await?;
        insert.bind(expires_at.timestamp_millis()).execute(transaction.db()).await?;
        let sql = "DELETE FROM sessions WHERE credential_hash = $1 AND token_hash NOT IN \
            (SELECT token_hash FROM sessions WHERE credential_hash = $1 ORDER BY expires_at DESC LIMIT $2)";
        let end_oldest = sqlx::query(sql).bind(credential_hash).bind(SESSIONS_PER_CREDENTIAL);
        end_oldest.execute(transaction.db()).await?;
        transaction.commit().await
    }

    /// Returns the hash of the credential behind a live session.
    pub async fn session(&self, token_hash: &str, now: Time) -> Result<Option<String>> {
        let sql = "SELECT credential_hash FROM sessions WHERE token_hash = $1 AND expires_at > $2";
        let select = sqlx::query_scalar(sql).bind(token_hash).bind(now.timestamp_millis());
        Ok(select.fetch_optional(&self.readers).await?)
    }

    /// Ends a session.
    pub async fn remove_session(&self, token_hash: &str) -> Result<()> {
        self.write(sqlx::query("DELETE FROM sessions WHERE token_hash = $1").bind(token_hash))
            .await
            .map(drop)
    }

    /// Deletes the sessions that have expired.
    pub async fn forget_sessions(&self, now: Time) -> Result<()> {
        let statement = |sql| sqlx::query(sql).bind(now.timestamp_millis());
        let look = statement("SELECT 1 FROM sessions WHERE expires_at <= $1 LIMIT 1");
        self.write_if_any(look, statement("DELETE FROM sessions WHERE expires_at <= $1"))
            .await
            .map(drop)
    }
}

fn key_from(row: &AnyRow) -> Result<ApiKey> {
    Ok(ApiKey {
        id: row.try_get("id")?,
        name: row.try_get("name")?,
        scope: row.parsed("scope")?,
        teams: row.json_or_default("teams")?,
        labels: row.json_or_default("labels")?,
        created_at: row.time("created_at")?,
        expires_at: row.optional_time("expires_at")?,
        last_used_at: row.optional_time("last_used_at")?,
        token: None,
    })
}
