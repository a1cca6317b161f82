//! Putting a probe's question to a JSON-RPC or HTTP+JSON interface, and following its redirects.

use std::time::Duration;

use serde_json::json;
use url::Url;

use super::reply::{MAX_ANSWER_BYTES, Question, Reply};
use crate::a2a::endpoint::{AgentEndpoint, for_sending};
use crate::a2a::{Binding, Operation, new_id};
use crate::fetch::{FetchError, Fetcher};
use crate::model::{Interface, Reach};

const MAX_REDIRECTS: usize = 3;
const MAX_URL_BYTES: usize = 2048;

/// Asks one question. If redirects led to the answer, the reply has the interface's URL there.
pub(super) async fn ask(
    fetcher: &Fetcher,
    interface: &Interface,
    question: Question,
    reach: Reach,
    timeout: Duration,
) -> Result<Reply, FetchError> {
    let mut endpoint = AgentEndpoint::new(interface, reach, timeout, MAX_ANSWER_BYTES)
        .ok_or(FetchError::Scheme)?;
    let task_id = new_id();
    let takes_only_streams = for_sending(endpoint.url.clone()) != endpoint.url;
    let send = if takes_only_streams { Operation::Stream } else { Operation::Send };
    let (operation, params) = match question {
        Question::MissingTask => (Operation::GetTask, json!({"id": task_id})),
        // A missing or null message is an empty one to protobuf, and a2a-sdk 0.3 would run it.
        Question::InvalidSend => (send, json!({"message": 0})),
    };
    let first = endpoint.url_for(operation, &params);
    let (mut url, mut redirects) = (first.clone(), 0);
    let (bare, mut sender) = (fetcher.without_credential(), fetcher);
    loop {
        let mut answer = sender.send(endpoint.request(url.clone(), operation, &params)).await?;
        let (status, latency) = (answer.status(), answer.elapsed());
        let location = answer.header("location").filter(|_| (300..400).contains(&status));
        if location.is_some() && sender.credential_for(&url).is_some() {
            // A stored credential follows no redirect, and where it would have led is not for everyone.
            (sender, endpoint.timeout) = (&bare, endpoint.timeout.saturating_sub(latency));
            continue;
        }
        let next = location.and_then(|location| redirect_target(&url, location));
        let leads_to_login = next.as_ref().is_some_and(is_login) && !is_login(&first);
        let is_followed = status != 303 && redirects < MAX_REDIRECTS && !leads_to_login;
        if let Some(next) = next.as_ref().filter(|_| is_followed) {
            // Once a public host has had a say, nothing leads inside.
            endpoint.reach = if answer.is_internal() { endpoint.reach } else { Reach::Public };
            let is_downgrade = url.scheme() == "https" && next.scheme() != "https";
            if !is_downgrade && fetcher.policy().check_url(next, endpoint.reach).is_ok() {
                (url, redirects, sender) = (next.clone(), redirects + 1, &bare);
                endpoint.timeout = endpoint.timeout.saturating_sub(latency);
                continue;
            }
        }
        let body = match answer.body().await {
            Err(FetchError::TooLarge(_) | FetchError::Coding(_) | FetchError::EchoedCredential) => {
                Default::default()
            }
            body => body?,
        };
        let has_header = |name: &str| answer.header(name).is_some();
        let reply = Reply::read(endpoint.dialect.binding, status, has_header, &body, &task_id);
        let reached = (url != first).then(|| match endpoint.dialect.binding {
            Binding::JsonRpc => url,
            Binding::Rest => base_of(url, &first, &endpoint.url),
        });
        return Ok(Reply { latency, leads_to_login, redirect: next.or(reached), ..reply });
    }
}

/// Returns whether a URL seems to be where people sign in. Callers must never be sent there.
fn is_login(url: &Url) -> bool {
    let names = ["login", "signin", "sign_in", "authorize", "oauth2", "openid-connect", "sso"];
    url.path().split('/').any(|part| names.iter().any(|name| part.eq_ignore_ascii_case(name)))
}

fn redirect_target(from: &Url, location: &str) -> Option<Url> {
    let mut next = from.join(location).ok().filter(|next| next.as_str().len() <= MAX_URL_BYTES)?;
    next.set_fragment(None);
    // A framework behind a proxy that ends TLS names its own host with plain HTTP.
    if from.scheme() == "https" && next.host() == from.host() && next.port() == from.port() {
        next.set_scheme("https").ok()?;
    }
    Some(next)
}

/// Returns a URL without the operation's path, which made `first` out of `base`.
fn base_of(mut url: Url, first: &Url, base: &Url) -> Url {
    let operation =
        first.path().strip_prefix(base.path().trim_end_matches('/')).unwrap_or_default();
    if let Some(path) = url.path().trim_end_matches('/').strip_suffix(operation).map(str::to_owned)
    {
        url.set_path(&path);
    }
    url
}
