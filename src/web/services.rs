//! Hands the services to the HTTP handlers. A handler names those that it calls as `Data<Service>`.

use actix_web::web::{Data, ServiceConfig};

use crate::registry::Registry;

/// Registers the services that requests may use. The crawler and maintenance are not among them.
pub fn register(config: &mut ServiceConfig, registry: &Registry) {
    config
        .app_data(Data::new(registry.clock.clone()))
        .app_data(Data::from(registry.settings.clone()))
        .app_data(Data::from(registry.access.clone()))
        .app_data(Data::from(registry.api_keys.clone()))
        .app_data(Data::from(registry.blocks.clone()))
        .app_data(Data::from(registry.claims.clone()))
        .app_data(Data::from(registry.console.clone()))
        .app_data(Data::from(registry.deprecations.clone()))
        .app_data(Data::from(registry.event_feed.clone()))
        .app_data(Data::from(registry.form_answers.clone()))
        .app_data(Data::from(registry.identity.clone()))
        .app_data(Data::from(registry.listings.clone()))
        .app_data(Data::from(registry.management.clone()))
        .app_data(Data::from(registry.moderation.clone()))
        .app_data(Data::from(registry.monitoring.clone()))
        .app_data(Data::from(registry.moves.clone()))
        .app_data(Data::from(registry.owner_sessions.clone()))
        .app_data(Data::from(registry.pinning.clone()))
        .app_data(Data::from(registry.queues.clone()))
        .app_data(Data::from(registry.rechecks.clone()))
        .app_data(Data::from(registry.reports.clone()))
        .app_data(Data::from(registry.search.clone()))
        .app_data(Data::from(registry.sources.clone()))
        .app_data(Data::from(registry.submissions.clone()))
        .app_data(Data::from(registry.subscriptions.clone()));
}

/// Returns a registered service, for code that has a request and is no handler.
pub fn service<T: 'static>(request: &actix_web::HttpRequest) -> Data<T> {
    request.app_data::<Data<T>>().expect("every service is registered").clone()
}
