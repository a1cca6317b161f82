//! The operator's sources, and what became of each URL that they name.

use actix_web::web::{Data, Path};
use actix_web::{get, post};
use askama::Template;
use strum::EnumString;

use super::frame::AdminNav;
use super::pager::{Pager, list_query};
use crate::model::{ListingState, Source, SourceUrl, UrlOutcome};
use crate::registry::kubernetes::KubernetesStatus;
use crate::registry::{Error, Monitoring, Sources};
use crate::web::pages::PageResult;
use crate::web::pages::context::{PageContext, Shell, show};
use crate::web::pages::form::{Fields, Outcome, Question};
use crate::web::pages::words;

const PATH: &str = "/admin/sources";

#[derive(Template)]
#[template(path = "admin/sources.html")]
struct SourcesPage {
    shell: Shell,
    nav: AdminNav,
    pager: Pager,
    sources: Vec<Source>,
    kubernetes: Option<KubernetesStatus>,
}

/// Shows a page of sources, and the Services of Kubernetes.
#[get("/admin/sources")]
pub async fn sources_page(
    context: PageContext,
    sources: Data<Sources>,
    monitoring: Data<Monitoring>,
) -> PageResult {
    let (shell, nav) = AdminNav::open(&context, PATH).await?;
    let sources = sources.list(&context.principal, list_query(&context).offset).await?;
    let pager = Pager::uncounted(&context, sources.len());
    Ok(show(&SourcesPage {
        shell,
        nav,
        pager,
        sources,
        kubernetes: monitoring.kubernetes_status(),
    }))
}

#[derive(Template)]
#[template(path = "admin/source.html")]
struct SourcePage {
    shell: Shell,
    nav: AdminNav,
    pager: Pager,
    source: Source,
    urls: Vec<SourceUrl>,
}

/// Shows a page of one source's URLs, the failed ones first.
#[get("/admin/sources/{id}")]
pub async fn source_page(
    context: PageContext,
    sources: Data<Sources>,
    id: Path<String>,
) -> PageResult {
    let (shell, nav) = AdminNav::open(&context, PATH).await?;
    let source = sources.get(&context.principal, &id).await?;
    let page = sources.urls(&context.principal, &source, &list_query(&context)).await?;
    let (shell, pager) =
        (Shell { title: "A source’s URLs".to_owned(), ..shell }, Pager::of(&context, &page));
    Ok(show(&SourcePage { shell, nav, pager, source, urls: page.rows }))
}

#[derive(Clone, Copy, PartialEq, EnumString)]
enum SourceAction {
    #[strum(serialize = "add-source")]
    Add,
    #[strum(serialize = "crawl-source")]
    Crawl,
    #[strum(serialize = "remove-source")]
    Remove,
}

/// Adds a source, has it crawled now, or removes it.
#[post("/admin/sources")]
pub async fn change_sources(
    context: PageContext,
    sources: Data<Sources>,
    fields: Fields,
) -> PageResult {
    let (principal, action) = (&context.principal, fields.action()?);
    let found = match action {
        SourceAction::Add => sources.add(principal, fields.one("url")).await,
        _ => sources.get(principal, fields.one("id")).await,
    };
    let Source { id, url, .. } = match found {
        Err(Error::NotFound) => {
            return Outcome::warning("That source was removed already.").on_page(PATH).into();
        }
        found => found?,
    };
    let due = "is due to be crawled now. Reload in a moment for the outcome.";
    match action {
        SourceAction::Add => Outcome::done(format!("`{url}` is a source, and {due}")),
        SourceAction::Crawl => {
            sources.crawl_now(principal, &id).await?;
            Outcome::done(format!("`{url}`, with each of its URLs that failed, {due}"))
        }
        SourceAction::Remove => {
            let consequence = format!(
                "The outcomes of the URLs of `{url}` are lost. The listings that it gave stay."
            );
            let question =
                Question { title: "Remove this source?".to_owned(), consequence, button: "Remove" };
            if let Some(page) = question.unless_confirmed(&context, &fields) {
                return Ok(page);
            }
            sources.remove(principal, &id).await?;
            Outcome::done(format!("Removed the source `{url}`. The listings that it gave stay."))
                .on_page(PATH)
        }
    }
    .into()
}
