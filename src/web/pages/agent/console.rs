//! "Try it". The form waits for the whole answer; `console.js` streams it from the API instead.

use actix_web::{get, post, web};
use askama::Template;

use super::frame::*;
use super::snippets::examples;
use crate::model::{AuthKind, HealthStatus, Interface};
use crate::registry::console::{ConsoleMessage, Part, Secret, Task, example_call};
use crate::web::pages::context::{reply, show};
use crate::web::pages::form::Form;

const EXAMPLES_OFFERED: usize = 4;

#[derive(Template)]
#[template(path = "agent/console.html")]
struct Console {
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

impl Console {
    async fn open(context: &PageContext, id: &str) -> crate::registry::Result<Self> {
        let listing = context.registry.listing(&context.principal, id).await?;
        let shell = super::shell_for(context, &listing, "Try it");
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

#[get("/agents/{id}/try")]
pub async fn console(context: PageContext, id: web::Path<String>) -> PageResult {
    Ok(show(&Console::open(&context, &id).await?))
}

#[post("/agents/{id}/try")]
pub async fn send(
    context: PageContext,
    id: web::Path<String>,
    Form(message): Form<ConsoleMessage>,
) -> PageResult {
    let page = Console::open(&context, &id).await?;
    let ConsoleMessage { text, task_id, context_id, .. } = message.clone();
    Ok(match context.registry.send_message(&context.principal, &id, message).await {
        Ok(task) => {
            let task_id = task.message.task_id.clone().filter(|_| task.state.is_waiting());
            let context_id = task.message.context_id.clone();
            reply(None, &Console { exchange: Some((text, task)), task_id, context_id, ..page })
        }
        Err(error) => {
            let problem = Some(error.to_string());
            reply(Some(&error), &Console { text, task_id, context_id, problem, ..page })
        }
    })
}
