//! Thin front doors on the registry's use cases: pages, the JSON API, ARD, MCP and A2A.

mod api;
mod compression;
mod conditional;
mod gate;
mod headers;
mod input;
mod metrics;
mod observe;
mod operations;
mod pages;
mod principal;
mod problem;
mod protocols;

use std::io;
use std::net::TcpListener;
use std::sync::Arc;

use actix_web::dev::Server;
use actix_web::middleware::{Compress, NormalizePath, from_fn};
use actix_web::{App, HttpRequest, HttpServer, web};
use ipnet::IpNet;
use utoipa_actix_web::AppExt;

use crate::registry::Registry;

const SHUTDOWN_SECONDS: u64 = 20;

/// Starts serving on a bound socket. `trusted_proxies` are the peers whose forwarded headers count.
pub fn serve(
    registry: Arc<Registry>,
    listener: TcpListener,
    trusted_proxies: Vec<IpNet>,
) -> io::Result<Server> {
    let proxies = web::Data::new(principal::TrustedProxies(trusted_proxies));
    let metrics = web::Data::new(metrics::Metrics::default());
    let app = move || {
        let (app, document) = App::new().into_utoipa_app().configure(api::routes).split_for_parts();
        app.app_data(web::Data::from(registry.clone()))
            .app_data(proxies.clone())
            .app_data(metrics.clone())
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
    };
    let server =
        HttpServer::new(app).tcp_nodelay(true).disable_signals().shutdown_timeout(SHUTDOWN_SECONDS);
    Ok(server.listen(listener)?.run())
}

/// Whether a request is a program's, which gets problem documents and CORS, and not a person's.
/// It goes by the decoded path, as the router does.
fn is_for_programs(request: &HttpRequest) -> bool {
    const ROOTS: [&str; 10] = [
        "api",
        "ard",
        "mcp",
        "a2a",
        ".well-known",
        "openapi.json",
        "llms.txt",
        "metrics",
        "healthz",
        "readyz",
    ];
    request.match_info().as_str().split('/').nth(1).is_some_and(|root| ROOTS.contains(&root))
}
