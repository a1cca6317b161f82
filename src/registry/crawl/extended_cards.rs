//! Keeping a listing's extended card current.

use foldhash::HashSet;
use serde_json::json;

use crate::a2a::{ExtendedCardError, fetch_extended_card};
use crate::fetch::{Fetcher, ProfileAccess};
use crate::judge::{CardSource, Judge};
use crate::model::{ExtendedCard, Reach, Skill, withhold_instructions};
use crate::registry::edit::ListingEdit;

/// Fetches extended cards with their listings' profiles.
pub(in crate::registry) struct ExtendedCards {
    pub fetcher: Fetcher,
    pub judge: Judge,
}

impl ExtendedCards {
    /// Fetches the extended card again, if the listing has a team and its card announces one.
    pub async fn refresh(&self, ListingEdit { record, crawl, .. }: &mut ListingEdit) {
        let known = record.extended_card.take().map(|it| it.skills).unwrap_or_default();
        let is_wanted = record.card.has_extended_card() && record.retired_reason.is_none();
        let Some(team) = record.placement.team.clone().filter(|_| is_wanted) else { return };
        let fetcher =
            self.fetcher.acting_for(ProfileAccess::of(crawl).for_card_at(&record.card_url));
        let reach = Reach::following(record.internal);
        let fetched = match fetch_extended_card(&fetcher, &record.card, reach).await {
            Ok(bytes) => self.skills_in(&bytes, reach).await,
            Err(error) => Err(error),
        };
        let (mut skills, problem) = match fetched {
            Ok(skills) => (skills, None),
            Err(error) if error.may_pass() => (known, Some(error.to_string())),
            Err(error) => (Vec::new(), Some(error.to_string())),
        };
        let public: HashSet<&str> = record.card.skills.iter().map(|skill| &*skill.id).collect();
        skills.retain(|skill| !public.contains(&*skill.id));
        record.extended_card = Some(ExtendedCard { team, skills, problem });
    }

    /// Reads a card's skills, but for those with instructions to a model, which nobody would review.
    async fn skills_in(&self, bytes: &[u8], reach: Reach) -> Result<Vec<Skill>, ExtendedCardError> {
        let source = CardSource { offline: true, ..CardSource::without_origin(reach) };
        let card = self.judge.judge(bytes, &source).await.card;
        let mut skills = card.ok_or(ExtendedCardError::NoCard(200))?.skills;
        skills.retain(|skill| withhold_instructions(&mut json!(skill)).is_empty());
        Ok(skills)
    }
}
