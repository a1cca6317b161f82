//! Code that calls an agent. Whatever comes from the card stays inside its quotes.

use std::fmt::Write;

use askama::Template;
use url::form_urlencoded::byte_serialize;

use super::credentials::{self, CredentialText, WAYS_SHOWN};
use super::examples::{chosen_skill, examples_of};
use crate::model::{BINDING_JSONRPC, Listing, Skill, is_unseen};
use crate::registry::console::{CallPlan, ExampleCall, Generation};
use crate::web::pages::context::{PageContext, rendered};

/// The code that calls one skill with one set of credentials, and what its reader must know.
#[derive(Default)]
pub struct Snippets {
    /// There are none unless the agent speaks JSON-RPC or HTTP+JSON.
    pub codes: Vec<Snippet>,
    /// The skill that is called.
    pub skill: Option<Skill>,
    /// Each set of credentials that the code can be had for, in words.
    pub ways: Vec<String>,
    /// The place in `ways` of the set that the code has.
    pub way: usize,
    /// Each credential of that set, with the words that stand for it in the code.
    pub placeholders: Vec<(Vec<String>, CredentialText)>,
    /// The extensions that the code names.
    pub extensions: Vec<String>,
}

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

/// Returns an agent's snippets, for the `skill` and the `way` that the page's address names.
pub fn of(context: &PageContext, listing: &Listing) -> Snippets {
    let skill = chosen_skill(&listing.card, &context.parameter("skill"));
    let Some(plan) = CallPlan::new(listing, skill) else { return Snippets::default() };
    let ways = &plan.alternatives[..plan.alternatives.len().min(WAYS_SHOWN)];
    let way = context.parameter("way").parse().ok().filter(|way| *way < ways.len()).unwrap_or(0);
    let text = skill.and_then(|skill| examples_of(skill).next()).unwrap_or("What can you do?");
    let call = plan.example(text, &ways[way]);
    Snippets {
        codes: codes(&call, text),
        skill: skill.cloned(),
        ways: ways.iter().map(|way| credentials::all_of(way)).collect(),
        way,
        placeholders: call
            .placeholders
            .into_iter()
            .zip(ways[way].iter().map(credentials::in_full))
            .collect(),
        extensions: plan.extensions().to_vec(),
    }
}

impl Snippets {
    /// Returns whether there is no code, because the agent cannot be called over HTTP.
    pub fn is_empty(&self) -> bool {
        self.codes.is_empty()
    }

    /// Returns the id of the skill that is called, which is empty if the card has none.
    pub fn skill_id(&self) -> &str {
        self.skill.as_ref().map_or("", |skill| &skill.id)
    }
}

fn codes(call: &ExampleCall, text: &str) -> Vec<Snippet> {
    let generation = Generation::of(&call.interface.protocol_version);
    let mut codes = vec![Snippet { language: "curl", code: rendered(&Curl { call }) }];
    // The official SDKs no longer speak 0.1.
    if generation != Generation::V0_1 {
        let version = &generation.to_string();
        let (python, script) = (Python { call, text, version }, JavaScript { call, text, version });
        codes.push(Snippet { language: "Python", code: rendered(&python) });
        codes.push(Snippet { language: "JavaScript", code: rendered(&script) });
    }
    codes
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

/// Names and values as the members of a Python or JavaScript literal.
fn members(pairs: &[(String, String)]) -> Vec<String> {
    pairs.iter().map(|(name, value)| format!("{}: {}", literal(name), literal(value))).collect()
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
    /// Returns the keys that go in the query. curl encodes a value, but not its name.
    fn parameters(&self) -> impl Iterator<Item = String> {
        self.call.extra_query.iter().map(|(name, value)| {
            // A `+` at the start would turn the encoding off.
            let name = String::from_iter(byte_serialize(name.as_bytes())).replace('+', "%20");
            format!("{name}={value}")
        })
    }

    fn headers(&self) -> impl Iterator<Item = String> {
        self.call.headers.iter().map(|(name, value)| format!("{name}: {value}"))
    }
}

impl Python<'_> {
    /// Returns the arguments of the HTTP client.
    fn options(&self) -> Vec<String> {
        let ExampleCall { extra_headers, sdk_query, login, certificate, .. } = self.call;
        let pair =
            |(name, value): &(String, String)| format!("({}, {})", literal(name), literal(value));
        let query = Vec::from_iter(sdk_query.iter().map(pair)).join(", ");
        let options = [
            Some("timeout=120".to_owned()),
            (!extra_headers.is_empty())
                .then(|| format!("headers={{{}}}", members(extra_headers).join(", "))),
            (!query.is_empty()).then(|| format!("params=[{query}]")),
            login
                .map(|[user, password]| format!("auth=({}, {})", literal(user), literal(password))),
            certificate.map(|_| "verify=tls".to_owned()),
        ];
        options.into_iter().flatten().collect()
    }
}

impl JavaScript<'_> {
    fn transport(&self) -> &'static str {
        let is_json_rpc = self.call.interface.protocol_binding == BINDING_JSONRPC;
        if is_json_rpc { "JsonRpcTransportFactory" } else { "RestTransportFactory" }
    }

    /// Returns whether the SDK needs a `fetch` of ours.
    fn has_own_fetch(&self) -> bool {
        !self.call.sdk_query.is_empty() || self.call.certificate.is_some()
    }

    fn transport_options(&self) -> &'static str {
        match (Generation::of(self.version) == Generation::V1, self.has_own_fetch()) {
            (true, false) => "",
            (true, true) => "{ fetchImpl }",
            (false, false) => "{ legacyCompat: { enabled: true } }",
            (false, true) => "{ fetchImpl, legacyCompat: { enabled: true } }",
        }
    }

    fn headers(&self) -> Vec<String> {
        let basic = self.call.login.map(|_| r#""authorization": `Basic ${login}`"#.to_owned());
        basic.into_iter().chain(members(&self.call.extra_headers)).collect()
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
