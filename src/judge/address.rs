//! From what a person typed to the URLs at which a card may be.

use url::Url;

use crate::fetch::{FetchError, NetworkPolicy};
use crate::model::{
    AgentCard, Interface, OPERATION_PATHS, Report, WELL_KNOWN_PATHS, base_path, host_of,
};

const MAX_BYTES: usize = 2048;

/// A domain, an origin, an endpoint or a card URL.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    pub url: Url,
    /// No scheme was typed, so `https` is a guess.
    scheme_guessed: bool,
}

/// One URL at which to look for a card.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CardLocation {
    pub url: Url,
    /// A card that is not under the typed path: it may be a neighbour's.
    pub is_origin_fallback: bool,
    /// Whether to wait for a sleeping host to wake.
    pub may_wake: bool,
}

impl From<Url> for Address {
    fn from(url: Url) -> Self {
        Self { url, scheme_guessed: false }
    }
}

impl Address {
    /// Reads an address as people type or paste it, or reports what is wrong with it.
    pub fn parse(typed: &str) -> Result<Self, Box<Report>> {
        let refuse = |message: String| Box::new(Report::refusal("bad-address", message));
        // What copying from a chat, a document or a spreadsheet leaves around an address.
        let text = typed
            .trim_matches(|c: char| c.is_whitespace() || "<>\"'`“”‘’\u{feff}\u{200b}".contains(c));
        let scheme_guessed = !has_scheme(text);
        let full = if scheme_guessed {
            format!("https://{}", text.trim_start_matches("//"))
        } else {
            text.into()
        };
        let mut url = Url::parse(&full).map_err(|error| {
            refuse(format!("This is not an address ({error}). Give a domain such as example.com, or a card's URL."))
        })?;
        if url.as_str().len() > MAX_BYTES {
            return Err(refuse(format!(
                "The address is longer than the limit of {MAX_BYTES} bytes."
            )));
        }
        if !matches!(url.scheme(), "http" | "https") {
            return Err(Box::new(FetchError::Scheme.into()));
        }
        if !url.username().is_empty() || url.password().is_some() {
            return Err(Box::new(FetchError::UserInfo.into()));
        }
        url.set_fragment(None);
        let host = host_of(&url).to_owned();
        url.set_host(Some(&host))
            .map_err(|error| refuse(format!("This is not an address ({error}).")))?;
        Ok(Self { url, scheme_guessed })
    }

    /// Returns whether it names a whole origin, and no path on it.
    pub fn is_origin(&self) -> bool {
        self.url.path() == "/" && self.url.query().is_none()
    }

    /// Returns the URL, and then its `http` form if no scheme was typed and its network is allowed.
    pub fn schemes(&self, policy: &NetworkPolicy) -> Vec<Url> {
        let mut urls = vec![self.url.clone()];
        if self.scheme_guessed && policy.allows(&self.url) {
            urls.extend(Url::parse(&self.url.as_str().replacen("https", "http", 1)));
        }
        urls
    }

    /// Returns where to look, in order.
    pub fn candidates(&self, policy: &NetworkPolicy) -> Vec<CardLocation> {
        let mut candidates: Vec<CardLocation> = Vec::new();
        let mut add = |url: Url, is_origin_fallback| {
            if candidates.iter().all(|known| known.url != url) {
                candidates.push(CardLocation { url, is_origin_fallback, may_wake: false });
            }
        };
        for typed in self.schemes(policy) {
            let lower_case = with_path(&typed, &typed.path().to_lowercase());
            for url in [&typed, &lower_case] {
                if !self.is_origin() {
                    add(url.clone(), false);
                    add(with_path(url, url.path().trim_end_matches('/')), false);
                }
                well_known_under(url, base_path(url)).for_each(|url| add(url, false));
            }
            beside_endpoint(&typed).into_iter().for_each(|url| add(url, true));
            well_known_under(&typed, "").for_each(|url| add(url, true));
        }
        candidates
    }

    /// Returns whether the typed path leads to one of the card's endpoints, segment by segment.
    pub fn leads_to(&self, card: &AgentCard) -> bool {
        let typed = format!("{}/", base_path(&self.url).to_lowercase());
        let mut endpoints = card.supported_interfaces.iter().filter_map(Interface::http_url);
        endpoints.any(|endpoint| format!("{}/", endpoint.path().to_lowercase()).starts_with(&typed))
    }
}

impl From<FetchError> for Report {
    fn from(error: FetchError) -> Self {
        Self::refusal(error.code(), error.to_string())
    }
}

/// `example.com:8080` has none, though it parses as a URL of the scheme `example.com`.
fn has_scheme(text: &str) -> bool {
    text.split_once(':').is_some_and(|(scheme, rest)| {
        scheme.starts_with(|c: char| c.is_ascii_alphabetic())
            && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-".contains(c))
            && !rest.starts_with(|c: char| c.is_ascii_digit())
    })
}

fn with_path(url: &Url, path: &str) -> Url {
    let mut url = url.clone();
    url.set_path(path);
    url
}

/// Returns where frameworks keep the card of an endpoint, if that is neither under it nor at the root.
fn beside_endpoint(endpoint: &Url) -> Vec<Url> {
    let path = base_path(endpoint);
    let at = |path: String| endpoint.join("/").map(|root| with_path(&root, &path));
    let (mut urls, current) = (Vec::new(), WELL_KNOWN_PATHS[0]);
    if let Some((prefix, id)) = path.rsplit_once("/a2a/").filter(|(_, id)| !id.contains('/')) {
        // Mastra's place, then LangGraph's.
        urls.extend(at(format!("{prefix}/.well-known/{id}/agent-card.json")));
        urls.extend(at(format!("{prefix}{current}")).map(|mut url| {
            url.set_query(Some(&format!("assistant_id={id}")));
            url
        }));
    }
    // An agent under a prefix, whose endpoint is one step further, or is an operation as in Agno.
    let operation = OPERATION_PATHS.iter().find_map(|ending| path.strip_suffix(ending));
    let parent = match operation {
        Some(base) => Some(base.strip_suffix("/v1").unwrap_or(base)),
        None => path.rsplit_once('/').map(|(parent, _)| parent),
    };
    urls.extend(
        parent.filter(|it| !it.is_empty()).and_then(|it| at(format!("{it}{current}")).ok()),
    );
    urls
}

fn well_known_under(url: &Url, base: &str) -> impl Iterator<Item = Url> {
    WELL_KNOWN_PATHS.into_iter().map(move |ending| {
        let mut url = with_path(url, &format!("{base}{ending}"));
        url.set_query(None);
        url
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn tried(typed: &str) -> Vec<String> {
        let policy = NetworkPolicy::new(vec!["*.corp.example".parse().unwrap()], false);
        Address::parse(typed)
            .unwrap()
            .candidates(&policy)
            .iter()
            .map(|c| c.url.to_string())
            .collect()
    }

    #[test]
    fn every_way_of_typing_a_domain_looks_in_the_same_places() {
        let expected = [
            "https://a.example/.well-known/agent-card.json",
            "https://a.example/.well-known/agent.json",
        ];
        for typed in [
            "a.example",
            " A.Example/ \n",
            "HTTPS://a.example:443",
            "<https://a.example.>",
            "//a.example#top",
        ] {
            assert_eq!(tried(typed), expected, "{typed}");
        }
    }

    #[test]
    fn a_path_is_tried_itself_then_below_then_at_the_origin() {
        let paths: Vec<_> =
            tried("a.example/t").iter().map(|url| url.replace("https://a.example", "")).collect();
        let [card, legacy] = WELL_KNOWN_PATHS;
        assert_eq!(paths, ["/t", &format!("/t{card}"), &format!("/t{legacy}"), card, legacy]);
    }

    #[test]
    fn http_is_guessed_only_on_an_allowed_network() {
        assert!(
            tried("a.corp.example:8000")
                .contains(&"http://a.corp.example:8000/.well-known/agent.json".into())
        );
        assert!(
            tried("a.example:8000").iter().all(|url| url.starts_with("https://a.example:8000/"))
        );
    }

    #[test]
    fn other_schemes_are_refused() {
        for typed in
            ["file:///etc/passwd", "htp://a.example", "javascript:alert(1)", "", "a b.example"]
        {
            assert!(Address::parse(typed).is_err(), "{typed}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn candidates_never_leave_the_typed_host(typed in "(https?://)?[a-zA-Z.é]{1,8}(:[0-9]{1,4})?[/\\\\.a-zA-Z%@?#:天 ]{0,24}") {
            if let Ok(address) = Address::parse(&typed) {
                for candidate in address.candidates(&NetworkPolicy::default()) {
                    prop_assert_eq!(candidate.url.origin(), address.url.origin());
                }
            }
        }
    }
}
