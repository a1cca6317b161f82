//! Code that calls an agent. Whatever comes from the card stays inside its quotes.

use std::fmt::Write;

use askama::Template;

use crate::model::{AgentCard, AuthKind, BINDING_JSONRPC, Listing};
use crate::registry::console::{ExampleCall, Generation, Secret, example_call};
use crate::web::pages::context::rendered;
use crate::web::pages::words::is_unseen;

const PLACEHOLDER: &str = "YOUR_CREDENTIAL";
/// The most bytes in an example that is offered as a message.
pub const LONGEST_EXAMPLE: usize = 300;

/// Code in one language that calls an agent.
pub struct Snippet {
    pub language: &'static str,
    pub code: String,
}

#[derive(Template)]
#[template(path = "snippets/curl.txt", whitespace = "preserve")]
struct Curl<'a> {
    call: &'a ExampleCall,
}

#[derive(Template)]
#[template(path = "snippets/python.txt", whitespace = "preserve")]
struct Python<'a> {
    call: &'a ExampleCall,
    text: &'a str,
    version: &'a str,
}

#[derive(Template)]
#[template(path = "snippets/javascript.txt", whitespace = "preserve")]
struct JavaScript<'a> {
    call: &'a ExampleCall,
    text: &'a str,
    version: &'a str,
}

/// Returns the snippets for an agent, which are none unless it speaks JSON-RPC or HTTP+JSON.
pub fn of(listing: &Listing) -> Vec<Snippet> {
    let text = examples(&listing.card).next().unwrap_or("What can you do?");
    let is_open = listing.verdict.auth.contains(&AuthKind::None);
    let secret = Secret::from(if is_open { "" } else { PLACEHOLDER });
    let card = listing.health.usable_card(&listing.card);
    let Some(call) = &example_call(&card, text, &secret) else { return Vec::new() };
    let generation = Generation::of(&call.interface.protocol_version);
    let mut snippets = vec![Snippet { language: "curl", code: rendered(&Curl { call }) }];
    // The official SDKs no longer speak 0.1.
    if generation != Generation::V0_1 {
        let version = &generation.to_string();
        let (python, script) = (Python { call, text, version }, JavaScript { call, text, version });
        snippets.push(Snippet { language: "Python", code: rendered(&python) });
        snippets.push(Snippet { language: "JavaScript", code: rendered(&script) });
    }
    snippets
}

/// Returns the skills' examples that are short enough to offer as a first message.
pub fn examples(card: &AgentCard) -> impl Iterator<Item = &str> {
    let all = card.skills.iter().flat_map(|skill| &skill.examples).map(|example| example.trim());
    all.filter(|example| (1..=LONGEST_EXAMPLE).contains(&example.len()))
}

/// JSON text with unseen characters escaped. They can occur only inside its strings.
/// Those past U+FFFF are left out, as Python and JavaScript share no escape for them.
fn visible_json(value: &impl serde::Serialize) -> String {
    let json = serde_json::to_string(value).expect("text and JSON values serialise");
    json.chars().fold(String::new(), |mut visible, c| {
        if !is_unseen(c) {
            visible.push(c);
        } else if let Ok(unit) = u16::try_from(c) {
            let _ = write!(visible, "\\u{unit:04x}");
        }
        visible
    })
}

/// A string literal that Python and JavaScript read alike.
fn literal(text: &str) -> String {
    visible_json(&text)
}

/// The headers that an SDK must be given, as the members of a Python or JavaScript literal.
fn header_members(call: &ExampleCall) -> Option<String> {
    let member =
        |(name, value): &(String, String)| format!("{}: {}", literal(name), literal(value));
    let members: Vec<String> = call.extra_headers().into_iter().map(member).collect();
    (!members.is_empty()).then(|| members.join(", "))
}

/// One word for a POSIX shell. A backslash is quoted apart, because fish reads it inside quotes.
fn shell_word(text: &str) -> String {
    let mut word = String::from("'");
    let mut rest = text.chars().filter(|&c| !is_unseen(c)).peekable();
    while let Some(c) = rest.next() {
        match (c, rest.peek()) {
            ('\'', _) => word.push_str(r"'\''"),
            ('\\', None | Some('\\' | '\'')) => word.push_str(r"'\\'"),
            _ => word.push(c),
        }
    }
    word + "'"
}

impl Curl<'_> {
    /// `curl` reads a file for a header that starts with `@`, so only real names are passed.
    fn headers(&self) -> impl Iterator<Item = String> {
        let is_name =
            |name: &str| name.bytes().all(|b| b.is_ascii_alphanumeric() || b"-_.".contains(&b));
        let headers = self.call.headers.iter().filter(move |(name, _)| is_name(name));
        headers.map(|(name, value)| format!("{name}: {value}"))
    }
}

impl JavaScript<'_> {
    fn transport(&self) -> &'static str {
        let is_json_rpc = self.call.interface.protocol_binding == BINDING_JSONRPC;
        if is_json_rpc { "JsonRpcTransportFactory" } else { "RestTransportFactory" }
    }

    fn transport_options(&self) -> &'static str {
        let is_current = Generation::of(self.version) == Generation::V1;
        match (is_current, self.call.credential_query.is_some()) {
            (true, false) => "",
            (true, true) => "{ fetchImpl }",
            (false, false) => "{ legacyCompat: { enabled: true } }",
            (false, true) => "{ fetchImpl, legacyCompat: { enabled: true } }",
        }
    }
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const AWKWARD: &str = r#"['"\\$`!\n\r\u{1b}\u{202e}\u{2028} a天😀;#]{0,24}"#;

    #[test]
    fn a_copied_snippet_carries_no_hidden_text() {
        assert_eq!(literal("Hi\u{e0041}\u{ad}😀"), r#""Hi\u00ad😀""#);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 64,
            rng_seed: RngSeed::Fixed(6),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        #[cfg(unix)]
        fn text_comes_back_whole_through_json_and_a_shell(text in AWKWARD) {
            let word = shell_word(&literal(&text));
            prop_assert!(!word.chars().any(is_unseen));
            let printed = Command::new("sh").arg("-c").arg(format!("printf %s {word}")).output()?;
            prop_assert_eq!(serde_json::from_slice::<String>(&printed.stdout)?, text);
        }
    }
}
