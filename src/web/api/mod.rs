//! The JSON API under `/api/v1`. Its OpenAPI document is built from the same handlers.

mod admin;
mod agents;
mod console;
mod deprecation;
mod events;
mod kubernetes;
mod manager;
mod ownership;
mod paging;
mod recheck;
mod reference;
mod search;
mod teams;

pub use reference::{no_such_route, reference};
use utoipa_actix_web::service_config::ServiceConfig;

/// Registers every route of the JSON API.
pub fn routes(config: &mut ServiceConfig) {
    config
        .configure(search::routes)
        .configure(agents::routes)
        .configure(recheck::routes)
        .configure(console::routes)
        .configure(ownership::routes)
        .configure(teams::routes)
        .configure(deprecation::routes)
        .configure(events::routes)
        .configure(admin::routes)
        .configure(kubernetes::routes);
}
