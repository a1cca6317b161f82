//! The request that sends a message to an agent, for people to copy.

use std::time::Duration;

use serde_json::Value;
use url::Url;

use super::endpoint::{AgentEndpoint, for_sending};
use super::write::JsonShape;
use super::{Message, Operation, Part, Secret};
use crate::model::{AgentCard, Interface, Reach};

/// An HTTP POST that sends a message to an agent and waits for the whole answer.
#[derive(Clone, Debug)]
pub struct ExampleCall {
    pub interface: Interface,
    pub url: Url,
    /// All of them, the credential's included.
    pub headers: Vec<(String, String)>,
    pub body: Value,
    pub credential_header: Option<(String, String)>,
    pub credential_query: Option<(String, String)>,
    /// The header that names the extensions which the agent requires.
    pub extensions_header: Option<(String, String)>,
}

/// Builds the request that would send `text`, or `None` if no interface can be called. A secret
/// that is blank or has no place in the request adds nothing.
pub fn example_call(card: &AgentCard, text: &str, secret: &Secret) -> Option<ExampleCall> {
    let (interface, mut endpoint) = AgentEndpoint::of_card(card, Reach::Public, Duration::ZERO, 0)?;
    let sending = for_sending(endpoint.url.clone());
    let url = if sending == endpoint.url { interface.url.clone() } else { sending.into() };
    let interface = Interface { url, ..interface.clone() };
    let is_placed = !secret.is_blank() && secret.place(card, &mut endpoint).is_ok();
    let credential_header = endpoint.headers.first().cloned();
    let last_in_query = endpoint.url.query_pairs().into_owned().last();

    let message = Message { parts: vec![Part::text(text)], ..Message::default() };
    let params = JsonShape::from(endpoint.dialect).send_params(&message);
    let request =
        endpoint.request(endpoint.url_for(Operation::Send, &params), Operation::Send, &params);
    let extensions_header =
        request.headers.iter().find(|(name, _)| name.ends_with("A2A-Extensions"));
    Some(ExampleCall {
        extensions_header: extensions_header.cloned(),
        interface,
        url: request.url,
        headers: request.headers,
        body: serde_json::from_slice(&request.body?).ok()?,
        credential_query: last_in_query.filter(|_| is_placed && credential_header.is_none()),
        credential_header,
    })
}

impl ExampleCall {
    /// Returns the headers that an SDK does not add by itself.
    pub fn extra_headers(&self) -> Vec<&(String, String)> {
        self.credential_header.iter().chain(&self.extensions_header).collect()
    }
}
