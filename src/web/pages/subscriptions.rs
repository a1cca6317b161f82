//! A caller's subscriptions. A key signs in, and an owner token travels in each form.

use actix_web::web::{self, Data};
use actix_web::{HttpResponse, get, post};
use askama::Template;
use strum::VariantArray;

use super::context::{PageContext, Shell, reply};
use super::form::{Form, given};
use super::words;
use crate::model::{DeliveryFormat, EventType, Principal, Subscription, SubscriptionState};
use crate::registry::{Access, Error, ROWS_PER_PAGE, Result, SubscriptionRequest, Subscriptions};

/// Registers the page of subscriptions.
pub fn routes(config: &mut web::ServiceConfig) {
    config.service(subscriptions_form).service(manage_subscriptions);
}

/// The fields of a form, as pairs because `type` repeats.
struct Fields(Vec<(String, String)>);

impl Fields {
    fn all(&self, name: &str) -> Vec<String> {
        self.0.iter().filter(|(field, _)| field == name).map(|(_, value)| value.clone()).collect()
    }

    fn one(&self, name: &str) -> &str {
        self.0.iter().find(|(field, _)| field == name).map_or("", |(_, value)| value)
    }

    fn offset(&self) -> u32 {
        self.one("offset").parse().unwrap_or(0)
    }
}

#[derive(Template)]
#[template(path = "subscriptions.html")]
struct SubscriptionsPage {
    shell: Shell,
    fields: Fields,
    /// None until a credential is accepted.
    subscriptions: Option<Vec<Subscription>>,
    done: Option<Done>,
    problem: Option<String>,
}

/// What a form did.
struct Done {
    text: &'static str,
    /// A secret that is shown this once.
    secret: Option<String>,
}

impl SubscriptionsPage {
    fn is_ticked(&self, kind: &EventType) -> bool {
        let ticked = self.fields.all("type");
        ticked.is_empty() || ticked.contains(&kind.to_string())
    }

    fn next_offset(&self) -> Option<u32> {
        let is_full = self.subscriptions.as_ref()?.len() == ROWS_PER_PAGE as usize;
        is_full.then(|| self.fields.offset().saturating_add(ROWS_PER_PAGE as u32))
    }
}

fn meaning(kind: &EventType) -> &'static str {
    match kind {
        EventType::Listed => "It is listed",
        EventType::Changed => "Its card changes",
        EventType::Health => "It goes down or comes back",
        EventType::Trust => "Its signature, keys or owner change, or it is copied",
        EventType::Deprecated => "It is deprecated",
        EventType::Removed => "It is no longer listed",
    }
}

#[get("/subscriptions")]
async fn subscriptions_form(
    context: PageContext,
    access: Data<Access>,
    subscriptions: Data<Subscriptions>,
) -> HttpResponse {
    let fields = Fields(vec![("agents".to_owned(), context.parameter("agent"))]);
    present(&context, &access, &subscriptions, fields).await
}

#[post("/subscriptions")]
async fn manage_subscriptions(
    context: PageContext,
    access: Data<Access>,
    subscriptions: Data<Subscriptions>,
    Form(fields): Form<Vec<(String, String)>>,
) -> HttpResponse {
    present(&context, &access, &subscriptions, Fields(fields)).await
}

/// Does what the form asks for, if anything.
async fn perform(
    principal: &Principal,
    subscriptions: &Subscriptions,
    fields: &Fields,
) -> Result<Option<Done>> {
    let id = fields.one("id");
    let (text, secret) = match fields.one("action") {
        "create" if fields.all("type").is_empty() => {
            return Err(Error::Invalid("Tick at least one type of event.".to_owned()));
        }
        "create" => {
            let request = SubscriptionRequest {
                url: fields.one("url").to_owned(),
                agents: Some(fields.all("agents")),
                types: Some(fields.all("type")),
                format: fields.one("format").parse().ok(),
            };
            let made = subscriptions.create(principal, request).await?;
            // Slack checks no signature.
            let secret = made.secret.filter(|_| made.format == DeliveryFormat::Json);
            ("The URL accepted a test event, and is subscribed.", secret)
        }
        "rotate" => {
            let secret = subscriptions.rotate_secret(principal, id).await?.secret;
            ("The old secret signs beside the new one for 24 hours.", secret)
        }
        "resume" => {
            subscriptions.resume(principal, id).await.map(|_| ("It is being tried again.", None))?
        }
        "delete" => subscriptions.delete(principal, id).await.map(|()| ("It is deleted.", None))?,
        _ => return Ok(None),
    };
    Ok(Some(Done { text, secret }))
}

async fn present(
    context: &PageContext,
    access: &Access,
    service: &Subscriptions,
    mut fields: Fields,
) -> HttpResponse {
    let (mut subscriptions, token) = (None, given(fields.one("token")));
    let outcome = async {
        let principal = access.as_manager(context.principal.clone(), token).await?;
        if principal.credentials.is_empty() && fields.one("action").is_empty() {
            return Ok(None);
        }
        let outcome = perform(&principal, service, &fields).await;
        subscriptions = Some(service.list(&principal, fields.offset()).await?);
        outcome
    };
    let (done, error) = outcome.await.map_or_else(|error| (None, Some(error)), |done| (done, None));
    if done.is_some() {
        fields.0.retain(|(name, _)| name == "token");
    }
    let (shell, problem) = (context.shell("Subscriptions"), error.as_ref().map(Error::to_string));
    reply(error.as_ref(), &SubscriptionsPage { shell, fields, subscriptions, done, problem })
}
