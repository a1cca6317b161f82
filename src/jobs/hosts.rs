//! Each host's queue of visits, its pace, and its pauses.

use std::sync::Arc;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use url::Url;

use crate::model::host_of;
use crate::registry::{HostSignal, Postponement, Settings, VISITS_PER_HOST};

/// A visit that would wait longer than this for its host goes back to the database.
const LONGEST_QUEUE_TIME: Duration = Duration::from_secs(5);
/// So many may wait whatever the pace, which is unknown at first.
const SHORTEST_QUEUE: usize = 32;
const TIMEOUTS_BEFORE_PAUSE: u32 = 3;

/// Come back after this long.
pub(super) struct Wait(pub Duration, pub Postponement);

pub(super) struct Hosts {
    by_name: Mutex<HashMap<String, Arc<Host>>>,
    settings: Arc<Settings>,
}

struct Host {
    slots: Arc<Semaphore>,
    state: Mutex<State>,
    settings: Arc<Settings>,
}

struct State {
    /// A moving mean of how long a visit takes.
    visit_time: Option<Duration>,
    /// When a visit last ended, or the host was last idle.
    progress_at: Instant,
    /// Where the next postponed visit goes, so that they come back at the host's pace.
    horizon: Instant,
    timeouts: u32,
    pauses: u32,
    pause: Option<(Instant, Postponement)>,
}

/// One of a host's slots.
pub(super) struct Turn {
    host: Arc<Host>,
    _slot: OwnedSemaphorePermit,
    began_at: Instant,
}

impl Hosts {
    pub fn new(settings: Settings) -> Self {
        Self { by_name: Mutex::default(), settings: Arc::new(settings) }
    }

    /// An urgent visit goes ahead although the host times out.
    pub async fn turn_for(&self, url: &Url, is_urgent: bool) -> Result<Turn, Wait> {
        let host = self.host(host_of(url));
        // The table holds one reference, and each visit that waits or runs holds another.
        let visits = Arc::strong_count(&host) - 1;
        {
            let mut state = host.state.lock();
            state.check_pause(is_urgent)?;
            state.check_queue(visits, &self.settings)?;
        }
        let slot = host.slots.clone().acquire_owned().await.expect("never closed");
        host.state.lock().check_pause(is_urgent)?;
        Ok(Turn { host, _slot: slot, began_at: Instant::now() })
    }

    /// A failing host is remembered for as long as its next visit may be away.
    pub fn forget_idle(&self) {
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
        let new_host = || {
            let now = Instant::now();
            let state = State {
                visit_time: None,
                progress_at: now,
                horizon: now,
                timeouts: 0,
                pauses: 0,
                pause: None,
            };
            let slots = Arc::new(Semaphore::new(VISITS_PER_HOST));
            Arc::new(Host { slots, state: Mutex::new(state), settings: self.settings.clone() })
        };
        self.by_name.lock().entry(name.to_owned()).or_insert_with(new_host).clone()
    }
}

impl State {
    fn check_pause(&self, is_urgent: bool) -> Result<(), Wait> {
        match self.pause {
            Some((_, Postponement::HostTimesOut)) if is_urgent => Ok(()),
            Some((until, why)) if until > Instant::now() => {
                let left = until - Instant::now();
                Err(Wait(left.mul_f64(rand::random_range(1.0..1.1)), why))
            }
            _ => Ok(()),
        }
    }

    fn check_queue(&mut self, visits: usize, settings: &Settings) -> Result<(), Wait> {
        let now = Instant::now();
        if visits == 1 {
            self.progress_at = now;
        }
        // A host that has just begun to hang still has a good mean.
        let visit_time = self.visit_time.unwrap_or_default().max(now - self.progress_at);
        let gap = visit_time / VISITS_PER_HOST as u32;
        if visits <= SHORTEST_QUEUE || gap * visits as u32 <= LONGEST_QUEUE_TIME {
            return Ok(());
        }
        self.horizon = (self.horizon.max(now + LONGEST_QUEUE_TIME / 2) + gap)
            .min(now + settings.refresh_interval);
        Err(Wait(self.horizon - now, Postponement::HostBusy))
    }
}

impl Turn {
    /// Starts the clock, after any wait that is not the host's doing.
    pub fn begin(self) -> Self {
        Self { began_at: Instant::now(), ..self }
    }

    pub fn end(self, signal: HostSignal) {
        let (mut state, now) = (self.host.state.lock(), Instant::now());
        let took = now - self.began_at;
        state.visit_time = Some(state.visit_time.map_or(took, |mean| (mean * 7 + took) / 8));
        state.progress_at = now;
        let is_paused = state.pause.is_some_and(|(until, _)| until > now);
        match signal {
            HostSignal::Answered => {
                (state.timeouts, state.pauses) = (0, 0);
                state.pause.take_if(|(_, why)| !is_paused || *why == Postponement::HostTimesOut);
            }
            HostSignal::TimedOut => {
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
            HostSignal::AskedToWait(wait) => {
                state.pause = Some((
                    now + wait.min(self.host.settings.longest_back_off()),
                    Postponement::HostBusy,
                ));
            }
            HostSignal::Nothing => {}
        }
    }
}
