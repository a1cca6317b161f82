//! Visitors' reports about listings.

use std::sync::Arc;

use crate::model::{
    AbuseReason, AbuseReport, Action, Actor, AuditDetails, Clock, ListQuery, Listing, Paged,
    Principal, Visibility, random_token,
};
use crate::registry::fetch_limits::FetchLimits;
use crate::registry::input::{plausible_id, require_found, typed_text};
use crate::registry::{Error, Permissions, Result, require_admin};
use crate::store::{REPORTS_PER_LISTING, ROWS_PER_PAGE, Store};

/// Takes reports from visitors, and shows them to the operator.
pub struct Reports {
    pub(in crate::registry) store: Store,
    pub(in crate::registry) clock: Clock,
    pub(in crate::registry) permissions: Permissions,
    pub(in crate::registry) limits: Arc<FetchLimits>,
}

impl Reports {
    /// Stores a report from anyone who can see the listing, or tells them why it is not kept.
    pub async fn add(
        &self,
        principal: &Principal,
        id: &str,
        reason: AbuseReason,
        details: &str,
    ) -> Result<()> {
        let visibility = self.permissions.visibility(principal)?;
        self.store.state(&visibility, id).await??;
        let (details, created_at) = (typed_text("details", details, 2000)?, self.clock.now());
        let report = AbuseReport {
            id: random_token(8),
            agent_id: id.to_owned(),
            reason,
            details,
            created_at,
        };
        let added = async { Ok(self.store.add_report(&report).await?) };
        if self.limits.run_for(principal, None, added).await? {
            return Ok(());
        }
        // It may have been merged into another listing just now.
        self.store.state(&visibility, id).await??;
        Err(Error::Conflict(format!(
            "This agent has {REPORTS_PER_LISTING} open reports, which is the limit, so yours was \
             not kept. Send it again once the operator has dealt with those."
        )))
    }

    /// Returns a page of the open reports, the oldest first.
    pub async fn list(&self, principal: &Principal, offset: u32) -> Result<Vec<AbuseReport>> {
        require_admin(principal)?;
        Ok(self.store.reports("", ROWS_PER_PAGE, offset).await?)
    }

    /// Returns a counted page of the same, each with its listing.
    pub async fn page(
        &self,
        principal: &Principal,
        query: &ListQuery,
    ) -> Result<Paged<(AbuseReport, Listing)>> {
        require_admin(principal)?;
        let total = self.store.report_count(&query.words).await?;
        let offset = query.offset_within(total);
        let reports = self.store.reports(&query.words, ListQuery::PAGE_SIZE.into(), offset).await?;
        let ids: Vec<_> = reports.iter().map(|report| &report.agent_id).collect();
        let listings = self.store.listings(&Visibility::of(principal), &ids).await?;
        let with_listing = |report: AbuseReport| {
            let listing = listings.iter().find(|listing| listing.id == report.agent_id)?;
            Some((report, listing.clone()))
        };
        Ok(Paged { rows: reports.into_iter().filter_map(with_listing).collect(), offset, total })
    }

    /// Returns one open report, with its listing.
    pub async fn get(&self, principal: &Principal, id: &str) -> Result<(AbuseReport, Listing)> {
        require_admin(principal)?;
        let report = self.store.report(plausible_id(id)?).await?.ok_or(Error::NotFound)?;
        let listing = self.store.listing(&Visibility::of(principal), &report.agent_id).await??;
        Ok((report, listing))
    }

    /// Closes a report. The audit log keeps the start of what it said.
    pub async fn close(&self, principal: &Principal, id: &str) -> Result<()> {
        let (AbuseReport { reason, details, .. }, listing) = self.get(principal, id).await?;
        let said = format!("Reported as {reason}. {details}");
        let details = AuditDetails::named(&listing.name).because(said.trim_end());
        let details = AuditDetails { agent_id: Some(listing.id), ..details };
        let event =
            Actor::of(principal).did_with(Action::CloseReport, id, details, self.clock.now());
        require_found(self.store.remove_report(event).await?)
    }
}
