//! Reporting a listing to the operator.

use actix_web::{get, post, web};
use askama::Template;
use serde::Deserialize;

use super::frame::*;
use crate::model::AbuseReason;
use crate::registry::{Listings, Reports};
use crate::web::pages::context::{redirect, reply, show};
use crate::web::pages::form::Form;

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
    /// What was typed, and why it was not taken.
    refused: Option<(ReportForm, String)>,
    is_sent: bool,
}

impl ReportPage {
    async fn open(
        context: &PageContext,
        listings: &Listings,
        id: &str,
    ) -> crate::registry::Result<Self> {
        let listing = listings.get(&context.principal, id).await?;
        let shell = shell_for(context, &listing, "Report");
        Ok(Self { shell, listing, refused: None, is_sent: !context.parameter("sent").is_empty() })
    }

    fn was_chosen(&self, reason: &AbuseReason) -> bool {
        self.refused.as_ref().is_some_and(|(typed, _)| typed.reason == *reason)
    }
}

/// Shows the form for a report.
#[get("/agents/{id}/report")]
pub async fn report_form(
    context: PageContext,
    listings: web::Data<Listings>,
    id: web::Path<String>,
) -> PageResult {
    Ok(show(&ReportPage::open(&context, &listings, &id).await?))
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
    let page = ReportPage::open(&context, &listings, &id).await?;
    // A browser sends each line break as two characters, but counts it as one.
    let details = typed.details.replace("\r\n", "\n");
    Ok(match reports.add(&context.principal, &id, typed.reason, &details).await {
        Ok(()) => redirect(&format!("/agents/{id}/report?sent=1")).finish(),
        Err(error) => {
            reply(Some(&error), &ReportPage { refused: Some((typed, error.to_string())), ..page })
        }
    })
}
