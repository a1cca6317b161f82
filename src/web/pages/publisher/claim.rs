//! Proving control of an origin, for a token that manages its listings.

use actix_web::{HttpResponse, get, post, web};
use askama::Template;
use serde::Deserialize;

use crate::model::{Challenge, OwnerToken};
use crate::registry::{Claims, Error};
use crate::web::pages::context::{PageContext, Shell, reply, show};
use crate::web::pages::form::{Form, given};

const TITLE: &str = "Claim your agents";

enum Progress {
    /// With the origin typed so far.
    Starting(String),
    Proving(Challenge),
    Done(OwnerToken),
}

#[derive(Template)]
#[template(path = "publisher/claim.html")]
struct Claim {
    shell: Shell,
    progress: Progress,
    problem: Option<String>,
}

/// Shows the form that starts a claim.
#[get("/claim")]
pub async fn claim_form(context: PageContext) -> HttpResponse {
    let progress = Progress::Starting(context.parameter("origin"));
    show(&Claim { shell: context.public_shell(TITLE), progress, problem: None })
}

#[derive(Deserialize)]
struct Claimant {
    origin: String,
    /// Without it, a new claim starts.
    #[serde(default)]
    secret: String,
}

/// Starts or finishes a claim.
#[post("/claim")]
pub async fn claim(
    context: PageContext,
    claims: web::Data<Claims>,
    Form(typed): Form<Claimant>,
) -> HttpResponse {
    let (progress, error) = advance(&context, &claims, typed).await;
    let problem = error.as_ref().map(Error::to_string);
    reply(error.as_ref(), &Claim { shell: context.shell(TITLE), progress, problem })
}

async fn advance(
    context: &PageContext,
    claims: &Claims,
    typed: Claimant,
) -> (Progress, Option<Error>) {
    let PageContext { principal, .. } = context;
    let secret = given(&typed.secret);
    let challenge = match secret {
        Some(secret) => claims.resume(principal, &typed.origin, secret),
        None => claims.start(principal, &typed.origin).await,
    };
    match (challenge, secret) {
        (Err(error), _) => (Progress::Starting(typed.origin), Some(error)),
        (Ok(challenge), None) => (Progress::Proving(challenge), None),
        (Ok(challenge), Some(secret)) => {
            match claims.finish(principal, &typed.origin, secret).await {
                Ok(token) => (Progress::Done(token), None),
                Err(used @ Error::Conflict(_)) => (Progress::Starting(typed.origin), Some(used)),
                Err(error) => (Progress::Proving(challenge), Some(error)),
            }
        }
    }
}
