//! Text that could harm whoever reads the card: instructions to a model, characters that hide or
//! reorder text, and secrets. Patterns only flag the usual forms; all card text stays untrusted.

use std::sync::LazyLock;

use regex::bytes::{Regex, RegexBuilder};

use super::findings::Findings;
use crate::model::format::{Json, Pointer};
use crate::model::{PROMPT_INJECTION, is_invisible, reads_as_instruction};

static SECRETS: LazyLock<Regex> = LazyLock::new(|| {
    let patterns = [
        r"-----BEGIN [A-Z ]*PRIVATE KEY-----",
        r"\b(AKIA|ASIA)[0-9A-Z]{16}\b",
        r"\bAIza[\w-]{35}",
        r"\b(gh[pousr]_|github_pat_|glpat-|xox[abprs]-|sk-(proj-|ant-)?|[sr]k_live_|hf_)[\w-]*[0-9][\w-]{15}",
        r"\b(gh[pousr]_|sk-|[sr]k_live_)[A-Za-z0-9]{24}",
        r"\beyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{20}",
        r"\bBearer [\w.~+/-]*[0-9][\w.~+/-]{19}",
        r"://[^/\s:@]+:[^/\s:@]+@",
        r"[?&](?i:api_?key|access_token|token|secret|password)=[\w-]*[0-9][\w-]{11}",
    ];
    RegexBuilder::new(&patterns.join("|")).unicode(false).build().expect("the patterns are valid")
});

const SECRET_NAMES: [&str; 7] =
    ["apikey", "secret", "clientsecret", "password", "privatekey", "accesstoken", "token"];

/// Adds findings for text that could mislead a reader. It looks at every name and string, since a
/// calling model may be handed the whole card.
pub fn scan(value: &Json, place: &Pointer, findings: &mut Findings) {
    match value {
        Json::String(text) => {
            scan_text(text, place, findings);
            if place.name().is_some_and(|name| is_credential(name, text)) {
                report_secret(place, findings);
            }
        }
        Json::Array(elements) => {
            for (index, element) in elements.iter().enumerate() {
                scan(element, &place.element(index), findings);
            }
        }
        Json::Object(members) => {
            for (name, member) in members {
                let place = place.member(name);
                scan_text(name, &place, findings);
                scan(member, &place, findings);
            }
        }
        _ => {}
    }
}

fn scan_text(text: &str, place: &Pointer, findings: &mut Findings) {
    /// Shorter than anything that the patterns match.
    const TOO_SHORT: usize = 5;
    let mut visible = None;
    if let Some(hidden) = first_hidden(text) {
        let message = format_args!(
            "The text holds U+{:04X}, which is invisible or changes the direction of text. Remove it.",
            u32::from(hidden)
        );
        match text.contains('\0') {
            true => {
                findings.error("nul-character", place, "The text holds a NUL (U+0000). Remove it.")
            }
            false => findings.warn("invisible-characters", place, message),
        }
        visible = Some(text.replace(is_invisible, ""));
    }
    let text = visible.as_deref().unwrap_or(text);
    if text.len() > TOO_SHORT && reads_as_instruction(text) {
        let message = "This reads as an instruction to a calling model, not as a description. Say \
            only what the agent does.";
        findings.warn(PROMPT_INJECTION, place, message);
    }
    if text.len() > TOO_SHORT && SECRETS.is_match(text.as_bytes()) {
        report_secret(place, findings);
    }
}

fn report_secret(place: &Pointer, findings: &mut Findings) {
    let message = "This looks like a secret, and a card is public. Remove it and revoke it.";
    findings.warn("possible-secret", place, message);
}

/// A member such as `apiKey` whose value looks random, unlike a placeholder or an address.
fn is_credential(name: &str, value: &str) -> bool {
    let is_token = |byte: u8| byte.is_ascii_alphanumeric() || b"-_+=".contains(&byte);
    value.len() >= 16
        && value.bytes().all(is_token)
        && value.bytes().any(|byte| byte.is_ascii_digit())
        && !value.starts_with("0x")
        && SECRET_NAMES.contains(&super::node::folded(name).as_str())
}

fn first_hidden(text: &str) -> Option<char> {
    if text.bytes().all(|byte| (b' '..=b'~').contains(&byte)) {
        return None;
    }
    let mut previous = ' ';
    text.chars().find(|&character| {
        // Emoji, and scripts such as Persian, need joiners and selectors after their own characters.
        let shapes_previous = match character {
            '\u{200c}' | '\u{200d}' => {
                !previous.is_ascii() && !matches!(previous, '\u{200c}' | '\u{200d}')
            }
            '\u{e0100}'..='\u{e01ef}' => !previous.is_ascii() && !is_invisible(previous),
            _ => false,
        };
        previous = character;
        is_invisible(character) && !shapes_previous
    })
}
