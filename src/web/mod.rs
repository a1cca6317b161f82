//! The HTTP interfaces to the registry's use cases: pages, the JSON API, ARD, MCP and A2A.

mod api;
mod budget;
mod capacity;
mod compression;
mod conditional;
mod gate;
mod headers;
mod input;
mod interface;
mod metrics;
mod observe;
mod operations;
mod pages;
mod principal;
mod problem;
mod protocols;
mod refusal;
mod transport;

use std::io;
use std::net::TcpListener;
use std::sync::Arc;

use actix_web::dev::Server;
use actix_web::middleware::{Compress, NormalizePath, from_fn};
use actix_web::{App, web};
use ipnet::IpNet;
use utoipa_actix_web::AppExt;

use crate::registry::Registry;

/// Starts serving on a bound socket. `trusted_proxies` are the peers whose forwarded headers count.
pub fn serve(
    registry: Arc<Registry>,
    listener: TcpListener,
    trusted_proxies: Vec<IpNet>,
) -> io::Result<Server> {
    let proxies = web::Data::new(principal::TrustedProxies(trusted_proxies));
    let metrics = web::Data::new(metrics::Metrics::default());
    let capacity = web::Data::new(capacity::Capacity::default());
    let listener_proxies = proxies.clone().into_inner();
    let app = move || {
        let (app, document) = App::new().into_utoipa_app().configure(api::routes).split_for_parts();
        app.app_data(web::Data::from(registry.clone()))
            .app_data(proxies.clone())
            .app_data(metrics.clone())
            .app_data(capacity.clone())
            .configure(|config| api::reference(config, document, registry.settings()))
            .configure(operations::routes)
            .configure(|config| protocols::routes(config, &registry))
            .configure(pages::routes)
            .default_service(web::to(api::no_such_route))
            // Listed from the innermost to the outermost.
            .wrap(from_fn(conditional::revalidate))
            .wrap(from_fn(gate::admit))
            .wrap(from_fn(headers::protect))
            .wrap(from_fn(compression::exempt_small))
            .wrap(Compress::default())
            .wrap(from_fn(compression::unmark))
            .wrap(NormalizePath::trim())
            .wrap(from_fn(observe::observe))
            .wrap(from_fn(transport::follow_request))
    };
    transport::listen(listener, listener_proxies, app)
}
