//! Where a security scheme puts a credential in a request.

use base64::prelude::{BASE64_STANDARD, Engine};
use url::{Url, form_urlencoded};

use super::endpoint::AgentEndpoint;
use crate::model::SecurityScheme;

/// A card chooses the name of its key's header, and must not get to redirect or frame the request.
const RESERVED_HEADERS: [&str; 11] = [
    "a2a-extensions",
    "a2a-version",
    "accept",
    "connection",
    "content-length",
    "content-type",
    "host",
    "te",
    "transfer-encoding",
    "upgrade",
    "x-a2a-extensions",
];

/// The place of a credential in a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement<'a> {
    /// The header of this name.
    Header(&'a str),
    /// The query parameter of this name.
    Query(&'a str),
    /// The cookie of this name.
    Cookie(&'a str),
    /// The `Authorization` header, after this word.
    Authorization(&'a str),
    /// The `Authorization` header, as a user name and password in base64.
    Basic,
    /// The TLS handshake.
    Certificate,
    /// A header or cookie whose name is invalid or reserved.
    Invalid,
}

impl<'a> Placement<'a> {
    /// Returns a scheme's place. A credential whose place is not given is taken for a bearer token.
    pub fn of(scheme: Option<&'a SecurityScheme>) -> Self {
        match scheme {
            Some(SecurityScheme::ApiKey { location, name, .. }) if !name.is_empty() => {
                let is_reserved = RESERVED_HEADERS.iter().any(|it| name.eq_ignore_ascii_case(it));
                match location.as_str() {
                    "query" => Self::Query(name),
                    _ if !is_name(name) => Self::Invalid,
                    "cookie" => Self::Cookie(name),
                    _ if is_reserved => Self::Invalid,
                    _ => Self::Header(name),
                }
            }
            Some(SecurityScheme::Http { scheme, .. }) => match &*scheme.to_ascii_lowercase() {
                "basic" => Self::Basic,
                "bearer" | "" => Self::Authorization("Bearer"),
                _ if scheme.split(' ').all(is_name) => Self::Authorization(scheme),
                _ => Self::Invalid,
            },
            Some(SecurityScheme::Mtls { .. }) => Self::Certificate,
            _ => Self::Authorization("Bearer"),
        }
    }

    /// Returns whether it takes a text, which the registry can pass on.
    pub fn is_typed(self) -> bool {
        !matches!(self, Self::Certificate | Self::Invalid)
    }

    /// Returns whether both fill the same header, so that a request can carry only one of them.
    pub(super) fn collides_with(self, other: Self) -> bool {
        self.header().zip(other.header()).is_some_and(|(a, b)| a.eq_ignore_ascii_case(b))
    }

    fn header(self) -> Option<&'a str> {
        match self {
            Self::Header(name) => Some(name),
            Self::Authorization(_) | Self::Basic => Some("authorization"),
            _ => None,
        }
    }

    /// Returns the rest of a secret that was pasted with this place's word, such as `Bearer`.
    pub(super) fn after_scheme(self, secret: &str) -> Option<&str> {
        let scheme = match self {
            Self::Authorization(scheme) => scheme,
            Self::Basic => "Basic",
            _ => return None,
        };
        let (word, rest) = secret.split_once(' ')?;
        word.eq_ignore_ascii_case(scheme).then(|| rest.trim_start())
    }

    /// Adds a secret to the endpoint's requests, or says why it cannot be sent.
    pub(super) fn put(
        self,
        secret: &str,
        endpoint: &mut AgentEndpoint,
    ) -> Result<(), &'static str> {
        if secret.chars().any(char::is_control) {
            return Err("It holds a line break or another control character.");
        }
        let token = self.after_scheme(secret).unwrap_or(secret);
        let (name, value) = match self {
            Self::Query(name) => {
                remove_parameter(&mut endpoint.url, name);
                endpoint.url.query_pairs_mut().append_pair(name, secret);
                return Ok(());
            }
            Self::Header(name) => (name, secret.to_owned()),
            Self::Cookie(_) if secret.contains(';') => {
                return Err("It holds a semicolon. Give the cookie's value alone.");
            }
            Self::Cookie(name) => ("cookie", format!("{name}={secret}")),
            Self::Authorization(scheme) => ("authorization", format!("{scheme} {token}")),
            Self::Basic if token.contains(':') => {
                ("authorization", format!("Basic {}", BASE64_STANDARD.encode(token)))
            }
            Self::Basic => ("authorization", format!("Basic {token}")),
            Self::Certificate => {
                return Err("The card asks for a client certificate, which cannot be passed on.");
            }
            Self::Invalid => {
                return Err("The card asks for it in a header that is invalid or reserved.");
            }
        };
        if !value.is_ascii() {
            return Err("It holds a character that is not ASCII, which a header cannot carry.");
        }
        match endpoint.headers.iter_mut().find(|(held, _)| held.eq_ignore_ascii_case(name)) {
            None => endpoint.headers.push((name.to_owned(), value)),
            Some((_, held)) if *held == value => {}
            Some((_, held)) if name == "cookie" => *held = format!("{held}; {value}"),
            Some(_) => return Err("Another one goes in the same header. Give only one of them."),
        }
        Ok(())
    }
}

/// Removes a parameter from a URL's query, and leaves the others as they are spelled.
pub(super) fn remove_parameter(url: &mut Url, name: &str) {
    let is_other = |pair: &&str| form_urlencoded::parse(pair.as_bytes()).all(|it| it.0 != name);
    let kept =
        Vec::from_iter(url.query().unwrap_or_default().split('&').filter(is_other)).join("&");
    url.set_query(Some(&*kept).filter(|kept| !kept.is_empty()));
}

/// Returns whether the text is safe as a name. `curl` reads a file for a header that starts with `@`.
fn is_name(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|it| it.is_ascii_alphanumeric() || b"-_.".contains(&it))
}
