//! Health checks and metrics.

use actix_web::{HttpResponse, get, web};
use strum::VariantArray;

use super::metrics::{LabelledMetric, Metrics};
use crate::model::search::{Filter, SearchQuery};
use crate::model::{HealthStatus, Principal};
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
    if let Some(source) = monitoring.kubernetes_status() {
        let failing = source.services.iter().filter(|service| service.problem.is_some()).count();
        gauges.extend([
            ("kubernetes_up", "Whether Services can be read", source.problems.is_empty().into()),
            (
                "kubernetes_failing_services",
                "Marked Services that cannot be listed",
                failing as f64,
            ),
        ]);
    }
    let mut labelled = counters(&monitoring);
    labelled.extend(agents_by_health(&search, &principal).await);
    labelled.extend(subscriptions_by_state(&monitoring).await);
    let format = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    Ok(HttpResponse::Ok().content_type(format).body(requests.render(&gauges, &labelled)))
}

fn counters(monitoring: &Monitoring) -> Vec<LabelledMetric> {
    let changes = monitoring.health_changes().into_iter().map(|(to, count)| (to.as_str(), count));
    let [succeeded, failed] = monitoring.delivery_attempts();
    vec![
        LabelledMetric {
            name: "health_changes",
            help: "Changes of an agent's health that this node stored",
            label: "to",
            is_counter: true,
            values: changes.collect(),
        },
        LabelledMetric {
            name: "delivery_attempts",
            help: "Webhook requests sent by this node",
            label: "outcome",
            is_counter: true,
            values: vec![("succeeded", succeeded), ("failed", failed)],
        },
    ]
}

async fn agents_by_health(search: &Search, principal: &Principal) -> Option<LabelledMetric> {
    let query = SearchQuery { limit: 1, facets: true, ..SearchQuery::default() };
    let facets = search.search_agents(principal, &query).await.ok()?.facets?;
    let count = |status: &HealthStatus| {
        let found = facets
            .get(&Filter::Health)
            .into_iter()
            .flatten()
            .find(|it| it.value == status.as_str());
        (status.as_str(), found.map_or(0, |it| it.count as u64))
    };
    let values = HealthStatus::VARIANTS.iter().map(count).collect();
    Some(LabelledMetric {
        name: "agents_by_health",
        help: "Listed agents by their health",
        label: "status",
        is_counter: false,
        values,
    })
}

async fn subscriptions_by_state(monitoring: &Monitoring) -> Option<LabelledMetric> {
    let counts = monitoring.subscription_counts().await.ok()?;
    let values = [
        ("active", counts.all - counts.failing - counts.paused),
        ("failing", counts.failing),
        ("paused", counts.paused),
    ];
    let values = values.map(|(state, count)| (state, count as u64)).into();
    Some(LabelledMetric {
        name: "subscriptions",
        help: "Subscriptions by their state",
        label: "state",
        is_counter: false,
        values,
    })
}
