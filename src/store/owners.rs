//! Owners of origins, and their hashed tokens.

use sqlx::Row;
use sqlx::any::AnyRow;

use super::rows::{Columns, readable};
use super::{Result, Store};
use crate::model::{CLOCK_SKEW, Event, Owner, Time, origin_of, site_of};

impl Store {
    /// Makes this the origin's only live token. Returns false if the proof was used before.
    pub async fn replace_owner(
        &self,
        owner: &Owner,
        token_hash: &str,
        event: Event,
    ) -> Result<bool> {
        let origin = origin_of(&owner.origin);
        let mut transaction = self.begin().await?;
        let sql = "INSERT INTO owners (proof, origin, method, internal, token_hash, checked_at) \
            VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING";
        let insert = sqlx::query(sql).bind(&owner.proof).bind(&origin).bind(owner.method.as_str());
        let insert = insert
            .bind(i64::from(owner.internal))
            .bind(token_hash)
            .bind(event.at.timestamp_millis());
        if insert.execute(transaction.db()).await?.rows_affected() == 0 {
            return Ok(false);
        }
        let void =
            sqlx::query("UPDATE owners SET token_hash = NULL WHERE origin = $1 AND proof <> $2");
        void.bind(&origin).bind(&owner.proof).execute(transaction.db()).await?;
        transaction.log_claim(owner, event).await?;
        transaction.commit().await?;
        Ok(true)
    }

    /// Returns whether a claim was ever made with this proof.
    pub async fn is_proof_used(&self, proof: &str) -> Result<bool> {
        self.exists(sqlx::query("SELECT proof FROM owners WHERE proof = $1").bind(proof)).await
    }

    /// Returns whether the origin has a token that is not suspended.
    pub async fn is_claimed(&self, origin: &str) -> Result<bool> {
        let sql = "SELECT proof FROM owners WHERE origin = $1 AND token_hash IS NOT NULL AND suspended = 0";
        self.exists(sqlx::query(sql).bind(origin)).await
    }

    /// Returns the owner whose token has this hash.
    pub async fn owner(&self, token_hash: &str) -> Result<Option<Owner>> {
        let select = sqlx::query("SELECT * FROM owners WHERE token_hash = $1").bind(token_hash);
        self.look_up(select).await?.as_ref().map(owner_from).transpose()
    }

    /// Returns the owner whose token rests on this proof, unless a new claim has ended it.
    pub async fn owner_with_proof(&self, proof: &str) -> Result<Option<Owner>> {
        let sql = "SELECT * FROM owners WHERE proof = $1 AND token_hash IS NOT NULL";
        self.look_up(sqlx::query(sql).bind(proof)).await?.as_ref().map(owner_from).transpose()
    }

    /// Returns the ids of the origin's listings on which a change of pins is requested.
    pub async fn ids_with_pin_requests(&self, origin: &str) -> Result<Vec<String>> {
        let sql = "SELECT id FROM listings WHERE pin_request_due IS NOT NULL AND origin = $1";
        Ok(sqlx::query_scalar(sql).bind(origin).fetch_all(&self.readers).await?)
    }

    /// Returns a listing of the owner's origin that has other pins than `jwks` which this token has no
    /// hold on: an earlier token's, or the operator's on a listing that has left the catalog.
    pub async fn id_with_foreign_pins(&self, owner: &Owner, jwks: &str) -> Result<Option<String>> {
        let sql = "SELECT id FROM listings WHERE site = $1 AND origin = $2 AND pinned_keys <> $4 AND state <> 'hidden' \
            AND (pinned_by <> $3 AND pinned_for = $2 OR pinned_by IS NULL AND state <> 'listed') LIMIT 1";
        let select =
            sqlx::query_scalar(sql).bind(site_of(&owner.origin)).bind(origin_of(&owner.origin));
        Ok(select.bind(&owner.proof).bind(jwks).fetch_optional(&self.readers).await?)
    }

    /// Returns the ids of some listings whose requested change of pins has waited long enough.
    pub async fn ids_with_due_pin_requests(&self, now: Time) -> Result<Vec<String>> {
        let sql = "SELECT id FROM listings WHERE pin_request_due <= $1 ORDER BY pin_request_due LIMIT 100";
        Ok(sqlx::query_scalar(sql).bind(now.timestamp_millis()).fetch_all(&self.readers).await?)
    }

    /// Suspends or revives the token that rests on a proof, and logs the event if that is a change.
    pub async fn set_suspended(&self, proof: &str, is_suspended: bool, event: Event) -> Result<()> {
        let sql = "UPDATE owners SET suspended = $2 WHERE proof = $1 AND suspended <> $2";
        let update = sqlx::query(sql).bind(proof).bind(i64::from(is_suspended));
        self.write_with_events(update, &[event]).await.map(drop)
    }

    /// Takes owners last checked before `stale`, marking them so that no other node does.
    pub async fn take_unchecked_owners(
        &self,
        stale: Time,
        now: Time,
        limit: i64,
    ) -> Result<Vec<Owner>> {
        // A time in the future is that of a clock which ran ahead.
        let statement = |sql| {
            sqlx::query(sql)
                .bind(stale.timestamp_millis())
                .bind((now + CLOCK_SKEW).timestamp_millis())
        };
        let look = statement(
            "SELECT 1 FROM owners WHERE token_hash IS NOT NULL AND checked_at NOT BETWEEN $1 + 1 AND $2 LIMIT 1",
        );
        let take = statement(
            "UPDATE owners SET checked_at = $3 WHERE proof IN (SELECT proof FROM owners \
             WHERE token_hash IS NOT NULL AND checked_at NOT BETWEEN $1 + 1 AND $2 \
             ORDER BY checked_at LIMIT $4) RETURNING *",
        );
        let take = take.bind(now.timestamp_millis()).bind(limit);
        Ok(readable(&self.write_if_any(look, take).await?, owner_from))
    }

    /// Sets when an owner's proof counts as last checked, which decides when it is due.
    pub async fn set_checked_at(&self, proof: &str, at: Time) -> Result<()> {
        let update = sqlx::query("UPDATE owners SET checked_at = $2 WHERE proof = $1");
        self.write(update.bind(proof).bind(at.timestamp_millis())).await.map(drop)
    }
}

fn owner_from(row: &AnyRow) -> Result<Owner> {
    Ok(Owner {
        origin: row.parsed("origin")?,
        proof: row.try_get("proof")?,
        method: row.parsed("method")?,
        internal: row.flag("internal")?,
        is_suspended: row.flag("suspended")?,
    })
}
