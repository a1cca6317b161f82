//! Telling a host's outage from the registry's own, by asking hosts that were answering.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use futures_util::future::select_ok;
use parking_lot::Mutex;
use url::Url;

use crate::fetch::{FetchError, Fetcher, Method, ProfileAccess, Request};
use crate::model::{Clock, CrawlState, Reach, Time, host_of};
use crate::registry::Settings;

const KEPT: usize = 6;
/// With fewer other hosts to ask, their silence proves nothing.
const NEEDED: usize = 2;
/// A refusal is an answer of sorts. Only many hosts refusing at once points to a firewall here.
const NEEDED_AFTER_REFUSAL: usize = 5;
/// An answer this recent shows that the network works; a failed inquiry this recent, that it does not.
const RECENT: Duration = Duration::from_secs(1);
const INQUIRY_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Default)]
struct KnownHosts {
    /// Card URLs on distinct hosts that were in good order when last crawled, the newest last.
    /// Each comes with the profiles that may name its certificate's authority.
    cards: Mutex<VecDeque<(Url, ProfileAccess)>>,
    last_answer_millis: AtomicI64,
    /// When the last inquiry failed. It is held during one, so that many failures share it.
    last_failed_inquiry: tokio::sync::Mutex<Option<Time>>,
}

impl KnownHosts {
    fn remember(&self, crawl: &CrawlState) {
        let (url, mut cards) = (&crawl.memory.card_url, self.cards.lock());
        if cards.iter().all(|(known, _)| host_of(known) != host_of(url)) {
            if cards.len() == KEPT {
                cards.pop_front();
            }
            cards.push_back((url.clone(), ProfileAccess::of(crawl).without_credential()));
        }
    }

    fn note_answer(&self, at: Time) {
        self.last_answer_millis.store(at.timestamp_millis(), Ordering::Relaxed);
    }

    fn heard_since(&self, time: Time) -> bool {
        self.last_answer_millis.load(Ordering::Relaxed) >= time.timestamp_millis()
    }
}

/// Finds out whether a failed request may be the fault of this node's network.
pub(in crate::registry) struct OutageDetector {
    fetcher: Fetcher,
    clock: Clock,
    recent: Duration,
    /// For public and for internal listings: either network can fail without the other.
    networks: [KnownHosts; 2],
}

impl OutageDetector {
    /// Makes a detector that knows no host yet.
    pub fn new(fetcher: Fetcher, clock: Clock, settings: &Settings) -> Self {
        let recent = RECENT.min(settings.refresh_interval / 4);
        Self { fetcher, clock, recent, networks: Default::default() }
    }

    /// Remembers a listing's host as one to ask during a suspected outage.
    pub(super) fn remember_host(&self, crawl: &CrawlState) {
        self.known(crawl).remember(crawl);
    }

    /// Notes that a request for this listing was answered, which shows that its network works.
    pub(super) fn note_answer(&self, crawl: &CrawlState) {
        self.known(crawl).note_answer(self.clock.now());
    }

    fn known(&self, crawl: &CrawlState) -> &KnownHosts {
        &self.networks[usize::from(crawl.memory.internal)]
    }

    /// Returns whether a request that has just failed may have failed on the registry's side.
    pub(super) async fn may_be_own_fault(&self, crawl: &CrawlState, error: &FetchError) -> bool {
        let needed = match error {
            _ if !error.is_unreachable() => return error.is_local(),
            FetchError::Connection(_)
            | FetchError::Tls(_)
            | FetchError::UnknownAuthority
            | FetchError::NoTunnel
            | FetchError::Garbled => NEEDED_AFTER_REFUSAL,
            _ => NEEDED,
        };
        let known = self.known(crawl);
        let recently = self.clock.now() - self.recent;
        let is_other = |(url, _): &&(Url, _)| host_of(url) != host_of(&crawl.memory.card_url);
        let others: Vec<_> = known.cards.lock().iter().filter(is_other).cloned().collect();
        if others.len() < needed || known.heard_since(recently) {
            return false;
        }
        let mut last_failed_inquiry = known.last_failed_inquiry.lock().await;
        if known.heard_since(recently) {
            return false;
        }
        if last_failed_inquiry.is_some_and(|at| (recently..=self.clock.now()).contains(&at)) {
            return true;
        }
        let ask = |(url, access)| {
            let request =
                Request::new(Method::HEAD, url, Reach::following(crawl.memory.internal), 0);
            let fetcher = self.fetcher.acting_for(access);
            Box::pin(async move {
                match fetcher.send(Request { timeout: INQUIRY_TIMEOUT, ..request }).await {
                    Ok(_) | Err(FetchError::ClientCertificate) => Ok(()),
                    Err(error) => Err(error),
                }
            })
        };
        let is_heard = select_ok(others.into_iter().map(ask)).await.is_ok();
        if is_heard {
            known.note_answer(self.clock.now());
        } else {
            tracing::warn!("no known host answers; taking it for a fault of this node's network");
            *last_failed_inquiry = Some(self.clock.now());
        }
        !is_heard
    }
}
