//! Lenient access to a served value, which yields only what a valid signature covers.

use url::Url;

use super::findings::{Findings, quoted};
use crate::model::format::members::is_snake_case_of;
use crate::model::format::{Json, Pointer};

/// For names, ids, tags and the like, which pages and indexes repeat.
const MAX_LABEL_CHARS: usize = 256;

/// A served value beside the part of it that can be trusted: what the signature covers, or all of
/// it when no signature is valid. Text and flags are always taken from that part.
#[derive(Clone, Copy)]
pub struct Node<'j> {
    pub served: &'j Json<'j>,
    pub trusted: &'j Json<'j>,
    /// The member's name as it was served.
    pub name: &'j str,
}

const ABSENT: &Json = &Json::Null;

impl<'j> Node<'j> {
    /// Pairs a served value with its trusted part.
    pub fn new(served: &'j Json<'j>, trusted: &'j Json<'j>) -> Self {
        Self { served, trusted, name: "" }
    }

    /// Returns the same value, trusting also what the signature leaves out.
    pub fn as_served(self) -> Self {
        Self { trusted: self.served, ..self }
    }

    /// Returns whether a value other than `null` was served.
    pub fn exists(self) -> bool {
        !self.served.is_null()
    }

    /// Returns whether any of it can be trusted.
    pub fn is_trusted(self) -> bool {
        !self.trusted.is_null()
    }

    /// Returns this member's place under its parent.
    pub fn place<'p>(self, parent: &'p Pointer<'p>) -> Pointer<'p>
    where
        'j: 'p,
    {
        parent.member(self.name)
    }

    /// Returns the member under its own or its snake_case name. A signed spelling wins over an
    /// unsigned one.
    pub fn get(self, name: &'j str) -> Self {
        let spellings = self.members().filter(|member| {
            (member.name == name || is_snake_case_of(member.name, name)) && member.exists()
        });
        let best = spellings.min_by_key(|member| (!member.is_trusted(), member.name != name));
        best.unwrap_or(Self { served: ABSENT, trusted: ABSENT, name })
    }

    /// Returns the first of these members that has signed content, or else any content.
    pub fn first_of(self, names: &[&'j str]) -> Self {
        let rank = |member: &Self| (member.trusted.is_empty(), member.served.is_empty());
        names.iter().map(|name| self.get(name)).min_by_key(rank).unwrap_or(self)
    }

    /// Returns the members of an object, in served order.
    pub fn members(self) -> impl Iterator<Item = Self> {
        let is_whole = std::ptr::eq(self.served, self.trusted);
        let part = if is_whole { ABSENT } else { self.trusted };
        self.served.members_paired_with(part).map(move |(name, served, kept)| Self {
            served,
            trusted: if is_whole { served } else { kept.unwrap_or(ABSENT) },
            name,
        })
    }

    /// Returns the elements with their served indexes. A lone value counts as a list of one.
    pub fn items(self) -> impl Iterator<Item = (Option<usize>, Self)> {
        let elements = self.served.elements().iter().enumerate().map(move |(index, served)| {
            (Some(index), Self::new(served, self.trusted.elements().get(index).unwrap_or(ABSENT)))
        });
        let is_lone = !matches!(self.served, Json::Array(_)) && !self.served.is_empty();
        elements.chain(is_lone.then_some((None, self))).filter(|(_, item)| item.exists())
    }

    /// Returns the trimmed text, which is empty unless the value is a string or a number.
    pub fn text(self) -> &'j str {
        match self.trusted {
            Json::String(text) => text.trim(),
            Json::Number(literal) => literal,
            _ => "",
        }
    }

    /// Returns the text, or that of the first of these members.
    pub fn text_or_member(self, names: &[&'j str]) -> &'j str {
        let texts = std::iter::once(self).chain(names.iter().map(|name| self.get(name)));
        texts.map(Self::text).find(|text| !text.is_empty()).unwrap_or_default()
    }

    /// Returns the text of each item that has some.
    pub fn texts(self) -> impl Iterator<Item = &'j str> {
        self.items().map(|(_, item)| item.text()).filter(|text| !text.is_empty())
    }

    /// Returns the value as a boolean, which may also be written as a string.
    pub fn flag(self) -> Option<bool> {
        match self.trusted {
            Json::Bool(flag) => Some(*flag),
            _ => self.text().to_ascii_lowercase().parse().ok(),
        }
    }

    /// Returns the value as an `http` or `https` URL that a page may link to.
    pub fn link(
        self,
        parent: &Pointer,
        base: Option<&Url>,
        findings: &mut Findings,
    ) -> Option<String> {
        let text = Some(self.text()).filter(|text| !text.is_empty())?;
        let base = base.filter(|_| text.starts_with('/'));
        let url = Url::options().base_url(base).parse(text).ok();
        let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
        if url.is_none() {
            let message = format_args!("{} is left out. Give a full https URL.", quoted(text));
            findings.warn("unusable-link", &self.place(parent), message);
        }
        url.map(|url| spelling(text, &url))
    }
}

/// Returns the place of one of [`Node::items`].
pub fn item_place<'p>(list: &'p Pointer<'p>, index: Option<usize>) -> Pointer<'p> {
    index.map_or(*list, |index| list.element(index))
}

/// Returns a URL as its publisher wrote it, unless another parser could read that as another
/// address.
pub fn spelling(text: &str, url: &Url) -> String {
    let is_plain = url.as_str().strip_prefix(text).is_some_and(|rest| matches!(rest, "" | "/"));
    if is_plain { text } else { url.as_str() }.to_owned()
}

/// Cuts a name, an id or a tag to the length that pages and indexes repeat.
pub fn label(text: &str) -> String {
    text.char_indices().nth(MAX_LABEL_CHARS).map_or(text, |(end, _)| &text[..end]).to_owned()
}

/// Keeps only letters and digits, in lower case, so that `JSON-RPC` and `json_rpc` compare equal.
pub fn folded(text: &str) -> String {
    text.chars().filter(char::is_ascii_alphanumeric).map(|one| one.to_ascii_lowercase()).collect()
}
