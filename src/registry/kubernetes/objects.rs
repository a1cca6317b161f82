//! The members of Kubernetes objects that the source reads.

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;
use serde_json::Value;

/// What identifies a Service in a cluster.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ServiceName {
    pub namespace: String,
    pub name: String,
}

impl ServiceName {
    /// Reads `namespace/name`. Anyone in a team can set a label, so it may be any text.
    pub fn parse(text: &str) -> Option<Self> {
        let is_name = |part: &str| {
            !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
        };
        let (namespace, name) = text.split_once('/').filter(|it| is_name(it.0) && is_name(it.1))?;
        Some(Self { namespace: namespace.to_owned(), name: name.to_owned() })
    }
}

impl fmt::Display for ServiceName {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{}/{}", self.namespace, self.name)
    }
}

/// A `v1` Service. The object of a bookmark is one too, with only a resource version.
#[derive(Debug, Deserialize)]
pub(super) struct ServiceObject {
    pub metadata: ObjectMeta,
    #[serde(default)]
    pub spec: ServiceSpec,
}

impl ServiceObject {
    /// Returns its namespace and name.
    pub fn name(&self) -> ServiceName {
        ServiceName { namespace: self.metadata.namespace.clone(), name: self.metadata.name.clone() }
    }
}

/// The metadata of an object, or of a list.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ObjectMeta {
    pub name: String,
    pub namespace: String,
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
    pub resource_version: String,
    /// In a list, the token of its next page.
    #[serde(rename = "continue")]
    pub next_page: String,
}

/// What a Service leads to.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct ServiceSpec {
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(rename = "clusterIP")]
    pub cluster_ip: String,
    pub selector: BTreeMap<String, String>,
    pub ports: Vec<ServicePort>,
}

/// One port of a Service.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ServicePort {
    pub name: String,
    pub protocol: Option<String>,
    pub app_protocol: String,
    pub port: u16,
    /// The pods' port, by number or by name.
    pub target_port: Value,
}

/// One page of Services. Its kind is checked, so that no other answer passes for an empty cluster.
#[derive(Deserialize)]
#[serde(tag = "kind")]
pub(super) enum ServicePage {
    ServiceList { metadata: ObjectMeta, items: Vec<ServiceObject> },
}

/// One line of a watch.
#[derive(Deserialize)]
#[serde(tag = "type", content = "object", rename_all = "UPPERCASE")]
pub(super) enum WatchEvent {
    Added(ServiceObject),
    Modified(ServiceObject),
    Deleted(ServiceObject),
    Bookmark(ServiceObject),
    Error(ApiFailure),
}

/// A `Status`, which says why a request or a watch failed.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub(super) struct ApiFailure {
    pub code: u16,
    pub message: String,
}
