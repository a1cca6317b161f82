//! The queue of deliveries. A subscription is a place in the event log, so an event is stored once
//! however many follow it. The transaction that logs an event also makes its followers due.

use sqlx::Row;
use sqlx::any::AnyRow;
use url::Url;

use super::rows::{Columns, readable, to_json};
use super::transaction::WriteTransaction;
use super::{Result, Store, StoreError};
use crate::model::{Destination, LeasedSubscription, NextStep, Reach, Subscriber, Time};

/// Joins events to the topics that they match. SQLite keeps the order of a cross join.
macro_rules! from_matching_topics {
    () => {
        " FROM events LEFT JOIN listings ON listings.id = subject CROSS JOIN subscription_topics topics \
         WHERE topic IN (subject, origin, '*') AND topics.type = events.type "
    };
}

/// Which subscriptions a node takes, and for how long.
#[derive(Clone, Copy)]
pub struct LeaseTerms {
    pub now: Time,
    pub until: Time,
    /// A due time after this is that of a clock which ran ahead, and counts as due.
    pub horizon: Time,
    /// Leaves those that have had a lease since they were last idle.
    pub only_woken: bool,
}

impl Store {
    /// Returns the number of the newest event, and how many subscriptions are due by a time.
    pub async fn delivery_load(&self, due_by: Time) -> Result<(i64, i64)> {
        let sql = "SELECT last_event, (SELECT COUNT(*) FROM subscriptions WHERE due_at <= $1) FROM catalog";
        Ok(sqlx::query_as(sql).bind(due_by.timestamp_millis()).fetch_one(&self.readers).await?)
    }

    /// Leases up to `limit` due subscriptions: first those that an event has just woken, and then
    /// the longest due.
    pub async fn lease_subscriptions(
        &self,
        terms: &LeaseTerms,
        limit: usize,
    ) -> Result<Vec<LeasedSubscription>> {
        let LeaseTerms { now, until: leased_until, horizon, only_woken } = *terms;
        let due_by = if only_woken { 0 } else { now.timestamp_millis() };
        let statement = |sql| sqlx::query(sql).bind(due_by).bind(horizon.timestamp_millis());
        let look =
            statement("SELECT 1 FROM subscriptions WHERE due_at <= $1 OR due_at > $2 LIMIT 1");
        let take = statement(
            "UPDATE subscriptions SET due_at = $3 WHERE id IN (SELECT id FROM subscriptions \
             WHERE due_at <= $1 OR due_at > $2 ORDER BY due_at LIMIT $4) \
             RETURNING *, COALESCE(final_event, (SELECT last_event FROM catalog)) AS last_event",
        );
        let take = take.bind(leased_until.timestamp_millis()).bind(limit as i64);
        Ok(readable(&self.write_if_any(look, take).await?, |row| leased_from(row, now)))
    }

    /// Gives leases back with their progress. One that has been taken over is left to its new holder.
    pub async fn release_subscriptions(
        &self,
        released: &[(LeasedSubscription, NextStep)],
        now: Time,
    ) -> Result<()> {
        let mut transaction = self.begin().await?;
        for (leased, next) in released {
            transaction.release(leased, next, now).await?;
        }
        transaction.commit().await
    }
}

impl WriteTransaction {
    /// Makes the idle subscriptions due that follow any of this transaction's events.
    pub(super) async fn wake_subscriptions(&mut self) -> Result<()> {
        let sql = concat!(
            "UPDATE subscriptions SET due_at = 0, done_event = $1 \
             WHERE due_at IS NULL AND paused_reason IS NULL AND id IN (SELECT subscription_id",
            from_matching_topics!(),
            "AND wakes = 1 AND events.id > $1 AND events.id <= $2)"
        );
        let wake = sqlx::query(sql).bind(self.last_earlier_event()).bind(self.last_event);
        if wake.execute(self.db()).await?.rows_affected() > 0 {
            self.has_deliveries = true;
            let sql = "UPDATE subscription_topics SET wakes = 0 WHERE topic = '*' AND wakes = 1 \
                AND subscription_id IN (SELECT id FROM subscriptions WHERE due_at = 0)";
            sqlx::query(sql).execute(self.db()).await?;
        }
        Ok(())
    }

    /// Has the subscriptions of an origin's earlier owner end, once they have got the events so far.
    pub(super) async fn end_subscriptions_of(&mut self, origin: &str) -> Result<()> {
        let sql = "UPDATE subscriptions SET final_event = $3, paused_reason = NULL, failures = 0, \
            done_event = CASE WHEN due_at IS NULL AND paused_reason IS NULL THEN $2 ELSE done_event END, \
            due_at = CASE WHEN due_at IS NULL OR failures > 0 THEN 0 ELSE due_at END \
            WHERE owner_origin = $1 AND final_event IS NULL";
        let end =
            sqlx::query(sql).bind(origin).bind(self.last_earlier_event()).bind(self.last_event);
        self.has_deliveries |= end.execute(self.db()).await?.rows_affected() > 0;
        Ok(())
    }

    /// Returns the last event that every follower of a listing has got, or none if none is behind.
    pub(super) async fn last_delivered_event(&mut self, id: &str) -> Result<Option<i64>> {
        let sql = "SELECT MIN(done_event) FROM subscription_topics \
            JOIN subscriptions ON subscriptions.id = subscription_id \
            WHERE topic IN ($1, (SELECT origin FROM listings WHERE id = $1), '*') AND due_at IS NOT NULL";
        Ok(sqlx::query_scalar(sql).bind(id).fetch_one(self.db()).await?)
    }

    /// Gives one lease back. No event can be logged meanwhile, so one that goes idle misses none.
    async fn release(
        &mut self,
        leased: &LeasedSubscription,
        next: &NextStep,
        now: Time,
    ) -> Result<()> {
        let statement =
            |sql| sqlx::query(sql).bind(&leased.id).bind(leased.leased_until.timestamp_millis());
        let (retry_at, paused_reason) = match next {
            NextStep::Continue => (None, None),
            NextStep::RetryAt(at) => (Some(at.timestamp_millis()), None),
            NextStep::Pause(reason) => (None, Some(reason.as_str())),
            NextStep::End => {
                let delete = statement("DELETE FROM subscriptions WHERE id = $1 AND due_at = $2");
                return Ok(delete.execute(self.db()).await.map(drop)?);
            }
        };
        let update = statement(concat!(
            "UPDATE subscriptions SET done_event = $3, failures = $4, attempts = $5, paused_reason = $6, \
             due_at = COALESCE($7, CASE WHEN $6 IS NULL AND (final_event IS NOT NULL OR EXISTS (SELECT 1",
            from_matching_topics!(),
            "AND subscription_id = $1 AND events.id > $3 AND events.id <= $8)) THEN $9 END) \
             WHERE id = $1 AND due_at = $2 RETURNING due_at"
        ));
        let update = update.bind(leased.done_event).bind(i64::from(leased.failures));
        let update = update.bind(to_json(&leased.attempts)).bind(paused_reason).bind(retry_at);
        let row = update
            .bind(self.last_event)
            .bind(now.timestamp_millis())
            .fetch_optional(self.db())
            .await?;
        match row.map(|row| row.optional_time("due_at")).transpose()? {
            Some(Some(due_at)) => self.has_deliveries |= due_at <= now,
            Some(None) if paused_reason.is_none() => {
                let sql = "UPDATE subscription_topics SET wakes = 1 WHERE subscription_id = $1 AND topic = '*'";
                sqlx::query(sql).bind(&leased.id).execute(self.db()).await?;
            }
            _ => {}
        }
        Ok(())
    }
}

fn leased_from(row: &AnyRow, now: Time) -> Result<LeasedSubscription> {
    let url: Url = row.parsed("url")?;
    let previous: Option<String> = row.try_get("previous_secret")?;
    let is_rotating = row.optional_time("previous_secret_ends_at")?.is_some_and(|end| end > now);
    let secrets = [row.try_get("secret")?].into_iter().chain(previous.filter(|_| is_rotating));
    let account_id: Option<String> = row.try_get("account_id")?;
    Ok(LeasedSubscription {
        id: row.try_get("id")?,
        subscriber: Subscriber {
            is_operator: row.flag("by_operator")?,
            key_id: row.try_get("key_id")?,
            account: account_id
                .map(|id| row.json("account_rights").map(|it| (id, it)))
                .transpose()?,
            owner_proof: row.try_get("owner_proof")?,
        },
        party: row.try_get("party")?,
        receiver: url.join("/").map_err(StoreError::damaged)?,
        destination: Destination {
            url,
            reach: Reach::following(row.flag("internal")?),
            secrets: secrets.collect(),
        },
        format: row.parsed("format")?,
        filter: row.json("filter")?,
        leased_until: row.time("due_at")?,
        done_event: row.try_get("done_event")?,
        last_event: row.try_get("last_event")?,
        is_ending: row.try_get::<Option<i64>, _>("final_event")?.is_some(),
        failures: row.size("failures")? as u32,
        attempts: row.json("attempts")?,
    })
}
