//! What it takes to call an agent, in plain words: a client of the right age, and credentials.

use crate::model::{
    AgentCard, AuthKind, BINDING_GRPC, BINDING_HTTP_JSON, BINDING_JSONRPC, Listing, OAuthFlow,
    SecurityRequirement, SecurityScheme,
};
use crate::registry::console::Generation;
use crate::web::pages::facts::Fact;
use crate::web::pages::words::{Tone, clipped};

/// Each way spells out its schemes again, so their number is bounded.
const WAYS_SHOWN: usize = 8;

/// Says for each generation of client whether it can read the card and has an interface to call.
pub fn clients(listing: &Listing) -> Vec<Fact> {
    let usable = listing.health.usable_interfaces(&listing.card.supported_interfaces);
    let speaks = |generation| {
        let standard = [BINDING_JSONRPC, BINDING_HTTP_JSON, BINDING_GRPC];
        let mut interfaces =
            usable.iter().filter(|it| standard.contains(&it.protocol_binding.as_str()));
        interfaces.any(|interface| Generation::of(&interface.protocol_version) == generation)
    };
    let reads = |version: &str| listing.verdict.schema.conforms_to.iter().any(|it| it == version);
    let offers = |generation| {
        let mut declared =
            usable.iter().filter(|it| listing.card.supported_interfaces.contains(it));
        declared.any(|interface| Generation::of(&interface.protocol_version) == generation)
    };
    let support = |subject, generation, version| match (speaks(generation), reads(version)) {
        (true, _) if !offers(generation) => Fact::new(
            subject,
            Tone::Warn.says("Through the normalised card"),
            "An endpoint answers them, but not as the card describes it.",
        ),
        (true, true) => {
            Fact::new(subject, Tone::Good.says("Yes"), "The card and an interface are for them.")
        }
        (true, false) => Fact::new(
            subject,
            Tone::Warn.says("Through the normalised card"),
            "An interface is for them, but the card as served does not meet their schema.",
        ),
        (false, _) if generation == Generation::V1 && speaks(Generation::V0_3) => Fact::new(
            subject,
            Tone::Info.says("In compatibility mode"),
            "The official 1.x SDKs can speak 0.3.",
        ),
        (false, _) => {
            Fact::new(subject, Tone::Idle.says("No"), "No standard interface speaks their version.")
        }
    };
    let mut rows = vec![
        support("A2A 1.0 clients", Generation::V1, "1.0"),
        support("0.2 and 0.3 clients", Generation::V0_3, "0.3"),
    ];
    rows.extend(speaks(Generation::V0_1).then(|| support("0.1 clients", Generation::V0_1, "0.1")));
    rows
}

/// Returns the names of the card's capabilities.
pub fn capabilities(card: &AgentCard) -> Vec<&'static str> {
    let all = [
        (card.capabilities.streaming, "Streaming"),
        (card.capabilities.push_notifications, "Push notifications"),
        (card.capabilities.extended_agent_card, "Extended card"),
    ];
    all.into_iter().filter(|(has, _)| *has == Some(true)).map(|(_, name)| name).collect()
}

/// How a caller authenticates to an agent.
pub struct Authentication {
    pub summary: &'static str,
    /// Alternatives, each a list of things that are all needed.
    pub ways: Vec<Vec<NeededCredential>>,
    pub ways_left_out: usize,
}

/// One credential that a caller must have.
pub struct NeededCredential {
    /// Backticks mark code.
    pub what: String,
    /// The publisher's own words.
    pub description: String,
    pub scopes: Vec<String>,
}

impl NeededCredential {
    fn plain(what: impl Into<String>) -> Self {
        Self { what: what.into(), description: String::new(), scopes: Vec::new() }
    }
}

/// Puts the security requirements of a card into words.
pub fn authentication(listing: &Listing) -> Authentication {
    let (card, kinds) = (&listing.card, &listing.verdict.auth);
    let is_open = kinds.contains(&AuthKind::None);
    let way = |requirement: &SecurityRequirement| -> Vec<NeededCredential> {
        if requirement.schemes.is_empty() {
            return vec![NeededCredential::plain("No credentials.")];
        }
        let needs = requirement.schemes.iter().map(|(name, scopes)| {
            let unread =
                || NeededCredential::plain(format!("`{name}`, which the card does not explain."));
            let need = card.security_schemes.get(name).map_or_else(unread, need_for);
            NeededCredential { scopes: scopes.list.clone(), ..need }
        });
        needs.collect()
    };
    let mut required =
        card.security_requirements.iter().filter(|it| is_open || !it.schemes.is_empty());
    let mut ways: Vec<_> = required.by_ref().take(WAYS_SHOWN).map(way).collect();
    let summary = match (ways.len(), card.security_schemes.is_empty()) {
        _ if kinds.contains(&AuthKind::Unknown) => {
            "Unknown: what the card requires cannot be read in full. Expect to need credentials."
        }
        (0, true) if is_open => "The card asks for no authentication.",
        (0, true) => "Expect to need credentials.",
        (0, false) => {
            "The card describes these credentials, but does not require them for every call."
        }
        (1, _) => "A caller needs:",
        _ => "A caller needs any one of these:",
    };
    if ways.is_empty() {
        ways = card.security_schemes.values().map(|scheme| vec![need_for(scheme)]).collect();
    }
    Authentication { summary, ways, ways_left_out: required.count() }
}

fn need_for(scheme: &SecurityScheme) -> NeededCredential {
    let (what, description) = match scheme {
        SecurityScheme::ApiKey { name, description, .. } if name.is_empty() => {
            ("An API key. The card does not say where it goes.".to_owned(), description)
        }
        SecurityScheme::ApiKey { location, name, description } => {
            let place = if location == "query" { "query parameter" } else { location };
            (format!("An API key in the `{name}` {place}."), description)
        }
        SecurityScheme::Http { scheme, description, .. } => {
            let what = match scheme.to_ascii_lowercase().as_str() {
                "bearer" => "A bearer token".to_owned(),
                "basic" => "A user name and password".to_owned(),
                _ => format!("`{scheme}` credentials"),
            };
            (format!("{what} in the `Authorization` header."), description)
        }
        SecurityScheme::OAuth2 { flows, description, .. } => {
            let flows: String =
                flows.iter().map(|(name, flow)| flow_sentence(name, flow)).collect();
            (format!("An OAuth 2 access token.{flows}"), description)
        }
        SecurityScheme::OpenId { open_id_connect_url: url, description } => {
            (format!("An OpenID Connect token{}.", from(url)), description)
        }
        SecurityScheme::Mtls { description } => {
            ("A client certificate (mutual TLS).".to_owned(), description)
        }
    };
    // Many requirements can name one scheme, and each repeats it.
    let description = clipped(description, 600).into_owned();
    NeededCredential { description, ..NeededCredential::plain(clipped(&what, 1000)) }
}

fn flow_sentence(name: &str, flow: &OAuthFlow) -> String {
    let how = match name {
        "clientCredentials" => "A program gets one with its client id and secret",
        "deviceCode" => "A person gets one by entering a device code",
        "password" => "A person gets one with their password",
        _ => "A person gets one by signing in",
    };
    let url =
        if flow.authorization_url.is_empty() { &flow.token_url } else { &flow.authorization_url };
    format!(" {how}{}.", from(url))
}

fn from(url: &str) -> String {
    if url.is_empty() { String::new() } else { format!(", at `{url}`") }
}
