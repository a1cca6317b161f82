//! What other crawlers may know of this site, and what site owners should know of our crawler.

use std::ops::Range;

use actix_web::{HttpResponse, get, web};
use askama::Template;

use super::Page;
use super::visit::{Shell, Visit, rendered, show};
use crate::registry::{Error, Result, VISITS_PER_HOST};

/// The protocol allows 50,000.
const AGENTS_PER_SITEMAP: usize = 10_000;

pub fn routes(config: &mut web::ServiceConfig) {
    config.service(crawler).service(robots).service(sitemap_index).service(sitemap);
}

#[derive(Template)]
#[template(path = "crawler.html")]
struct CrawlerPage {
    shell: Shell,
    refresh_interval: String,
    probes: bool,
}

#[get("/crawler")]
async fn crawler(visit: Visit) -> HttpResponse {
    let settings = visit.registry.settings();
    show(&CrawlerPage {
        shell: visit.public_shell("About the crawler"),
        refresh_interval: humantime::format_duration(settings.refresh_interval).to_string(),
        probes: settings.probes,
    })
}

#[get("/robots.txt")]
async fn robots(visit: Visit) -> String {
    // Filters and comparisons combine without end.
    let rules = ["/*?", "/admin", "/manage", "/api/"].map(|path| format!("Disallow: {path}\n"));
    let sitemap_url = visit.url("/sitemap.xml");
    format!("User-agent: *\nAllow: /static/\n{}\nSitemap: {sitemap_url}\n", rules.concat())
}

#[derive(Template)]
#[template(path = "sitemap.xml")]
struct Sitemap {
    root: &'static str,
    item: &'static str,
    urls: Vec<String>,
}

impl Sitemap {
    fn answer(self) -> HttpResponse {
        HttpResponse::Ok().content_type("application/xml; charset=utf-8").body(rendered(&self))
    }
}

async fn sitemap_parts(visit: &Visit) -> Result<Range<usize>> {
    let agents = visit.registry.stats(&visit.caller).await?.agents;
    Ok(0..agents.div_ceil(AGENTS_PER_SITEMAP).max(1))
}

#[get("/sitemap.xml")]
async fn sitemap_index(visit: Visit) -> Page {
    let parts = sitemap_parts(&visit).await?;
    let urls = parts.map(|part| visit.url(&format!("/sitemap-{part}.xml"))).collect();
    Ok(Sitemap { root: "sitemapindex", item: "sitemap", urls }.answer())
}

#[get("/sitemap-{part:[0-9]{1,4}}.xml")]
async fn sitemap(visit: Visit, part: web::Path<usize>) -> Page {
    if !sitemap_parts(&visit).await?.contains(&*part) {
        return Err(Error::NotFound.into());
    }
    let offset = *part * AGENTS_PER_SITEMAP;
    let ids = visit.registry.listed_ids(&visit.caller, offset, AGENTS_PER_SITEMAP).await?;
    let fixed: &[&str] = if offset == 0 { &["/", "/publish", "/claim", "/crawler"] } else { &[] };
    let agents = ids.iter().map(|id| visit.url(&format!("/agents/{id}")));
    let urls = fixed.iter().map(|path| visit.url(path)).chain(agents).collect();
    Ok(Sitemap { root: "urlset", item: "url", urls }.answer())
}
