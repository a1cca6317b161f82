//! The operator's pages.

use actix_web::{get, post, web};
use askama::Template;
use serde::Deserialize;

use super::Page;
use super::form::Form;
use super::visit::{Shell, Visit, redirect, reply};
use super::words::{self, Marked};
use crate::model::{
    ApiKey, AuditEvent, Block, Complaint, CrawlLoad, Listing, ListingState, Scope, Source,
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
    Reports(Vec<Complaint>),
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
async fn overview(visit: Visit) -> Page {
    present(&visit, "status", Ok(None)).await
}

#[get("/admin/{section}")]
async fn section_page(visit: Visit, section: web::Path<String>) -> Page {
    present(&visit, &section, Ok(None)).await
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
async fn act(visit: Visit, section: web::Path<String>, Form(action): Form<Action>) -> Page {
    title_of(&section)?;
    match perform(&visit, action).await {
        Ok(None) => Ok(redirect(&format!("/admin/{section}?done=1")).finish()),
        outcome => present(&visit, &section, outcome).await,
    }
}

/// Gives the new key, if the action makes one.
async fn perform(Visit { registry, caller, .. }: &Visit, action: Action) -> Result<Option<ApiKey>> {
    match action {
        Action::Approve { id, digest } => drop(registry.approve(caller, &id, &digest).await?),
        Action::Hide { id, reason } => drop(registry.hide(caller, &id, &reason).await?),
        Action::Restore { id } => drop(registry.restore(caller, &id).await?),
        Action::CloseReport { id } => registry.close_complaint(caller, &id).await?,
        Action::Block { domain, reason } => drop(registry.block(caller, &domain, &reason).await?),
        Action::Unblock { id } => registry.unblock(caller, &id).await?,
        Action::AddSource { url } => drop(registry.add_source(caller, &url).await?),
        Action::RemoveSource { id } => registry.remove_source(caller, &id).await?,
        Action::RevokeKey { id } => registry.revoke_key(caller, &id).await?,
        Action::CreateKey { name, scope } => {
            return registry.create_key(caller, &name, scope).await.map(Some);
        }
    }
    Ok(None)
}

async fn present(visit: &Visit, section: &str, outcome: Result<Option<ApiKey>>) -> Page {
    visit.registry.require_admin(&visit.caller)?;
    let page = AdminPage {
        shell: visit.shell(title_of(section)?),
        section,
        content: content_of(visit, section).await?,
        new_key: outcome.as_ref().ok().cloned().flatten(),
        problem: outcome.as_ref().err().map(Error::to_string),
        is_done: !visit.parameter("done").is_empty(),
    };
    Ok(reply(outcome.as_ref().err(), &page))
}

fn title_of(section: &str) -> Result<&'static str> {
    let found = SECTIONS.into_iter().find(|(name, _)| *name == section);
    found.map(|(_, title)| title).ok_or(Error::NotFound)
}

async fn content_of(visit: &Visit, section: &str) -> Result<Content> {
    let Visit { registry, caller, .. } = visit;
    Ok(match section {
        "status" => {
            Content::Status(registry.crawl_load().await?, registry.stats(caller).await.ok())
        }
        "reports" => Content::Reports(registry.complaints(caller).await?),
        "blocks" => Content::Blocks(registry.blocks(caller).await?),
        "sources" => Content::Sources(registry.sources(caller).await?),
        "keys" => Content::Keys(registry.keys(caller).await?),
        "audit" => Content::Audit(
            registry.audit_log(caller, visit.parameter("before").parse().ok()).await?,
        ),
        state => {
            let state: ListingState = state.parse().map_err(|_| Error::NotFound)?;
            Content::Listings(registry.withheld_listings(caller, state).await?)
        }
    })
}
