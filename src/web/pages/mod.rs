//! The website: server-rendered pages on the registry's use cases. They hold no rule.

mod admin;
mod agent;
mod assets;
mod browse;
mod context;
mod crawlers;
mod error;
mod facts;
mod feeds;
mod form;
mod identicon;
mod notices;
mod own_pages;
mod owner_session;
mod provider_sign_in;
mod publisher;
mod result;
mod session;
mod subscriptions;
mod task;
mod tile;
mod words;

use actix_web::middleware::from_fn;
use actix_web::web;

pub use self::error::error_page;
use self::result::{PageResult, Refusal};

/// Registers every page.
pub fn routes(config: &mut web::ServiceConfig) {
    let pages = web::scope("")
        .configure(browse::routes)
        .configure(agent::routes)
        .configure(assets::routes)
        .configure(publisher::routes)
        .configure(owner_session::routes)
        .configure(session::routes)
        .configure(provider_sign_in::routes)
        .configure(subscriptions::routes)
        .configure(admin::routes)
        .configure(feeds::routes)
        .configure(own_pages::routes)
        .configure(crawlers::routes);
    config.service(pages.wrap(from_fn(form::handle)).wrap(from_fn(error::explain_refusal)));
}
