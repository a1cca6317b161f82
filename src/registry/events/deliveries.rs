//! Delivering a subscription's events: in order, and at least once.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use tokio::sync::watch;

use super::WebhookSender;
use super::messages::{Message, SubscriptionNotice};
use super::pace::Pace;
use super::subscriber::visibility_of;
use crate::fetch::{FETCH_TIMEOUT, LONGEST_RETRY_AFTER};
use crate::model::{AgentEvent, Clock, DeliveryFormat, LeasedSubscription, NextStep, Visibility};
use crate::registry::{Result, Settings};
use crate::store::{LeaseTerms, Store};

/// A crashed node's subscriptions come due again after this long.
const LEASE: Duration = Duration::from_secs(20);
/// The seconds before each retry, which add up to about a day. After the last it is paused.
const RETRY_SECONDS: [u64; 18] =
    [1, 2, 4, 8, 15, 30, 60, 120, 300, 600, 1800, 3600, 7200, 7200, 14_400, 14_400, 18_000, 18_000];
const EVENTS_PER_LEASE: usize = 100;
/// In an overload: the events of one lease, and the leases of a backlog at each look at the load.
const EVENTS_IN_OVERLOAD: usize = 4;
const LEASES_IN_OVERLOAD: usize = 4;
const ATTEMPTS_KEPT: usize = 10;

/// Leases the subscriptions that have events waiting, and sends those.
pub struct Deliveries {
    store: Store,
    clock: Clock,
    settings: Arc<Settings>,
    sender: Arc<WebhookSender>,
    /// Leases to give back. Those that end together share one transaction.
    finished: Mutex<Vec<(LeasedSubscription, NextStep)>>,
    releasing: tokio::sync::Mutex<()>,
    pace: Mutex<Pace>,
    succeeded: AtomicU64,
    failed: AtomicU64,
}

impl Deliveries {
    pub(in crate::registry) fn new(
        store: &Store,
        clock: &Clock,
        settings: &Arc<Settings>,
        sender: &Arc<WebhookSender>,
    ) -> Self {
        let (store, clock, settings, sender) =
            (store.clone(), clock.clone(), settings.clone(), sender.clone());
        let (finished, releasing, pace, succeeded, failed) = Default::default();
        Self { store, clock, settings, sender, finished, releasing, pace, succeeded, failed }
    }

    /// Returns a watch that changes when this node has made a subscription due.
    pub fn on_due(&self) -> watch::Receiver<i64> {
        self.store.deliveries_due()
    }

    /// Returns how many attempts of this node have succeeded, and how many have failed.
    pub fn attempt_counts(&self) -> [u64; 2] {
        [&self.succeeded, &self.failed].map(|count| count.load(Ordering::Relaxed))
    }

    /// Leases up to `limit` due subscriptions. In an overload it takes those that have just been
    /// woken, and only now and then a few with a backlog.
    pub async fn take_due(&self, limit: usize) -> Result<Vec<LeasedSubscription>> {
        let now = self.clock.now();
        let (until, horizon) = (now + LEASE, now + 2 * LONGEST_RETRY_AFTER);
        let is_new_look = self.pace.lock().is_stale(Instant::now());
        if is_new_look {
            let (last_event, waiting) = self.store.delivery_load(until).await?;
            self.pace.lock().observe(Instant::now(), last_event, waiting);
        }
        let terms = LeaseTerms { now, until, horizon, only_woken: self.pace.lock().is_overloaded };
        let mut leased = self.store.lease_subscriptions(&terms, limit).await?;
        if terms.only_woken && is_new_look && leased.len() + LEASES_IN_OVERLOAD <= limit {
            let terms = LeaseTerms { only_woken: false, ..terms };
            leased.extend(self.store.lease_subscriptions(&terms, LEASES_IN_OVERLOAD).await?);
        }
        Ok(leased)
    }

    /// Sends what a leased subscription has waiting, up to the first failure, and gives it back.
    pub async fn deliver(&self, mut leased: LeasedSubscription) -> Result<()> {
        let next = self.send_waiting(&mut leased).await?;
        if let NextStep::Pause(reason) = &next {
            tracing::warn!(subscription = leased.id, receiver = %leased.receiver, reason, "a subscription is paused");
        }
        self.release(leased, next).await
    }

    /// Gives a leased subscription back, to be tried after a delay.
    pub async fn postpone(&self, leased: LeasedSubscription, delay: Duration) -> Result<()> {
        self.release(leased, NextStep::RetryAt(self.clock.now() + delay)).await
    }

    async fn release(&self, leased: LeasedSubscription, next: NextStep) -> Result<()> {
        self.finished.lock().push((leased, next));
        let _alone = self.releasing.lock().await;
        let finished = std::mem::take(&mut *self.finished.lock());
        if !finished.is_empty() {
            self.store.release_subscriptions(&finished, self.clock.now()).await?;
        }
        Ok(())
    }

    async fn send_waiting(&self, leased: &mut LeasedSubscription) -> Result<NextStep> {
        let now = self.clock.now();
        let visibility =
            match visibility_of(&leased.subscriber, &self.store, &self.settings, now).await? {
                Ok(visibility) => visibility,
                Err(reason) => return Ok(pause(leased, reason)),
            };
        let stretch = (leased.done_event, leased.last_event);
        let share =
            || if self.pace.lock().is_overloaded { EVENTS_IN_OVERLOAD } else { EVENTS_PER_LEASE };
        let read = self.store.agent_events(&visibility, &leased.filter, stretch, share()).await?;
        for (sent, (number, event)) in read.events.into_iter().enumerate() {
            if sent >= share() {
                return Ok(NextStep::Continue);
            }
            let message = match leased.format {
                DeliveryFormat::Json => Message::json(&event),
                DeliveryFormat::Slack => self.slack_message(&visibility, &event).await?,
            };
            if let Some(next) = self.attempt(leased, &message).await {
                return Ok(next);
            }
            leased.done_event = number;
        }
        leased.done_event = read.read_to;
        if leased.is_ending && leased.done_event >= leased.last_event {
            let ended = Message::notice(
                SubscriptionNotice::Ended,
                &leased.id,
                leased.format,
                self.clock.now(),
            );
            return Ok(self.attempt(leased, &ended).await.unwrap_or(NextStep::End));
        }
        // An event that failed may since have gone out of sight.
        leased.failures = 0;
        Ok(NextStep::Continue)
    }

    /// Sends one message. Unless it is accepted, returns what becomes of the subscription.
    async fn attempt(
        &self,
        leased: &mut LeasedSubscription,
        message: &Message,
    ) -> Option<NextStep> {
        // A request must end within the lease, or another node's could overtake it.
        if self.clock.now() + FETCH_TIMEOUT + Duration::from_secs(1) > leased.leased_until {
            return Some(NextStep::Continue);
        }
        let sent = self.sender.send(&leased.destination, message).await;
        leased.attempts.insert(0, sent.attempt.clone());
        leased.attempts.truncate(ATTEMPTS_KEPT);
        let Some(problem) = sent.attempt.problem else {
            self.succeeded.fetch_add(1, Ordering::Relaxed);
            leased.failures = 0;
            return None;
        };
        self.failed.fetch_add(1, Ordering::Relaxed);
        leased.failures += 1;
        Some(match RETRY_SECONDS.get(leased.failures as usize - 1) {
            _ if sent.attempt.status == Some(410) => pause(leased, problem),
            None => {
                pause(leased, format!("{} attempts in a row failed. {problem}", leased.failures))
            }
            Some(&seconds) => {
                let delay = Duration::from_secs(seconds).mul_f64(rand::random_range(0.9..1.1));
                NextStep::RetryAt(
                    self.clock.now() + delay.max(sent.retry_after.unwrap_or_default()),
                )
            }
        })
    }

    async fn slack_message(&self, visibility: &Visibility, event: &AgentEvent) -> Result<Message> {
        let id = &event.data.agent_id;
        let listing = self.store.json_listing(visibility, id).await?.ok();
        let name = listing
            .filter(|it| !it.standing.flagged)
            .map_or_else(|| id.clone(), |it| format!("{:.60} ({})", it.name, it.host));
        Ok(Message::slack(event, &name, &self.settings.url(&format!("/agents/{id}"))))
    }
}

/// Pauses a subscription. One that is ending has nobody left to resume it, so it goes.
fn pause(leased: &LeasedSubscription, reason: String) -> NextStep {
    if leased.is_ending { NextStep::End } else { NextStep::Pause(reason) }
}
