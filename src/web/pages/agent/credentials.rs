//! The credentials that an agent takes, in plain words. Backticks mark code.

use crate::model::{AuthKind, Listing, OAuthFlow, SecurityScheme, Skill, as_code};
use crate::registry::console::{
    Alternative, Placement, RequiredCredential, alternatives, named_credentials,
};
use crate::web::pages::words::clipped;

/// Each way spells out its schemes again, so their number is bounded.
pub const WAYS_SHOWN: usize = 8;
/// The most ways, and credentials of each, that one sentence names.
const IN_A_SENTENCE: usize = 3;

/// How a caller authenticates to an agent.
pub struct Authentication {
    pub summary: &'static str,
    /// Alternatives, each a list of things that are all needed.
    pub ways: Vec<Vec<CredentialText>>,
    pub ways_left_out: usize,
}

/// One credential in full: what it is, where it goes, and where to get it.
#[derive(Default)]
pub struct CredentialText {
    pub what: String,
    /// The publisher's own words.
    pub description: String,
    pub scopes: Vec<String>,
    /// It is sent in base64, and not as it is typed.
    pub is_encoded: bool,
}

/// Puts the security requirements of a card into words.
pub fn authentication(listing: &Listing) -> Authentication {
    let (card, kinds) = (&listing.card, &listing.verdict.auth);
    let is_required = !card.security_requirements.is_empty();
    let all = match is_required {
        true => alternatives(listing, None),
        false => named_credentials(card).into_iter().map(|credential| vec![credential]).collect(),
    };
    let summary = match (is_required, all.len()) {
        _ if kinds.contains(&AuthKind::Unknown) => {
            "Unknown: what the card requires cannot be read in full. Expect to need credentials."
        }
        (false, 0) if kinds.contains(&AuthKind::None) => "The card asks for no authentication.",
        (false, 0) => "Expect to need credentials.",
        (false, _) => {
            "The card describes these credentials, but does not require them for every call."
        }
        (true, 1) => "A caller needs:",
        (true, _) => "A caller needs any one of these:",
    };
    let way = |alternative: &Alternative| match alternative.is_empty() {
        true => vec![CredentialText { what: "No credentials.".to_owned(), ..Default::default() }],
        false => alternative.iter().map(in_full).collect(),
    };
    let ways = all.iter().take(WAYS_SHOWN).map(way).collect();
    Authentication { summary, ways, ways_left_out: all.len().saturating_sub(WAYS_SHOWN) }
}

/// Says what a skill needs, if it has a requirement of its own.
pub fn of_skill(listing: &Listing, skill: &Skill) -> Option<String> {
    (!skill.security_requirements.is_empty()).then(|| any_of(&alternatives(listing, Some(skill))))
}

/// Names alternatives, as in "a bearer token, or a user name and password".
pub fn any_of(alternatives: &[Alternative]) -> String {
    joined(alternatives, |alternative| all_of(alternative), ", or ")
}

/// Names credentials that are needed together.
pub fn all_of(credentials: &[RequiredCredential]) -> String {
    match credentials {
        [] => "no credential".to_owned(),
        _ => joined(credentials, in_short, " and "),
    }
}

fn joined<T>(all: &[T], name: impl Fn(&T) -> String, joint: &str) -> String {
    let more = all.len().checked_sub(IN_A_SENTENCE).filter(|more| *more > 0);
    let names = all.iter().take(IN_A_SENTENCE).map(name);
    Vec::from_iter(names.chain(more.map(|more| format!("{more} more")))).join(joint)
}

fn in_short(credential: &RequiredCredential) -> String {
    let kind = match (credential.scheme, credential.placement()) {
        (None, _) => "a credential",
        (_, Placement::Basic) => "a user name with its password",
        (_, Placement::Certificate) => "a client certificate",
        (Some(SecurityScheme::ApiKey { .. }), _) => "an API key",
        (Some(SecurityScheme::OAuth2 { .. }), _) => "an OAuth 2 token",
        (Some(SecurityScheme::OpenId { .. }), _) => "an OpenID Connect token",
        (_, Placement::Authorization("Bearer")) => "a bearer token",
        _ => "an HTTP credential",
    };
    // A card may have several of one kind, and only their names and scopes tell them apart.
    let scopes = match credential.scopes {
        [] => String::new(),
        scopes => format!(", for {}", code(&scopes.join(" "))),
    };
    match credential.name {
        "" => kind.to_owned(),
        name => format!("{kind} ({}{scopes})", code(name)),
    }
}

/// Returns the label of the field in which a credential is typed.
pub fn label(credential: &RequiredCredential) -> &'static str {
    match (credential.scheme, credential.placement()) {
        (_, Placement::Basic) => "User name and password",
        (Some(SecurityScheme::ApiKey { .. }), _) => "API key",
        (Some(_), Placement::Authorization("Bearer")) => "Token",
        _ => "Credential",
    }
}

/// Describes a credential in full.
pub fn in_full(credential: &RequiredCredential) -> CredentialText {
    let (what, description) = match credential.scheme {
        Some(scheme) => explained(scheme),
        None if credential.name.is_empty() => ("A credential that the card omits.".to_owned(), ""),
        None => (format!("{}, which the card does not explain.", code(credential.name)), ""),
    };
    let guess = if credential.is_explained() { "" } else { " Try it as a bearer token." };
    // Many requirements can name one scheme, and each repeats it.
    CredentialText {
        what: format!("{}{guess}", clipped(&what, 1000)),
        description: clipped(description, 600).into_owned(),
        scopes: credential.scopes.to_vec(),
        is_encoded: credential.placement() == Placement::Basic,
    }
}

fn explained(scheme: &SecurityScheme) -> (String, &str) {
    match scheme {
        SecurityScheme::ApiKey { name, description, .. } if name.is_empty() => {
            ("An API key. The card does not say where it goes.".to_owned(), description)
        }
        SecurityScheme::ApiKey { location, name, description } => {
            let place = match location.as_str() {
                "query" => "query parameter",
                "cookie" => "cookie",
                _ => "header",
            };
            (format!("An API key in the {} {place}.", code(name)), description)
        }
        SecurityScheme::Http { scheme: word, description, .. } => {
            let what = match Placement::of(Some(scheme)) {
                Placement::Authorization("Bearer") => "A bearer token".to_owned(),
                Placement::Basic => {
                    "A user name and password, as `user:password` in base64,".into()
                }
                _ => format!("{} credentials", code(word)),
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
    }
}

fn code(word: &str) -> String {
    as_code(&clipped(word, 60))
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
    if url.is_empty() {
        String::new()
    } else {
        format!(", at {}", as_code(&url.replace('`', "%60")))
    }
}
