//! A publisher's pages: check and register a card, claim its origin, and manage its listings.

mod actions;
mod claim;
mod manage;
mod placement;
mod publish;
mod steps;
mod teams;

use actix_web::web;

/// Registers the publisher's pages.
pub fn routes(config: &mut web::ServiceConfig) {
    config.service(publish::publish_form).service(publish::publish);
    config.service(claim::claim_form).service(claim::claim);
    config.service(manage::manage_page).service(actions::manage);
    config.service(teams::teams_page);
}
