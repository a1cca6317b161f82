//! The operator's use cases. Each one that changes something is written to the audit log.

mod keys;
mod moderation;

use super::{Error, Registry, Result};
use crate::model::{AuditEvent, Listing, Principal};

/// The most rows in one of the operator's lists.
const PAGE: i64 = 200;

impl Registry {
    /// Newest first, from the event below `before`.
    pub async fn audit_log(
        &self,
        principal: &Principal,
        before: Option<i64>,
    ) -> Result<Vec<AuditEvent>> {
        crate::registry::require_admin(principal)?;
        Ok(self.store.audit_events(before.unwrap_or(i64::MAX), PAGE).await?)
    }

    pub(super) async fn audit(&self, actor: &str, action: &str, subject: &str) -> Result<()> {
        tracing::info!(actor, action, subject, "audit");
        Ok(self.store.add_audit_event(self.clock.now(), actor, action, subject).await?)
    }

    /// Records an action on a listing, and returns the listing as it now stands.
    pub(super) async fn audited(&self, actor: &str, action: &str, id: &str) -> Result<Listing> {
        self.audit(actor, action, id).await?;
        self.stored_listing(id).await
    }

    /// Records the removal of something, if it was there.
    pub(super) async fn audit_removal(
        &self,
        principal: &Principal,
        was_there: bool,
        action: &str,
        subject: &str,
    ) -> Result<()> {
        if was_there {
            self.audit(&principal.name(), action, subject).await
        } else {
            Err(Error::NotFound)
        }
    }
}

/// Text that a person typed, without the control characters that neither logs nor PostgreSQL take.
fn typed_text(what: &str, text: &str, max_characters: usize) -> Result<String> {
    if text.chars().count() > max_characters {
        return Err(Error::Invalid(format!(
            "`{what}` is longer than the limit of {max_characters} characters."
        )));
    }
    Ok(text.trim().chars().filter(|&c| c == '\n' || !c.is_control()).collect())
}
