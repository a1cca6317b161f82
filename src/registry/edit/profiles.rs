//! Letting a listing use the operator's fetch profiles.

use super::ListingEdit;
use super::same_agent::shares_endpoint;
use crate::fetch::Downloaded;
use crate::judge::Inspection;
use crate::model::{AgentCard, Principal, Scope, Visibility};
use crate::registry::{Error, Result};
use crate::store::Store;

/// Refuses what a stored credential fetched, if it may be the card of a listing that is kept from the
/// caller. The caller chose the query, and the card may have changed since the last crawl or be
/// unlistable, so far less likeness is enough than makes two cards one listing.
pub(in crate::registry) async fn refuse_hidden_card(
    store: &Store,
    caller: &Principal,
    inspection: &Inspection,
) -> Result<()> {
    let Some(url) = inspection.protected_url().filter(|_| caller.has(Scope::Publish)) else {
        return Ok(());
    };
    for id in store.ids_kept_from(&Visibility::of(caller), &url).await? {
        let Ok(stored) = store.stored_listing(&Visibility::Everything, &id).await? else {
            continue;
        };
        let (listed, card) = (&stored.record, inspection.report.card.as_ref());
        let is_alike =
            |card: &AgentCard| card.name == listed.card.name || shares_endpoint(card, &listed.card);
        if url.query() == listed.card_url.query() || card.is_none_or(is_alike) {
            return Err(Error::not_listable_here());
        }
    }
    Ok(())
}

impl ListingEdit {
    /// Returns whether the listing may take a page that would make it protected. Only its own URL
    /// can ask for that, by taking the credential or by failing, or any publisher could hide it.
    pub fn may_take_protection_of(&self, page: &Downloaded) -> bool {
        let Some(sent) = &page.credential else { return true };
        self.record.placement.is_protected
            || page.access.vouched_url.as_ref() == Some(self.crawl.fetch_url())
            || self.crawl.status.fetch_problem.is_some() && !sent.was_redirected
    }

    /// Notes the URL at which a caller had the card fetched, so that crawls may send stored
    /// credentials there too. It refuses a card that took the profile of another team than the listing's.
    pub fn accept_profile_use(&mut self, caller: &Principal, page: &Downloaded) -> Result<()> {
        let team = self.record.placement.team.as_ref();
        let profile_team = page.credential.as_ref().and_then(|credential| credential.team.as_ref());
        if let Some(profile_team) = profile_team.filter(|&profile_team| Some(profile_team) != team)
        {
            return Err(Error::Forbidden(format!(
                "The card takes the [[fetch]] profile of the team {profile_team}, which serves only that \
                 team's listings. Give the listing that `team`."
            )));
        }
        if let Some(url) = page.access.vouched_url_at(self.crawl.fetch_url())
            && team.is_none_or(|team| caller.acts_for(team))
        {
            self.crawl.memory.vouched_url = Some(url.clone());
        }
        Ok(())
    }
}
