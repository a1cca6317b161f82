//! One signed request to a subscription's URL, through the network guard.

use std::pin::pin;
use std::time::{Duration, Instant};

use tokio::time::timeout;

use super::messages::Message;
use super::signing::signatures;
use crate::fetch::{FetchError, FetchResponse, Fetcher, Method, Request};
use crate::model::{Clock, DeliveryAttempt, Destination, KeyedSemaphore, origin_of};

/// How many requests start at once to one origin, which many subscriptions may share.
const STARTS_PER_ORIGIN: usize = 64;
/// After this long a request no longer counts against its origin, so a slow one holds up no other.
const START_TIME: Duration = Duration::from_millis(200);
/// An answer of up to this size is read, so that its connection can be used again.
const MAX_ANSWER_BYTES: usize = 4096;

/// What one request showed.
pub(super) struct Sent {
    pub attempt: DeliveryAttempt,
    /// The pause that the receiver asks for.
    pub retry_after: Option<Duration>,
    /// Why no answer came.
    pub error: Option<FetchError>,
}

/// Sends webhooks. It shares no limit with the crawler, so neither waits for the other.
pub(in crate::registry) struct WebhookSender {
    fetcher: Fetcher,
    clock: Clock,
    starts: KeyedSemaphore<String>,
}

impl WebhookSender {
    /// Makes a sender with the fetcher's network policy.
    pub fn new(fetcher: &Fetcher, clock: &Clock) -> Self {
        let starts = KeyedSemaphore::new(STARTS_PER_ORIGIN);
        Self { fetcher: fetcher.without_host_limit(), clock: clock.clone(), starts }
    }

    /// Signs and sends a message. Only a 2xx answer is a success, and no redirect is followed.
    pub(super) async fn send(&self, destination: &Destination, message: &Message) -> Sent {
        let start = self.starts.acquire(origin_of(&destination.url)).await;
        let (at, began) = (self.clock.now(), Instant::now());
        let signatures =
            signatures(&destination.secrets, &message.id, at.timestamp(), &message.body);
        let mut request = Request::new(
            Method::POST,
            destination.url.clone(),
            destination.reach,
            MAX_ANSWER_BYTES,
        )
        .header("content-type", "application/json")
        .header("webhook-id", &message.id)
        .header("webhook-timestamp", &at.timestamp().to_string())
        .header("webhook-signature", &signatures);
        request.body = Some(message.body.clone().into_bytes());

        let mut exchange = pin!(self.fetcher.send(request));
        let early = timeout(START_TIME, &mut exchange).await;
        drop(start);
        let mut answer = match early {
            Ok(answer) => answer,
            Err(_) => exchange.await,
        };
        let attempt = DeliveryAttempt {
            at,
            event_id: message.id.clone(),
            event_type: message.r#type.clone(),
            status: answer.as_ref().ok().map(FetchResponse::status),
            millis: began.elapsed().as_millis() as u32,
            problem: answer.as_ref().map_or_else(|error| Some(error.to_string()), problem_in),
        };
        if let Ok(answer) = &mut answer {
            _ = timeout(START_TIME, answer.body()).await;
        }
        let retry_after = answer.as_ref().ok().and_then(FetchResponse::retry_after);
        Sent { attempt, retry_after, error: answer.err() }
    }
}

fn problem_in(answer: &FetchResponse) -> Option<String> {
    match answer.status() {
        200..300 => None,
        status @ 300..400 => {
            Some(format!("The receiver answered {status}, and redirects are not followed."))
        }
        status => Some(format!("The receiver answered {status}.")),
    }
}
