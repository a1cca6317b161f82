//! Reporting a listing to the operator.

use actix_web::{get, post, web};
use askama::Template;
use serde::Deserialize;

use super::frame::*;
use crate::model::ComplaintReason;
use crate::web::pages::form::Form;
use crate::web::pages::visit::{redirect, reply, show};

const REASONS: [(ComplaintReason, &str); 5] = [
    (ComplaintReason::Impersonation, "It poses as someone else"),
    (ComplaintReason::Malicious, "It is malicious"),
    (ComplaintReason::Spam, "It is spam"),
    (ComplaintReason::Broken, "It does not do what it says"),
    (ComplaintReason::Other, "Something else"),
];

#[derive(Deserialize)]
struct Complaint {
    reason: ComplaintReason,
    #[serde(default)]
    details: String,
}

#[derive(Template)]
#[template(path = "agent/report.html")]
struct ReportPage {
    shell: Shell,
    listing: Listing,
    /// What was typed, and why it was not taken.
    refused: Option<(Complaint, String)>,
    is_sent: bool,
}

impl ReportPage {
    async fn open(visit: &Visit, id: &str) -> crate::registry::Result<Self> {
        let listing = visit.registry.listing(&visit.caller, id).await?;
        let shell = super::shell_for(visit, &listing, "Report");
        Ok(Self { shell, listing, refused: None, is_sent: !visit.parameter("sent").is_empty() })
    }

    fn was_chosen(&self, reason: &ComplaintReason) -> bool {
        self.refused.as_ref().is_some_and(|(typed, _)| typed.reason == *reason)
    }
}

#[get("/agents/{id}/report")]
pub async fn report_form(visit: Visit, id: web::Path<String>) -> Page {
    Ok(show(&ReportPage::open(&visit, &id).await?))
}

#[post("/agents/{id}/report")]
pub async fn report(visit: Visit, id: web::Path<String>, Form(typed): Form<Complaint>) -> Page {
    let page = ReportPage::open(&visit, &id).await?;
    // A browser sends each line break as two characters, but counts it as one.
    let details = typed.details.replace("\r\n", "\n");
    Ok(match visit.registry.report_listing(&visit.caller, &id, typed.reason, &details).await {
        Ok(()) => redirect(&format!("/agents/{id}/report?sent=1")).finish(),
        Err(error) => {
            reply(Some(&error), &ReportPage { refused: Some((typed, error.to_string())), ..page })
        }
    })
}
