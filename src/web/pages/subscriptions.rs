//! A caller's subscriptions, for a key that has signed in or an owner token that the browser holds.

use actix_web::web::{self, Data};
use actix_web::{get, post};
use askama::Template;
use strum::VariantArray;

use super::context::{PageContext, Shell, reply};
use super::form::{Fields, Outcome, Question};
use super::owner_session::{OwnerTokenForm, acting_manager, manager};
use super::{PageResult, words};
use crate::model::{
    DeliveryFormat, EventType, Principal, Subscription, SubscriptionState, host_of,
};
use crate::registry::{Error, ROWS_PER_PAGE, Result, SubscriptionRequest, Subscriptions};

const SECRET: &str = "The signing secret";

/// Registers the page of subscriptions.
pub fn routes(config: &mut web::ServiceConfig) {
    config.service(subscriptions_form).service(manage_subscriptions);
}

#[derive(Template)]
#[template(path = "subscriptions.html")]
struct SubscriptionsPage {
    shell: Shell,
    manager: Principal,
    /// The agent that the visitor came to follow.
    agent: String,
    offset: u32,
    /// None until a credential is accepted.
    subscriptions: Option<Vec<Subscription>>,
    problem: Option<String>,
}

impl SubscriptionsPage {
    fn next_offset(&self) -> Option<u32> {
        let is_full = self.subscriptions.as_ref()?.len() == ROWS_PER_PAGE as usize;
        is_full.then(|| self.offset.saturating_add(ROWS_PER_PAGE as u32))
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
async fn subscriptions_form(context: PageContext, service: Data<Subscriptions>) -> PageResult {
    let (manager, offset) =
        (manager(&context).await?, context.parameter("offset").parse().unwrap_or(0));
    let (subscriptions, error) = match manager.credentials.is_empty() {
        true => (None, None),
        false => service
            .list(&manager, offset)
            .await
            .map_or_else(|error| (None, Some(error)), |all| (Some(all), None)),
    };
    let (shell, problem) = (context.shell("Subscriptions"), error.as_ref().map(Error::to_string));
    let agent = context.parameter("agent");
    Ok(reply(
        error.as_ref(),
        &SubscriptionsPage { shell, manager, agent, offset, subscriptions, problem },
    ))
}

#[post("/subscriptions")]
async fn manage_subscriptions(
    context: PageContext,
    service: Data<Subscriptions>,
    fields: Fields,
) -> PageResult {
    let (manager, id, action) =
        (&acting_manager(&context).await?, fields.one("id"), fields.one("action"));
    if action == "create" {
        return subscribe(manager, &service, &fields).await?.into();
    }
    let host = host_of(&service.get(manager, id).await?.url).to_owned();
    if let Some(page) =
        question(action, &host).and_then(|it| it.unless_confirmed(&context, &fields))
    {
        return Ok(page);
    }
    match action {
        "rotate" => {
            let secret = service.rotate_secret(manager, id).await?.secret;
            let text = format!("The subscription of `{host}` has a new secret. The old one signs beside it for 24 hours.");
            Outcome::done(text).with_secret(SECRET, secret)
        }
        "resume" => {
            service.resume(manager, id).await?;
            Outcome::done(format!("Delivery to `{host}` was started again. Its attempts show how that goes."))
        }
        "delete" => {
            service.delete(manager, id).await?;
            Outcome::done(format!("The subscription of `{host}` was deleted."))
        }
        _ => return Err(Error::Invalid("The form names no `action`.".to_owned()).into()),
    }
    .into()
}

fn question(action: &str, host: &str) -> Option<Question> {
    let (title, consequence, button) = match action {
        "rotate" => (
            format!("Replace the secret of {host}?"),
            "The old secret stops signing after 24 hours, so the receiver must have the new one by then.",
            "Replace the secret",
        ),
        "delete" => (
            format!("Delete the subscription of {host}?"),
            "Its secret and the events that it has not received are lost. This cannot be undone.",
            "Delete",
        ),
        _ => return None,
    };
    Some(Question { title, consequence: consequence.to_owned(), button })
}

async fn subscribe(
    manager: &Principal,
    service: &Subscriptions,
    fields: &Fields,
) -> Result<Outcome> {
    if fields.all("type").is_empty() {
        return Err(Error::Invalid("Tick at least one type of event.".to_owned()));
    }
    let request = SubscriptionRequest {
        url: fields.one("url").to_owned(),
        agents: Some(fields.all("agents")),
        types: Some(fields.all("type")),
        format: fields.one("format").parse().ok(),
    };
    let made = service.create(manager, request).await?;
    let text = format!("`{}` accepted a test event, and was subscribed.", host_of(&made.url));
    // Slack checks no signature.
    let secret = made.secret.filter(|_| made.format == DeliveryFormat::Json);
    Ok(Outcome::done(text).with_secret(SECRET, secret))
}
