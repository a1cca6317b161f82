//! The operator's console.

mod audit;
mod blocks;
mod decisions;
mod frame;
mod keys;
mod overview;
mod pager;
mod queues;
mod reports;
mod sources;

use actix_web::web;

/// Registers the operator's pages. The queues come last, as their routes take any name.
pub fn routes(config: &mut web::ServiceConfig) {
    config.service(overview::overview).service(audit::audit_log);
    config.service(reports::reports_page).service(reports::close_reports);
    config.service(blocks::blocks_page).service(blocks::change_blocks);
    config
        .service(sources::sources_page)
        .service(sources::source_page)
        .service(sources::change_sources);
    config.service(keys::keys_page).service(keys::change_keys);
    config.service(queues::listing_page).service(queues::queue_page).service(decisions::decide);
}
