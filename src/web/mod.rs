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
mod prefix;
mod principal;
mod problem;
mod protocols;
mod refusal;
mod services;
mod transport;

use std::io;
use std::net::TcpListener;
use std::sync::Arc;

use actix_web::body::MessageBody;
use actix_web::dev::{Server, ServiceFactory, ServiceRequest, ServiceResponse};
use actix_web::middleware::{Compress, NormalizePath, from_fn};
use actix_web::{App, web};
use ipnet::IpNet;
use utoipa_actix_web::AppExt;

use crate::registry::Registry;
pub use protocols::ArdSelection;

/// Starts serving on a bound socket. `trusted_proxies` are the peers whose forwarded headers count.
pub fn serve(
    registry: Arc<Registry>,
    listener: TcpListener,
    trusted_proxies: Vec<IpNet>,
) -> io::Result<Server> {
    let application = Application::new(registry, trusted_proxies);
    transport::listen(listener, application.proxies.clone().into_inner(), move || {
        application.build()
    })
}

/// The routes and middleware of a node, with the state that its worker threads share.
#[derive(Clone)]
pub struct Application {
    registry: Arc<Registry>,
    proxies: web::Data<principal::TrustedProxies>,
    metrics: web::Data<metrics::Metrics>,
    capacity: web::Data<capacity::Capacity>,
}

impl Application {
    /// Returns the application of one registry.
    pub fn new(registry: Arc<Registry>, trusted_proxies: Vec<IpNet>) -> Self {
        let proxies = web::Data::new(principal::TrustedProxies(trusted_proxies));
        Self { registry, proxies, metrics: Default::default(), capacity: Default::default() }
    }

    /// Builds one worker's copy. The middleware wraps every route, so a new one needs no limits of
    /// its own.
    pub fn build(
        &self,
    ) -> App<
        impl ServiceFactory<
            ServiceRequest,
            Config = (),
            Response = ServiceResponse<impl MessageBody + use<>>,
            Error = actix_web::Error,
            InitError = (),
        > + use<>,
    > {
        let Self { registry, proxies, metrics, capacity } = self.clone();
        let (app, document) = App::new().into_utoipa_app().configure(api::routes).split_for_parts();
        app.configure(|config| services::register(config, &registry))
            .app_data(proxies)
            .app_data(metrics)
            .app_data(capacity)
            .configure(|config| api::reference(config, document, &registry.settings))
            .configure(operations::routes)
            .configure(|config| protocols::routes(config, &registry))
            .configure(pages::routes)
            .default_service(web::to(api::no_such_route))
            // Listed from the innermost to the outermost.
            .wrap(from_fn(conditional::revalidate))
            .wrap(from_fn(gate::admit))
            .wrap(from_fn(headers::protect))
            .wrap(from_fn(prefix::translate))
            .wrap(from_fn(compression::exempt_small))
            .wrap(Compress::default())
            .wrap(from_fn(compression::unmark))
            .wrap(NormalizePath::trim())
            .wrap(from_fn(observe::observe))
            .wrap(from_fn(transport::follow_request))
    }
}
