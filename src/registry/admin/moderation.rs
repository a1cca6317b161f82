//! Approving, hiding and blocking, and the reports that prompt them.

use super::{PAGE, typed_text};
use crate::model::{
    Block, Caller, Complaint, ComplaintReason, Listing, ListingState, host_of, random_token,
};
use crate::registry::address::Address;
use crate::registry::draft::{Draft, plausible_id};
use crate::registry::{Error, Registry, Result};

const BLOCKED: &str = "Its domain is blocked.";
const MAX_REASON: usize = 500;

impl Registry {
    /// Listings in a state other than `listed`, the most recently changed first.
    pub async fn withheld_listings(
        &self,
        caller: &Caller,
        state: ListingState,
    ) -> Result<Vec<Listing>> {
        self.require_admin(caller)?;
        Ok(self.store.withheld_listings(state, PAGE).await?)
    }

    /// `digest` is that of the version reviewed, so that a card swapped meanwhile is not approved.
    pub async fn approve(&self, caller: &Caller, id: &str, digest: &str) -> Result<Listing> {
        self.require_admin(caller)?;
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
        self.audited(&caller.name(), "approve", id).await
    }

    pub async fn hide(&self, caller: &Caller, id: &str, reason: &str) -> Result<Listing> {
        self.require_admin(caller)?;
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
        self.wait_until_unsearchable().await;
        self.audited(&caller.name(), "hide", id).await
    }

    pub async fn restore(&self, caller: &Caller, id: &str) -> Result<Listing> {
        self.require_admin(caller)?;
        self.edit(id, |draft| self.bring_back(draft, ListingState::Hidden)).await?;
        self.audited(&caller.name(), "restore", id).await
    }

    /// Hides the listings of a domain and every name under it, and refuses new ones.
    pub async fn block(&self, caller: &Caller, domain: &str, reason: &str) -> Result<Block> {
        self.require_admin(caller)?;
        let (domain, reason) = (domain_in(domain)?, typed_text("reason", reason, MAX_REASON)?);
        let block = Block { domain, reason, created_at: self.clock.now() };
        self.store.add_block(&block).await?;
        self.audit(&caller.name(), "block", &block.domain).await?;
        let hide = |mut draft: Draft| async {
            if !draft.record.state.is_withdrawn() {
                draft.set_state(ListingState::Hidden, Some(BLOCKED));
            }
            Ok(draft)
        };
        for id in self.store.ids_under_domain(&block.domain).await? {
            self.edit(&id, hide).await?;
        }
        self.wait_until_unsearchable().await;
        Ok(block)
    }

    /// Brings back what the block hid, unless another block covers it.
    pub async fn unblock(&self, caller: &Caller, domain: &str) -> Result<()> {
        self.require_admin(caller)?;
        let domain = domain_in(domain)?;
        self.audit_removal(caller, self.store.remove_block(&domain).await?, "unblock", &domain)
            .await?;
        let restore = |draft: Draft| async {
            let is_free = draft.record.state_reason.as_deref() == Some(BLOCKED)
                && !self.store.is_blocked(host_of(&draft.record.card_url)).await?;
            if is_free { self.bring_back(draft, ListingState::Hidden).await } else { Ok(draft) }
        };
        for id in self.store.ids_under_domain(&domain).await? {
            self.edit(&id, restore).await?;
        }
        Ok(())
    }

    pub async fn blocks(&self, caller: &Caller) -> Result<Vec<Block>> {
        self.require_admin(caller)?;
        Ok(self.store.blocks().await?)
    }

    /// Anyone who can see a listing can report it to the operator.
    pub async fn report_listing(
        &self,
        caller: &Caller,
        id: &str,
        reason: ComplaintReason,
        details: &str,
    ) -> Result<()> {
        self.require_visible(caller, id).await?;
        let _errand = self.begin_errand(caller, None)?;
        let (details, created_at) = (typed_text("details", details, 2000)?, self.clock.now());
        let complaint =
            Complaint { id: random_token(8), agent_id: id.to_owned(), reason, details, created_at };
        Ok(self.store.add_complaint(&complaint).await?)
    }

    /// Open reports, oldest first.
    pub async fn complaints(&self, caller: &Caller) -> Result<Vec<Complaint>> {
        self.require_admin(caller)?;
        Ok(self.store.complaints(PAGE).await?)
    }

    pub async fn close_complaint(&self, caller: &Caller, id: &str) -> Result<()> {
        self.require_admin(caller)?;
        let was_there = self.store.remove_complaint(plausible_id(id)?).await?;
        self.audit_removal(caller, was_there, "close-report", id).await
    }
}

fn domain_in(typed: &str) -> Result<String> {
    let address = Address::parse(typed.trim().trim_start_matches("*."));
    let address = address.map_err(|_| {
        Error::Invalid("`domain` must be a domain name or an IP address.".to_owned())
    })?;
    Ok(host_of(&address.url).to_owned())
}
