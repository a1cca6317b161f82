//! Reading documents that name agents. They give URLs only; inline cards are ignored. No I/O.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use url::Url;

use crate::model::without_bom;
use crate::registry::address::Address;

/// AI Catalog lets catalogs nest this deep.
pub(super) const MAX_DEPTH: usize = 4;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Directory {
    /// An ARD or AI Catalog manifest.
    Manifest { cards: Vec<Url>, catalogs: Vec<Url> },
    /// A page of another agentdex's change feed.
    Feed { cards: Vec<Url>, rows: usize, next_cursor: Option<String> },
    /// A page of `{"agents": [{"wellKnownURI"}]}`.
    List { cards: Vec<Url>, rows: usize },
}

/// Tells the kinds apart by shape. `base` is where the document was served.
pub fn read_directory(body: &[u8], base: &Url) -> Option<Directory> {
    let document: Value = serde_json::from_slice(without_bom(body)).ok()?;
    let urls = |rows: &[Value], member: &str| {
        rows.iter().filter_map(|row| url_in(&row[member], base)).collect()
    };
    if let Some(entries) = document["entries"].as_array() {
        let (mut cards, mut catalogs) = (Vec::new(), Vec::new());
        collect_entries(entries, base, 1, &mut cards, &mut catalogs);
        Some(Directory::Manifest { cards, catalogs })
    } else if let Some(rows) = document["changes"].as_array() {
        let next_cursor = document["nextCursor"]
            .as_str()
            .filter(|cursor| cursor.len() <= 256 && !cursor.contains('\0'));
        Some(Directory::Feed {
            cards: urls(rows, "cardUrl"),
            rows: rows.len(),
            next_cursor: next_cursor.map(Into::into),
        })
    } else {
        let rows = document["agents"].as_array()?;
        Some(Directory::List { cards: urls(rows, "wellKnownURI"), rows: rows.len() })
    }
}

fn collect_entries(
    entries: &[Value],
    base: &Url,
    depth: usize,
    cards: &mut Vec<Url>,
    catalogs: &mut Vec<Url>,
) {
    for entry in entries {
        // Older files say `mediaType`, and the types are spelled several ways.
        let kind = entry["type"]
            .as_str()
            .or(entry["mediaType"].as_str())
            .unwrap_or_default()
            .to_ascii_lowercase();
        if kind.contains("catalog") || kind.contains("ard+json") && !kind.contains("card") {
            catalogs.extend(url_in(&entry["url"], base));
            if let Some(inline) = entry["data"]["entries"].as_array().filter(|_| depth < MAX_DEPTH)
            {
                collect_entries(inline, base, depth + 1, cards, catalogs);
            }
        } else if kind.contains("a2a") || kind.contains("agent-card") || kind.contains("agentcard")
        {
            cards.extend(url_in(&entry["url"], base));
        }
    }
}

fn url_in(value: &Value, base: &Url) -> Option<Url> {
    resolve(value.as_str()?, base)
}

fn resolve(reference: &str, base: &Url) -> Option<Url> {
    let url = base.join(Some(reference.trim()).filter(|text| !text.is_empty())?).ok()?;
    Some(Address::parse(url.as_str()).ok()?.url)
}

/// The target of a page's first `<link rel="ard">` or `rel="ai-catalog"`.
pub(super) fn linked_manifest(html: &str, base: &Url) -> Option<Url> {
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
        let expected = Directory::Manifest {
            cards: urls(&["/1", "/2", "/3"]),
            catalogs: urls(&["more.json"]),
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
