//! Which clients can call an agent, and what it is capable of, in plain words.

use crate::model::{AgentCard, BINDING_GRPC, BINDING_HTTP_JSON, BINDING_JSONRPC, Listing};
use crate::registry::console::Generation;
use crate::web::pages::facts::Fact;
use crate::web::pages::words::Tone;

/// Says for each generation of client whether it can read the card and has an interface to call.
pub fn clients(listing: &Listing) -> Vec<Fact> {
    let usable = listing.health.usable_interfaces(&listing.card.supported_interfaces);
    let speaks = |generation| {
        let standard = [BINDING_JSONRPC, BINDING_HTTP_JSON, BINDING_GRPC];
        let mut interfaces =
            usable.iter().filter(|it| standard.contains(&it.protocol_binding.as_str()));
        interfaces.any(|interface| Generation::of(&interface.protocol_version) == generation)
    };
    let reads = |version: &str| listing.verdict.schema.conforms_to.iter().any(|it| it == version);
    let offers = |generation| {
        let mut declared =
            usable.iter().filter(|it| listing.card.supported_interfaces.contains(it));
        declared.any(|interface| Generation::of(&interface.protocol_version) == generation)
    };
    let support = |subject, generation, version| match (speaks(generation), reads(version)) {
        (true, _) if !offers(generation) => Fact::new(
            subject,
            Tone::Warn.says("Through the normalised card"),
            "An endpoint answers them, but not as the card describes it.",
        ),
        (true, true) => {
            Fact::new(subject, Tone::Good.says("Yes"), "The card and an interface are for them.")
        }
        (true, false) => Fact::new(
            subject,
            Tone::Warn.says("Through the normalised card"),
            "An interface is for them, but the card as served does not meet their schema.",
        ),
        (false, _) if generation == Generation::V1 && speaks(Generation::V0_3) => Fact::new(
            subject,
            Tone::Info.says("In compatibility mode"),
            "The official 1.x SDKs can speak 0.3.",
        ),
        (false, _) => {
            Fact::new(subject, Tone::Idle.says("No"), "No standard interface speaks their version.")
        }
    };
    let mut rows = vec![
        support("A2A 1.0 clients", Generation::V1, "1.0"),
        support("0.2 and 0.3 clients", Generation::V0_3, "0.3"),
    ];
    rows.extend(speaks(Generation::V0_1).then(|| support("0.1 clients", Generation::V0_1, "0.1")));
    rows
}

/// Returns the names of the card's capabilities.
pub fn capabilities(card: &AgentCard) -> Vec<&'static str> {
    let all = [
        (card.capabilities.streaming, "Streaming"),
        (card.capabilities.push_notifications, "Push notifications"),
        (card.capabilities.extended_agent_card, "Extended card"),
    ];
    all.into_iter().filter(|(has, _)| *has == Some(true)).map(|(_, name)| name).collect()
}
