//! One security scheme, in the flat 0.3 form, the 1.0 wrapper or the JS SDK's in-memory form.

use std::collections::BTreeMap;

use super::findings::Findings;
use super::node::{Node, folded, label};
use super::schema::report_misspelling;
use crate::model::format::Pointer;
use crate::model::format::members::{FLOWS, SCHEME_KINDS};
use crate::model::{AuthKind, OAuthFlow, SecurityScheme};

/// What a scheme turns out to be.
#[derive(Clone, Debug, PartialEq)]
pub enum Reading {
    Scheme(SecurityScheme),
    /// It says that no authentication is needed.
    Open,
    Unreadable,
}

/// Reads one security scheme. The signed form wins; an unsigned one is read only where nothing
/// signed can be.
pub fn read(scheme: Node, place: &Pointer, findings: &mut Findings) -> Reading {
    let served = scheme.as_served();
    if served.get("in_").exists() {
        report_misspelling("in_", "in", place, findings);
    }
    if served.get("scheme").get("$case").exists() {
        let message = "This is the JS SDK's in-memory form, which other clients cannot read. Serve \
            `AgentCard.toJSON(card)`.";
        findings.warn("scheme-not-serialised", place, message);
    }
    let (wrapped_form, flat_form) = (wrapped(served), flat(served));
    if let (Some(one), Reading::Scheme(other)) = (&wrapped_form, &flat_form)
        && essentials(one) != essentials(other)
    {
        let message = "The 0.3 and 1.0 forms of this scheme differ, and clients may read either. \
            Make them agree.";
        findings.warn("contradicting-copy", place, message);
    }
    let signed = wrapped(scheme).map_or_else(|| flat(scheme), Reading::Scheme);
    match (signed, wrapped_form, flat_form) {
        (Reading::Unreadable, Some(unsigned), _)
        | (Reading::Unreadable, None, Reading::Scheme(unsigned)) => Reading::Scheme(unsigned),
        // In particular, an unsigned scheme cannot say that a signed requirement asks for nothing.
        (signed, ..) => signed,
    }
}

/// The alternative called `name`, as `{name: …}` or as `{holder: {"$case": name, "value": …}}`.
fn alternative<'j>(node: Node<'j>, holder: &'j str, name: &'j str) -> Option<Node<'j>> {
    let case = node.get(holder);
    match case.get("$case").text() == name {
        true => Some(case.get("value")),
        false => Some(node.get(name)).filter(|inner| inner.trusted.is_object()),
    }
}

fn wrapped(scheme: Node) -> Option<SecurityScheme> {
    SCHEME_KINDS.iter().find_map(|kind| {
        let inner = alternative(scheme, "scheme", kind.wrapper.name)?;
        build(kind_named(kind.type_name), inner, "")
    })
}

fn flat(scheme: Node) -> Reading {
    let has = |name| scheme.get(name).is_trusted();
    let word = scheme.text_or_member(&["type", "scheme"]);
    let kind = match word {
        "" if has("flows") => AuthKind::Oauth2,
        "" if has("openIdConnectUrl") => AuthKind::Openid,
        "" if has("in") || has("location") => AuthKind::ApiKey,
        _ => kind_named(word),
    };
    match build(kind, scheme, word) {
        Some(scheme) => Reading::Scheme(scheme),
        None if kind == AuthKind::None => Reading::Open,
        None => Reading::Unreadable,
    }
}

/// Returns the kind that publishers mean by a word such as `Bearer`, `api_key` or `public`.
pub fn kind_named(word: &str) -> AuthKind {
    match folded(word).as_str() {
        "none" | "public" | "anonymous" | "noauth" | "open" => AuthKind::None,
        "apikey" | "xapikey" | "apikeyauth" => AuthKind::ApiKey,
        "http" | "bearer" | "bearertoken" | "bearerauth" | "jwt" | "basic" | "basicauth"
        | "digest" => AuthKind::Http,
        "oauth2" | "oauth" | "oauth20" | "oauth21" => AuthKind::Oauth2,
        "openidconnect" | "openid" | "oidc" => AuthKind::Openid,
        "mutualtls" | "mtls" => AuthKind::Mtls,
        _ => AuthKind::Unknown,
    }
}

/// Builds a scheme of a known kind. `word` is what named the kind, which for HTTP may also name the
/// scheme.
pub fn build(kind: AuthKind, node: Node, word: &str) -> Option<SecurityScheme> {
    let text = |name| node.get(name).text().to_owned();
    let description = text("description");
    Some(match kind {
        AuthKind::None | AuthKind::Unknown => return None,
        AuthKind::ApiKey => SecurityScheme::ApiKey {
            description,
            location: label(node.first_of(&["location", "in", "in_"]).text()).to_ascii_lowercase(),
            name: label(node.first_of(&["name", "header", "headerName", "apiKeyHeader"]).text()),
        },
        AuthKind::Http => SecurityScheme::Http {
            description,
            scheme: match (text("scheme"), folded(word).as_str()) {
                (scheme, _) if !scheme.is_empty() => scheme,
                (_, "basic" | "basicauth") => "Basic".to_owned(),
                (_, "digest") => "Digest".to_owned(),
                (scheme, "" | "http") => scheme,
                _ => "Bearer".to_owned(),
            },
            bearer_format: text("bearerFormat"),
        },
        AuthKind::Oauth2 => SecurityScheme::OAuth2 {
            description,
            flows: flows(node.get("flows")),
            oauth2_metadata_url: text("oauth2MetadataUrl"),
        },
        AuthKind::Openid => {
            SecurityScheme::OpenId { description, open_id_connect_url: text("openIdConnectUrl") }
        }
        AuthKind::Mtls => SecurityScheme::Mtls { description },
    })
}

fn flows(flows: Node) -> BTreeMap<String, OAuthFlow> {
    let found = FLOWS.members.iter().filter_map(|member| {
        let flow = alternative(flows, "flow", member.name)?;
        let text = |name| flow.get(name).text().to_owned();
        let scopes = flow.get("scopes");
        // Signers drop a scope with an empty description, so the names come from what is served.
        let described = scopes.members().map(|scope| (scope.name, scope.text()));
        let scopes = described.chain(scopes.texts().map(|name| (name, "")));
        let flow = OAuthFlow {
            authorization_url: text("authorizationUrl"),
            device_authorization_url: text("deviceAuthorizationUrl"),
            token_url: text("tokenUrl"),
            refresh_url: text("refreshUrl"),
            scopes: scopes.map(|(name, about)| (name.to_owned(), about.to_owned())).collect(),
            pkce_required: flow.get("pkceRequired").flag().unwrap_or(false),
        };
        Some((member.name.to_owned(), flow))
    });
    found.collect()
}

/// A scheme without what 0.3 cannot express.
fn essentials(scheme: &SecurityScheme) -> SecurityScheme {
    let mut scheme = scheme.clone();
    if let SecurityScheme::OAuth2 { flows, .. } = &mut scheme {
        flows.remove("deviceCode");
        flows.values_mut().for_each(|flow| flow.pkce_required = false);
    }
    scheme
}
