//! The members of an agent card in every version of A2A. The schema check and the signature
//! profiles both walk this table.

use std::ops::{BitAnd, BitOr};

use super::Json;

/// A set of protocol versions, as of 0.1.0, 0.2.6, 0.3.0 and 1.0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Versions(u8);

/// No version.
pub const NONE: Versions = Versions(0);
const V0_1: Versions = Versions(0b0001);
const V0_2: Versions = Versions(0b0010);
/// A2A 0.3.
pub const V0_3: Versions = Versions(0b0100);
/// A2A 1.0.
pub const V1_0: Versions = Versions(0b1000);
/// Every version before 1.0.
pub const V0_X: Versions = Versions(0b0111);
/// Every version.
pub const ALL: Versions = Versions(0b1111);
const V0_2_AND_3: Versions = Versions(0b0110);
const SINCE_0_2: Versions = Versions(0b1110);
const SINCE_0_3: Versions = Versions(0b1100);

/// Each version with its name, the oldest first.
pub const VERSION_NAMES: [(Versions, &str); 4] =
    [(V0_1, "0.1"), (V0_2, "0.2"), (V0_3, "0.3"), (V1_0, "1.0")];

impl Versions {
    /// Returns whether it holds any of these versions.
    pub fn has(self, any_of: Self) -> bool {
        self & any_of != NONE
    }

    /// Returns the set without these versions.
    pub fn without(self, others: Self) -> Self {
        Self(self.0 & !others.0)
    }

    /// Returns the names of its versions, the oldest first.
    pub fn names(self) -> impl Iterator<Item = &'static str> {
        VERSION_NAMES.into_iter().filter(move |(one, _)| self.has(*one)).map(|(_, name)| name)
    }
}

impl BitAnd for Versions {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl BitOr for Versions {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// What a member's value must be.
#[derive(Clone, Copy, Debug)]
pub enum Shape {
    Text,
    /// One of a few words.
    Word(&'static [&'static str]),
    Flag,
    /// An object with any content.
    Free,
    List(&'static Shape),
    Map(&'static Shape),
    Object(&'static Record),
    /// Chosen by `type` before 1.0, and by a wrapping member since: see [`SCHEME_KINDS`].
    Scheme,
}

/// An object with known members.
#[derive(Debug)]
pub struct Record {
    /// What messages and finding codes call it.
    pub noun: &'static str,
    pub members: &'static [Member],
    /// 1.0 allows only one of the members.
    pub one_of: bool,
}

/// One member of a record, with the versions that know it and those that require it.
#[derive(Debug)]
pub struct Member {
    pub name: &'static str,
    pub shape: Shape,
    pub known: Versions,
    pub required: Versions,
    /// In 1.0 the default value differs from absence, so it is signed.
    pub presence_counts: bool,
}

impl Record {
    /// Returns the member of that name.
    pub fn member(&self, name: &str) -> Option<&Member> {
        self.members.iter().find(|member| member.name == name)
    }
}

/// Returns whether `served` is `name` as protobuf spells it, such as `icon_url` for `iconUrl`.
pub fn is_snake_case_of(served: &str, name: &str) -> bool {
    let snake_case = name.bytes().flat_map(|byte| {
        let underscore = byte.is_ascii_uppercase().then_some(b'_');
        underscore.into_iter().chain([byte.to_ascii_lowercase()])
    });
    served.len() > name.len() && served.bytes().eq(snake_case)
}

const fn record(noun: &'static str, members: &'static [Member]) -> Record {
    Record { noun, members, one_of: false }
}

const fn member(name: &'static str, shape: Shape, known: Versions, required: Versions) -> Member {
    Member { name, shape, known, required, presence_counts: false }
}

const fn optional(name: &'static str, shape: Shape, known: Versions) -> Member {
    Member { presence_counts: true, ..member(name, shape, known, NONE) }
}

use Shape::{Flag, Free, List, Map, Object, Scheme, Text, Word};

const TEXTS: Shape = List(&Text);
const DESCRIPTION: Member = member("description", Text, ALL, NONE);
const LEGACY_SECURITY: Shape = List(&Map(&TEXTS));
const REQUIREMENTS: Member =
    member("securityRequirements", List(&Object(&REQUIREMENT)), V1_0, NONE);

/// The shape of a whole card.
pub const CARD: Shape = Object(&record(
    "card",
    &[
        member("name", Text, ALL, ALL),
        member("description", Text, ALL, SINCE_0_2),
        member("version", Text, ALL, ALL),
        member("url", Text, V0_X, V0_X),
        member("protocolVersion", Text, V0_2_AND_3, V0_2_AND_3),
        member("preferredTransport", Text, V0_2_AND_3, NONE),
        member("additionalInterfaces", List(&Object(&INTERFACE)), V0_2_AND_3, NONE),
        member("supportedInterfaces", List(&Object(&INTERFACE)), V1_0, V1_0),
        member("provider", Object(&PROVIDER), ALL, NONE),
        optional("documentationUrl", Text, ALL),
        optional("iconUrl", Text, SINCE_0_2),
        member("capabilities", Object(&CAPABILITIES), ALL, ALL),
        member("supportsAuthenticatedExtendedCard", Flag, V0_2_AND_3, NONE),
        member("authentication", Object(&AUTHENTICATION), V0_1, NONE),
        member("securitySchemes", Map(&Scheme), SINCE_0_2, NONE),
        member("security", LEGACY_SECURITY, V0_2_AND_3, NONE),
        REQUIREMENTS,
        member("defaultInputModes", TEXTS, ALL, SINCE_0_2),
        member("defaultOutputModes", TEXTS, ALL, SINCE_0_2),
        member("skills", List(&Object(&SKILL)), ALL, ALL),
        member("signatures", List(&Object(&SIGNATURE)), SINCE_0_3, NONE),
    ],
));

const INTERFACE: Record = record(
    "interface",
    &[
        member("url", Text, ALL, ALL),
        member("transport", Text, V0_X, V0_X),
        member("protocolBinding", Text, V1_0, V1_0),
        member("protocolVersion", Text, V1_0, V1_0),
        member("tenant", Text, V1_0, NONE),
    ],
);

const PROVIDER: Record = record(
    "provider",
    &[member("organization", Text, ALL, ALL), member("url", Text, ALL, SINCE_0_2)],
);

const CAPABILITIES: Record = record(
    "capabilities",
    &[
        optional("streaming", Flag, ALL),
        optional("pushNotifications", Flag, ALL),
        optional("stateTransitionHistory", Flag, V0_X),
        optional("extendedAgentCard", Flag, V1_0),
        member("extensions", List(&Object(&EXTENSION)), SINCE_0_2, NONE),
    ],
);

const EXTENSION: Record = record(
    "extension",
    &[
        member("uri", Text, ALL, V0_X),
        DESCRIPTION,
        member("required", Flag, ALL, NONE),
        optional("params", Free, ALL),
    ],
);

const SKILL: Record = record(
    "skill",
    &[
        member("id", Text, ALL, ALL),
        member("name", Text, ALL, ALL),
        member("description", Text, ALL, SINCE_0_2),
        member("tags", TEXTS, ALL, SINCE_0_2),
        member("examples", TEXTS, ALL, NONE),
        member("inputModes", TEXTS, ALL, NONE),
        member("outputModes", TEXTS, ALL, NONE),
        member("security", LEGACY_SECURITY, V0_3, NONE),
        REQUIREMENTS,
    ],
);

const AUTHENTICATION: Record = record(
    "authentication",
    &[member("schemes", TEXTS, ALL, ALL), member("credentials", Text, ALL, NONE)],
);

const REQUIREMENT: Record =
    record("requirement", &[member("schemes", Map(&Object(&SCOPE_LIST)), ALL, NONE)]);
const SCOPE_LIST: Record = record("scopes", &[member("list", TEXTS, ALL, NONE)]);

const SIGNATURE: Record = record(
    "signature",
    &[
        member("protected", Text, ALL, ALL),
        member("signature", Text, ALL, ALL),
        optional("header", Free, ALL),
    ],
);

/// One of the five kinds of security scheme.
#[derive(Debug)]
pub struct SchemeKind {
    /// Its `type` before 1.0.
    pub type_name: &'static str,
    /// The member that wraps it since 1.0.
    pub wrapper: &'static Member,
}

/// The kinds of security scheme.
pub const SCHEME_KINDS: [SchemeKind; 5] = [
    SchemeKind { type_name: "apiKey", wrapper: &WRAPPERS[0] },
    SchemeKind { type_name: "http", wrapper: &WRAPPERS[1] },
    SchemeKind { type_name: "oauth2", wrapper: &WRAPPERS[2] },
    SchemeKind { type_name: "openIdConnect", wrapper: &WRAPPERS[3] },
    SchemeKind { type_name: "mutualTLS", wrapper: &WRAPPERS[4] },
];

/// A scheme in 1.0.
pub const WRAPPED_SCHEME: Shape = Object(&Record { one_of: true, ..record("scheme", WRAPPERS) });

/// Returns the wrapper whose content a scheme from before 1.0 has, going by its `type`.
pub fn wrapper_for_type(scheme: &Json) -> Option<&'static Member> {
    let type_name = scheme.get("type")?.as_str()?;
    SCHEME_KINDS.iter().find(|kind| kind.type_name == type_name).map(|kind| kind.wrapper)
}

const WRAPPERS: &[Member] = &[
    member("apiKeySecurityScheme", Object(&API_KEY), SINCE_0_2, NONE),
    member("httpAuthSecurityScheme", Object(&HTTP_AUTH), SINCE_0_2, NONE),
    member("oauth2SecurityScheme", Object(&OAUTH2), SINCE_0_2, NONE),
    member("openIdConnectSecurityScheme", Object(&OPEN_ID), SINCE_0_2, NONE),
    member("mtlsSecurityScheme", Object(&record("scheme", &[DESCRIPTION])), SINCE_0_3, NONE),
];

const API_KEY: Record = record(
    "scheme",
    &[
        DESCRIPTION,
        member("in", Word(&["header", "query", "cookie"]), V0_X, V0_X),
        member("location", Text, V1_0, V1_0),
        member("name", Text, ALL, ALL),
    ],
);

const HTTP_AUTH: Record = record(
    "scheme",
    &[DESCRIPTION, member("scheme", Text, ALL, ALL), member("bearerFormat", Text, ALL, NONE)],
);

const OAUTH2: Record = record(
    "scheme",
    &[
        DESCRIPTION,
        member("flows", Object(&FLOWS), ALL, ALL),
        member("oauth2MetadataUrl", Text, SINCE_0_3, NONE),
    ],
);

const OPEN_ID: Record =
    record("scheme", &[DESCRIPTION, member("openIdConnectUrl", Text, ALL, ALL)]);

/// The OAuth 2 flows of a scheme.
pub const FLOWS: Record = Record {
    noun: "flows",
    one_of: true,
    members: &[
        member("authorizationCode", Object(&AUTHORIZATION_CODE), ALL, NONE),
        member("clientCredentials", Object(&CLIENT_CREDENTIALS), ALL, NONE),
        member("deviceCode", Object(&DEVICE_CODE), V1_0, NONE),
        member("implicit", Object(&IMPLICIT), ALL, NONE),
        member("password", Object(&PASSWORD), ALL, NONE),
    ],
};

const TOKEN_URL: Member = member("tokenUrl", Text, ALL, ALL);
const REFRESH_URL: Member = member("refreshUrl", Text, ALL, NONE);
const SCOPES: Member = member("scopes", Map(&Text), ALL, ALL);
/// 1.0 deprecates the implicit and password flows, and requires nothing of them.
const DEPRECATED_SCOPES: Member = Member { required: V0_X, ..SCOPES };

const AUTHORIZATION_CODE: Record = record(
    "flow",
    &[
        member("authorizationUrl", Text, ALL, ALL),
        TOKEN_URL,
        REFRESH_URL,
        SCOPES,
        member("pkceRequired", Flag, V1_0, NONE),
    ],
);
const CLIENT_CREDENTIALS: Record = record("flow", &[TOKEN_URL, REFRESH_URL, SCOPES]);
const DEVICE_CODE: Record = record(
    "flow",
    &[member("deviceAuthorizationUrl", Text, ALL, ALL), TOKEN_URL, REFRESH_URL, SCOPES],
);
const IMPLICIT: Record =
    record("flow", &[member("authorizationUrl", Text, ALL, V0_X), REFRESH_URL, DEPRECATED_SCOPES]);
const PASSWORD: Record =
    record("flow", &[Member { required: V0_X, ..TOKEN_URL }, REFRESH_URL, DEPRECATED_SCOPES]);
