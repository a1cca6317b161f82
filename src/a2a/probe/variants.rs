//! The common ways in which a card misdescribes an endpoint, each as the interface that it would
//! then really be.

use crate::a2a::{Binding, Dialect, Generation};
use crate::model::{BINDING_HTTP_JSON, BINDING_JSONRPC, Finding, Interface, Severity, as_word};

/// Returns the interfaces to try when the declared one does not know the probe's request.
pub(super) fn of(declared: &Interface) -> Vec<Interface> {
    let generation = Generation::of(&declared.protocol_version);
    let with = |url: &str, generation: Generation| Interface {
        url: url.to_owned(),
        protocol_version: generation.to_string(),
        ..declared.clone()
    };
    let other_generation = with(&declared.url, generation.other());
    let rebound =
        |binding: &str| Interface { protocol_binding: binding.into(), ..declared.clone() };
    match Dialect::of(declared).map(|dialect| dialect.binding) {
        None => vec![other_generation],
        Some(Binding::JsonRpc) => vec![other_generation, rebound(BINDING_HTTP_JSON)],
        // Clients of 0.3 put `/v1` before each path, and those of 1.0 do not.
        Some(Binding::Rest) => {
            let url = declared.without_operation().unwrap_or(&declared.url).trim_end_matches('/');
            let bare = url.strip_suffix("/v1").unwrap_or(url);
            let mut variants = vec![
                // It comes first, since a 1.0 server may take `/v1` for the name of a tenant.
                with(bare, Generation::V1),
                with(&format!("{bare}/v1"), Generation::V1),
                with(bare, Generation::V0_3),
                rebound(BINDING_JSONRPC),
            ];
            variants.retain(|it| !is_alike(it, declared));
            variants
        }
    }
}

fn is_alike(one: &Interface, other: &Interface) -> bool {
    one.url.trim_end_matches('/') == other.url.trim_end_matches('/')
        && Dialect::of(one) == Dialect::of(other)
}

/// Returns what a publisher must change, if the card says `declared` and `working` is what works.
pub(super) fn findings(declared: &Interface, working: &Interface) -> Vec<Finding> {
    let (url, mut findings) = (&declared.url, Vec::new());
    let mut warn =
        |code, message| findings.push(Finding::new(Severity::Warning, code, "", message));
    if working.url.trim_end_matches('/') != url.trim_end_matches('/') {
        let message = format!(
            "The card names the endpoint {url}, but its operations are under {0}. Clients that \
             follow the card will fail: set its URL to {0}.",
            working.url
        );
        warn("endpoint-path-mismatch", message);
    }
    if working.protocol_binding != declared.protocol_binding {
        let message = format!(
            "The card offers {} at {url}, which answers only to {1}. Clients that follow the card \
             will fail: set the interface's binding to \"{1}\".",
            declared.protocol_binding, working.protocol_binding
        );
        warn("endpoint-binding-mismatch", message);
    }
    let [offered, spoken] = [declared, working].map(|it| Generation::of(&it.protocol_version));
    if offered != spoken {
        let message = format!(
            "The card offers A2A {} at {url}, which answers only to A2A {spoken}. Clients that \
             follow the card will fail: set protocolVersion to \"{spoken}\", or serve both versions.",
            as_word(&declared.protocol_version)
        );
        warn("endpoint-version-mismatch", message);
    }
    findings
}
