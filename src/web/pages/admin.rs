//! The operator's pages.

use actix_web::web::Data;
use actix_web::{get, post, web};
use askama::Template;
use serde::Deserialize;

use super::PageResult;
use super::context::{PageContext, Shell, redirect, reply};
use super::form::Form;
use super::words::{self, Marked};
use crate::model::{
    AbuseReport, ApiKey, AuditEvent, Block, CrawlLoad, KeyRequest, ListingPage, ListingState,
    Scope, Source, search::Stats,
};
use crate::registry::search::Search;
use crate::registry::{
    ApiKeys, Blocks, Error, Moderation, Monitoring, ROWS_PER_PAGE, Reports, Result, Sources,
    require_admin,
};
use crate::web::services::service;

/// The last segment of each page's address, and its title.
const SECTIONS: [(&str, &str); 11] = [
    ("status", "Crawl status"),
    ("pending", "Approvals"),
    ("review", "Flags and copies"),
    ("reports", "Reports"),
    ("hidden", "Hidden"),
    ("retired", "Retired"),
    ("delisted", "Delisted"),
    ("blocks", "Blocked domains"),
    ("sources", "Sources"),
    ("keys", "API keys"),
    ("audit", "Audit log"),
];

/// Registers the operator's pages.
pub fn routes(config: &mut web::ServiceConfig) {
    config.service(overview).service(section_page).service(act);
}

enum Content {
    /// The index may be away while the crawl goes on.
    Status(CrawlLoad, Option<Stats>),
    Listings(ListingPage),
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
    hidden_by_block: Option<usize>,
    next_cursor: Option<String>,
}

/// The services that the operator's pages call.
struct AdminServices {
    moderation: Data<Moderation>,
    reports: Data<Reports>,
    blocks: Data<Blocks>,
    sources: Data<Sources>,
    api_keys: Data<ApiKeys>,
    monitoring: Data<Monitoring>,
    search: Data<Search>,
}

impl AdminServices {
    fn of(PageContext { request, .. }: &PageContext) -> Self {
        Self {
            moderation: service(request),
            reports: service(request),
            blocks: service(request),
            sources: service(request),
            api_keys: service(request),
            monitoring: service(request),
            search: service(request),
        }
    }
}

/// What an action gave.
enum ActionOutcome {
    Done,
    /// A block, which hid so many listings.
    Hid(usize),
    NewKey(ApiKey),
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
enum AdminAction {
    Approve { id: String, digest: String },
    Clear { id: String, digest: String },
    MarkDistinct { id: String, digest: String },
    MarkOfficial { id: String },
    UnmarkOfficial { id: String },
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
    Form(action): Form<AdminAction>,
) -> PageResult {
    title_of(&section)?;
    match perform(&context, action).await {
        Ok(ActionOutcome::Done) => Ok(redirect(&format!("/admin/{section}?done=1")).finish()),
        Ok(ActionOutcome::Hid(count)) => {
            Ok(redirect(&format!("/admin/{section}?done=1&hid={count}")).finish())
        }
        Ok(ActionOutcome::NewKey(key)) => present(&context, &section, Ok(Some(key))).await,
        Err(error) => present(&context, &section, Err(error)).await,
    }
}

async fn perform(context: &PageContext, action: AdminAction) -> Result<ActionOutcome> {
    let AdminServices { moderation, reports, blocks, sources, api_keys, .. } =
        AdminServices::of(context);
    let principal = &context.principal;
    match action {
        AdminAction::Approve { id, digest } => {
            drop(moderation.approve(principal, &id, &digest).await?)
        }
        AdminAction::Clear { id, digest } => drop(moderation.clear(principal, &id, &digest).await?),
        AdminAction::MarkDistinct { id, digest } => {
            drop(moderation.mark_distinct(principal, &id, &digest).await?)
        }
        AdminAction::MarkOfficial { id } => {
            drop(moderation.set_official(principal, &id, true).await?)
        }
        AdminAction::UnmarkOfficial { id } => {
            drop(moderation.set_official(principal, &id, false).await?)
        }
        AdminAction::Hide { id, reason } => drop(moderation.hide(principal, &id, &reason).await?),
        AdminAction::Restore { id } => drop(moderation.restore(principal, &id).await?),
        AdminAction::CloseReport { id } => reports.close(principal, &id).await?,
        AdminAction::Block { domain, reason } => {
            return Ok(ActionOutcome::Hid(blocks.add(principal, &domain, &reason).await?.hidden));
        }
        AdminAction::Unblock { id } => blocks.remove(principal, &id).await?,
        AdminAction::AddSource { url } => drop(sources.add(principal, &url).await?),
        AdminAction::RemoveSource { id } => sources.remove(principal, &id).await?,
        AdminAction::RevokeKey { id } => api_keys.revoke(principal, &id).await?,
        AdminAction::CreateKey { name, scope } => {
            let (teams, labels) = Default::default();
            let request = KeyRequest { name, scope, teams, labels, expires_at: None };
            return api_keys.create(principal, request).await.map(ActionOutcome::NewKey);
        }
    }
    Ok(ActionOutcome::Done)
}

async fn present(
    context: &PageContext,
    section: &str,
    outcome: Result<Option<ApiKey>>,
) -> PageResult {
    require_admin(&context.principal)?;
    let (shell, cursor) = (context.shell(title_of(section)?), context.parameter("cursor"));
    let content = content_of(context, section, &cursor).await?;
    let page = AdminPage {
        shell,
        section,
        next_cursor: content.next_cursor(&cursor),
        content,
        new_key: outcome.as_ref().ok().cloned().flatten(),
        problem: outcome.as_ref().err().map(Error::to_string),
        is_done: !context.parameter("done").is_empty(),
        hidden_by_block: context.parameter("hid").parse().ok(),
    };
    Ok(reply(outcome.as_ref().err(), &page))
}

fn title_of(section: &str) -> Result<&'static str> {
    let found = SECTIONS.into_iter().find(|(name, _)| *name == section);
    found.map(|(_, title)| title).ok_or(Error::NotFound)
}

async fn content_of(context: &PageContext, section: &str, cursor: &str) -> Result<Content> {
    let AdminServices { moderation, reports, blocks, sources, api_keys, monitoring, search } =
        AdminServices::of(context);
    let (principal, offset) = (&context.principal, cursor.parse().unwrap_or(0));
    Ok(match section {
        "status" => {
            Content::Status(monitoring.crawl_load().await?, search.stats(principal).await.ok())
        }
        "review" => {
            Content::Listings(moderation.review_queue(principal, None, Some(cursor)).await?)
        }
        "reports" => Content::Reports(reports.list(principal, offset).await?),
        "blocks" => Content::Blocks(blocks.list(principal, offset).await?),
        "sources" => Content::Sources(sources.list(principal, offset).await?),
        "keys" => Content::Keys(api_keys.list(principal, offset).await?),
        "audit" => Content::Audit(moderation.audit_log(principal, cursor.parse().ok()).await?),
        state => {
            let state: ListingState = state.parse().map_err(|_| Error::NotFound)?;
            Content::Listings(moderation.withheld_listings(principal, state, Some(cursor)).await?)
        }
    })
}

impl Content {
    /// Returns the cursor of the next page, if there may be one.
    fn next_cursor(&self, cursor: &str) -> Option<String> {
        let next_offset = cursor.parse::<u32>().map_or(0, i64::from) + ROWS_PER_PAGE;
        let (rows, next) = match self {
            Self::Status(..) => return None,
            Self::Listings(page) => return page.next_cursor.clone(),
            Self::Audit(events) => (events.len(), events.last()?.number),
            Self::Reports(rows) => (rows.len(), next_offset),
            Self::Blocks(rows) => (rows.len(), next_offset),
            Self::Sources(rows) => (rows.len(), next_offset),
            Self::Keys(rows) => (rows.len(), next_offset),
        };
        (rows as i64 == ROWS_PER_PAGE).then(|| next.to_string())
    }
}
