//! Letting a listing use the operator's fetch profiles.

use super::ListingEdit;
use crate::fetch::Downloaded;
use crate::model::Principal;
use crate::registry::{Error, Result};

impl ListingEdit {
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
