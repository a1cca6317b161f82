//! Checking a card, and registering its address.

use actix_web::{HttpResponse, get, post, web};
use askama::Template;
use serde::Deserialize;

use super::placement::{PlacementFields, TypedPlacement, placement_sentence};
use super::steps::{self, Step};
use crate::model::search::AgentSummary;
use crate::model::{ListingState, MAX_CARD_BYTES, Placement, Principal, Report};
use crate::registry::{Error, Prospect, Result, Submissions, Submitted};
use crate::web::pages::context::{PageContext, Shell, reply, show};
use crate::web::pages::form::{Form, PageForms, given};
use crate::web::pages::tile::Tile;
use crate::web::pages::words::{self, Marked};

const TITLE: &str = "Publish an agent";
const LONGEST_ADDRESS_SHOWN: usize = 4096;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Submission {
    url: String,
    card: String,
    /// Without it, the card is only checked.
    register: Option<String>,
    #[serde(flatten)]
    placement: TypedPlacement,
}

#[derive(Template)]
#[template(path = "publisher/publish.html")]
struct Publish {
    shell: Shell,
    principal: Principal,
    typed: Submission,
    outcome: Option<Judged>,
    problem: Option<String>,
}

/// A report, and what registering its address came to or would come to.
struct Judged {
    report: Report,
    steps: Vec<Step>,
    preview: Option<AgentSummary>,
    prospect: Option<Prospect>,
    submitted: Option<Submitted>,
}

impl Judged {
    fn checked(report: Report, was_pasted: bool) -> Self {
        let (steps, preview) = (steps::of(&report, was_pasted), steps::preview(&report));
        Self { report, steps, preview, prospect: None, submitted: None }
    }

    fn registered(submitted: Submitted) -> Self {
        let listing = &submitted.listing;
        let report = Report {
            listable: true,
            card: Some(listing.card.clone()),
            verdict: listing.verdict.clone(),
            card_url: Some(listing.card_url.clone()),
            hops: submitted.hops.clone(),
        };
        let mut outcome = Self::checked(report, false);
        if let Some(preview) = &mut outcome.preview {
            preview.health.status = listing.health.status;
        }
        Self { submitted: Some(submitted), ..outcome }
    }
}

/// Shows the form for an address or a card.
#[get("/publish")]
pub async fn publish_form(context: PageContext) -> HttpResponse {
    let earlier = PageForms::of(&context.request).typed("", "");
    let (url, card) =
        (earlier.one_or("url", context.parameter("url")), earlier.one("card").to_owned());
    let register = given(earlier.one("register")).map(str::to_owned);
    let placement = TypedPlacement::of(&Placement::default(), &earlier);
    let typed = Submission { url, card, register, placement };
    show(&Publish {
        shell: context.public_shell(TITLE),
        principal: context.principal,
        typed,
        outcome: None,
        problem: None,
    })
}

/// Checks or registers what was given.
#[post("/publish")]
pub async fn publish(
    context: PageContext,
    submissions: web::Data<Submissions>,
    Form(mut typed): Form<Submission>,
) -> HttpResponse {
    // People paste a card into the address field too.
    if typed.url.trim_start().starts_with('{') {
        typed.card = std::mem::take(&mut typed.url);
    }
    let (outcome, error) = match judge(&context, &submissions, &typed).await {
        Ok(outcome) => (Some(outcome), None),
        Err(Error::Unlistable(report)) => {
            (Some(Judged::checked((*report).clone(), false)), Some(Error::Unlistable(report)))
        }
        Err(error) => (None, Some(error)),
    };
    // Escaping makes text several times as long, so no more is shown again than could be taken.
    typed.url = words::clipped(&typed.url, LONGEST_ADDRESS_SHOWN).into_owned();
    typed.card = words::clipped(&typed.card, MAX_CARD_BYTES).into_owned();
    typed.placement.clip();
    let problem = error.as_ref().filter(|_| outcome.is_none()).map(Error::to_string);
    reply(
        error.as_ref(),
        &Publish {
            shell: context.shell(TITLE),
            principal: context.principal,
            typed,
            outcome,
            problem,
        },
    )
}

async fn judge(
    PageContext { principal, .. }: &PageContext,
    submissions: &Submissions,
    typed: &Submission,
) -> Result<Judged> {
    Ok(match (given(&typed.url), given(&typed.card)) {
        (Some(url), _) if typed.register.is_some() => {
            let placement = typed.placement.where_filled()?;
            Judged::registered(submissions.register(principal, url, &placement).await?)
        }
        (Some(url), _) => {
            let (report, prospect) = submissions.preview(principal, url, None).await?;
            Judged { prospect, ..Judged::checked(report, false) }
        }
        (None, Some(card)) => Judged::checked(submissions.check_text(principal, card).await?, true),
        (None, None) => {
            return Err(Error::Invalid("Give your agent’s address, or paste its card.".to_owned()));
        }
    })
}
