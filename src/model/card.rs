//! The normalised agent card: the A2A 1.0 shape, whatever was served.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::format::RawObject;
use super::word_enum;

/// The name of the JSON-RPC binding.
pub const BINDING_JSONRPC: &str = "JSONRPC";
/// The name of the HTTP+JSON binding.
pub const BINDING_HTTP_JSON: &str = "HTTP+JSON";
/// The name of the gRPC binding.
pub const BINDING_GRPC: &str = "GRPC";

/// An agent card in the A2A 1.0 shape. All of its text is the publisher's, and untrusted.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct AgentCard {
    pub name: String,
    /// Another name that the card gives itself, by which it is found too. It is no part of A2A.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub display_name: Option<String>,
    pub description: String,
    pub version: String,
    /// Usable endpoints, the preferred one first.
    pub supported_interfaces: Vec<Interface>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub provider: Option<Provider>,
    /// Always an `http` or `https` URL.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub documentation_url: Option<String>,
    /// Always an `http` or `https` URL.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub icon_url: Option<String>,
    pub capabilities: Capabilities,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub security_schemes: BTreeMap<String, SecurityScheme>,
    /// Alternatives: a caller meets any one of them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub security_requirements: Vec<SecurityRequirement>,
    pub default_input_modes: Vec<String>,
    pub default_output_modes: Vec<String>,
    pub skills: Vec<Skill>,
}

/// One endpoint of an agent, with the binding and version that it speaks.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Interface {
    /// An absolute URL; for gRPC it may be `host:port`.
    pub url: String,
    /// `JSONRPC`, `HTTP+JSON`, `GRPC`, or the publisher's own word.
    pub protocol_binding: String,
    /// Major and minor, such as `0.3` or `1.0`.
    pub protocol_version: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tenant: Option<String>,
}

/// Self-declared: nothing ties the organisation to the card.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Provider {
    pub organization: String,
    /// Empty, or an `http` or `https` URL.
    pub url: String,
}

/// The optional parts of A2A that an agent supports.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Capabilities {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub streaming: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub push_notifications: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extended_agent_card: Option<bool>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub extensions: Vec<Extension>,
}

/// An extension of A2A that an agent supports.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Extension {
    pub uri: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub description: String,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub required: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    pub params: Option<RawObject>,
}

/// One thing that an agent can do.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Skill {
    /// Not empty, and unique within the card.
    pub id: String,
    pub name: String,
    pub description: String,
    pub tags: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub examples: Vec<String>,
    /// Empty means the card's default modes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub input_modes: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub output_modes: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub security_requirements: Vec<SecurityRequirement>,
}

/// Schemes that must all be met, each with its scopes. With no scheme it admits anyone.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct SecurityRequirement {
    pub schemes: BTreeMap<String, Scopes>,
}

/// The scopes that a requirement asks of one scheme.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Scopes {
    pub list: Vec<String>,
}

/// A way in which a caller can authenticate to an agent.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub enum SecurityScheme {
    #[serde(rename = "apiKeySecurityScheme")]
    ApiKey {
        #[serde(default, skip_serializing_if = "String::is_empty")]
        description: String,
        /// `header`, `query` or `cookie`.
        location: String,
        name: String,
    },
    #[serde(rename = "httpAuthSecurityScheme", rename_all = "camelCase")]
    Http {
        #[serde(default, skip_serializing_if = "String::is_empty")]
        description: String,
        scheme: String,
        #[serde(default, skip_serializing_if = "String::is_empty")]
        bearer_format: String,
    },
    #[serde(rename = "oauth2SecurityScheme", rename_all = "camelCase")]
    OAuth2 {
        #[serde(default, skip_serializing_if = "String::is_empty")]
        description: String,
        /// Keyed by `authorizationCode`, `clientCredentials`, `deviceCode`, `implicit` or `password`.
        flows: BTreeMap<String, OAuthFlow>,
        #[serde(default, skip_serializing_if = "String::is_empty")]
        oauth2_metadata_url: String,
    },
    #[serde(rename = "openIdConnectSecurityScheme", rename_all = "camelCase")]
    OpenId {
        #[serde(default, skip_serializing_if = "String::is_empty")]
        description: String,
        open_id_connect_url: String,
    },
    #[serde(rename = "mtlsSecurityScheme")]
    Mtls {
        #[serde(default, skip_serializing_if = "String::is_empty")]
        description: String,
    },
}

/// The URLs and scopes of one OAuth 2 flow.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct OAuthFlow {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub authorization_url: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub device_authorization_url: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub token_url: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub refresh_url: String,
    pub scopes: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub pkce_required: bool,
}

word_enum! {
    /// A way to authenticate. A requirement that cannot be read is `unknown`, never `none`.
    pub enum AuthKind { None, ApiKey, Http, Oauth2, Openid, Mtls, Unknown }
}

impl SecurityScheme {
    /// Returns the kind of authentication that it is.
    pub fn kind(&self) -> AuthKind {
        match self {
            Self::ApiKey { .. } => AuthKind::ApiKey,
            Self::Http { .. } => AuthKind::Http,
            Self::OAuth2 { .. } => AuthKind::Oauth2,
            Self::OpenId { .. } => AuthKind::Openid,
            Self::Mtls { .. } => AuthKind::Mtls,
        }
    }
}
