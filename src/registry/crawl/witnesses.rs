//! Telling a host's outage from the registry's own, by asking hosts that were answering.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use futures_util::future::select_ok;
use parking_lot::Mutex;
use url::Url;

use crate::fetch::{FetchError, Method, Request};
use crate::model::{CrawlState, Reach, Time, host_of};
use crate::registry::Registry;

const KEPT: usize = 6;
/// With fewer other hosts to ask, their silence proves nothing.
const NEEDED: usize = 2;
/// A refusal is an answer of sorts. Only many hosts refusing at once points to a firewall here.
const NEEDED_AFTER_REFUSAL: usize = 5;
/// An answer this recent shows that the network works; a failed inquiry this recent, that it does not.
const RECENT: Duration = Duration::from_secs(1);
const INQUIRY_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(super) struct Witnesses {
    /// Card URLs on distinct hosts that were in good order when last visited, the newest last.
    cards: Mutex<VecDeque<Url>>,
    last_answer_millis: AtomicI64,
    /// When the last inquiry failed. It is held during one, so that many failures share it.
    last_failed_inquiry: tokio::sync::Mutex<Option<Time>>,
}

impl Witnesses {
    pub fn remember(&self, url: &Url) {
        let mut cards = self.cards.lock();
        if cards.iter().all(|known| host_of(known) != host_of(url)) {
            if cards.len() == KEPT {
                cards.pop_front();
            }
            cards.push_back(url.clone());
        }
    }

    pub fn note_answer(&self, at: Time) {
        self.last_answer_millis.store(at.timestamp_millis(), Ordering::Relaxed);
    }

    fn heard_since(&self, time: Time) -> bool {
        self.last_answer_millis.load(Ordering::Relaxed) >= time.timestamp_millis()
    }
}

impl Registry {
    /// Whether a request that has just failed may have failed on the registry's side.
    pub(super) async fn may_be_own_fault(&self, watch: &CrawlState, error: &FetchError) -> bool {
        let needed = match error {
            _ if !error.is_unreachable() => return error.is_local(),
            FetchError::Connection(_) | FetchError::Tls(_) | FetchError::Garbled => {
                NEEDED_AFTER_REFUSAL
            }
            _ => NEEDED,
        };
        let witnesses = self.witnesses(watch);
        let recently = self.clock.now() - RECENT.min(self.settings.refresh_interval / 4);
        let is_other = |url: &&Url| host_of(url) != host_of(&watch.memory.card_url);
        let others: Vec<Url> = witnesses.cards.lock().iter().filter(is_other).cloned().collect();
        if others.len() < needed || witnesses.heard_since(recently) {
            return false;
        }
        let mut last_failed_inquiry = witnesses.last_failed_inquiry.lock().await;
        if witnesses.heard_since(recently) {
            return false;
        }
        if last_failed_inquiry.is_some_and(|at| at >= recently) {
            return true;
        }
        let ask = |url: Url| {
            let request =
                Request::new(Method::HEAD, url, Reach::following(watch.memory.internal), 0);
            Box::pin(self.fetcher.send(Request { timeout: INQUIRY_TIMEOUT, ..request }))
        };
        let is_heard = select_ok(others.into_iter().map(ask)).await.is_ok();
        if is_heard {
            witnesses.note_answer(self.clock.now());
        } else {
            tracing::warn!("no known host answers; taking it for a fault of this node's network");
            *last_failed_inquiry = Some(self.clock.now());
        }
        !is_heard
    }
}
