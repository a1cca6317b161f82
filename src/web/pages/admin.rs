//! The operator's pages.

use actix_web::{get, post, web};
use askama::Template;
use serde::Deserialize;

use super::PageResult;
use super::context::{PageContext, Shell, redirect, reply};
use super::form::Form;
use super::words::{self, Marked};
use crate::model::{
    AbuseReport, ApiKey, AuditEvent, Block, CrawlLoad, Listing, ListingState, Scope, Source,
    search::Stats,
};
use crate::registry::{Error, Result};

/// The last segment of each page's address, and its title.
const SECTIONS: [(&str, &str); 10] = [
    ("status", "Crawl status"),
    ("pending", "Approvals"),
    ("reports", "Reports"),
    ("hidden", "Hidden"),
    ("retired", "Retired"),
    ("delisted", "Delisted"),
    ("blocks", "Blocked domains"),
    ("sources", "Sources"),
    ("keys", "API keys"),
    ("audit", "Audit log"),
];

pub fn routes(config: &mut web::ServiceConfig) {
    config.service(overview).service(section_page).service(act);
}

enum Content {
    /// The index may be away while the crawl goes on.
    Status(CrawlLoad, Option<Stats>),
    Listings(Vec<Listing>),
    Reports(Vec<AbuseReport>),
    Blocks(Vec<Block>),
    Sources(Vec<Source>),
    Keys(Vec<ApiKey>),
    Audit(Vec<AuditEvent>),
}

#[derive(Template)]
#[template(path = "admin/page.html")]
struct AdminPage<'a> {
    shell: Shell,
    section: &'a str,
    content: Content,
    new_key: Option<ApiKey>,
    problem: Option<String>,
    is_done: bool,
}

#[get("/admin")]
async fn overview(context: PageContext) -> PageResult {
    present(&context, "status", Ok(None)).await
}

#[get("/admin/{section}")]
async fn section_page(context: PageContext, section: web::Path<String>) -> PageResult {
    present(&context, &section, Ok(None)).await
}

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "kebab-case")]
enum Action {
    Approve { id: String, digest: String },
    Hide { id: String, reason: String },
    Restore { id: String },
    CloseReport { id: String },
    Block { domain: String, reason: String },
    Unblock { id: String },
    AddSource { url: String },
    RemoveSource { id: String },
    CreateKey { name: String, scope: Scope },
    RevokeKey { id: String },
}

#[post("/admin/{section}")]
async fn act(
    context: PageContext,
    section: web::Path<String>,
    Form(action): Form<Action>,
) -> PageResult {
    title_of(&section)?;
    match perform(&context, action).await {
        Ok(None) => Ok(redirect(&format!("/admin/{section}?done=1")).finish()),
        outcome => present(&context, &section, outcome).await,
    }
}

/// Gives the new key, if the action makes one.
async fn perform(
    PageContext { registry, principal, .. }: &PageContext,
    action: Action,
) -> Result<Option<ApiKey>> {
    match action {
        Action::Approve { id, digest } => drop(registry.approve(principal, &id, &digest).await?),
        Action::Hide { id, reason } => drop(registry.hide(principal, &id, &reason).await?),
        Action::Restore { id } => drop(registry.restore(principal, &id).await?),
        Action::CloseReport { id } => registry.close_complaint(principal, &id).await?,
        Action::Block { domain, reason } => {
            drop(registry.block(principal, &domain, &reason).await?)
        }
        Action::Unblock { id } => registry.unblock(principal, &id).await?,
        Action::AddSource { url } => drop(registry.add_source(principal, &url).await?),
        Action::RemoveSource { id } => registry.remove_source(principal, &id).await?,
        Action::RevokeKey { id } => registry.revoke_key(principal, &id).await?,
        Action::CreateKey { name, scope } => {
            return registry.create_key(principal, &name, scope).await.map(Some);
        }
    }
    Ok(None)
}

async fn present(
    context: &PageContext,
    section: &str,
    outcome: Result<Option<ApiKey>>,
) -> PageResult {
    crate::registry::require_admin(&context.principal)?;
    let page = AdminPage {
        shell: context.shell(title_of(section)?),
        section,
        content: content_of(context, section).await?,
        new_key: outcome.as_ref().ok().cloned().flatten(),
        problem: outcome.as_ref().err().map(Error::to_string),
        is_done: !context.parameter("done").is_empty(),
    };
    Ok(reply(outcome.as_ref().err(), &page))
}

fn title_of(section: &str) -> Result<&'static str> {
    let found = SECTIONS.into_iter().find(|(name, _)| *name == section);
    found.map(|(_, title)| title).ok_or(Error::NotFound)
}

async fn content_of(context: &PageContext, section: &str) -> Result<Content> {
    let PageContext { registry, principal, .. } = context;
    Ok(match section {
        "status" => Content::Status(
            registry.crawl_load().await?,
            registry.search.stats(principal).await.ok(),
        ),
        "reports" => Content::Reports(registry.complaints(principal).await?),
        "blocks" => Content::Blocks(registry.blocks(principal).await?),
        "sources" => Content::Sources(registry.sources(principal).await?),
        "keys" => Content::Keys(registry.keys(principal).await?),
        "audit" => Content::Audit(
            registry.audit_log(principal, context.parameter("before").parse().ok()).await?,
        ),
        state => {
            let state: ListingState = state.parse().map_err(|_| Error::NotFound)?;
            Content::Listings(registry.withheld_listings(principal, state).await?)
        }
    })
}
