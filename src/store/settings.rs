//! Named values that all nodes share.

use super::{Result, Store};

impl Store {
    /// Returns a value, if it is set.
    pub async fn setting(&self, name: &str) -> Result<Option<String>> {
        let select = sqlx::query_scalar("SELECT value FROM settings WHERE name = $1").bind(name);
        Ok(select.fetch_optional(&self.readers).await?)
    }

    /// Returns the stored value, which is `proposed` unless some node was first.
    pub async fn setting_or_insert(&self, name: &str, proposed: &str) -> Result<String> {
        if let Some(stored) = self.setting(name).await? {
            return Ok(stored);
        }
        let sql = "INSERT INTO settings (name, value) VALUES ($1, $2) \
            ON CONFLICT (name) DO UPDATE SET value = settings.value RETURNING value";
        let mut transaction = self.begin().await?;
        let value =
            sqlx::query_scalar(sql).bind(name).bind(proposed).fetch_one(transaction.db()).await?;
        transaction.commit().await?;
        Ok(value)
    }

    /// Sets a value.
    pub async fn put_setting(&self, name: &str, value: &str) -> Result<()> {
        let sql = "INSERT INTO settings (name, value) VALUES ($1, $2) \
            ON CONFLICT (name) DO UPDATE SET value = excluded.value";
        self.write(sqlx::query(sql).bind(name).bind(value)).await.map(drop)
    }
}
