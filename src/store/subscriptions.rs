//! Subscriptions as their holders manage them.

use sqlx::any::AnyRow;
use sqlx::{AssertSqlSafe, Row};

use super::rows::{Columns, placeholders, to_json};
use super::{Result, Store};
use crate::model::{Reach, Subscriber, Subscription, SubscriptionCounts, SubscriptionState, Time};

/// A subscription to store, which has its secret.
pub struct NewSubscription<'a> {
    pub subscription: &'a Subscription,
    pub subscriber: &'a Subscriber,
    /// The origin of the subscriber's owner token.
    pub owner_origin: Option<String>,
    pub reach: Reach,
    /// Whose quota it counts against.
    pub party: &'a str,
    pub quota: i64,
}

impl Store {
    /// Stores a subscription, which gets the events from now on. Returns false, having stored
    /// nothing, if its party's quota is used up.
    pub async fn add_subscription(&self, new: NewSubscription<'_>) -> Result<bool> {
        let NewSubscription { subscription, subscriber, .. } = new;
        let sql = "INSERT INTO subscriptions (id, holder, party, by_operator, key_id, owner_proof, \
            owner_origin, url, internal, format, filter, secret, created_at, attempts, done_event, failures, \
            account_id, account_rights) \
            SELECT $1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, 0, 0, $16, $17 \
            WHERE (SELECT COUNT(*) FROM subscriptions WHERE party = $3) < $15";
        let insert = sqlx::query(sql)
            .bind(&subscription.id)
            .bind(subscriber.holder())
            .bind(new.party)
            .bind(i64::from(subscriber.is_operator))
            .bind(subscriber.key_id.as_deref())
            .bind(subscriber.owner_proof.as_deref())
            .bind(new.owner_origin)
            .bind(subscription.url.as_str())
            .bind(i64::from(new.reach == Reach::Internal))
            .bind(subscription.format.as_str())
            .bind(to_json(&subscription.filter))
            .bind(subscription.secret.as_deref())
            .bind(subscription.created_at.timestamp_millis())
            .bind(to_json(&subscription.attempts))
            .bind(new.quota)
            .bind(subscriber.account.as_ref().map(|(id, _)| id.as_str()))
            .bind(subscriber.account.as_ref().map(|(_, rights)| to_json(rights)));
        let mut transaction = self.begin().await?;
        if insert.execute(transaction.db()).await?.rows_affected() == 0 {
            return Ok(false);
        }
        let filter = &subscription.filter;
        let topics: Vec<&str> = match &filter.agents[..] {
            [] => vec![filter.origin.as_deref().unwrap_or("*")],
            ids => ids.iter().map(String::as_str).collect(),
        };
        let rows = (3..3 + topics.len()).map(|at| format!("($1, $2, {})", placeholders(at, 1)));
        let sql = format!(
            "INSERT INTO subscription_topics (subscription_id, type, topic) VALUES {}",
            Vec::from_iter(rows).join(", ")
        );
        for kind in &filter.types {
            let insert = sqlx::query(AssertSqlSafe(sql.as_str())).bind(&subscription.id);
            let insert =
                topics.iter().fold(insert.bind(kind.to_string()), |it, topic| it.bind(*topic));
            insert.execute(transaction.db()).await?;
        }
        transaction.commit().await.map(|()| true)
    }

    /// Returns how many subscriptions count against a party's quota.
    pub async fn subscriptions_of_party(&self, party: &str) -> Result<i64> {
        let count = sqlx::query_scalar("SELECT COUNT(*) FROM subscriptions WHERE party = $1");
        Ok(count.bind(party).fetch_one(&self.readers).await?)
    }

    /// Returns a page of one holder's subscriptions, or with none of everyone's, the newest first.
    pub async fn subscriptions(
        &self,
        holder: Option<&str>,
        offset: u32,
    ) -> Result<Vec<Subscription>> {
        let select = match holder {
            Some(holder) => sqlx::query(
                "SELECT * FROM subscriptions WHERE holder = $1 ORDER BY created_at DESC, id LIMIT $2 OFFSET $3",
            )
            .bind(holder),
            None => sqlx::query("SELECT * FROM subscriptions ORDER BY created_at DESC, id LIMIT $1 OFFSET $2"),
        };
        self.page(select, offset, subscription_from).await
    }

    /// Returns one subscription, if it is this holder's or no holder is given.
    pub async fn subscription(
        &self,
        holder: Option<&str>,
        id: &str,
    ) -> Result<Option<Subscription>> {
        let sql = "SELECT * FROM subscriptions WHERE id = $1 AND holder = COALESCE($2, holder)";
        let row = self.look_up(sqlx::query(sql).bind(id).bind(holder)).await?;
        row.as_ref().map(subscription_from).transpose()
    }

    /// Deletes a subscription. Returns false if there is none.
    pub async fn remove_subscription(&self, id: &str) -> Result<bool> {
        self.write(sqlx::query("DELETE FROM subscriptions WHERE id = $1").bind(id)).await
    }

    /// Gives a subscription a new secret. The one that it has signs too, until the given time.
    pub async fn replace_secret(&self, id: &str, secret: &str, old_ends_at: Time) -> Result<bool> {
        let sql = "UPDATE subscriptions SET previous_secret = secret, secret = $2, \
            previous_secret_ends_at = $3 WHERE id = $1";
        self.write(sqlx::query(sql).bind(id).bind(secret).bind(old_ends_at.timestamp_millis()))
            .await
    }

    /// Makes a paused or failing subscription due now, with a fresh count of failures.
    pub async fn resume_subscription(&self, id: &str) -> Result<()> {
        let sql = "UPDATE subscriptions SET paused_reason = NULL, failures = 0, due_at = 0 \
            WHERE id = $1 AND (paused_reason IS NOT NULL OR failures > 0)";
        self.write(sqlx::query(sql).bind(id)).await.map(drop)
    }

    /// Counts the subscriptions by state.
    pub async fn subscription_counts(&self) -> Result<SubscriptionCounts> {
        let sql = "SELECT COUNT(*), COUNT(CASE WHEN failures > 0 AND paused_reason IS NULL THEN 1 END), \
            COUNT(paused_reason) FROM subscriptions";
        let (all, failing, paused) = sqlx::query_as(sql).fetch_one(&self.readers).await?;
        Ok(SubscriptionCounts { all, failing, paused })
    }
}

fn subscription_from(row: &AnyRow) -> Result<Subscription> {
    let state_reason: Option<String> = row.try_get("paused_reason")?;
    let state = match (&state_reason, row.size("failures")?) {
        (Some(_), _) => SubscriptionState::Paused,
        (None, 0) => SubscriptionState::Active,
        (None, _) => SubscriptionState::Failing,
    };
    Ok(Subscription {
        id: row.try_get("id")?,
        url: row.parsed("url")?,
        filter: row.json("filter")?,
        format: row.parsed("format")?,
        created_at: row.time("created_at")?,
        next_attempt_at: row
            .optional_time("due_at")?
            .filter(|_| state == SubscriptionState::Failing),
        attempts: row.json("attempts")?,
        secret: None,
        state,
        state_reason,
    })
}
