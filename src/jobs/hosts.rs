//! Each host's queue of crawls, its pace, and its pauses.

use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;
use url::Url;

use crate::model::{host_of, site_of};
use crate::registry::{CRAWLS_PER_HOST, HostFeedback, Postponement, Settings};

/// A crawl that would wait longer than this for its host goes back to the database.
const LONGEST_QUEUE_TIME: Duration = Duration::from_secs(5);
/// So many may wait whatever the pace, which is unknown at first.
const SHORTEST_QUEUE: usize = 32;
const TIMEOUTS_BEFORE_PAUSE: u32 = 3;

/// A site can have any number of hosts, so they share a limit too.
const CRAWLS_PER_SITE: usize = 32;

/// Says to come back later, and why.
pub(super) struct Wait {
    pub delay: Duration,
    pub why: Postponement,
}

impl Wait {
    /// Returns a wait that is no fault of the host's.
    pub fn busy(delay: Duration) -> Self {
        Self { delay, why: Postponement::HostBusy }
    }
}

/// How far a piece of work heeds the pauses of its host.
#[derive(Clone, Copy)]
pub(super) struct Urgency {
    /// How much longer any pause may hold it back.
    pub patience: Duration,
    /// It goes ahead although the host times out.
    pub ignores_timeouts: bool,
}

impl Urgency {
    /// The urgency of work that no pause holds back.
    pub const NOW: Self = Self { patience: Duration::ZERO, ignores_timeouts: true };
}

/// The hosts that this node is crawling, or has lately.
pub(super) struct Hosts {
    by_name: Mutex<HashMap<String, Arc<Host>>>,
    by_site: Mutex<HashMap<String, Arc<Semaphore>>>,
    settings: Arc<Settings>,
}

struct Host {
    slots: Arc<Semaphore>,
    state: Mutex<State>,
    settings: Arc<Settings>,
}

struct State {
    /// A moving mean of how long a crawl takes.
    crawl_time: Option<Duration>,
    /// When a crawl last ended, or the host was last idle.
    progress_at: Instant,
    /// Where the next postponed crawl goes, so that they come back at the host's pace.
    horizon: Instant,
    timeouts: u32,
    pauses: u32,
    pause: Option<(Instant, Postponement)>,
}

/// The right to make requests to a host, one at a time.
pub(super) struct Turn {
    host: Arc<Host>,
    /// Of the host, of its site and of the node.
    _slots: Vec<OwnedSemaphorePermit>,
    began_at: Instant,
}

impl Hosts {
    /// Makes a table that knows no host yet.
    pub fn new(settings: Arc<Settings>) -> Self {
        Self { by_name: Mutex::default(), by_site: Mutex::default(), settings }
    }

    /// Waits for a slot of the URL's host, one of its site and one of `running`, unless that would
    /// take long.
    pub async fn turn_for(
        &self,
        url: &Url,
        urgency: Urgency,
        running: &Arc<Semaphore>,
    ) -> Result<Turn, Wait> {
        let (host, arrived_at) = (self.host(host_of(url)), Instant::now());
        // The table holds one reference, and each crawl that waits or runs holds another.
        let crawls = Arc::strong_count(&host) - 1;
        {
            let mut state = host.state.lock();
            state.check_pause(urgency, arrived_at)?;
            state.check_queue(crawls, &self.settings)?;
        }
        let of_host = slot(host.slots.clone()).await;
        host.state.lock().check_pause(urgency, arrived_at)?;
        let of_site = timeout(LONGEST_QUEUE_TIME, slot(self.site(site_of(url)))).await;
        let of_site = of_site
            .map_err(|_| Wait::busy(LONGEST_QUEUE_TIME.mul_f64(rand::random_range(1.0..3.0))))?;
        let slots = vec![of_host, of_site, slot(running.clone()).await];
        Ok(Turn { host, _slots: slots, began_at: Instant::now() })
    }

    /// Waits for a slot of `running` alone, for work that takes no part in its host's queue.
    pub async fn turn_apart(&self, running: &Arc<Semaphore>) -> Turn {
        let slots = vec![slot(running.clone()).await];
        Turn { host: self.new_host(), _slots: slots, began_at: Instant::now() }
    }

    fn site(&self, name: &str) -> Arc<Semaphore> {
        let new_site = || Arc::new(Semaphore::new(CRAWLS_PER_SITE));
        self.by_site.lock().entry(name.to_owned()).or_insert_with(new_site).clone()
    }

    /// Forgets idle hosts and sites. A failing host is remembered for as long as its next crawl may be away.
    pub fn forget_idle(&self) {
        self.by_site.lock().retain(|_, slots| Arc::strong_count(slots) > 1);
        self.by_name.lock().retain(|_, host| {
            let state = host.state.lock();
            let remembered_until = match state.pause {
                Some((until, _)) => until + self.settings.longest_back_off(),
                None if state.timeouts > 0 => state.progress_at + self.settings.longest_back_off(),
                None => state.horizon,
            };
            Arc::strong_count(host) > 1 || remembered_until > Instant::now()
        });
    }

    fn host(&self, name: &str) -> Arc<Host> {
        self.by_name.lock().entry(name.to_owned()).or_insert_with(|| self.new_host()).clone()
    }

    fn new_host(&self) -> Arc<Host> {
        let now = Instant::now();
        let state = State {
            crawl_time: None,
            progress_at: now,
            horizon: now,
            timeouts: 0,
            pauses: 0,
            pause: None,
        };
        let slots = Arc::new(Semaphore::new(CRAWLS_PER_HOST));
        Arc::new(Host { slots, state: Mutex::new(state), settings: self.settings.clone() })
    }
}

impl State {
    fn check_pause(&self, urgency: Urgency, arrived_at: Instant) -> Result<(), Wait> {
        let patience = urgency.patience.saturating_sub(arrived_at.elapsed());
        match self.pause {
            Some((_, Postponement::HostTimesOut)) if urgency.ignores_timeouts => Ok(()),
            Some((until, why)) if until > Instant::now() && !patience.is_zero() => {
                let left = (until - Instant::now()).mul_f64(rand::random_range(1.0..1.1));
                Err(Wait { delay: left.min(patience), why })
            }
            _ => Ok(()),
        }
    }

    fn check_queue(&mut self, crawls: usize, settings: &Settings) -> Result<(), Wait> {
        let now = Instant::now();
        if crawls == 1 {
            self.progress_at = now;
        }
        // A host that has just begun to hang still has a good mean.
        let crawl_time = self.crawl_time.unwrap_or_default().max(now - self.progress_at);
        let gap = crawl_time / CRAWLS_PER_HOST as u32;
        if crawls <= SHORTEST_QUEUE || gap * crawls as u32 <= LONGEST_QUEUE_TIME {
            return Ok(());
        }
        self.horizon = (self.horizon.max(now + LONGEST_QUEUE_TIME / 2) + gap)
            .min(now + settings.refresh_interval);
        Err(Wait::busy(self.horizon - now))
    }
}

impl Turn {
    /// Frees the slots, and lets what the crawl showed set the host's pace and pauses.
    pub fn end(self, feedback: HostFeedback) {
        let (mut state, now) = (self.host.state.lock(), Instant::now());
        let took = now - self.began_at;
        state.crawl_time = Some(state.crawl_time.map_or(took, |mean| (mean * 7 + took) / 8));
        state.progress_at = now;
        let is_paused = state.pause.is_some_and(|(until, _)| until > now);
        match feedback {
            HostFeedback::Answered => {
                (state.timeouts, state.pauses) = (0, 0);
                state.pause.take_if(|(_, why)| !is_paused || *why == Postponement::HostTimesOut);
            }
            HostFeedback::TimedOut => {
                state.timeouts += 1;
                if state.timeouts >= TIMEOUTS_BEFORE_PAUSE && !is_paused {
                    state.pauses += 1;
                    state.pause = Some((
                        now + self.host.settings.back_off(state.pauses),
                        Postponement::HostTimesOut,
                    ));
                }
            }
            // One tenant of a shared host must not be able to stop its neighbours' refreshes for long.
            HostFeedback::AskedToWait(wait) => {
                state.pause = Some((
                    now + wait.min(self.host.settings.longest_back_off()),
                    Postponement::HostBusy,
                ));
            }
            HostFeedback::Nothing => {}
        }
    }
}

async fn slot(slots: Arc<Semaphore>) -> OwnedSemaphorePermit {
    slots.acquire_owned().await.expect("never closed")
}
