//! Approving, hiding and blocking, and the reports that prompt them.

use super::{PAGE, typed_text};
use crate::model::{
    AbuseReason, AbuseReport, Block, Listing, ListingState, Principal, host_of, random_token,
};
use crate::registry::address::Address;
use crate::registry::draft::{ListingEdit, plausible_id};
use crate::registry::{Error, Registry, Result};

const BLOCKED: &str = "Its domain is blocked.";
const MAX_REASON: usize = 500;

impl Registry {
    /// Listings in a state other than `listed`, the most recently changed first.
    pub async fn withheld_listings(
        &self,
        principal: &Principal,
        state: ListingState,
    ) -> Result<Vec<Listing>> {
        crate::registry::require_admin(principal)?;
        Ok(self.store.withheld_listings(state, PAGE).await?)
    }

    /// `digest` is that of the version reviewed, so that a card swapped meanwhile is not approved.
    pub async fn approve(&self, principal: &Principal, id: &str, digest: &str) -> Result<Listing> {
        crate::registry::require_admin(principal)?;
        self.edit(id, |mut draft| async {
            if draft.record.digest != digest {
                return Err(Error::Conflict(
                    "The card has changed since that digest. Review it again.".to_owned(),
                ));
            }
            if let Some(problem) = &draft.watch.status.fetch_problem {
                return Err(Error::Conflict(format!("Its card cannot be fetched now. {problem}")));
            }
            draft.approve();
            if draft.record.state == ListingState::Pending {
                draft.release(&self.settings);
            }
            Ok(draft)
        })
        .await?;
        self.audited(&principal.name(), "approve", id).await
    }

    pub async fn hide(&self, principal: &Principal, id: &str, reason: &str) -> Result<Listing> {
        crate::registry::require_admin(principal)?;
        let reason = typed_text("reason", reason, MAX_REASON)?;
        let reason = if reason.is_empty() { "The operator has hidden it." } else { &reason };
        self.edit(id, |mut draft| async {
            // Restoring it would otherwise undo its owner's choice.
            if draft.record.state == ListingState::Delisted {
                return Err(Error::Conflict(
                    "Its owner has delisted it. Block the domain to keep it out.".to_owned(),
                ));
            }
            draft.set_state(ListingState::Hidden, Some(reason));
            Ok(draft)
        })
        .await?;
        self.search.wait_until_unsearchable().await;
        self.audited(&principal.name(), "hide", id).await
    }

    pub async fn restore(&self, principal: &Principal, id: &str) -> Result<Listing> {
        crate::registry::require_admin(principal)?;
        self.edit(id, |draft| self.bring_back(draft, ListingState::Hidden)).await?;
        self.audited(&principal.name(), "restore", id).await
    }

    /// Hides the listings of a domain and every name under it, and refuses new ones.
    pub async fn block(&self, principal: &Principal, domain: &str, reason: &str) -> Result<Block> {
        crate::registry::require_admin(principal)?;
        let (domain, reason) = (domain_in(domain)?, typed_text("reason", reason, MAX_REASON)?);
        let block = Block { domain, reason, created_at: self.clock.now() };
        self.store.add_block(&block).await?;
        self.audit(&principal.name(), "block", &block.domain).await?;
        let hide = |mut draft: ListingEdit| async {
            if !draft.record.state.is_withdrawn() {
                draft.set_state(ListingState::Hidden, Some(BLOCKED));
            }
            Ok(draft)
        };
        for id in self.store.ids_under_domain(&block.domain).await? {
            self.edit(&id, hide).await?;
        }
        self.search.wait_until_unsearchable().await;
        Ok(block)
    }

    /// Brings back what the block hid, unless another block covers it.
    pub async fn unblock(&self, principal: &Principal, domain: &str) -> Result<()> {
        crate::registry::require_admin(principal)?;
        let domain = domain_in(domain)?;
        self.audit_removal(principal, self.store.remove_block(&domain).await?, "unblock", &domain)
            .await?;
        let restore = |draft: ListingEdit| async {
            let is_free = draft.record.state_reason.as_deref() == Some(BLOCKED)
                && !self.store.is_blocked(host_of(&draft.record.card_url)).await?;
            if is_free { self.bring_back(draft, ListingState::Hidden).await } else { Ok(draft) }
        };
        for id in self.store.ids_under_domain(&domain).await? {
            self.edit(&id, restore).await?;
        }
        Ok(())
    }

    pub async fn blocks(&self, principal: &Principal) -> Result<Vec<Block>> {
        crate::registry::require_admin(principal)?;
        Ok(self.store.blocks().await?)
    }

    /// Anyone who can see a listing can report it to the operator.
    pub async fn report_listing(
        &self,
        principal: &Principal,
        id: &str,
        reason: AbuseReason,
        details: &str,
    ) -> Result<()> {
        self.require_visible(principal, id).await?;
        let _errand = self.begin_errand(principal, None)?;
        let (details, created_at) = (typed_text("details", details, 2000)?, self.clock.now());
        let complaint = AbuseReport {
            id: random_token(8),
            agent_id: id.to_owned(),
            reason,
            details,
            created_at,
        };
        Ok(self.store.add_complaint(&complaint).await?)
    }

    /// Open reports, oldest first.
    pub async fn complaints(&self, principal: &Principal) -> Result<Vec<AbuseReport>> {
        crate::registry::require_admin(principal)?;
        Ok(self.store.complaints(PAGE).await?)
    }

    pub async fn close_complaint(&self, principal: &Principal, id: &str) -> Result<()> {
        crate::registry::require_admin(principal)?;
        let was_there = self.store.remove_complaint(plausible_id(id)?).await?;
        self.audit_removal(principal, was_there, "close-report", id).await
    }
}

fn domain_in(typed: &str) -> Result<String> {
    let address = Address::parse(typed.trim().trim_start_matches("*."));
    let address = address.map_err(|_| {
        Error::Invalid("`domain` must be a domain name or an IP address.".to_owned())
    })?;
    Ok(host_of(&address.url).to_owned())
}
