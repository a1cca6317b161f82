//! Health checks and metrics.

use actix_web::{HttpResponse, get, web};

use super::metrics::Metrics;
use crate::model::Principal;
use crate::registry::search::Search;
use crate::registry::{Monitoring, Result};

/// Registers the health checks and the metrics.
pub fn routes(config: &mut web::ServiceConfig) {
    config.service(alive).service(ready).service(metrics);
}

#[get("/healthz")]
async fn alive() -> &'static str {
    "ok\n"
}

#[get("/readyz")]
async fn ready(monitoring: web::Data<Monitoring>) -> Result<&'static str> {
    monitoring.check_ready().await.map(|()| "ready\n")
}

#[get("/metrics")]
async fn metrics(
    search: web::Data<Search>,
    monitoring: web::Data<Monitoring>,
    requests: web::Data<Metrics>,
    principal: Principal,
) -> Result<HttpResponse> {
    let mut gauges = Vec::new();
    // Request metrics matter most when a store is down, so its gauges are then just left out.
    if let Ok(stats) = search.stats(&principal).await {
        gauges.extend([
            ("agents", "Listed agents", stats.agents as f64),
            ("skills", "Skills of listed agents", stats.skills as f64),
            ("index_backlog", "Listings not yet fully indexed on this node", stats.backlog as f64),
        ]);
    }
    if let Ok(load) = monitoring.crawl_load().await {
        gauges.extend([
            ("crawl_lag_seconds", "How long the most overdue listing has waited", load.lag_seconds),
            ("crawl_overdue", "Listings past their due time", load.overdue as f64),
            ("crawl_leased", "Listings that workers hold", load.leased as f64),
            ("crawl_leads", "Discovered URLs still to be tried", load.discovered_urls as f64),
        ]);
    }
    let format = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    Ok(HttpResponse::Ok().content_type(format).body(requests.render(&gauges)))
}
