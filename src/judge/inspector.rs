//! Finding the card behind an address, and judging it. It stores nothing.

use url::Url;

use super::{Address, CardLocation, CardSource, Judge};
use crate::fetch::{Download, Downloaded, FetchError, Fetcher};
use crate::model::{Hop, MAX_CARD_BYTES, Reach, Report};

/// Finds the card behind an address, and judges it.
pub struct Inspector {
    fetcher: Fetcher,
    judge: Judge,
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
        Self { fetcher, judge }
    }

    /// Returns the judge, for bytes that need no fetch.
    pub fn judge(&self) -> &Judge {
        &self.judge
    }

    /// Judges a card just fetched, whose keys may have changed with it.
    pub async fn judge_page(&self, page: &Downloaded, pinned_jwks: Option<&str>) -> Report {
        let source = CardSource {
            card_url: Some(&page.url),
            reach: Reach::following(page.internal),
            pinned_jwks,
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
        pinned_jwks: Option<&str>,
    ) -> Inspection {
        self.inspect_among(address, address.candidates(self.fetcher.policy()), reach, pinned_jwks)
            .await
    }

    /// Returns the first listable card among the candidates, or the failure that explains the most.
    pub async fn inspect_among(
        &self,
        address: &Address,
        candidates: Vec<CardLocation>,
        reach: Reach,
        pinned_jwks: Option<&str>,
    ) -> Inspection {
        let mut hops = Vec::new();
        let mut best: Option<Inspection> = None;
        let mut closed_origin = None;
        for candidate in candidates {
            if closed_origin.as_ref() == Some(&candidate.url.origin()) {
                continue;
            }
            let tried = Box::pin(self.try_candidate(address, &candidate, reach, pinned_jwks)).await;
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
        best
    }

    async fn try_candidate(
        &self,
        address: &Address,
        candidate: &CardLocation,
        reach: Reach,
        pinned_jwks: Option<&str>,
    ) -> Inspection {
        let mut hops = Vec::new();
        let download = Download {
            may_wake: candidate.may_wake,
            ..Download::new(&candidate.url, reach, MAX_CARD_BYTES)
        };
        let mut tried = match self.fetcher.download(download, &mut hops).await {
            Err(error) => Inspection::of_nothing(error.clone().into(), Some(error)),
            Ok(page) => {
                let page = page.at_lasting_url();
                let report = if page.is_success() {
                    self.judge_page(&page, pinned_jwks).await
                } else {
                    Report::refusal("http-status", explain_status(&page))
                };
                Inspection { report, page: Some(page), error: None }
            }
        };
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
}

/// Says why an answer with this status gives no card, and what to do about it.
pub fn explain_status(page: &Downloaded) -> String {
    let advice = match page.status {
        404 | 405 => "Serve the card at /.well-known/agent-card.json, or give its full URL.",
        401 | 403 => "The card must be readable with no credential, and by crawlers.",
        402 => "Its host may have switched the site off.",
        410 => "The publisher has withdrawn the card.",
        429 | 500.. => "Try again later, or check the server's log.",
        _ => "Serve the card with status 200.",
    };
    format!("{} answered with HTTP status {}. {advice}", page.url, page.status)
}
