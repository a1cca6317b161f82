//! Whether bytes are an agent card at all, and if not, what they are.

use super::node::Node;
use crate::model::format::{Document, Json, JsonExcess, ParseError};
use crate::model::{MAX_CARD_BYTES, Report, SignatureStatus, without_bom};

const MAX_SIGNATURES: usize = 16;
/// The most skills that a card may have.
pub(super) const MAX_SKILLS: usize = 1000;
const A2A_MEMBERS: [&str; 6] = [
    "skills",
    "capabilities",
    "supportedInterfaces",
    "protocolVersion",
    "defaultInputModes",
    "defaultOutputModes",
];

/// Why bytes are not read as a card.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    code: &'static str,
    message: String,
}

impl From<Refusal> for Report {
    fn from(refusal: Refusal) -> Self {
        let mut report = Self::refusal(refusal.code, refusal.message);
        if refusal.code == "too-many-signatures" {
            report.verdict.signature.status = SignatureStatus::Unverifiable;
        }
        report
    }
}

fn refusal(code: &'static str, message: impl Into<String>) -> Refusal {
    Refusal { code, message: message.into() }
}

/// Parses what has the shape of an A2A card and is within the limits.
pub fn parse(bytes: &[u8]) -> Result<Document<'_>, Refusal> {
    if bytes.len() > MAX_CARD_BYTES {
        return Err(refusal("too-large", "The card is too large: the limit is 1 MiB."));
    }
    let document = Document::parse(bytes).map_err(|error| unparsable(bytes, &error))?;
    let card = Node::new(&document.root, &document.root);
    if !has_a2a_shape(card) {
        let advice = "It has none of an A2A card's `skills`, `capabilities`, `supportedInterfaces`, \
            `protocolVersion` or default modes.";
        let unknown = || refusal("not-a-card", format!("This JSON is not an agent card. {advice}"));
        return Err(other_format(card).unwrap_or_else(unknown));
    }
    let skills = card.get("skills").served;
    if skills.elements().len() + skills.members().len() > MAX_SKILLS {
        let message =
            "The card has more skills than the limit of 1,000. Split it into several agents.";
        return Err(refusal("too-many-skills", message));
    }
    if document.root.get("signatures").is_some_and(|list| list.elements().len() > MAX_SIGNATURES) {
        let message = format!("The card has more signatures than the limit of {MAX_SIGNATURES}.");
        return Err(refusal("too-many-signatures", message + " Remove the stale ones."));
    }
    Ok(document)
}

fn has_a2a_shape(card: Node) -> bool {
    A2A_MEMBERS.iter().any(|name| card.get(name).exists())
}

fn unparsable(bytes: &[u8], error: &ParseError) -> Refusal {
    let start = without_bom(bytes).trim_ascii_start();
    match (start.first(), error) {
        (None, _) => refusal("empty", "The document is empty. Serve the card's JSON."),
        (Some(b'<'), _) => refusal(
            "html",
            "This is HTML, not JSON. Many servers answer any path with a page: serve the card \
             itself at /.well-known/agent-card.json.",
        ),
        (_, ParseError::Excess(JsonExcess::Depth(_))) => {
            refusal("too-deep", format!("The JSON is too deep: {error}."))
        }
        (_, ParseError::Excess(JsonExcess::Values(_))) => {
            refusal("too-many-values", format!("The card is too large: {error}."))
        }
        _ => refusal("not-json", format!("This is not JSON: {error}.")),
    }
}

/// Recognises the documents that are often served in a card's place.
pub(super) fn other_format(card: Node) -> Option<Refusal> {
    let has = |name| card.get(name).exists();
    let is_list = |node: Node| matches!(node.served, Json::Array(_));
    let wrapped = ["agentCard", "card", "agent", "result", "data"];
    if card.get("type").text().contains("8004") || has("registrations") || has("supportedTrust") {
        let message = "This is an ERC-8004 registration, not an agent card. Give the URL of the A2A \
            card that it names.";
        Some(refusal("erc-8004", message))
    } else if is_list(card) || is_list(card.first_of(&["agents", "agentCards", "entries"])) {
        let message = "This is a list of agents, not one agent's card. Give each card's own URL.";
        Some(refusal("agent-list", message))
    } else {
        let inner =
            wrapped.map(|name| card.get(name)).into_iter().find(|&one| has_a2a_shape(one))?;
        let message = format!("The card is wrapped in `{}`. Serve the card itself.", inner.name);
        Some(refusal("wrapped-card", message))
    }
}
