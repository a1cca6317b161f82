//! Reading documents that name agents. They give URLs and sample queries; inline cards are ignored. No I/O.

use std::sync::LazyLock;

use foldhash::HashMap;
use regex::Regex;
use serde::Deserialize;
use serde_json::value::RawValue;
use url::Url;

use crate::judge::Address;
use crate::model::format::{JsonLimits, from_slice_within};
use crate::model::{as_code, cut, reads_as_instruction, shortened};

/// AI Catalog lets catalogs nest this deep.
pub(super) const MAX_DEPTH: usize = 4;
/// A relative URL is short, but grows by the length of its base. No document is larger than this.
const MAX_URL_BYTES: usize = 8 << 20;
/// ARD asks for two to five representative queries.
const MAX_QUERIES: usize = 5;
const MAX_QUERY_BYTES: usize = 300;
const SKIPPED_NAMED: usize = 3;

/// A document that names agents.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Directory {
    /// An ARD or AI Catalog manifest.
    Manifest {
        cards: Vec<Url>,
        catalogs: Vec<Url>,
        inline_cards: usize,
        /// The `representativeQueries` of those cards that have any.
        queries: HashMap<Url, Vec<String>>,
        skipped: Skipped,
    },
    /// A page of another agentdex's change feed.
    Feed { cards: Vec<Url>, rows: usize, next_cursor: Option<String>, skipped: Skipped },
    /// A page of `{"agents": [{"wellKnownURI"}]}`.
    List { cards: Vec<Url>, rows: usize, skipped: Skipped },
}

/// The entries that give no URL though they should.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Skipped {
    pub count: usize,
    /// The first few, each as its faulty URL or else as its JSON.
    first: Vec<String>,
}

impl Skipped {
    /// Adds those of another document.
    pub fn add(&mut self, other: Self) {
        self.count += other.count;
        self.first.extend(other.first.into_iter().take(SKIPPED_NAMED - self.first.len()));
    }

    /// Counts and names them in a sentence, if there are any.
    pub fn sentence(&self) -> Option<String> {
        let entries = match self.count {
            0 => return None,
            1 => "1 entry gives no usable URL, and was".to_owned(),
            count => format!("{count} entries give no usable URL, and were"),
        };
        let more = if self.count > self.first.len() { " and others" } else { "" };
        Some(format!("{entries} skipped: {}{more}.", self.first.join(", ")))
    }

    fn note(&mut self, entry: Raw, reference: Raw) {
        self.count += 1;
        if self.first.len() < SKIPPED_NAMED {
            let url = read::<String>(reference).filter(|url| !url.trim().is_empty());
            let words = url.as_deref().or(entry.map(RawValue::get)).unwrap_or("null");
            let words = Vec::from_iter(cut(words, 1000).split_whitespace()).join(" ");
            self.first.push(as_code(&shortened(&words, 120)));
        }
    }
}

/// The members that matter, in any object of any of the documents. They stay unparsed text, so that
/// reading takes little more memory than the bytes, and one of the wrong type spoils nothing else.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", bound(deserialize = "'de: 'a"))]
struct Members<'a> {
    entries: Raw<'a>,
    /// What early drafts of ARD called the entries.
    resources: Raw<'a>,
    changes: Raw<'a>,
    agents: Raw<'a>,
    next_cursor: Raw<'a>,
    r#type: Raw<'a>,
    media_type: Raw<'a>,
    data: Raw<'a>,
    url: Raw<'a>,
    card_url: Raw<'a>,
    op: Raw<'a>,
    representative_queries: Raw<'a>,
    #[serde(rename = "wellKnownURI")]
    well_known_uri: Raw<'a>,
}

type Raw<'a> = Option<&'a RawValue>;

fn read<'a, T: Deserialize<'a>>(value: Raw<'a>) -> Option<T> {
    serde_json::from_str(value?.get()).ok()
}

fn members(value: Raw<'_>) -> Members<'_> {
    read(value.filter(|value| value.get().starts_with('{'))).unwrap_or_default()
}

fn queries(list: Raw) -> Option<Vec<String>> {
    let texts = read::<Vec<Raw>>(list)?.into_iter().filter_map(read::<String>);
    let texts = texts.filter(|text| !reads_as_instruction(text));
    Some(texts.take(MAX_QUERIES).map(|text| cut(text.trim(), MAX_QUERY_BYTES).to_owned()).collect())
}

/// Reads a document, telling the kinds apart by shape. `base` is where it was served.
pub fn read_directory(body: &[u8], base: &Url) -> Option<Directory> {
    let document = members(from_slice_within(body, JsonLimits::DIRECTORY).ok());
    let (inline_cards, queries, skipped) = Default::default();
    let mut urls = Urls { base, room: MAX_URL_BYTES, inline_cards, queries, skipped };
    if let Some(entries) = read::<Vec<Raw>>(document.entries.or(document.resources)) {
        let (mut cards, mut catalogs) = (Vec::new(), Vec::new());
        urls.collect_entries(entries, 1, &mut cards, &mut catalogs);
        Some(Directory::Manifest {
            cards,
            catalogs,
            inline_cards: urls.inline_cards,
            queries: urls.queries,
            skipped: urls.skipped,
        })
    } else if let Some(rows) = read::<Vec<Raw>>(document.changes) {
        let cards = rows.iter().filter_map(|&row| {
            let Members { op, card_url, .. } = members(row);
            (read(op) != Some("delete")).then(|| urls.resolve(row, card_url))?
        });
        let cards = cards.collect();
        let next_cursor = read::<String>(document.next_cursor)
            .filter(|cursor| cursor.len() <= 256 && !cursor.contains('\0'));
        Some(Directory::Feed { cards, rows: rows.len(), next_cursor, skipped: urls.skipped })
    } else {
        let rows: Vec<Raw> = read(document.agents)?;
        let cards =
            rows.iter().filter_map(|&row| urls.resolve(row, members(row).well_known_uri)).collect();
        Some(Directory::List { cards, rows: rows.len(), skipped: urls.skipped })
    }
}

/// Resolves the URLs of one document, until they have used up their room.
struct Urls<'a> {
    base: &'a Url,
    room: usize,
    /// How many entries hold a card in the place of its URL.
    inline_cards: usize,
    queries: HashMap<Url, Vec<String>>,
    skipped: Skipped,
}

impl Urls<'_> {
    fn collect_entries(
        &mut self,
        entries: Vec<Raw>,
        depth: usize,
        cards: &mut Vec<Url>,
        catalogs: &mut Vec<Url>,
    ) {
        for raw in entries {
            let entry = members(raw);
            // Older files say `mediaType`, and the types are spelled several ways.
            let kind = read::<String>(entry.r#type).or_else(|| read(entry.media_type));
            let kind = kind.unwrap_or_default().to_ascii_lowercase();
            if kind.contains("catalog") || kind.contains("ard+json") && !kind.contains("card") {
                let inline = read(members(entry.data).entries).filter(|_| depth < MAX_DEPTH);
                if entry.url.is_some() || inline.is_none() {
                    catalogs.extend(self.resolve(raw, entry.url));
                }
                if let Some(inline) = inline {
                    self.collect_entries(inline, depth + 1, cards, catalogs);
                }
            } else if ["a2a", "agent-card", "agentcard"].iter().any(|word| kind.contains(word)) {
                self.inline_cards += usize::from(entry.url.is_none() && entry.data.is_some());
                let (url, queries) =
                    (self.resolve(raw, entry.url), queries(entry.representative_queries));
                self.queries.extend(url.clone().zip(queries));
                cards.extend(url);
            } else if kind.is_empty() {
                self.skipped.note(raw, None);
            }
        }
    }

    /// Returns the URL that an entry gives, or notes that it gives none.
    fn resolve(&mut self, entry: Raw, reference: Raw) -> Option<Url> {
        let text = read::<String>(reference.filter(|_| self.room > 0));
        let Some(url) = text.and_then(|text| resolve(&text, self.base)) else {
            self.skipped.note(entry, reference);
            return None;
        };
        self.room = self.room.saturating_sub(url.as_str().len());
        Some(url)
    }
}

fn resolve(reference: &str, base: &Url) -> Option<Url> {
    let url = base.join(Some(reference.trim()).filter(|text| !text.is_empty())?).ok()?;
    Some(Address::parse(url.as_str()).ok()?.url)
}

/// Returns the target of a page's first `<link rel="ard">` or `rel="ai-catalog"`.
pub fn linked_manifest(html: &str, base: &Url) -> Option<Url> {
    static PATTERNS: LazyLock<[Regex; 3]> = LazyLock::new(|| {
        [
            r"(?i-u)<link\s",
            r#"(?i)\srel\s*=\s*(["'][^"']*?)?\b(ard|ai-catalog)\b"#,
            r#"(?i)\shref\s*=\s*["']?([^"'\s>]+)"#,
        ]
        .map(|pattern| Regex::new(pattern).expect("a valid pattern"))
    });
    let [link, relation, target] = &*PATTERNS;
    let tag = html
        .split('>')
        .filter_map(|part| Some(&part[link.find(part)?.start()..]))
        .find(|tag| relation.is_match(tag))?;
    resolve(&target.captures(tag)?[1].replace("&amp;", "&"), base)
}

/// Returns the target of the first link with `rel="ard"` or `rel="ai-catalog"` in a `Link` header.
pub fn manifest_in_header(links: &str, base: &Url) -> Option<Url> {
    links.split('<').find_map(|link| {
        let (target, parameters) = link.split_once('>')?;
        let relations = parameters.split(';').find_map(|it| it.trim().strip_prefix("rel="))?;
        let mut words = relations.split(['"', ' ', ',']);
        words.any(|word| matches!(word, "ard" | "ai-catalog")).then(|| resolve(target, base))?
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn base() -> Url {
        "https://a.example/.well-known/ard.json".parse().unwrap()
    }

    #[test]
    fn a_manifest_gives_cards_and_catalogs_however_their_types_are_spelled() {
        let manifest = json!({"entries": [
            {"type": "application/a2a-agent-card+json", "url": "https://a.example/1"},
            {"mediaType": "Application/A2A+JSON; v=1", "url": "/2"},
            {"type": "application/mcp-server-card+json", "url": "/mcp"},
            {"type": "application/a2a-agent-card+json", "data": {"name": "inline"}},
            {"type": "application/a2a-agent-card+json", "url": "file:///etc/passwd"},
            {"type": "application/ai-catalog+json", "url": "more.json"},
            {"type": "application/ai-catalog+json", "data": {"entries": [{"type": "a2a", "url": "/3"}]}},
            7, null,
        ]});
        let urls = |paths: &[&str]| paths.iter().map(|path| base().join(path).unwrap()).collect();
        let first = [&*manifest["entries"][3].to_string(), "file:///etc/passwd", "7"];
        let expected = Directory::Manifest {
            cards: urls(&["/1", "/2", "/3"]),
            catalogs: urls(&["more.json"]),
            inline_cards: 1,
            queries: HashMap::default(),
            skipped: Skipped { count: 4, first: first.map(as_code).into() },
        };
        assert_eq!(
            read_directory(format!("\u{feff}{manifest}").as_bytes(), &base()),
            Some(expected)
        );
    }

    #[test]
    fn a_link_is_found_in_any_attribute_order() {
        let html =
            r#"<link rel="stylesheet" href="/card.css"><LINK HREF='/m.json' rel="alternate ard">"#;
        assert_eq!(linked_manifest(html, &base()).unwrap().path(), "/m.json");
        assert_eq!(
            linked_manifest(r#"<link rel="vcard" href="/x"> rel=ard href=/y"#, &base()),
            None
        );
    }
}
