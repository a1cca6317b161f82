//! The card's endpoints: `url` and every interface list, merged, without those nobody could call.

use foldhash::HashSet;

use super::findings::{Findings, quoted};
use super::node::{Node, folded, item_place, label, spelling};
use super::schema::major_minor;
use super::{Surroundings, endpoint_faults};
use crate::model::format::{Json, Pointer};
use crate::model::{BINDING_GRPC, BINDING_HTTP_JSON, BINDING_JSONRPC, Interface};

const ROOT: &Pointer = &Pointer::Root;
const MAX_INTERFACES: usize = 32;
const MAX_URL_BYTES: usize = 2048;
/// The version that A2A assumes when none is given.
const ASSUMED_VERSION: (u8, u8) = (0, 3);

/// An endpoint as the card gives it.
struct Declared<'j> {
    url: &'j str,
    binding: &'j str,
    version: Option<(u8, u8)>,
    tenant: &'j str,
    /// The top-level member, and the index within it.
    holder: &'j str,
    index: Option<usize>,
}

impl Declared<'_> {
    fn with_place(&self, report: impl FnOnce(&Pointer)) {
        let holder = ROOT.member(self.holder);
        let item = item_place(&holder, self.index);
        report(&if self.index.is_some() { item.member("url") } else { item });
    }
}

/// Returns whether the card, or the signed part of one, names any endpoint.
pub fn declares_endpoint(card: &Json) -> bool {
    declared(Node::new(card, card)).next().is_some()
}

/// In order of preference.
fn declared(card: Node) -> impl Iterator<Item = Declared> {
    let own_version = major_minor(card.get("protocolVersion").text());
    let listed = move |name| {
        let list = card.get(name);
        list.items().map(move |(index, item)| Declared {
            url: item.text_or_member(&["url", "uri", "endpoint"]),
            binding: item
                .first_of(&["protocolBinding", "transport", "protocol", "type", "kind"])
                .text(),
            version: major_minor(item.get("protocolVersion").text()).or(own_version),
            tenant: item.get("tenant").text(),
            holder: list.name,
            index,
        })
    };
    let main = Declared {
        url: card.get("url").text(),
        binding: card.get("preferredTransport").text(),
        version: own_version,
        tenant: "",
        holder: "url",
        index: None,
    };
    let all = listed("supportedInterfaces").chain([main]).chain(listed("additionalInterfaces"));
    all.filter(|endpoint| !endpoint.url.is_empty())
}

/// Reads the endpoints that a client could call, the preferred one first.
pub fn read(card: Node, surroundings: Surroundings, findings: &mut Findings) -> Vec<Interface> {
    let is_signed = surroundings.covered.is_some_and(declares_endpoint);
    let source = if is_signed { card } else { card.as_served() };
    let mut interfaces = Vec::new();
    let mut unusable = Vec::new();
    for endpoint in declared(source).take(MAX_INTERFACES) {
        match usable(&endpoint, surroundings) {
            Ok(new) if interfaces.iter().any(|old| repeats(&endpoint, &new, old)) => {}
            Ok(new) => {
                for (code, advice) in endpoint_faults::of(endpoint.url, &new, surroundings.card_url)
                {
                    let message = format!("The endpoint {} {advice}.", quoted(endpoint.url));
                    endpoint.with_place(|place| findings.warn(code, place, message));
                }
                interfaces.push(new);
            }
            Err(fault) => unusable.push((endpoint, fault)),
        }
    }
    for (endpoint, (code, advice)) in &unusable {
        let report = if interfaces.is_empty() { Findings::error } else { Findings::warn };
        let message = format!("The endpoint {} {advice}.", quoted(endpoint.url));
        endpoint.with_place(|place| report(findings, code, place, message));
    }
    if interfaces.is_empty() && unusable.is_empty() {
        let message =
            "The card names no endpoint. Add `supportedInterfaces` (A2A 1.0) or `url` (0.3).";
        findings.error("no-endpoint", ROOT, message);
    }
    if let Some(extra) = declared(source).nth(MAX_INTERFACES) {
        let message = format!("Endpoints past the limit of {MAX_INTERFACES} are left out.");
        extra.with_place(|place| findings.warn("too-many-endpoints", place, message));
    }
    if is_signed {
        report_unsigned(card, findings);
    }
    report_generations(card.as_served(), findings);
    interfaces
}

/// The 0.3 members of a 1.0 card often repeat an interface without saying its version or tenant.
fn repeats(declared: &Declared, new: &Interface, old: &Interface) -> bool {
    let says_less = declared.version.is_none() && new.tenant.is_none();
    new == old
        || (says_less && (&new.url, &new.protocol_binding) == (&old.url, &old.protocol_binding))
}

fn report_unsigned(card: Node, findings: &mut Findings) {
    let signed: HashSet<_> = declared(card).map(|one| one.url).collect();
    for endpoint in declared(card.as_served()).filter(|one| !signed.contains(&one.url)) {
        let message = format_args!(
            "The signature covers other endpoints but not {}, so it is left out. A client that \
             reads it may be misled: remove it, or sign the card again.",
            quoted(endpoint.url)
        );
        endpoint.with_place(|place| findings.warn("unsigned-endpoint", place, message));
    }
}

fn report_generations(card: Node, findings: &mut Findings) {
    match (card.get("supportedInterfaces").served.is_empty(), card.get("url").text().is_empty()) {
        (false, true) => findings.inform(
            "only-for-1-0-clients",
            ROOT,
            "Clients of A2A 1.0 can use this card, but 0.3 and older need a top-level `url`. Add \
             one if the agent also speaks 0.3.",
        ),
        (true, false) => findings.inform(
            "only-for-0-x-clients",
            ROOT,
            "Clients of A2A 0.x can use this card, and 1.0 clients only through their 0.3 \
             compatibility. Add `supportedInterfaces`; `agentdex check --upgrade` shows how.",
        ),
        _ => {}
    }
}

type Unusable = (&'static str, &'static str);

fn usable(endpoint: &Declared, surroundings: Surroundings) -> Result<Interface, Unusable> {
    const MALFORMED: Unusable =
        ("unusable-endpoint", "is not an HTTP or gRPC address. Give a full https URL");
    let (major, minor) = endpoint.version.unwrap_or(ASSUMED_VERSION);
    let mut interface = Interface {
        url: endpoint.url.to_owned(),
        protocol_binding: binding(endpoint),
        protocol_version: format!("{major}.{minor}"),
        tenant: Some(label(endpoint.tenant)).filter(|tenant| !tenant.is_empty()),
    };
    if endpoint.url.len() > MAX_URL_BYTES {
        return Err(("unusable-endpoint", "is longer than the limit of 2,048 bytes. Shorten it"));
    }
    if endpoint.url.contains(['{', '}', '<', '>']) {
        return Err(("template-endpoint", "is a template. Fill in the agent's real address"));
    }
    let is_http = endpoint.url.get(..4).is_some_and(|start| start.eq_ignore_ascii_case("http"));
    let url = match (endpoint.url.starts_with('/'), surroundings.card_url) {
        // A file has no address yet; once served, the endpoint is on the card's own origin.
        (true, None) if !endpoint.url[1..].starts_with(['/', '\\']) => return Ok(interface),
        (true, base) => base.and_then(|base| base.join(endpoint.url).ok()),
        _ if is_http && endpoint.url.contains("://") => interface.http_url(),
        _ if interface.protocol_binding == BINDING_GRPC => {
            let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b".-_:/[]".contains(&byte);
            interface.http_url().filter(|_| endpoint.url.bytes().all(is_plain))
        }
        _ => None,
    };
    let url = url.ok_or(MALFORMED)?;
    if !(surroundings.admits_endpoint)(&url) {
        let advice = "is on localhost or an internal network, where callers cannot reach it. Give \
            the agent's public address";
        return Err(("internal-endpoint", advice));
    }
    if endpoint.url.starts_with('/') || (is_http && endpoint.url.contains("://")) {
        interface.url = spelling(endpoint.url, &url);
    }
    Ok(interface)
}

fn binding(endpoint: &Declared) -> String {
    let has_grpc_scheme =
        endpoint.url.starts_with("grpc://") || endpoint.url.starts_with("grpcs://");
    match folded(endpoint.binding).as_str() {
        "" if has_grpc_scheme => BINDING_GRPC,
        // These name no binding, so the protocol's default applies.
        "" | "http" | "https" | "a2a" => BINDING_JSONRPC,
        "grpc" => BINDING_GRPC,
        "httpjson" | "httpsjson" | "rest" | "httprest" | "restjson" => BINDING_HTTP_JSON,
        word if word.contains("jsonrpc") && !endpoint.binding.contains("://") => BINDING_JSONRPC,
        _ => return label(endpoint.binding),
    }
    .to_owned()
}
