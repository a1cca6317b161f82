//! "Try it". The form waits for the whole answer; `console.js` streams it from the API instead.

use std::collections::BTreeMap;

use actix_web::{get, post, web};
use askama::Template;
use serde::Deserialize;

use super::credentials::{self, CredentialText, WAYS_SHOWN};
use super::examples::{chosen_skill, examples_of};
use super::frame::*;
use crate::model::Skill;
use crate::registry::console::{
    CallPlan, Console, ConsoleMessage, Part, Placement, RequiredCredential, Secret, Task,
    named_credentials,
};
use crate::registry::{Error, Listings};
use crate::web::pages::context::{reply, show};
use crate::web::pages::form::{Form, KeptFor, MayHaveActed, SECRET_LIFETIME, given};

const EXAMPLES_OFFERED: usize = 4;
/// A card has at most so many schemes, though its requirements can name more.
const FIELDS_SHOWN: usize = 64;
/// A field for one of several credentials has this before the name of its scheme.
const NAMED_FIELD: &str = "credentials.";

#[derive(Template)]
#[template(path = "agent/console.html")]
struct ConsolePage<'a> {
    shell: Shell,
    listing: &'a Listing,
    plan: Option<CallPlan<'a>>,
    /// Calling the agent takes a key of the registry's, which the visitor has not shown.
    is_out_of_reach: bool,
    /// What the message box holds.
    text: String,
    /// What was sent, and what came of it.
    exchange: Option<(String, Task)>,
    /// Kept from one message to the next.
    task_id: Option<String>,
    context_id: Option<String>,
    problem: Option<String>,
}

/// The field in which one credential is typed.
struct CredentialField<'a> {
    name: String,
    label: &'static str,
    credential: RequiredCredential<'a>,
    text: CredentialText,
}

impl<'a> ConsolePage<'a> {
    async fn open(context: &PageContext, console: &Console, listing: &'a Listing) -> Self {
        let plan = CallPlan::new(listing, chosen_skill(&listing.card, &context.parameter("skill")));
        let is_out_of_reach = match &plan {
            Some(plan) => console.is_out_of_reach(&context.principal, listing, plan).await,
            None => false,
        };
        let (shell, text) = (shell_for(context, listing, "Try it"), context.parameter("text"));
        let typed = shell.forms.typed("", "");
        let [task_id, context_id] =
            ["taskId", "contextId"].map(|name| given(typed.one(name)).map(str::to_owned));
        let (exchange, problem) = Default::default();
        Self { shell, listing, plan, is_out_of_reach, text, exchange, task_id, context_id, problem }
    }

    fn skill(&self) -> Option<&'a Skill> {
        self.plan.as_ref()?.skill
    }

    /// Returns the page's own path, which keeps the skill.
    fn path(&self) -> String {
        self.path_for(self.skill())
    }

    fn path_for(&self, skill: Option<&Skill>) -> String {
        let id = skill.map_or("", |skill| &skill.id);
        let id: String = url::form_urlencoded::byte_serialize(id.as_bytes()).collect();
        format!("/agents/{}/try?skill={id}", self.listing.id)
    }

    /// Returns examples of the chosen skill, and then of those that take the same credentials.
    fn examples(&self) -> Vec<&str> {
        let Some(chosen) = self.skill() else { return Vec::new() };
        let alike = self.listing.card.skills.iter().filter(|skill| {
            skill.id != chosen.id && skill.security_requirements == chosen.security_requirements
        });
        [chosen].into_iter().chain(alike).flat_map(examples_of).take(EXAMPLES_OFFERED).collect()
    }

    /// Returns a skill for each other requirement for credentials, as its name and its console.
    fn other_skills(&self) -> Vec<(&str, String)> {
        let mut firsts = Vec::from_iter(self.skill());
        for skill in &self.listing.card.skills {
            let is_alike = |it: &&Skill| it.security_requirements == skill.security_requirements;
            if firsts.len() <= WAYS_SHOWN && !firsts.iter().any(is_alike) {
                firsts.push(skill);
            }
        }
        firsts.into_iter().skip(1).map(|it| (it.name.as_str(), self.path_for(Some(it)))).collect()
    }

    /// Returns the fields for the credentials that the call needs, and those for the card's others.
    fn fields(&self) -> (Vec<CredentialField<'a>>, Vec<CredentialField<'a>>) {
        let named = named_credentials(&self.listing.card);
        let field = |credential: RequiredCredential<'a>| CredentialField {
            name: match named.len() {
                0 | 1 => "credential".to_owned(),
                _ => format!("{NAMED_FIELD}{}", credential.name),
            },
            label: credentials::label(&credential),
            text: credentials::in_full(&credential),
            credential,
        };
        let needed = self.plan.iter().flat_map(|plan| plan.alternatives.iter().flatten().copied());
        let others = named.iter().copied().chain(named.is_empty().then(Default::default));
        let all = needed.map(|it| (0, it)).chain(others.map(|it| (1, it)));
        let (mut lists, mut names) = ([Vec::new(), Vec::new()], Vec::new());
        for (list, credential) in all.filter(|(_, it)| it.placement().is_typed()) {
            if names.len() < FIELDS_SHOWN && !names.contains(&credential.name) {
                names.push(credential.name);
                lists[list].push(field(credential));
            }
        }
        lists.into()
    }

    /// Returns whether each way in takes a credential that the registry cannot pass on.
    fn cannot_be_relayed(&self) -> bool {
        let mut ways = self.plan.iter().flat_map(|plan| &plan.alternatives);
        ways.all(|way| way.iter().any(|credential| !credential.placement().is_typed()))
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ConsoleForm {
    text: String,
    task_id: Option<String>,
    context_id: Option<String>,
    credential: Option<Secret>,
    #[serde(flatten)]
    others: BTreeMap<String, Secret>,
}

impl From<ConsoleForm> for ConsoleMessage {
    fn from(ConsoleForm { text, task_id, context_id, credential, others }: ConsoleForm) -> Self {
        let named = others.into_iter().filter_map(|(field, secret)| {
            Some((field.strip_prefix(NAMED_FIELD)?.to_owned(), secret))
        });
        Self { text, task_id, context_id, credential, credentials: Some(named.collect()) }
    }
}

/// Shows the form for a message.
#[get("/agents/{id}/try")]
pub async fn console_page(
    context: PageContext,
    listings: web::Data<Listings>,
    console: web::Data<Console>,
    id: web::Path<String>,
) -> PageResult {
    let listing = listings.get(&context.principal, &id).await?;
    Ok(show(&ConsolePage::open(&context, &console, &listing).await))
}

/// Sends the message, and shows what came of it.
#[post("/agents/{id}/try")]
pub async fn send(
    context: PageContext,
    listings: web::Data<Listings>,
    console: web::Data<Console>,
    id: web::Path<String>,
    Form(form): Form<ConsoleForm>,
) -> PageResult {
    let listing = listings.get(&context.principal, &id).await?;
    let page = ConsolePage::open(&context, &console, &listing).await;
    let message = ConsoleMessage::from(form);
    let ConsoleMessage { text, task_id, context_id, .. } = message.clone();
    let mut answer = match Box::pin(console.send_message(&context.principal, &id, message)).await {
        Ok(task) => {
            let task_id = task.message.task_id.clone().filter(|_| task.state.is_waiting());
            let context_id = task.message.context_id.clone();
            reply(None, &ConsolePage { exchange: Some((text, task)), task_id, context_id, ..page })
        }
        Err(error) => {
            let is_over = matches!(error, Error::TaskOver(_));
            let task_id = task_id.filter(|id| !id.is_empty() && !is_over);
            let problem = Some(error.to_string());
            reply(Some(&error), &ConsolePage { text, task_id, context_id, problem, ..page })
        }
    };
    answer.extensions_mut().insert(KeptFor(SECRET_LIFETIME));
    // An agent can do the work, and then fail to say so.
    answer.extensions_mut().insert(MayHaveActed);
    Ok(answer)
}
