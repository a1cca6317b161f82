//! Proving control of an origin, for a token that manages its listings.

use std::time::Duration;

use actix_web::{HttpResponse, get, post, web};
use askama::Template;
use serde::Deserialize;

use crate::model::{Challenge, OwnerToken};
use crate::registry::{Claims, Error};
use crate::web::pages::context::{PageContext, Shell, reply, show};
use crate::web::pages::form::{Form, KeptFor, Outcome, PageForms, SECRET_LIFETIME, given};

const TITLE: &str = "Claim your agents";
/// How long a reload shows the same proof. A DNS record can take hours to appear.
const PROOF_LIFETIME: Duration = Duration::from_secs(48 * 3600);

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

/// Shows the form that starts a claim, or the later step whose form outlived its session.
#[get("/claim")]
pub async fn claim_form(context: PageContext, claims: web::Data<Claims>) -> HttpResponse {
    let forms = PageForms::of(&context.request);
    let typed = forms.typed("", "");
    let origin = typed.one_or("origin", context.parameter("origin"));
    let is_refused = forms.outcome.as_ref().is_some_and(Outcome::is_refusal);
    let challenge = claims.resume(&context.principal, &origin, typed.one("secret"));
    let progress = match (challenge, given(typed.one("token")).filter(|_| !is_refused)) {
        (Ok(challenge), _) => Progress::Proving(challenge),
        (_, Some(token)) => Progress::Done(OwnerToken { origin, token: token.to_owned() }),
        _ => Progress::Starting(origin),
    };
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
    let lifetime =
        if let Progress::Proving(_) = progress { PROOF_LIFETIME } else { SECRET_LIFETIME };
    let mut page = reply(error.as_ref(), &Claim { shell: context.shell(TITLE), progress, problem });
    page.extensions_mut().insert(KeptFor(lifetime));
    page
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
