//! Visitors' reports about listings.

use std::sync::Arc;

use crate::model::{AbuseReason, AbuseReport, Action, Actor, Clock, Principal, random_token};
use crate::registry::fetch_limits::FetchLimits;
use crate::registry::input::{plausible_id, require_found, typed_text};
use crate::registry::{Error, Permissions, Result, require_admin};
use crate::store::{REPORTS_PER_LISTING, Store};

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
        Ok(self.store.reports(offset).await?)
    }

    /// Closes a report.
    pub async fn close(&self, principal: &Principal, id: &str) -> Result<()> {
        require_admin(principal)?;
        let event =
            Actor::of(principal).did(Action::CloseReport, plausible_id(id)?, self.clock.now());
        require_found(self.store.remove_report(event).await?)
    }
}
