//! The registry's use cases, as services that each hold only what they use. Every page and API
//! calls these, so all see the same catalog and the same limits.

mod access;
mod accounts;
mod api_keys;
mod branding;
pub mod console;
mod crawl;
mod discovery;
mod edit;
mod error;
mod events;
mod fetch_limits;
mod form_answers;
mod guesses;
mod identity;
mod input;
mod key_use;
pub mod kubernetes;
mod listings;
mod maintenance;
mod moderation;
mod monitoring;
mod owner_sessions;
mod ownership;
mod permissions;
mod placing;
mod rate_limiter;
mod registration;
pub mod search;
mod services;
mod settings;
mod submissions;

pub use access::{Access, SESSION_LIFETIME};
pub use accounts::SIGN_IN_CALLBACK;
pub use api_keys::ApiKeys;
pub use branding::{Branding, DEFAULT_NAME, OwnPage};
pub use crawl::{CRAWLS_PER_HOST, Crawler, FinishedCrawl, HostFeedback, Postponement, Rechecks};
pub use discovery::{Discovery, Sources, linked_manifest, manifest_in_header, read_directory};
pub use error::{Error, Result};
pub use events::{
    Deliveries, EventFeed, EventQuery, SubscriptionRequest, Subscriptions, event_summary,
};
pub use form_answers::{FormAnswers, FormKey};
pub use identity::Identity;
pub use listings::{ChangePage, ListingDetails, Listings};
pub use maintenance::Maintenance;
pub use moderation::{BlockPreview, Blocked, Blocks, Moderation, Queues, Reports, Reviewed};
pub use monitoring::Monitoring;
pub use owner_sessions::OwnerSessions;
pub use ownership::{Claims, DeprecationRequest, Deprecations, Management, Moves, Pinned, Pinning};
pub use permissions::{Permissions, require_admin, require_scope};
pub use rate_limiter::{Allowance, RateLimiter};
pub use registration::{Prospect, Submitted};
pub use services::Registry;
pub use settings::Settings;
pub use submissions::Submissions;

pub use crate::sso::{FlowSecret, ProviderAnswer};
pub use crate::store::ROWS_PER_PAGE;
