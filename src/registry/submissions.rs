//! Registering an address, and checking a card without registering it.

use std::sync::Arc;

use super::edit::{Quotas, refuse_hidden_card};
use super::fetch_limits::FetchLimits;
use super::placing::{RequestedPlacement, refuse_service_label};
use super::registration::{Prospect, Registrar, Submitter};
use super::search::Search;
use super::{Discovery, Error, Permissions, Result, Submitted};
use crate::fetch::FetchError;
use crate::judge::{Address, CardSource, Inspection, Inspector};
use crate::model::{
    Action, Actor, MAX_CARD_BYTES, PinnedKeys, Placement, PlacementRequest, Principal, Report, Team,
};

/// Takes the addresses and cards that callers submit.
pub struct Submissions {
    pub(super) permissions: Permissions,
    pub(super) inspector: Arc<Inspector>,
    pub(super) registrar: Arc<Registrar>,
    pub(super) discovery: Arc<Discovery>,
    pub(super) search: Arc<Search>,
    pub(super) limits: Arc<FetchLimits>,
}

impl Submissions {
    /// Lists the agent at an address, or fetches it again if it is listed. It is durable on return.
    pub async fn register(
        &self,
        principal: &Principal,
        typed: &str,
        request: &PlacementRequest,
    ) -> Result<Submitted> {
        self.permissions.require_publisher(principal)?;
        refuse_service_label(principal, request, &Placement::default())?;
        let address = Address::parse(typed).map_err(Error::Unlistable)?;
        let list = Box::pin(self.list(principal, &address, request));
        let submitted = self.limits.run_for(principal, Some(&address.url), list).await?;
        if *request != PlacementRequest::default() && !submitted.created {
            self.search.wait_until_unsearchable().await;
        }
        Ok(submitted)
    }

    async fn list(
        &self,
        principal: &Principal,
        address: &Address,
        request: &PlacementRequest,
    ) -> Result<Submitted> {
        let caller = RequestedPlacement::new(principal, request)?;
        // What is listed in the background is for everyone, and has no team or label.
        let may_discover = caller.first.is_default();
        self.registrar.refuse_blocked(&address.url).await?;
        let inspection = self.inspect(principal, address, caller.first.team.as_ref()).await?;
        self.registrar.refresh_moved_or_gone(&inspection.report.hops).await?;
        if let Some(url) = inspection.unanswered_url().filter(|_| may_discover) {
            return self.discovery.retry_submission(principal, url, inspection.report).await;
        }
        if !inspection.report.listable && may_discover {
            return self.discovery.register_manifest(principal, address, inspection).await;
        }
        let page = inspection.page.clone().filter(|_| may_discover && address.is_origin());
        let submitted = self.registrar.list(inspection, &submitter(caller)).await?;
        if let Some(page) = page {
            self.discovery.look_for_manifest_later(&page, principal.scope()).await?;
        }
        Ok(submitted)
    }

    async fn inspect(
        &self,
        principal: &Principal,
        address: &Address,
        team: Option<&Team>,
    ) -> Result<Inspection> {
        let inspector = self.inspector.for_caller(principal, team);
        let inspection = inspector.inspect(address, principal.reach(), PinnedKeys::None).await;
        refuse_hidden_card(&self.registrar.store, principal, &inspection).await?;
        Ok(inspection)
    }

    /// Returns the report on the card at an address. With a team that the caller publishes for, the
    /// card is fetched with that team's profiles.
    pub async fn check_url(
        &self,
        principal: &Principal,
        typed: &str,
        team: Option<&Team>,
    ) -> Result<Report> {
        Ok(self.preview(principal, typed, team).await?.0)
    }

    /// Returns the same and, if the card is listable, what registering it would come to.
    pub async fn preview(
        &self,
        principal: &Principal,
        typed: &str,
        team: Option<&Team>,
    ) -> Result<(Report, Option<Prospect>)> {
        self.permissions.require_reader(principal)?;
        let address = match Address::parse(typed) {
            Ok(address) => address,
            Err(report) => return Ok((*report, None)),
        };
        let request = PlacementRequest::default();
        let check = Box::pin(async {
            let inspection = self.inspect(principal, &address, team).await?;
            let caller = RequestedPlacement::new(principal, &request)?;
            self.registrar.preview(inspection, &submitter(caller)).await
        });
        let (report, prospect) = self.limits.run_for(principal, Some(&address.url), check).await?;
        let refusal = self.permissions.require_publisher(principal).err();
        Ok((
            report,
            prospect.map(|it| refusal.map_or(it, |why| Prospect::Refused(why.to_string()))),
        ))
    }

    /// Returns the report on pasted text. It has no origin, so no key can be the origin's.
    pub async fn check_text(&self, principal: &Principal, text: &str) -> Result<Report> {
        self.permissions.require_reader(principal)?;
        if text.len() > MAX_CARD_BYTES {
            return Ok(FetchError::TooLarge(MAX_CARD_BYTES).into());
        }
        let source = CardSource::without_origin(principal.reach());
        let check =
            async { Ok(self.inspector.judge().judge_afresh(text.as_bytes(), &source).await) };
        self.limits.run_for(principal, None, check).await
    }
}

fn submitter(caller: RequestedPlacement<'_>) -> Submitter<'_> {
    let actor = Actor::of(caller.principal);
    Submitter { actor, action: Action::Register, quotas: Quotas::All, caller: Some(caller) }
}
