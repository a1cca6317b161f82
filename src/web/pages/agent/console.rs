//! "Try it". The form waits for the whole answer; `console.js` streams it from the API instead.

use actix_web::{get, post, web};
use askama::Template;

use super::frame::*;
use super::snippets::examples;
use crate::model::{AuthKind, HealthStatus, Interface};
use crate::registry::console::{ConsoleMessage, Part, Secret, Task, example_call};
use crate::registry::{Listings, console::Console};
use crate::web::pages::context::{reply, show};
use crate::web::pages::form::Form;

const EXAMPLES_OFFERED: usize = 4;

#[derive(Template)]
#[template(path = "agent/console.html")]
struct ConsolePage {
    shell: Shell,
    listing: Listing,
    /// What the message box holds.
    text: String,
    /// What was sent, and what came of it.
    exchange: Option<(String, Task)>,
    /// Kept from one message to the next.
    task_id: Option<String>,
    context_id: Option<String>,
    problem: Option<String>,
}

impl ConsolePage {
    async fn open(
        context: &PageContext,
        listings: &Listings,
        id: &str,
    ) -> crate::registry::Result<Self> {
        let listing = listings.get(&context.principal, id).await?;
        let shell = shell_for(context, &listing, "Try it");
        let (exchange, task_id, context_id, problem) = Default::default();
        let text = context.parameter("text");
        Ok(Self { shell, listing, text, exchange, task_id, context_id, problem })
    }

    fn interface(&self) -> Option<Interface> {
        example_call(&self.listing.card, "", &Secret::default()).map(|call| call.interface)
    }

    fn examples(&self) -> Vec<&str> {
        examples(&self.listing.card).take(EXAMPLES_OFFERED).collect()
    }

    fn wants_credential(&self) -> bool {
        !self.listing.verdict.auth.contains(&AuthKind::None)
            || self.listing.health.status == HealthStatus::AuthRequired
    }
}

/// Shows the form for a message.
#[get("/agents/{id}/try")]
pub async fn console_page(
    context: PageContext,
    listings: web::Data<Listings>,
    id: web::Path<String>,
) -> PageResult {
    Ok(show(&ConsolePage::open(&context, &listings, &id).await?))
}

/// Sends the message, and shows what came of it.
#[post("/agents/{id}/try")]
pub async fn send(
    context: PageContext,
    listings: web::Data<Listings>,
    console: web::Data<Console>,
    id: web::Path<String>,
    Form(message): Form<ConsoleMessage>,
) -> PageResult {
    let page = ConsolePage::open(&context, &listings, &id).await?;
    let ConsoleMessage { text, task_id, context_id, .. } = message.clone();
    Ok(match console.send_message(&context.principal, &id, message).await {
        Ok(task) => {
            let task_id = task.message.task_id.clone().filter(|_| task.state.is_waiting());
            let context_id = task.message.context_id.clone();
            reply(None, &ConsolePage { exchange: Some((text, task)), task_id, context_id, ..page })
        }
        Err(error) => {
            let problem = Some(error.to_string());
            reply(Some(&error), &ConsolePage { text, task_id, context_id, problem, ..page })
        }
    })
}
