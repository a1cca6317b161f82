//! "Try it": calling a listed agent for a visitor. It stores and logs nothing that is said.

use std::collections::BTreeMap;
use std::net::IpAddr;
use std::num::NonZeroU32;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::stream::{BoxStream, StreamExt, TryStreamExt};
use serde::Deserialize;
use utoipa::ToSchema;

use super::{Error, Listings, RateLimiter, Rechecks, Result};
pub use crate::a2a::{
    Alternative, Artifact, CallPlan, ExampleCall, Generation, Message, Part, Placement,
    RequiredCredential, Secret, Task, TaskEvent, TaskState, alternatives, named_credentials,
};
use crate::a2a::{CallError, Client, Secrets, TaskEvents};
use crate::fetch::{FetchError, Fetcher, ProfileAccess};
use crate::model::{
    Exhausted, Listing, ListingState, Principal, Reach, Scope, Share, ShareLimits, Shares,
    SignatureStatus, site_of,
};

const CALLS_PER_MINUTE: NonZeroU32 = NonZeroU32::new(30).unwrap();
const CALLS_PER_SITE_PER_MINUTE: NonZeroU32 = NonZeroU32::new(60).unwrap();
const RUNNING: ShareLimits = ShareLimits { each: 32, total: 112 };
const RUNNING_FOR_OPERATOR: ShareLimits = ShareLimits { each: 128, total: 128 };
const MAX_TEXT_BYTES: usize = 32 << 10;
const MAX_ID_BYTES: usize = 512;

/// A message for an agent. Blank members count as absent, as an untouched form field sends them.
#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ConsoleMessage {
    #[schema(example = "What is the weather in Lisbon?")]
    pub text: String,
    /// Continues a task that is waiting for input.
    pub task_id: Option<String>,
    /// Continues a conversation.
    pub context_id: Option<String>,
    /// For the agent, and sent as its card's first scheme says: a key, a token or `user:password`.
    /// One that starts with `Bearer` or `Basic` goes to the scheme of that kind.
    #[schema(value_type = Option<String>)]
    pub credential: Option<Secret>,
    /// For an agent that takes several, or a choice: each by its name in `securitySchemes`.
    #[schema(value_type = Option<BTreeMap<String, String>>)]
    pub credentials: Option<BTreeMap<String, Secret>>,
}

/// Names a task at an agent.
#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ConsoleTask {
    pub task_id: String,
    #[schema(value_type = Option<String>)]
    pub credential: Option<Secret>,
    #[schema(value_type = Option<BTreeMap<String, String>>)]
    pub credentials: Option<BTreeMap<String, Secret>>,
}

/// Relays a visitor's messages to a listed agent.
pub struct Console {
    listings: Arc<Listings>,
    rechecks: Arc<Rechecks>,
    fetcher: Fetcher,
    by_address: RateLimiter<IpAddr>,
    by_site: RateLimiter<String>,
    running: Shares<String>,
}

impl Console {
    pub(super) fn new(listings: Arc<Listings>, rechecks: Arc<Rechecks>, fetcher: Fetcher) -> Self {
        Self {
            listings,
            rechecks,
            fetcher,
            by_address: RateLimiter::new(CALLS_PER_MINUTE, "calls to agents from one address"),
            by_site: RateLimiter::new(CALLS_PER_SITE_PER_MINUTE, "calls to the agents of one site"),
            running: Shares::default(),
        }
    }

    /// Counts a call, which runs for as long as the share is held.
    fn admit(&self, principal: &Principal, client: &Client) -> Result<Share<String>> {
        if !principal.has(Scope::Publish) {
            self.by_address.check(&principal.network())?;
            self.by_site.check(&site_of(client.url()).to_owned())?;
        }
        let limits = if principal.has(Scope::Admin) { RUNNING_FOR_OPERATOR } else { RUNNING };
        self.running.acquire(principal.party(), 1, limits).map_err(|exhausted| {
            let calls = match exhausted {
                Exhausted::OwnShare => format!("{} of your calls", limits.each),
                Exhausted::Total => format!("{} calls", limits.total),
            };
            Error::Unavailable(format!(
                "{calls} to agents are running, which is the limit. Try again shortly."
            ))
        })
    }

    /// Returns whether the agent's endpoint is on an internal network that the caller may not reach.
    pub async fn is_out_of_reach(
        &self,
        principal: &Principal,
        listing: &Listing,
        plan: &CallPlan<'_>,
    ) -> bool {
        let Some(url) = plan.interface.http_url() else { return false };
        listing.internal
            && principal.reach() == Reach::Public
            && (url.domain().is_some()
                || self.fetcher.policy().check_url(&url, Reach::Public).is_err())
            && self.fetcher.is_on_allowed_network(&url, Reach::Internal).await
    }

    /// Sends a message. The events end when the task does or waits for input, or with an error.
    pub async fn stream_message(
        &self,
        principal: &Principal,
        id: &str,
        typed: ConsoleMessage,
    ) -> Result<BoxStream<'static, Result<TaskEvent>>> {
        if typed.text.trim().is_empty() {
            return Err(Error::Invalid("Write a message in `text`.".to_owned()));
        }
        if typed.text.len() > MAX_TEXT_BYTES {
            return Err(Error::TooLarge("The limit for a message is 32 kB.".to_owned()));
        }
        let message = Message {
            task_id: given_id(typed.task_id)?,
            context_id: given_id(typed.context_id)?,
            parts: vec![Part::text(typed.text)],
        };
        let secrets = secrets(typed.credential, typed.credentials);
        let (client, permit) = self.connect(principal, id, secrets).await?;
        let events = self.watched(id, Box::pin(client.send(&message)).await).await?;
        Ok(events.inspect(move |_| _ = &permit).boxed())
    }

    /// Passes a call's events on, and has the agent probed if the call fails.
    async fn watched(
        &self,
        id: &str,
        call: std::result::Result<TaskEvents, CallError>,
    ) -> Result<BoxStream<'static, Result<TaskEvent>>> {
        let (rechecks, id) = (self.rechecks.clone(), id.to_owned());
        let report = move |error: CallError| {
            let (rechecks, id) = (rechecks.clone(), id.clone());
            async move {
                Box::pin(rechecks.after_failed_call(&id, &error)).await;
                Error::from(error)
            }
        };
        match call {
            Ok(events) => Ok(events.or_else(move |error| report(error).map(Err)).boxed()),
            Err(error) => Err(report(error).await),
        }
    }

    /// Sends a message and waits for what comes of it, for a caller that cannot read a stream.
    pub async fn send_message(
        &self,
        principal: &Principal,
        id: &str,
        typed: ConsoleMessage,
    ) -> Result<Task> {
        add_up(self.stream_message(principal, id, typed).await?).await
    }

    /// Asks the agent how a task stands.
    pub async fn get_task(
        &self,
        principal: &Principal,
        id: &str,
        task: ConsoleTask,
    ) -> Result<Task> {
        self.call_on_task(principal, id, task, async |client, task| client.get_task(task).await)
            .await
    }

    /// Asks the agent to cancel a task.
    pub async fn cancel_task(
        &self,
        principal: &Principal,
        id: &str,
        task: ConsoleTask,
    ) -> Result<Task> {
        self.call_on_task(principal, id, task, async |client, task| client.cancel_task(task).await)
            .await
    }

    async fn call_on_task(
        &self,
        principal: &Principal,
        id: &str,
        task: ConsoleTask,
        call: impl AsyncFnOnce(Client, &str) -> std::result::Result<TaskEvents, CallError>,
    ) -> Result<Task> {
        let task_id = given_id(Some(task.task_id))?;
        let task_id =
            task_id.ok_or_else(|| Error::Invalid("Name the task in `taskId`.".to_owned()))?;
        let secrets = secrets(task.credential, task.credentials);
        let (client, _permit) = self.connect(principal, id, secrets).await?;
        add_up(self.watched(id, call(client, &task_id).await).await?).await
    }

    async fn connect(
        &self,
        principal: &Principal,
        id: &str,
        secrets: Secrets,
    ) -> Result<(Client, Share<String>)> {
        let listing = self.listings.get(principal, id).await?;
        check_callable(&listing, &secrets)?;
        let reach = Reach::following(listing.internal && principal.reach() == Reach::Internal);
        // A credential is meant for the origin that the card names, and follows no redirect from it.
        let card = match !secrets.is_empty() && listing.health.is_redirected_elsewhere() {
            true => listing.card,
            false => listing.health.usable_card(&listing.card),
        };
        // Its team's profile may name the authority of its certificate. No stored credential is sent.
        let teams = Vec::from_iter(listing.placement.team);
        let fetcher = self.fetcher.acting_for(ProfileAccess { teams, vouched_url: None });
        let client = Client::new(&fetcher, &card, reach, &secrets).await?;
        let permit = self.admit(principal, &client)?;
        Ok((client, permit))
    }
}

fn secrets(unnamed: Option<Secret>, named: Option<BTreeMap<String, Secret>>) -> Secrets {
    Secrets { unnamed: unnamed.unwrap_or_default(), named: named.unwrap_or_default() }
}

fn check_callable(listing: &Listing, secrets: &Secrets) -> Result<()> {
    // A retired agent's domain may have passed to someone else.
    if listing.state == ListingState::Retired {
        return Err(Error::Gone("This agent is retired: its card is no longer served.".to_owned()));
    }
    if listing.verdict.signature.status == SignatureStatus::Invalid && !secrets.is_empty() {
        let why = "The card's signature is invalid, so its endpoint may be an impostor's.";
        return Err(CallError::Credential(why.to_owned()).into());
    }
    Ok(())
}

fn given_id(id: Option<String>) -> Result<Option<String>> {
    if id.as_ref().is_some_and(|id| id.len() > MAX_ID_BYTES) {
        return Err(Error::Invalid(format!("The limit for an id is {MAX_ID_BYTES} bytes.")));
    }
    Ok(id.filter(|id| !id.trim().is_empty()))
}

async fn add_up(mut events: BoxStream<'static, Result<TaskEvent>>) -> Result<Task> {
    let mut task = Task::default();
    while let Some(event) = events.try_next().await? {
        task.apply(event);
    }
    Ok(task)
}

impl From<CallError> for Error {
    fn from(error: CallError) -> Self {
        match &error {
            CallError::Fetch(FetchError::NeedsCredential) => Self::Forbidden(
                "The agent is on an internal network. To call it, sign in to this registry or send \
                 the registry's own API key, with the `publish` scope. The agent's credential does \
                 not do that, and no key helps if the card is served from a public address."
                    .to_owned(),
            ),
            CallError::TaskOver(_) => Self::TaskOver(error.to_string()),
            CallError::Fetch(cause) if cause.is_refusal() => Self::Forbidden(error.to_string()),
            CallError::Fetch(cause) if cause.is_local() => Self::Unavailable(error.to_string()),
            _ => Self::Unprocessable(error.to_string()),
        }
    }
}
