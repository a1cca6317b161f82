//! The answers to forms that were lately sent. They arrive encrypted.

use sqlx::{AssertSqlSafe, Row};

use super::transaction::WriteTransaction;
use super::{Result, Store};
use crate::model::Time;

/// How many answers are kept for one key or network.
const ANSWERS_PER_PARTY: i64 = 100;
/// The most that all parties' forms take together.
const MAX_TOTAL_BYTES: i64 = 64 << 20;
/// What a form counts for beside its answer, which also bounds the number of rows.
const BYTES_PER_ROW: i64 = 4096;
/// How long a form that did something is remembered after its answer, in milliseconds.
const REMEMBERED_MS: i64 = 24 * 3600 * 1000;
/// Ranks a form by the harm of losing it: one that did nothing, an ordinary one, and one that is
/// kept for over two hours, as a claim's proof is.
const WORTH: &str =
    "CASE WHEN refused = 1 THEN 0 WHEN expires_at - sent_at > 7200000 THEN 2 ELSE 1 END";

impl Store {
    /// Notes that a form is being handled. Returns false if it is already, or has been and was not
    /// refused.
    pub async fn begin_form(&self, id: &str, party: &str, now: Time, until: Time) -> Result<bool> {
        let sql = "INSERT INTO form_answers (id, party, sent_at, expires_at, refused) \
            VALUES ($1, $2, $3, $4, 0) \
            ON CONFLICT (id) DO UPDATE SET sent_at = $3, expires_at = $4, refused = 0, answer = NULL \
            WHERE form_answers.refused = 1 \
            OR form_answers.answer IS NULL AND form_answers.expires_at <= $3";
        let insert = sqlx::query(sql).bind(id).bind(party).bind(now.timestamp_millis());
        self.write(insert.bind(until.timestamp_millis())).await
    }

    /// Stores the answer to a form that was begun, and makes room for it. An empty one only records
    /// that the form was sent.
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
        let mut transaction = self.begin().await?;
        update.bind(expires_at.timestamp_millis()).execute(transaction.db()).await?;
        transaction.limit_answers_of_party(id).await?;
        transaction.limit_all_answers(id).await?;
        transaction.commit().await?;
        Ok(())
    }

    /// Returns none for an unknown form, and otherwise its answer, if it has one yet.
    pub async fn form_answer(&self, id: &str, now: Time) -> Result<Option<Option<Vec<u8>>>> {
        let select =
            sqlx::query("SELECT answer FROM form_answers WHERE id = $1 AND expires_at > $2");
        let row = self.look_up(select.bind(id).bind(now.timestamp_millis())).await?;
        Ok(row.map(|row| row.try_get("answer")).transpose()?)
    }

    /// Empties the answers that have expired. The row of a form that did something stays longer, so
    /// that it does not act again.
    pub async fn forget_form_answers(&self, now: Time) -> Result<()> {
        let statement = |sql: String| sqlx::query(AssertSqlSafe(sql)).bind(now.timestamp_millis());
        let look = |which| statement(format!("SELECT 1 FROM form_answers WHERE {which} LIMIT 1"));
        let over = format!(
            "expires_at <= $1 AND (refused = 1 OR answer IS NULL OR expires_at + {REMEMBERED_MS} <= $1)"
        );
        let delete = statement(format!("DELETE FROM form_answers WHERE {over}"));
        self.write_if_any(look(&*over), delete).await?;
        let expired = "expires_at <= $1 AND LENGTH(answer) > 0";
        let empty = statement(format!("UPDATE form_answers SET answer = $2 WHERE {expired}"));
        self.write_if_any(look(expired), empty.bind(Vec::<u8>::new())).await.map(drop)
    }
}

impl WriteTransaction {
    /// Empties the answers that the sender of the `newest` has too many of. The row of a form that
    /// did something stays, so that it does not act again.
    async fn limit_answers_of_party(&mut self, newest: &str) -> Result<()> {
        let of_party = "party = (SELECT party FROM form_answers WHERE id = $1)";
        let empty = sqlx::query(AssertSqlSafe(format!(
            "UPDATE form_answers SET answer = $2 WHERE id IN (SELECT id FROM form_answers \
             WHERE {of_party} AND id <> $1 AND LENGTH(answer) > 0 \
             ORDER BY {WORTH} DESC, sent_at DESC LIMIT $3 OFFSET $3)"
        )));
        let empty = empty.bind(newest).bind(Vec::<u8>::new()).bind(ANSWERS_PER_PARTY - 1);
        empty.execute(self.db()).await?;
        let sql = format!(
            "DELETE FROM form_answers WHERE {of_party} AND refused = 1 AND LENGTH(answer) = 0"
        );
        sqlx::query(AssertSqlSafe(sql)).bind(newest).execute(self.db()).await?;
        Ok(())
    }

    /// Deletes forms other than the `newest` until all fit. The party that takes the most loses them,
    /// so that a flood costs its sender first.
    async fn limit_all_answers(&mut self, newest: &str) -> Result<()> {
        loop {
            let sql = "SELECT party, CAST(SUM(LENGTH(answer) + $2) AS BIGINT) FROM form_answers \
                WHERE id <> $1 AND answer IS NOT NULL GROUP BY party ORDER BY 2 DESC";
            let select = sqlx::query_as(sql).bind(newest).bind(BYTES_PER_ROW);
            let shares: Vec<(String, i64)> = select.fetch_all(self.db()).await?;
            if shares.iter().map(|(_, bytes)| bytes).sum::<i64>() <= MAX_TOTAL_BYTES {
                return Ok(());
            }
            let delete = sqlx::query(AssertSqlSafe(format!(
                "DELETE FROM form_answers WHERE id IN (SELECT id FROM form_answers \
                 WHERE party = $2 AND id <> $1 AND answer IS NOT NULL ORDER BY {WORTH}, sent_at LIMIT 8)"
            )));
            delete.bind(newest).bind(&shares[0].0).execute(self.db()).await?;
        }
    }
}
