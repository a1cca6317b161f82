//! From a Service to the listing that it should have. No I/O.

use url::Url;
use yaml_rust2::{Yaml, YamlLoader};

use super::objects::{ServiceName, ServiceObject, ServicePort};
use super::settings::{DnsName, KubernetesSettings};
use crate::model::{Labels, PlacementRequest, SERVICE_LABEL, SeenBy, Team, WELL_KNOWN_PATHS};

/// The port protocols of agentgateway and kagent.
const APP_PROTOCOLS: [&str; 2] = ["agentgateway.dev/a2a", "kgateway.dev/a2a"];
/// The labels of rossoctl, which are usually empty.
const PROTOCOL_LABELS: [&str; 2] = ["protocol.rossoctl.io/a2a", "protocol.kagenti.io/a2a"];
/// The labels of GKE, whose value is `AGENT`.
const TYPE_LABELS: [&str; 2] =
    ["registry.gke.io/functional-type", "apphub.cloud.google.com/functional-type"];
/// GKE's annotation: YAML whose `card` has an `endpoint`, a `protocol` and a `port`.
const CARD_ANNOTATION: &str = "a2a-protocol.org/agent-card";
const GKE_DEFAULT_PORT: i64 = 8080;
const MAX_ANNOTATION_BYTES: usize = 512;
const VISIBILITY_ANNOTATION: &str = "agentdex/visibility";

/// The listing that a marked Service should have.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WantedListing {
    pub(super) service: ServiceName,
    /// Where the card may be, in order. All are on the Service's own origin.
    pub(super) card_urls: Vec<Url>,
    pub team: Team,
    visibility: SeenBy,
    labels: Labels,
}

impl WantedListing {
    /// Returns the first place to look for the card.
    pub fn url(&self) -> &Url {
        &self.card_urls[0]
    }

    /// Returns its team, visibility and labels.
    pub(super) fn placement(&self) -> PlacementRequest {
        PlacementRequest {
            team: Some(Some(self.team.clone())),
            visibility: Some(self.visibility),
            labels: Some(self.labels.clone()),
        }
    }
}

/// A marked Service's listing, or why it can have none.
pub(super) type Marked = Result<WantedListing, String>;

/// Returns what a Service asks for, or nothing if it is not marked as A2A.
pub(super) fn read_marks(service: &ServiceObject, settings: &KubernetesSettings) -> Option<Marked> {
    let labels = &service.metadata.labels;
    let is_marked = service.spec.ports.iter().any(speaks_a2a)
        || PROTOCOL_LABELS.iter().any(|name| labels.get(*name).is_some_and(|it| it != "false"))
        || follows_gke(service);
    is_marked.then(|| wanted_listing(service, settings))
}

fn speaks_a2a(port: &ServicePort) -> bool {
    APP_PROTOCOLS.contains(&port.app_protocol.as_str())
}

fn follows_gke(ServiceObject { metadata, .. }: &ServiceObject) -> bool {
    let is_agent = |name: &&str| {
        metadata.labels.get(*name).is_some_and(|value| value.eq_ignore_ascii_case("agent"))
    };
    TYPE_LABELS.iter().any(is_agent) || metadata.annotations.contains_key(CARD_ANNOTATION)
}

fn wanted_listing(service: &ServiceObject, settings: &KubernetesSettings) -> Marked {
    // Either would let the Service's author choose any address for its name.
    if service.spec.kind == "ExternalName" || service.spec.selector.is_empty() {
        return Err("Only a Service that selects pods is listed, and no ExternalName.".to_owned());
    }
    let name = service.name();
    let team = match settings.teams.get(&DnsName(name.namespace.clone())) {
        Some(team) => team.clone(),
        None => name.namespace.parse()?,
    };
    let visibility = match service.metadata.annotations.get(VISIBILITY_ANNOTATION) {
        Some(word) => word.trim().parse().map_err(|_| {
            format!("The annotation {VISIBILITY_ANNOTATION} must be `everyone` or `team`.")
        })?,
        None => settings.visibility,
    };
    let labels = labels_of(service, settings).map_err(|fault| {
        format!("Its labels cannot be copied: {fault}. `labels` in [kubernetes] chooses some.")
    })?;
    let card_urls = card_urls(service, settings)?;
    Ok(WantedListing { service: name, card_urls, team, visibility, labels })
}

fn labels_of(service: &ServiceObject, settings: &KubernetesSettings) -> Result<Labels, String> {
    let mut labels = Labels::default();
    labels.insert(SERVICE_LABEL, &service.name().to_string())?;
    for (name, value) in &service.metadata.labels {
        let is_chosen = settings.labels.as_ref().is_none_or(|chosen| chosen.contains(name));
        if is_chosen && !value.is_empty() && !name.eq_ignore_ascii_case(SERVICE_LABEL) {
            labels.insert(name, value)?;
        }
    }
    Ok(labels)
}

/// The host is always the Service's own name. Its author chooses only a port, a scheme and a path.
fn card_urls(service: &ServiceObject, settings: &KubernetesSettings) -> Result<Vec<Url>, String> {
    let fault = |what: &str| format!("In the annotation {CARD_ANNOTATION}, {what}.");
    let card = card_annotation(service).map_err(fault)?;
    let port = match &card["port"] {
        Yaml::BadValue => usual_port(service).ok_or("It has no TCP port.")?,
        number => {
            let number = number.as_i64().or_else(|| number.as_str()?.parse().ok());
            let port = number.and_then(|number| port_for(service, number));
            port.ok_or_else(|| fault("`port` is none of the Service's TCP ports"))?
        }
    };
    let is_tls = match card["protocol"].as_str().map(str::to_ascii_lowercase).as_deref() {
        Some("https") => true,
        Some("http") => false,
        Some(_) => return Err(fault("`protocol` must be HTTP or HTTPS")),
        None => port.port == 443 || port.app_protocol == "https" || port.name.starts_with("https"),
    };
    let paths = match card["endpoint"].as_str() {
        None if card["endpoint"].is_badvalue() => WELL_KNOWN_PATHS.to_vec(),
        Some(path) if path.starts_with('/') => vec![path],
        _ => return Err(fault("`endpoint` must be a path that starts with /")),
    };
    // The name of a headless Service gives its pods' addresses, where nothing maps the port.
    let of_pods = port.target_port.as_u64().filter(|_| service.spec.cluster_ip == "None");
    let origin = format!(
        "{}://{}:{}",
        if is_tls { "https" } else { "http" },
        settings.host_of(&service.name()),
        of_pods.unwrap_or(port.port.into()),
    );
    let url_of = |path: &str| {
        let path = path.split('#').next().unwrap_or_default();
        Url::parse(&format!("{origin}{path}")).map_err(|error| format!("{origin}: {error}."))
    };
    paths.into_iter().map(url_of).collect()
}

/// Returns the annotation's `card`, of which every member is missing if there is no annotation.
fn card_annotation(service: &ServiceObject) -> Result<Yaml, &'static str> {
    let text = service.metadata.annotations.get(CARD_ANNOTATION).map_or("", String::as_str);
    // Aliases let a few lines of YAML grow to gigabytes.
    if text.len() > MAX_ANNOTATION_BYTES || text.contains('*') {
        return Err("there may be at most 512 bytes, and no `*`");
    }
    match YamlLoader::load_from_str(text).as_deref() {
        Ok([]) => Ok(Yaml::BadValue),
        Ok([document]) if document["card"].is_hash() => Ok(document["card"].clone()),
        _ => Err(
            "there must be YAML with a `card`, which may have `endpoint`, `protocol` and `port`",
        ),
    }
}

fn tcp_ports(service: &ServiceObject) -> impl Iterator<Item = &ServicePort> {
    service.spec.ports.iter().filter(|port| port.protocol.as_ref().is_none_or(|it| it == "TCP"))
}

fn usual_port(service: &ServiceObject) -> Option<&ServicePort> {
    let of_gke = || port_for(service, GKE_DEFAULT_PORT).filter(|_| follows_gke(service));
    let marked = tcp_ports(service).find(|port| speaks_a2a(port));
    marked.or_else(of_gke).or_else(|| tcp_ports(service).next())
}

/// GKE's annotation names the container's port, so that is looked for first.
fn port_for(service: &ServiceObject, number: i64) -> Option<&ServicePort> {
    let to_container = tcp_ports(service).find(|port| port.target_port == number);
    to_container.or_else(|| tcp_ports(service).find(|port| i64::from(port.port) == number))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;

    fn marks(edit: impl FnOnce(&mut Value)) -> Option<Marked> {
        let mut service = json!({
            "metadata": {"namespace": "pay", "name": "billing"},
            "spec": {"selector": {"app": "billing"}, "ports": [
                {"port": 53, "protocol": "UDP"},
                {"port": 9090, "targetPort": "metrics"},
                {"port": 80, "targetPort": 8080},
                {"port": 443, "targetPort": 8443},
            ]},
        });
        edit(&mut service);
        read_marks(&serde_json::from_value(service).unwrap(), &KubernetesSettings::default())
    }

    fn annotated(text: &str) -> Marked {
        marks(|it| it["metadata"]["annotations"][CARD_ANNOTATION] = text.into()).unwrap()
    }

    fn place(marked: Marked) -> String {
        let url = marked.unwrap().url().to_string();
        url.replace("billing.pay.svc.cluster.local", "").replace(WELL_KNOWN_PATHS[0], "")
    }

    #[test]
    fn each_convention_leads_to_its_port() {
        let labelled =
            |name, value: &str| marks(|it| it["metadata"]["labels"][name] = value.into());
        assert_eq!(marks(|_| {}), None);
        assert_eq!(labelled("rossoctl.io/type", "agent"), None);
        assert_eq!(labelled(TYPE_LABELS[0], "MCP_SERVER"), None);
        for name in PROTOCOL_LABELS {
            assert_eq!(place(labelled(name, "").unwrap()), "http://:9090");
        }
        for name in TYPE_LABELS {
            assert_eq!(place(labelled(name, "AGENT").unwrap()), "http://");
        }
        for (protocol, address, expected) in [
            (APP_PROTOCOLS[0], "10.0.0.1", "https://"),
            (APP_PROTOCOLS[1], "None", "https://:8443"),
        ] {
            let marked = marks(|it| {
                it["spec"]["ports"][3]["appProtocol"] = protocol.into();
                it["spec"]["clusterIP"] = address.into();
            });
            assert_eq!(place(marked.unwrap()), expected);
        }
        let card = "card:\r\n  endpoint: /v1/card\r\n  protocol: HTTPS\r\n  port: \"9090\"\r\n";
        assert_eq!(place(annotated(card)), "https://:9090/v1/card");
    }

    #[test]
    fn a_mistaken_annotation_is_named() {
        for (text, expected) in [
            ("card: {port: 22}", "`port`"),
            ("card: {protocol: gopher}", "`protocol`"),
            ("card: {endpoint: 'https://other.test/card'}", "`endpoint`"),
            ("card: {endpoint: '@other.test/card'}", "`endpoint`"),
            ("endpoint: /card", "YAML with a `card`"),
            ("card: [", "YAML with a `card`"),
            ("a: &a [x]\ncard: {b: *a}", "no `*`"),
        ] {
            assert!(annotated(text).unwrap_err().contains(expected), "{text}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn no_path_leaves_the_services_origin(path in "/[/\\\\@:.?#%a\t ]{0,12}") {
            let wanted = annotated(&json!({"card": {"endpoint": path}}).to_string()).unwrap();
            let origin = wanted.url().origin().ascii_serialization();
            prop_assert_eq!(origin, "http://billing.pay.svc.cluster.local");
        }
    }
}
