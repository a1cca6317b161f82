//! What a site may store: blocks and quotas. Each save is checked inside its own transaction.

use sqlx::AnyConnection;

use super::Result;
use crate::model::Actor;

/// The size up to which a card takes nothing from its site's budget of bytes. The index
/// `listings_with_large_cards` and the query below repeat the number.
pub const CARD_ALLOWANCE: usize = 32_768;
/// Withdrawn listings use no quota, but a site may store only so many quotas' worth in all.
const QUOTAS_STORED: i64 = 5;
/// A server that answers every path or name with its one card must not fill its site's quota.
const LISTINGS_OF_ONE_CARD: i64 = 3;

/// The checks that one change to a listing has to pass.
#[derive(Clone, Debug, Default)]
pub struct Admission {
    /// The listing itself, and one that is merged into it. Neither counts against a quota.
    pub own_ids: [String; 2],
    /// A host that must not be blocked.
    pub host: Option<String>,
    pub site: String,
    /// The most listings that the site may have.
    pub listing_quota: Option<u32>,
    pub digest: String,
    /// The most bytes that the site's cards may have beyond their allowance.
    pub byte_budget: Option<u64>,
    pub card_bytes: usize,
}

/// Why a change is refused, in words for whoever asked for it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Inadmissible {
    #[error("The operator has blocked {0}.")]
    Blocked(String),
    #[error(
        "{0} has reached the quota of {1} listings for one site. Ask the operator to add more."
    )]
    ListingQuota(String, u32),
    #[error(
        "{0} would pass the budget of {1} MiB for the large cards of one site. \
         Keep the card under 32 KiB, or ask the operator."
    )]
    ByteBudget(String, u64),
    #[error(
        "With its delisted and hidden agents, {0} would store more than {QUOTAS_STORED} times its \
         quota. Ask the operator."
    )]
    Storage(String),
    #[error(
        "{0} has this very card listed at {LISTINGS_OF_ONE_CARD} addresses, which is the limit."
    )]
    SameCard(String),
}

impl Admission {
    /// Returns the checks that hold for this actor. No quota holds for the operator.
    pub fn for_actor(self, actor: &Actor) -> Self {
        if actor.is_operator {
            Self { listing_quota: None, byte_budget: None, ..self }
        } else {
            self
        }
    }

    /// Runs the checks, and returns the first that fails.
    pub(super) async fn refusal(&self, db: &mut AnyConnection) -> Result<Option<Inadmissible>> {
        if let Some(host) = &self.host
            && is_blocked(db, host).await?
        {
            return Ok(Some(Inadmissible::Blocked(host.clone())));
        }
        let (site, [own, merged]) = (&self.site, &self.own_ids);
        if let Some(quota) = self.listing_quota {
            let sql = "SELECT COUNT(*), \
                COUNT(*) FILTER (WHERE state NOT IN ('hidden', 'delisted')), \
                COUNT(*) FILTER (WHERE state IN ('listed', 'pending') AND digest = $4) \
                FROM listings WHERE site = $1 AND id NOT IN ($2, $3)";
            let count = sqlx::query_as(sql).bind(site).bind(own).bind(merged).bind(&self.digest);
            let (stored, active, alike): (i64, i64, i64) = count.fetch_one(&mut *db).await?;
            if active >= quota.into() {
                return Ok(Some(Inadmissible::ListingQuota(site.clone(), quota)));
            } else if stored >= QUOTAS_STORED * i64::from(quota) {
                return Ok(Some(Inadmissible::Storage(site.clone())));
            } else if alike >= LISTINGS_OF_ONE_CARD {
                return Ok(Some(Inadmissible::SameCard(site.clone())));
            }
        }
        if let Some(budget) = self.byte_budget {
            let sql = "SELECT CAST(COALESCE(SUM(LENGTH(body) - 32768), 0) AS BIGINT), \
                CAST(COALESCE(SUM(LENGTH(body) - 32768) \
                FILTER (WHERE state NOT IN ('hidden', 'delisted')), 0) AS BIGINT) \
                FROM listings WHERE site = $1 AND LENGTH(body) > 32768 AND id NOT IN ($2, $3)";
            let sum = sqlx::query_as(sql).bind(site).bind(own).bind(merged);
            let (stored, active): (i64, i64) = sum.fetch_one(db).await?;
            let wanted = self.card_bytes.saturating_sub(CARD_ALLOWANCE) as i64;
            if active + wanted > budget as i64 {
                return Ok(Some(Inadmissible::ByteBudget(site.clone(), budget >> 20)));
            } else if stored + wanted > QUOTAS_STORED * budget as i64 {
                return Ok(Some(Inadmissible::Storage(site.clone())));
            }
        }
        Ok(None)
    }

    /// Returns whether there is nothing to check.
    pub(super) fn is_free(&self) -> bool {
        self.host.is_none() && self.listing_quota.is_none() && self.byte_budget.is_none()
    }
}

/// Selects the block that covers the host `$1`.
pub(super) const COVERING_BLOCK: &str = "SELECT domain FROM blocks \
    WHERE domain = $1 OR substr($1, length($1) - length(domain)) = '.' || domain LIMIT 1";

pub(super) async fn is_blocked(db: &mut AnyConnection, host: &str) -> Result<bool> {
    Ok(sqlx::query(COVERING_BLOCK).bind(host).fetch_optional(db).await?.is_some())
}
