//! Telling callers what happened: the events API, subscriptions, and their deliveries.

mod deliveries;
mod feed;
mod messages;
mod pace;
mod sender;
mod signing;
mod subscriber;
mod subscriptions;

pub use deliveries::Deliveries;
pub use feed::{EventFeed, EventQuery};
pub use messages::event_summary;
pub(super) use sender::WebhookSender;
pub use subscriptions::{SubscriptionRequest, Subscriptions};
