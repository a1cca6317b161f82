//! The credentials that a caller gives for an agent.

use std::collections::BTreeMap;
use std::fmt;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;

use super::endpoint::AgentEndpoint;
use super::requirement::{MAX_CREDENTIALS, RequiredCredential, named_credentials};
use super::{CallError, Placement};
use crate::model::{AgentCard, shortened};

/// The most characters of a scheme's name that an error quotes.
const NAME_QUOTED: usize = 60;

/// A credential that a caller typed for an agent. It can be neither printed nor serialised, so it
/// stays out of logs and answers.
#[derive(Clone, Default, Deserialize)]
pub struct Secret(String);

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}

impl From<&str> for Secret {
    fn from(typed: &str) -> Self {
        Self(typed.to_owned())
    }
}

impl Secret {
    /// Returns the trimmed text, unless nothing but white space was typed.
    fn given(&self) -> Option<&str> {
        Some(self.0.trim()).filter(|text| !text.is_empty())
    }
}

/// All the credentials for one call. Blank ones count as absent.
#[derive(Clone, Debug, Default)]
pub struct Secrets {
    /// It goes where its first word says, such as `Bearer`, or else to the card's first scheme.
    pub unnamed: Secret,
    /// By the name of their scheme in the card.
    pub named: BTreeMap<String, Secret>,
}

impl From<&str> for Secrets {
    fn from(typed: &str) -> Self {
        Self { unnamed: typed.into(), named: BTreeMap::new() }
    }
}

impl Secrets {
    /// Returns whether none was given.
    pub fn is_empty(&self) -> bool {
        self.texts().next().is_none()
    }

    fn texts(&self) -> impl Iterator<Item = &str> {
        self.named.values().chain([&self.unnamed]).filter_map(Secret::given)
    }

    /// Replaces each credential wherever the text quotes it, as agents do when they refuse a key.
    pub(super) fn hide_in(&self, text: &str) -> String {
        let tokens = self.texts().filter_map(|secret| secret.split_whitespace().next_back());
        let encoded = self.texts().map(|secret| BASE64_STANDARD.encode(secret));
        let mut forms: Vec<String> = tokens.map(str::to_owned).chain(encoded).collect();
        // One may be a part of another. A mark that none can hold keeps them from matching in it.
        forms.sort_by_key(|form| std::cmp::Reverse(form.len()));
        let marked = forms.iter().fold(text.replace('\0', ""), |text, it| text.replace(it, "\0"));
        marked.replace('\0', "[credential]")
    }

    /// Adds each credential where its scheme says.
    pub(super) fn place(
        &self,
        card: &AgentCard,
        endpoint: &mut AgentEndpoint,
    ) -> Result<(), CallError> {
        if self.named.len() > MAX_CREDENTIALS {
            return Err(CallError::Credential(format!(
                "The limit is {MAX_CREDENTIALS} in a call."
            )));
        }
        let mut known = named_credentials(card);
        for (name, secret) in self.named.iter().filter_map(|(name, it)| Some((name, it.given()?))) {
            let outcome = match known.iter().find(|credential| credential.name == name) {
                Some(credential) => credential.placement().put(secret, endpoint),
                None => Err("The card has no security scheme of this name."),
            };
            let name = shortened(name, NAME_QUOTED);
            outcome
                .map_err(|why| CallError::Credential(format!("{why} Its scheme is `{name}`.")))?;
        }
        let Some(secret) = self.unnamed.given() else { return Ok(()) };
        known.sort_by_key(|it| (it.placement() == Placement::Certificate, !it.is_explained()));
        let is_meant = |it: &&RequiredCredential| it.placement().after_scheme(secret).is_some();
        let credential = known.iter().find(is_meant).or(known.first()).copied();
        let outcome = credential.unwrap_or_default().placement().put(secret, endpoint);
        outcome.map_err(|why| CallError::Credential(why.to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_credential_is_hidden_whole() {
        let named = [("a", "cred"), ("b", "cred-long"), ("c", "me:pw")];
        let named = named.map(|(name, secret)| (name.to_owned(), secret.into())).into();
        let secrets = Secrets { unnamed: "Bearer t0ken".into(), named };
        assert_eq!(
            secrets.hide_in("cred-long, cred, Basic bWU6cHc=, t0ken"),
            "[credential], [credential], Basic [credential], [credential]"
        );
    }
}
