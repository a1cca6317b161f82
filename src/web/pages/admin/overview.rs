//! The console's first page: what needs attention, and how the crawl and the index are doing.

use actix_web::get;
use actix_web::web::Data;
use askama::Template;

use super::frame::AdminNav;
use crate::model::search::Stats;
use crate::model::{CrawlLoad, Listing, Source};
use crate::registry::search::Search;
use crate::registry::{Monitoring, Queues, Sources};
use crate::web::pages::PageResult;
use crate::web::pages::context::{PageContext, Shell, show};
use crate::web::pages::words::{self, Marked};

/// How many failing agents and sources the page names.
const NAMED: usize = 5;

#[derive(Template)]
#[template(path = "admin/overview.html")]
struct OverviewPage {
    shell: Shell,
    nav: AdminNav,
    failing: Vec<Listing>,
    sources: Vec<Source>,
    is_kubernetes_failing: bool,
    load: CrawlLoad,
    /// The index may be away while the crawl goes on.
    stats: Option<Stats>,
}

/// Shows what needs attention.
#[get("/admin")]
pub async fn overview(
    context: PageContext,
    queues: Data<Queues>,
    sources: Data<Sources>,
    monitoring: Data<Monitoring>,
    search: Data<Search>,
) -> PageResult {
    let ((shell, nav), principal) = (AdminNav::open(&context, "/admin").await?, &context.principal);
    let failing = queues.latest_failing(principal, NAMED).await?;
    let sources = match nav.attention.sources {
        0 => Vec::new(),
        _ => sources
            .list(principal, 0)
            .await?
            .into_iter()
            .filter(Source::needs_attention)
            .take(NAMED)
            .collect(),
    };
    let (load, stats) = (monitoring.crawl_load().await?, search.stats(principal).await.ok());
    let is_kubernetes_failing = monitoring.kubernetes_status().is_some_and(|it| it.is_failing());
    Ok(show(&OverviewPage { shell, nav, failing, sources, is_kubernetes_failing, load, stats }))
}
