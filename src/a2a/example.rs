//! The request that sends a message to an agent, for people to copy.

use serde_json::Value;
use url::Url;

use super::endpoint::for_sending;
use super::placement::remove_parameter;
use super::write::JsonShape;
use super::{Binding, CallPlan, Message, Operation, Part, Placement, RequiredCredential};
use crate::model::{Interface, SecurityScheme};

/// An HTTP POST that sends a message to an agent and waits for the whole answer.
#[derive(Clone, Debug)]
pub struct ExampleCall {
    /// What an SDK is given. Its URL has no query if `sdk_query` does.
    pub interface: Interface,
    /// The parameters to add to each request of an SDK's, the keys included.
    pub sdk_query: Vec<(String, String)>,
    /// It lacks the keys that go in the query, which each tool encodes in its own way.
    pub url: Url,
    /// All of them but Basic's, which each tool encodes in its own way.
    pub headers: Vec<(String, String)>,
    /// The headers that an SDK does not add by itself: credentials and extensions.
    pub extra_headers: Vec<(String, String)>,
    /// The keys that go in the query.
    pub extra_query: Vec<(String, String)>,
    /// A user name and a password, for Basic.
    pub login: Option<[&'static str; 2]>,
    /// The files of a client certificate and its private key, for mutual TLS.
    pub certificate: Option<[&'static str; 2]>,
    pub body: Value,
    /// What stands for each credential, in their order. One that has no place in the request has none.
    pub placeholders: Vec<Vec<String>>,
}

const LOGIN: [&str; 2] = ["YOUR_USER", "YOUR_PASSWORD"];
const CERTIFICATE: [&str; 2] = ["YOUR_CERTIFICATE_FILE", "YOUR_PRIVATE_KEY_FILE"];

impl CallPlan<'_> {
    /// Builds the request that would send `text` with these credentials.
    pub fn example(&self, text: &str, credentials: &[RequiredCredential]) -> ExampleCall {
        let mut endpoint = self.endpoint.clone();
        let (mut login, mut certificate, mut extra_query) = (None, None, Vec::new());
        let mut placed: Vec<(Placement, Vec<String>)> = Vec::new();
        for (credential, word) in credentials.iter().zip(placeholders(credentials)) {
            let placement = credential.placement();
            let same = placed.iter().find(|(other, _)| *other == placement);
            let words = match (placement, same) {
                (_, Some((_, words))) => words.clone(),
                _ if placed.iter().any(|(other, _)| other.collides_with(placement)) => Vec::new(),
                (Placement::Basic, _) => login.insert(LOGIN).map(str::to_owned).into(),
                (Placement::Certificate, _) => {
                    certificate.insert(CERTIFICATE).map(str::to_owned).into()
                }
                _ => {
                    if let Placement::Query(name) = placement {
                        extra_query.push((name.to_owned(), word.clone()));
                    }
                    Vec::from_iter(placement.put(&word, &mut endpoint).ok().map(|()| word))
                }
            };
            placed.push((placement, words));
        }

        let message = Message { parts: vec![Part::text(text)], ..Message::default() };
        let params = JsonShape::from(endpoint.dialect).send_params(&message);
        let url = endpoint.url_for(Operation::Send, &params);
        let mut request = endpoint.request(url, Operation::Send, &params);
        // SDKs append an operation's path to the text of the URL, and httpx replaces its query.
        let is_query_apart = endpoint.dialect.binding == Binding::Rest || !extra_query.is_empty();
        let sdk_query = request.url.query_pairs().into_owned().filter(|_| is_query_apart).collect();
        for (name, _) in &extra_query {
            remove_parameter(&mut request.url, name);
        }
        let mut extra_headers = endpoint.headers.clone();
        extra_headers.extend(endpoint.extensions_header());
        ExampleCall {
            interface: self.sending_interface(is_query_apart),
            sdk_query,
            url: request.url,
            headers: request.headers,
            extra_headers,
            extra_query,
            login,
            certificate,
            body: serde_json::from_slice(&request.body.unwrap_or_default()).unwrap_or_default(),
            placeholders: placed.into_iter().map(|(_, words)| words).collect(),
        }
    }

    fn sending_interface(&self, is_query_apart: bool) -> Interface {
        let mut sending = for_sending(self.endpoint.url.clone());
        if is_query_apart {
            sending.set_query(None);
            sending.set_fragment(None);
        }
        match sending == self.endpoint.url {
            true => self.interface.clone(),
            false => Interface { url: sending.into(), ..self.interface.clone() },
        }
    }
}

/// Returns a distinct word for each credential. Those of one kind are numbered.
fn placeholders(credentials: &[RequiredCredential]) -> Vec<String> {
    let kind = |credential: &RequiredCredential| match (credential.placement(), credential.scheme) {
        _ if credentials.len() == 1 => "YOUR_CREDENTIAL",
        (Placement::Basic | Placement::Certificate | Placement::Invalid, _) => "",
        (_, Some(SecurityScheme::ApiKey { .. })) => "YOUR_API_KEY",
        _ => "YOUR_TOKEN",
    };
    let kinds: Vec<&str> = credentials.iter().map(kind).collect();
    let count = |kinds: &[&str], kind: &str| kinds.iter().filter(|it| **it == kind).count();
    let word = |(at, kind): (usize, &&str)| match count(&kinds, kind) {
        1 => (*kind).to_owned(),
        _ => format!("{kind}_{}", count(&kinds[..=at], kind)),
    };
    kinds.iter().enumerate().map(word).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::{AgentCard, Listing};

    #[test]
    fn every_set_of_credentials_is_in_the_request_or_said_to_be_left_out() {
        let key =
            |location, name| json!({"apiKeySecurityScheme": {"location": location, "name": name}});
        let http = |scheme| json!({"httpAuthSecurityScheme": {"scheme": scheme}});
        let schemes = [
            ("a", key("header", "X-Key")),
            ("b", key("query", "key")),
            ("c", key("cookie", "one")),
            ("d", key("cookie", "two")),
            ("basic", http("Basic")),
            ("bearer", http("bearer")),
            ("host", key("header", "Host")),
            ("tls", json!({"mtlsSecurityScheme": {}})),
        ]
        .map(|(name, scheme)| (name, serde_json::from_value::<SecurityScheme>(scheme).unwrap()));
        let interface = json!([{"url": "https://a.test/", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}]);
        let supported_interfaces = serde_json::from_value(interface).unwrap();
        let card = AgentCard { supported_interfaces, ..AgentCard::default() };
        let listing = Listing { card, ..Listing::default() };
        let plan = CallPlan::new(&listing, None).unwrap();

        for set in 0..1 << schemes.len() {
            let chosen = schemes.iter().enumerate().filter(|(at, _)| set >> at & 1 == 1);
            let credentials = Vec::from_iter(chosen.map(|(_, (name, scheme))| {
                RequiredCredential { name, scheme: Some(scheme), scopes: &[] }
            }));
            let call = plan.example("Hi", &credentials);
            let request = format!(
                "{} {:?}",
                call.url,
                (&call.headers, &call.extra_query, call.login, call.certificate)
            );
            let words = call.placeholders.concat();
            assert_eq!(request.matches("YOUR_").count(), words.len(), "{request}");
            assert!(words.iter().all(|word| request.matches(word).count() == 1), "{request}");
            for (credential, words) in credentials.iter().zip(&call.placeholders) {
                let is_taken = credential.name == "bearer" && call.login.is_some();
                assert_eq!(words.is_empty(), is_taken || credential.name == "host", "{request}");
            }
        }
    }
}
