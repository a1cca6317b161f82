//! Finding the card behind an address, and judging it. It stores nothing.

use url::Url;

use super::{Address, CardLocation, CardSource, Judge, explain_status};
use crate::fetch::{Download, Downloaded, FetchError, Fetcher, ProfileAccess};
use crate::model::{Hop, MAX_CARD_BYTES, PinnedKeys, Principal, Reach, Report, Scope, Team};

/// Finds the card behind an address, and judges it.
pub struct Inspector {
    fetcher: Fetcher,
    judge: Judge,
    /// The teams of the publisher who gives the addresses; none for anyone else.
    publisher_teams: Option<Vec<Team>>,
}

/// What was found at an address.
pub struct Inspection {
    pub report: Report,
    /// What the report is about, if anything was served.
    pub page: Option<Downloaded>,
    /// Why nothing was served, if a request failed.
    pub error: Option<FetchError>,
}

impl Inspection {
    fn of_nothing(report: Report, error: Option<FetchError>) -> Self {
        Self { report, page: None, error }
    }

    /// Returns the URL that was asked first and never began to answer, as a sleeping host does.
    pub fn unanswered_url(&self) -> Option<Url> {
        let hops = &self.report.hops;
        let hop = hops.last().filter(|_| hops.iter().all(|hop| hop.status.is_none()))?;
        hop.url.parse().ok().filter(|_| matches!(self.error, Some(FetchError::Timeout(_))))
    }

    /// Returns the URL of the document in the report, if a stored credential fetched it.
    pub fn protected_url(&self) -> Option<Url> {
        // The page of such a document is kept only if it is listable.
        let is_protected = self.page.as_ref().is_none_or(|page| page.credential.is_some());
        self.report.card_url.as_ref().filter(|_| is_protected)?.parse().ok()
    }

    /// Returns whether a credential could make a difference, as it cannot while the host is failing.
    fn may_need_credential(&self) -> bool {
        let status = self.report.hops.first().and_then(|hop| hop.status);
        !self.report.listable
            && match status {
                Some(status) => !matches!(status, 410 | 429 | 502..=504),
                None => self.error == Some(FetchError::ClientCertificate),
            }
    }

    /// Ranks a failure by how near it came to a card. The nearest explains the most.
    fn nearness(&self) -> u8 {
        let is_json = |page: &Downloaded| {
            matches!(page.body.trim_ascii_start().first(), Some(b'{' | b'[' | 0xef))
        };
        match (&self.page, &self.error) {
            _ if self.report.card.is_some() => 6,
            (Some(page), _) if page.is_success() && is_json(page) => 5,
            (None, None) => 4,
            (None, Some(error))
                if self.report.hops.last().is_some_and(|hop| hop.status.is_some())
                    || error.is_refusal() =>
            {
                4
            }
            (Some(page), _) if page.is_success() => 3,
            (Some(page), _) if !matches!(page.status, 404 | 405) => 2,
            (Some(_), _) => 1,
            (None, Some(_)) => 0,
        }
    }
}

impl Inspector {
    /// Makes an inspector.
    pub fn new(fetcher: Fetcher, judge: Judge) -> Self {
        Self { fetcher, judge, publisher_teams: None }
    }

    /// Returns an inspector for the addresses that a caller gives. If they have the `publish` scope it
    /// uses stored credentials: those of no team, and those of `team` or else of all the caller's.
    pub fn for_caller(&self, caller: &Principal, team: Option<&Team>) -> Self {
        let teams = match team {
            Some(team) => Vec::from_iter(caller.acts_for(team).then(|| team.clone())),
            None => caller.teams(Scope::Publish).cloned().collect(),
        };
        let publisher_teams = caller.has(Scope::Publish).then_some(teams);
        Self { publisher_teams, ..Self::new(self.fetcher.clone(), self.judge.clone()) }
    }

    /// Returns the judge, for bytes that need no fetch.
    pub fn judge(&self) -> &Judge {
        &self.judge
    }

    /// Judges a card just fetched, whose keys may have changed with it.
    pub async fn judge_page(&self, page: &Downloaded, pins: PinnedKeys<'_>) -> Report {
        let source = CardSource {
            card_url: Some(&page.url),
            reach: Reach::following(page.internal),
            access: &page.access,
            pins,
            offline: false,
        };
        Report {
            card_url: Some(page.url.to_string()),
            ..self.judge.judge_afresh(&page.body, &source).await
        }
    }

    /// Tries each place that the address may mean.
    pub async fn inspect(
        &self,
        address: &Address,
        reach: Reach,
        pins: PinnedKeys<'_>,
    ) -> Inspection {
        self.inspect_among(address, address.candidates(self.fetcher.policy()), reach, pins).await
    }

    /// Returns the first listable card among the candidates, or the failure that explains the most.
    pub async fn inspect_among(
        &self,
        address: &Address,
        candidates: Vec<CardLocation>,
        reach: Reach,
        pins: PinnedKeys<'_>,
    ) -> Inspection {
        let mut hops = Vec::new();
        let mut best: Option<Inspection> = None;
        let mut closed_origin = None;
        for candidate in candidates {
            if closed_origin.as_ref() == Some(&candidate.url.origin()) {
                continue;
            }
            let tried = Box::pin(self.try_candidate(address, &candidate, reach, pins)).await;
            hops.extend_from_slice(&tried.report.hops);
            if matches!(tried.report.hops[..], [Hop { status: None, .. }]) {
                closed_origin = Some(candidate.url.origin());
            }
            // One timeout is as long as a caller should have to wait.
            let is_final =
                tried.report.listable || matches!(tried.error, Some(FetchError::Timeout(_)));
            if tried.report.listable
                || best.as_ref().is_none_or(|best| tried.nearness() > best.nearness())
            {
                best = Some(tried);
            }
            if is_final {
                break;
            }
        }
        let mut best = best.expect("there is a candidate");
        best.report.hops = hops;
        // Only a listing is kept from anonymous callers, and not the agents of a manifest.
        best.page.take_if(|page| page.credential.is_some() && !best.report.listable);
        if reach == Reach::Internal && !self.fetcher.policy().has_proxy() {
            suggest_proxy(&mut best);
        }
        best
    }

    /// Tries one place as anyone would, and with a stored credential only if that gives no card. So a
    /// public card stays public.
    async fn try_candidate(
        &self,
        address: &Address,
        candidate: &CardLocation,
        reach: Reach,
        pins: PinnedKeys<'_>,
    ) -> Inspection {
        let access = self
            .publisher_teams
            .clone()
            .map(|teams| ProfileAccess { teams, vouched_url: Some(candidate.url.clone()) });
        let fetcher = self.fetcher.acting_for(access.unwrap_or_default());
        let download = Download {
            may_wake: candidate.may_wake,
            withholds_credential: true,
            ..Download::new(&candidate.url, reach, MAX_CARD_BYTES)
        };
        let mut tried = Box::pin(self.try_download(&fetcher, download.clone(), pins)).await;
        if tried.may_need_credential() && fetcher.credential_for(&candidate.url).is_some() {
            let download = Download { withholds_credential: false, ..download };
            tried = Box::pin(self.try_download(&fetcher, download, pins)).await;
        }
        let mut hops = std::mem::take(&mut tried.report.hops);
        if candidate.is_origin_fallback
            && tried.report.card.as_ref().is_some_and(|card| !address.leads_to(card))
        {
            let message = format!(
                "No card is served at the path {}. The card at the site's root is another agent's: check the path, or give the domain alone.",
                address.url.path()
            );
            tried = Inspection::of_nothing(Report::refusal("no-card-at-path", message), None);
        }
        if let Some(last) = hops.last_mut() {
            last.problem = tried.report.cause().map(|cause| cause.message.clone());
        }
        tried.report.hops = hops;
        tried
    }

    async fn try_download(
        &self,
        fetcher: &Fetcher,
        download: Download<'_>,
        pins: PinnedKeys<'_>,
    ) -> Inspection {
        let mut hops = Vec::new();
        let mut tried = match fetcher.download(download, &mut hops).await {
            Err(error) => Inspection::of_nothing(error.clone().into(), Some(error)),
            Ok(page) => {
                let page = page.at_lasting_url();
                let report = if page.is_success() {
                    self.judge_page(&page, pins).await
                } else {
                    Report::refusal("http-status", explain_status(&page))
                };
                Inspection { report, page: Some(page), error: None }
            }
        };
        tried.report.hops = hops;
        tried
    }
}

/// Adds a likely cause to the report on a host that could not be reached at all.
fn suggest_proxy(failed: &mut Inspection) {
    use FetchError::{Connection, DnsFailure, NameNotFound, Timeout};
    if matches!(failed.error, Some(NameNotFound | DnsFailure | Connection(_) | Timeout(_)))
        && let Some(cause) = failed.report.verdict.findings.first_mut()
    {
        cause.message.push_str(" If the way there is a proxy, name it with --proxy.");
    }
}
