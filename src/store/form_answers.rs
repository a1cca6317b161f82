//! The answers to forms that were lately sent. They arrive encrypted.

use sqlx::Row;

use super::{Result, Store};
use crate::model::Time;

/// How many answers are kept for one key or network.
const ANSWERS_PER_PARTY: i64 = 100;

impl Store {
    /// Notes that a form is being handled. Returns false if it is already, or has been and was not
    /// refused. A party with too many answers loses its oldest.
    pub async fn begin_form(&self, id: &str, party: &str, now: Time, until: Time) -> Result<bool> {
        let sql = "INSERT INTO form_answers (id, party, sent_at, expires_at, refused) \
            VALUES ($1, $2, $3, $4, 0) \
            ON CONFLICT (id) DO UPDATE SET sent_at = $3, expires_at = $4, refused = 0, answer = NULL \
            WHERE form_answers.refused = 1 OR form_answers.expires_at <= $3";
        let insert = sqlx::query(sql).bind(id).bind(party).bind(now.timestamp_millis());
        let mut transaction = self.begin().await?;
        let inserted = insert.bind(until.timestamp_millis()).execute(transaction.db()).await?;
        let sql = "DELETE FROM form_answers WHERE party = $1 AND id NOT IN \
            (SELECT id FROM form_answers WHERE party = $1 ORDER BY sent_at DESC LIMIT $2)";
        sqlx::query(sql).bind(party).bind(ANSWERS_PER_PARTY).execute(transaction.db()).await?;
        transaction.commit().await?;
        Ok(inserted.rows_affected() == 1)
    }

    /// Stores the answer to a form that was begun.
    pub async fn finish_form(
        &self,
        id: &str,
        answer: &[u8],
        is_refused: bool,
        expires_at: Time,
    ) -> Result<()> {
        let sql =
            "UPDATE form_answers SET answer = $2, refused = $3, expires_at = $4 WHERE id = $1";
        let update = sqlx::query(sql).bind(id).bind(answer).bind(i64::from(is_refused));
        self.write(update.bind(expires_at.timestamp_millis())).await.map(drop)
    }

    /// Returns none for an unknown form, and otherwise its answer, if it has one yet.
    pub async fn form_answer(&self, id: &str, now: Time) -> Result<Option<Option<Vec<u8>>>> {
        let select =
            sqlx::query("SELECT answer FROM form_answers WHERE id = $1 AND expires_at > $2");
        let row = self.look_up(select.bind(id).bind(now.timestamp_millis())).await?;
        Ok(row.map(|row| row.try_get("answer")).transpose()?)
    }

    /// Deletes the answers that have expired.
    pub async fn forget_form_answers(&self, now: Time) -> Result<()> {
        let statement = |sql| sqlx::query(sql).bind(now.timestamp_millis());
        let look = statement("SELECT 1 FROM form_answers WHERE expires_at <= $1 LIMIT 1");
        let delete = statement("DELETE FROM form_answers WHERE expires_at <= $1");
        self.write_if_any(look, delete).await.map(drop)
    }
}
