//! Making and managing subscriptions.

use std::sync::Arc;
use std::time::Duration;

use serde::Deserialize;
use url::Url;
use utoipa::ToSchema;

use super::WebhookSender;
use super::feed::event_filter;
use super::messages::{Message, SubscriptionNotice};
use super::signing::new_secret;
use crate::fetch::{FetchError, Fetcher};
use crate::model::{
    Clock, Credential, DeliveryAttempt, DeliveryFormat, Destination, EventFilter, Principal, Reach,
    Scope, Subscriber, Subscription, SubscriptionState, origin_of, random_token, site_of,
};
use crate::registry::fetch_limits::FetchLimits;
use crate::registry::input::{plausible_id, require_found};
use crate::registry::ownership::suspended;
use crate::registry::{Error, Permissions, Result};
use crate::store::{NewSubscription, Store};

const MAX_URL_BYTES: usize = 2048;
/// The most subscriptions of one key or account, or of the admin token.
const KEY_QUOTA: i64 = 5000;
/// The most subscriptions of all owners on one site, which can have any number of origins.
const SITE_QUOTA: i64 = 50;
/// How long a replaced secret goes on signing beside the new one.
const ROTATION_TIME: Duration = Duration::from_secs(24 * 3600);

/// A request for a subscription.
#[derive(Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct SubscriptionRequest {
    /// It must answer a `subscription.test` event with a 2xx status.
    #[schema(example = "https://hooks.example.com/agentdex")]
    pub url: String,
    /// The ids of the agents to follow. With none, an owner token follows its origin's and a key all.
    pub agents: Option<Vec<String>>,
    /// The types of event to send. With none, all are sent.
    #[schema(value_type = Option<Vec<crate::model::EventType>>)]
    pub types: Option<Vec<String>>,
    pub format: Option<DeliveryFormat>,
}

/// Manages subscriptions for the holders of keys and owner tokens. The operator manages everyone's.
pub struct Subscriptions {
    pub(in crate::registry) store: Store,
    pub(in crate::registry) clock: Clock,
    pub(in crate::registry) permissions: Permissions,
    pub(in crate::registry) fetcher: Fetcher,
    pub(in crate::registry) sender: Arc<WebhookSender>,
    pub(in crate::registry) limits: Arc<FetchLimits>,
}

impl Subscriptions {
    /// Makes a subscription once its URL has accepted a test event, and returns it with its secret.
    pub async fn create(
        &self,
        principal: &Principal,
        request: SubscriptionRequest,
    ) -> Result<Subscription> {
        let (subscriber, owner) = (self.subscriber(principal)?, principal.owner());
        let filter = self.filter(principal, &request).await?;
        let (party, quota) = match owner {
            Some(owner) => (format!("site {}", site_of(&owner.origin)), SITE_QUOTA),
            None => (subscriber.holder(), KEY_QUOTA),
        };
        let full = || {
            let whose =
                if owner.is_some() { "the owners of one site" } else { "one key or account" };
            Error::Forbidden(format!(
                "The limit is {quota} subscriptions for {whose}. Delete one first."
            ))
        };
        if self.store.subscriptions_of_party(&party).await? >= quota {
            return Err(full());
        }
        // Claiming an internal origin took the `publish` scope.
        let reach =
            if owner.is_some_and(|it| it.internal) { Reach::Internal } else { principal.reach() };
        let (id, secret) = (format!("sub-{}", random_token(16)), new_secret());
        let destination =
            Destination { url: receiver_url(&request.url)?, reach, secrets: vec![secret.clone()] };
        let (format, created_at) = (request.format.unwrap_or_default(), self.clock.now());
        let test = Message::notice(SubscriptionNotice::Test, &id, format, created_at);
        let tested =
            self.limits.run_for(principal, Some(&destination.url), self.test(&destination, &test));
        let subscription = Subscription {
            attempts: vec![tested.await?],
            url: destination.url,
            state: SubscriptionState::Active,
            state_reason: None,
            next_attempt_at: None,
            secret: Some(secret),
            id,
            filter,
            format,
            created_at,
        };
        let owner_origin = owner.map(|owner| origin_of(&owner.origin));
        let new = NewSubscription {
            subscription: &subscription,
            subscriber: &subscriber,
            owner_origin,
            reach,
            party: &party,
            quota,
        };
        for credential in &principal.credentials {
            if let Credential::Account { account, .. } = credential {
                self.store.put_account(account).await?;
            }
        }
        if self.store.add_subscription(new).await? { Ok(subscription) } else { Err(full()) }
    }

    /// Returns a page of the principal's subscriptions, the newest first.
    pub async fn list(&self, principal: &Principal, offset: u32) -> Result<Vec<Subscription>> {
        Ok(self.store.subscriptions(self.holder(principal)?.as_deref(), offset).await?)
    }

    /// Returns one of the principal's subscriptions.
    pub async fn get(&self, principal: &Principal, id: &str) -> Result<Subscription> {
        let holder = self.holder(principal)?;
        self.store.subscription(holder.as_deref(), plausible_id(id)?).await?.ok_or(Error::NotFound)
    }

    /// Deletes a subscription, with whatever it has waiting.
    pub async fn delete(&self, principal: &Principal, id: &str) -> Result<()> {
        self.get(principal, id).await?;
        require_found(self.store.remove_subscription(id).await?)
    }

    /// Gives a subscription a new secret, and returns it with that. For a day both secrets sign.
    pub async fn rotate_secret(&self, principal: &Principal, id: &str) -> Result<Subscription> {
        let (subscription, secret) = (self.get(principal, id).await?, new_secret());
        require_found(
            self.store.replace_secret(id, &secret, self.clock.now() + ROTATION_TIME).await?,
        )?;
        Ok(Subscription { secret: Some(secret), ..subscription })
    }

    /// Has a paused or failing subscription tried again now, from the event at which it stopped.
    pub async fn resume(&self, principal: &Principal, id: &str) -> Result<Subscription> {
        let url = self.get(principal, id).await?.url;
        let resume = async { Ok(self.store.resume_subscription(id).await?) };
        self.limits.run_for(principal, Some(&url), resume).await?;
        self.get(principal, id).await
    }

    fn subscriber(&self, principal: &Principal) -> Result<Subscriber> {
        self.permissions.require_reader(principal)?;
        let mut subscriber = Subscriber::default();
        for credential in &principal.credentials {
            match credential {
                Credential::AdminToken => subscriber.is_operator = true,
                Credential::ApiKey { id, .. } => subscriber.key_id = Some(id.clone()),
                Credential::Account { account, rights } => {
                    subscriber.account = Some((account.id.clone(), rights.clone()))
                }
                Credential::OwnerToken(owner) if owner.is_suspended => {
                    return Err(suspended(owner));
                }
                Credential::OwnerToken(owner) => subscriber.owner_proof = Some(owner.proof.clone()),
            }
        }
        if subscriber == Subscriber::default() {
            return Err(Error::Unauthenticated(
                "Subscriptions take an API key, a sign-in or an owner token.".to_owned(),
            ));
        }
        Ok(subscriber)
    }

    /// Returns whose subscriptions the principal manages, or none for everyone's.
    fn holder(&self, principal: &Principal) -> Result<Option<String>> {
        let manages_all = principal.has(Scope::Admin) && principal.owner().is_none();
        Ok(Some(self.subscriber(principal)?.holder()).filter(|_| !manages_all))
    }

    async fn filter(
        &self,
        principal: &Principal,
        request: &SubscriptionRequest,
    ) -> Result<EventFilter> {
        let [agents, types] =
            [&request.agents, &request.types].map(|it| it.as_deref().unwrap_or_default());
        let (mut filter, visibility) =
            (event_filter(agents, types)?, self.permissions.visibility(principal)?);
        for id in &filter.agents {
            if self.store.state(&visibility, id).await?.is_err() {
                return Err(Error::Invalid(format!("No agent has the id `{id}`.")));
            }
        }
        if filter.agents.is_empty() {
            filter.origin = principal.owner().map(|owner| origin_of(&owner.origin));
        }
        Ok(filter)
    }

    /// Sends the test event, and refuses a URL that may not be reached or does not accept it.
    async fn test(&self, destination: &Destination, test: &Message) -> Result<DeliveryAttempt> {
        let Destination { url, reach, .. } = destination;
        self.fetcher.policy().check_url(url, *reach).map_err(refusal)?;
        if url.scheme() == "http" && !self.fetcher.is_on_allowed_network(url, *reach).await {
            let advice = "`url` must start with `https://`, unless it is on a network that the operator allows.";
            return Err(Error::Invalid(advice.to_owned()));
        }
        let sent = self.sender.send(destination, test).await;
        match (sent.error, &sent.attempt.problem) {
            (Some(error), _) if error.is_refusal() => Err(refusal(error)),
            (Some(error), _) if error.is_local() => Err(Error::Unavailable(error.to_string())),
            (_, Some(problem)) => Err(Error::Unprocessable(format!(
                "`url` must accept a `subscription.test` event with a 2xx status. {problem}"
            ))),
            (_, None) => Ok(sent.attempt),
        }
    }
}

fn receiver_url(typed: &str) -> Result<Url> {
    if typed.len() > MAX_URL_BYTES {
        return Err(Error::Invalid(format!(
            "`url` is longer than the limit of {MAX_URL_BYTES} bytes."
        )));
    }
    let url = Url::parse(typed.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let advice =
        "`url` must be a whole http or https URL, such as `https://hooks.example.com/agentdex`.";
    url.ok_or_else(|| Error::Invalid(advice.to_owned()))
}

fn refusal(error: FetchError) -> Error {
    Error::Invalid(match error {
        FetchError::NeedsCredential => {
            "`url` is on an internal network, which takes a key with the publish scope.".to_owned()
        }
        error => format!("`url` cannot be used. {error}"),
    })
}
