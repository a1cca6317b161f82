//! Visitors' open reports.

use actix_web::web::Data;
use actix_web::{get, post};
use askama::Template;

use super::decisions::picks;
use super::frame::AdminNav;
use super::pager::{Pager, list_query};
use crate::model::{AbuseReport, Listing, ListingState, quoted};
use crate::registry::{Error, Reports, require_admin};
use crate::web::pages::PageResult;
use crate::web::pages::context::{PageContext, Shell, show};
use crate::web::pages::form::{Fields, Outcome, Question};
use crate::web::pages::words;

#[derive(Template)]
#[template(path = "admin/reports.html")]
struct ReportsPage {
    shell: Shell,
    nav: AdminNav,
    pager: Pager,
    reports: Vec<(AbuseReport, Listing)>,
}

/// Shows a page of reports.
#[get("/admin/reports")]
pub async fn reports_page(context: PageContext, reports: Data<Reports>) -> PageResult {
    let (shell, nav) = AdminNav::open(&context, "/admin/reports").await?;
    let page = reports.page(&context.principal, &list_query(&context)).await?;
    Ok(show(&ReportsPage { shell, nav, pager: Pager::of(&context, &page), reports: page.rows }))
}

/// Closes the report that a form names, or those that are ticked in it.
#[post("/admin/reports")]
pub async fn close_reports(
    context: PageContext,
    reports: Data<Reports>,
    fields: Fields,
) -> PageResult {
    require_admin(&context.principal)?;
    let mut open = Vec::new();
    for id in picks(&fields, fields.one("id"))? {
        match reports.get(&context.principal, &id).await {
            Err(Error::NotFound) => {}
            report => open.push(report?),
        }
    }
    let what = match &open[..] {
        [] => return Outcome::warning("That was closed already, so nothing changed.").into(),
        [(_, listing)] => format!("the report about {}", quoted(&listing.name)),
        _ => words::count(open.len(), "report"),
    };
    let consequence = "A closed report cannot be opened again. The audit log keeps its start, and the listing stays as it is.";
    let question = Question {
        title: format!("Close {what}?"),
        consequence: consequence.to_owned(),
        button: "Close",
    };
    if let Some(page) = question.unless_confirmed(&context, &fields) {
        return Ok(page);
    }
    for (report, _) in &open {
        reports.close(&context.principal, &report.id).await?;
    }
    Outcome::done(format!("Closed {what}.")).into()
}
