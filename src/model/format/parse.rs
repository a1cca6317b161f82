//! The JSON parser. `serde_json` cannot serve here: it hides duplicate names, rounds large
//! integers, and refuses a whole card for one lone surrogate.

use std::borrow::Cow;
use std::collections::hash_map::Entry;

use foldhash::HashMap;

use super::{Json, JsonExcess, JsonLimits, Pointer};

const LIMITS: JsonLimits = JsonLimits::CARD;
/// Up to this many members, comparing names pairwise beats hashing them.
const FEW_MEMBERS: usize = 24;

/// A parsed JSON text.
#[derive(Clone, Debug, PartialEq)]
pub struct Document<'a> {
    pub root: Json<'a>,
    /// The first place that parsers read differently, which rules out any signature.
    pub flaw: Option<Flaw>,
}

/// A place in a document that parsers read differently.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flaw {
    pub kind: FlawKind,
    pub pointer: String,
}

/// What makes a place ambiguous.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FlawKind {
    /// The last value is kept.
    #[error("a member name is used twice in one object")]
    DuplicateName,
    /// It is read as U+FFFD.
    #[error("a string holds half of a surrogate pair")]
    LoneSurrogate,
    /// It is read as `null`.
    #[error("a number is too large for a double")]
    InfiniteNumber,
}

/// Why a text was not parsed. It never quotes the text, which the caller may have no right to read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ParseError {
    #[error("the text is not UTF-8 (at byte {0}); save it as UTF-8")]
    Encoding(usize),
    #[error(transparent)]
    Excess(#[from] JsonExcess),
    #[error("{problem} at line {line}, column {column}")]
    Syntax { problem: &'static str, line: usize, column: usize },
}

impl<'a> Document<'a> {
    /// Reads RFC 8259 JSON, after an optional byte order mark, within the limits of a card.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, ParseError> {
        let text = str::from_utf8(bytes).map_err(|e| ParseError::Encoding(e.valid_up_to()))?;
        let text = text.trim_start_matches('\u{feff}');
        let mut parser = Parser { text, at: 0, values: 0, flaw: None };
        let root = parser.value(&Pointer::Root, 0)?;
        match parser.next_token() {
            None => Ok(Self { root, flaw: parser.flaw }),
            Some(_) => Err(parser.error("more text follows the JSON value")),
        }
    }
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    values: usize,
    flaw: Option<Flaw>,
}

type Members<'a> = Vec<(Cow<'a, str>, Json<'a>)>;

impl<'a> Parser<'a> {
    fn value(&mut self, place: &Pointer, depth: usize) -> Result<Json<'a>, ParseError> {
        self.values += 1;
        match self.next_token() {
            _ if self.values > LIMITS.values => Err(JsonExcess::Values(LIMITS.values).into()),
            Some(b'{' | b'[') if depth == LIMITS.depth => Err(JsonExcess::Depth(depth).into()),
            Some(b'{') => self.object(place, depth + 1),
            Some(b'[') => self.array(place, depth + 1),
            Some(b'"') => self.string(place).map(Json::String),
            Some(b'-' | b'0'..=b'9') => self.number(place),
            _ if self.eat("true") => Ok(Json::Bool(true)),
            _ if self.eat("false") => Ok(Json::Bool(false)),
            _ if self.eat("null") => Ok(Json::Null),
            _ => Err(self.unexpected("a value is expected")),
        }
    }

    fn array(&mut self, place: &Pointer, depth: usize) -> Result<Json<'a>, ParseError> {
        let mut elements = Vec::new();
        while self.has_item(elements.is_empty(), b']')? {
            elements.push(self.value(&place.element(elements.len()), depth)?);
        }
        // A vector starts with room for four, which nested lists of one would waste.
        elements.shrink_to_fit();
        Ok(Json::Array(elements))
    }

    fn object(&mut self, place: &Pointer, depth: usize) -> Result<Json<'a>, ParseError> {
        let mut members = Members::new();
        while self.has_item(members.is_empty(), b'}')? {
            if self.next_token() != Some(b'"') {
                return Err(self.unexpected("a member name in double quotes is expected"));
            }
            let name = self.string(place)?;
            if self.next_token() != Some(b':') {
                return Err(self.unexpected("a colon is expected"));
            }
            self.at += 1;
            let value = self.value(&place.member(&name), depth)?;
            members.push((name, value));
        }
        let is_new = |index: usize| members[..index].iter().all(|seen| seen.0 != members[index].0);
        if members.len() > FEW_MEMBERS || !(1..members.len()).all(is_new) {
            members = self.without_duplicates(members, place);
        }
        members.shrink_to_fit();
        Ok(Json::Object(members))
    }

    fn without_duplicates(&mut self, members: Members<'a>, place: &Pointer) -> Members<'a> {
        let mut positions: HashMap<_, usize> = HashMap::default();
        let mut unique = Members::with_capacity(members.len());
        for (name, value) in members {
            match positions.entry(name.clone()) {
                Entry::Occupied(position) => {
                    self.note(FlawKind::DuplicateName, &place.member(&name));
                    unique[*position.get()].1 = value;
                }
                Entry::Vacant(position) => {
                    position.insert(unique.len());
                    unique.push((name, value));
                }
            }
        }
        unique
    }

    /// Steps over the opening bracket or a comma, or else over the closing bracket.
    fn has_item(&mut self, first: bool, close: u8) -> Result<bool, ParseError> {
        let separated = first || self.next_token() == Some(b',');
        self.at += usize::from(separated);
        let closed = self.next_token() == Some(close);
        match (separated, closed) {
            (true, true) if !first => Err(self.error("JSON allows no comma before the bracket")),
            (false, false) => Err(self.unexpected("a comma or a closing bracket is expected")),
            _ => {
                self.at += usize::from(closed);
                Ok(!closed)
            }
        }
    }

    fn string(&mut self, place: &Pointer) -> Result<Cow<'a, str>, ParseError> {
        self.at += 1;
        let mut unescaped = String::new();
        loop {
            let start = self.at;
            self.skip_while(|byte| byte >= b' ' && byte != b'"' && byte != b'\\');
            let run = &self.text[start..self.at];
            if self.eat("\"") {
                return Ok(if unescaped.is_empty() {
                    run.into()
                } else {
                    (unescaped + run).into()
                });
            }
            if !self.eat("\\") {
                return Err(self.unexpected("a string holds a raw line break or control character"));
            }
            unescaped.push_str(run);
            unescaped.push(self.escape(place)?);
        }
    }

    fn escape(&mut self, place: &Pointer) -> Result<char, ParseError> {
        let character = match self.peek() {
            Some(byte @ (b'"' | b'\\' | b'/')) => char::from(byte),
            Some(b'b') => '\u{8}',
            Some(b'f') => '\u{c}',
            Some(b'n') => '\n',
            Some(b'r') => '\r',
            Some(b't') => '\t',
            _ => return self.unicode_escape(place),
        };
        self.at += 1;
        Ok(character)
    }

    fn unicode_escape(&mut self, place: &Pointer) -> Result<char, ParseError> {
        let first = self.code_unit("u").ok_or_else(|| self.unexpected("the escape is unknown"))?;
        self.at += "u0000".len();
        match char::decode_utf16([first].into_iter().chain(self.code_unit("\\u"))).next() {
            Some(Ok(character)) => {
                self.at += (character.len_utf16() - 1) * "\\u0000".len();
                Ok(character)
            }
            _ => {
                self.note(FlawKind::LoneSurrogate, place);
                Ok(char::REPLACEMENT_CHARACTER)
            }
        }
    }

    fn code_unit(&self, prefix: &str) -> Option<u16> {
        let digits = self.text[self.at..].strip_prefix(prefix)?.get(..4)?;
        digits.chars().try_fold(0, |unit, digit| Some(unit * 16 + digit.to_digit(16)? as u16))
    }

    fn number(&mut self, place: &Pointer) -> Result<Json<'a>, ParseError> {
        let start = self.at;
        self.eat("-");
        if !self.eat("0") {
            self.digits()?;
        }
        if self.eat(".") {
            self.digits()?;
        }
        if self.eat("e") || self.eat("E") {
            self.at += usize::from(matches!(self.peek(), Some(b'+' | b'-')));
            self.digits()?;
        }
        let literal = &self.text[start..self.at];
        if literal.parse().is_ok_and(f64::is_finite) {
            return Ok(Json::Number(literal));
        }
        self.note(FlawKind::InfiniteNumber, place);
        Ok(Json::Null)
    }

    fn digits(&mut self) -> Result<(), ParseError> {
        let start = self.at;
        self.skip_while(|byte| byte.is_ascii_digit());
        if self.at == start { Err(self.unexpected("a digit is expected")) } else { Ok(()) }
    }

    fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    fn next_token(&mut self) -> Option<u8> {
        self.skip_while(|byte| matches!(byte, b' ' | b'\t' | b'\n' | b'\r'));
        self.peek()
    }

    fn skip_while(&mut self, skips: impl Fn(u8) -> bool) {
        let rest = &self.text.as_bytes()[self.at..];
        self.at += rest.iter().position(|&byte| !skips(byte)).unwrap_or(rest.len());
    }

    fn eat(&mut self, word: &str) -> bool {
        let found = self.text.as_bytes()[self.at..].starts_with(word.as_bytes());
        self.at += if found { word.len() } else { 0 };
        found
    }

    fn note(&mut self, kind: FlawKind, place: &Pointer) {
        self.flaw.get_or_insert_with(|| Flaw { kind, pointer: place.to_string() });
    }

    /// Names the usual slips of a hand-edited file in place of what the grammar expected.
    fn unexpected(&self, problem: &'static str) -> ParseError {
        let rest = &self.text[self.at..];
        self.error(match rest.chars().next() {
            None => "the text ends too early",
            Some('/' | '#') => "JSON allows no comments, and one starts",
            Some('\'' | '“' | '”') => "JSON needs straight double quotes",
            Some('`') => "a Markdown code fence must be removed",
            Some('\0') => "a NUL byte stands",
            _ if rest.starts_with("NaN") || rest.starts_with("Infinity") => {
                "JSON allows no NaN or Infinity, and one stands"
            }
            Some(_) => problem,
        })
    }

    fn error(&self, problem: &'static str) -> ParseError {
        let before = &self.text[..self.at];
        let line = before.matches('\n').count() + 1;
        let column = before.chars().rev().take_while(|&character| character != '\n').count() + 1;
        ParseError::Syntax { problem, line, column }
    }
}
