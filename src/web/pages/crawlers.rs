//! What other crawlers may know of this site, and what site owners should know of our crawler.

use std::ops::Range;

use actix_web::{HttpResponse, get, web};
use askama::Template;

use super::PageResult;
use super::context::{PageContext, Shell, rendered, show};
use crate::registry::search::Search;
use crate::registry::{CRAWLS_PER_HOST, Error, Result};
use crate::web::prefix::prefix_of;

/// The protocol allows 50,000.
const AGENTS_PER_SITEMAP: usize = 10_000;

/// Registers the pages and files for crawlers.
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
async fn crawler(context: PageContext) -> HttpResponse {
    let settings = &context.settings;
    show(&CrawlerPage {
        shell: context.public_shell("About the crawler"),
        refresh_interval: humantime::format_duration(settings.refresh_interval).to_string(),
        probes: settings.probes,
    })
}

#[get("/robots.txt")]
async fn robots(context: PageContext) -> String {
    let prefix = prefix_of(&context.settings);
    // Filters and comparisons combine without end.
    let rules =
        ["/*?", "/admin", "/manage", "/api/"].map(|path| format!("Disallow: {prefix}{path}\n"));
    let sitemap_url = context.url("/sitemap.xml");
    format!("User-agent: *\nAllow: {prefix}/static/\n{}\nSitemap: {sitemap_url}\n", rules.concat())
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

async fn sitemap_parts(context: &PageContext, search: &Search) -> Result<Range<usize>> {
    let agents = search.stats(&context.principal).await?.agents;
    Ok(0..agents.div_ceil(AGENTS_PER_SITEMAP).max(1))
}

#[get("/sitemap.xml")]
async fn sitemap_index(context: PageContext, search: web::Data<Search>) -> PageResult {
    let parts = sitemap_parts(&context, &search).await?;
    let urls = parts.map(|part| context.url(&format!("/sitemap-{part}.xml"))).collect();
    Ok(Sitemap { root: "sitemapindex", item: "sitemap", urls }.answer())
}

#[get("/sitemap-{part:[0-9]{1,4}}.xml")]
async fn sitemap(
    context: PageContext,
    search: web::Data<Search>,
    part: web::Path<usize>,
) -> PageResult {
    if !sitemap_parts(&context, &search).await?.contains(&*part) {
        return Err(Error::NotFound.into());
    }
    let offset = *part * AGENTS_PER_SITEMAP;
    let ids = search.listed_ids(&context.principal, offset, AGENTS_PER_SITEMAP).await?;
    let own = context.settings.branding.pages.keys().map(|page| page.path());
    let fixed =
        ["/", "/publish", "/claim", "/crawler", "/statistics"].map(String::from).into_iter();
    let fixed = fixed.chain(own).filter(|_| offset == 0);
    let agents = ids.iter().map(|id| context.url(&format!("/agents/{id}")));
    let urls = fixed.map(|path| context.url(&path)).chain(agents).collect();
    Ok(Sitemap { root: "urlset", item: "url", urls }.answer())
}
