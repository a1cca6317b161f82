//! Reporting a listing to the operator.

use actix_web::{get, post, web};
use askama::Template;
use serde::Deserialize;

use super::frame::*;
use crate::model::{AbuseReason, quoted};
use crate::registry::{Listings, Reports};
use crate::web::pages::context::show;
use crate::web::pages::form::{Form, Outcome};

const REASONS: [(AbuseReason, &str); 5] = [
    (AbuseReason::Impersonation, "It poses as someone else"),
    (AbuseReason::Malicious, "It is malicious"),
    (AbuseReason::Spam, "It is spam"),
    (AbuseReason::Broken, "It does not do what it says"),
    (AbuseReason::Other, "Something else"),
];

#[derive(Deserialize)]
struct ReportForm {
    reason: AbuseReason,
    #[serde(default)]
    details: String,
}

#[derive(Template)]
#[template(path = "agent/report.html")]
struct ReportPage {
    shell: Shell,
    listing: Listing,
}

/// Shows the form for a report.
#[get("/agents/{id}/report")]
pub async fn report_form(
    context: PageContext,
    listings: web::Data<Listings>,
    id: web::Path<String>,
) -> PageResult {
    let listing = listings.get(&context.principal, &id).await?;
    Ok(show(&ReportPage { shell: shell_for(&context, &listing, "Report"), listing }))
}

/// Takes a report.
#[post("/agents/{id}/report")]
pub async fn report(
    context: PageContext,
    listings: web::Data<Listings>,
    reports: web::Data<Reports>,
    id: web::Path<String>,
    Form(typed): Form<ReportForm>,
) -> PageResult {
    let listing = listings.get(&context.principal, &id).await?;
    // A browser sends each line break as two characters, but counts it as one.
    let details = typed.details.replace("\r\n", "\n");
    reports.add(&context.principal, &id, typed.reason, &details).await?;
    let name = quoted(&listing.name);
    let thanks = format!("Thank you. The operator of this registry has your report about {name}.");
    Outcome::done(thanks).on_page(format!("/agents/{}", listing.id)).into()
}
