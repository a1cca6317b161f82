use serde_json::{Value, json};

/// A conformant 1.0 card with one skill.
pub fn card(name: &str, endpoint: &str) -> Value {
    json!({
        "name": name,
        "description": "Answers questions about the weather.",
        "version": "1.0.0",
        "supportedInterfaces": [{"url": endpoint, "protocolBinding": "JSONRPC", "protocolVersion": "1.0"}],
        "capabilities": {"streaming": true},
        "defaultInputModes": ["text/plain"],
        "defaultOutputModes": ["text/plain"],
        "skills": [{"id": "forecast", "name": "Forecast", "description": "Tells tomorrow's rain.", "tags": ["weather"]}],
    })
}
