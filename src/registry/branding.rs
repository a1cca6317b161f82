//! What makes a directory the operator's own: its name, and the pages that the operator writes.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, bail, ensure};
use encoding_rs::UTF_8;
use strum::VariantArray;

/// The name of a directory whose operator gave it none.
pub const DEFAULT_NAME: &str = "agentdex";
const MAX_PAGE_BYTES: u64 = 256 * 1024;

/// A page that the operator may write. Its name in lower case is its address and its file's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, VariantArray)]
pub enum OwnPage {
    About,
    Terms,
    Privacy,
}

impl OwnPage {
    /// Returns its path on the site.
    pub fn path(self) -> String {
        format!("/{self}").to_lowercase()
    }

    /// Returns the page that a file of this name holds.
    pub fn in_file(name: &str) -> Option<Self> {
        Self::VARIANTS.iter().copied().find(|page| name.eq_ignore_ascii_case(&format!("{page}.md")))
    }
}

/// The directory's name and own pages.
#[derive(Debug)]
pub struct Branding {
    pub name: String,
    /// The Markdown of each page that the operator wrote.
    pub pages: BTreeMap<OwnPage, String>,
}

impl Default for Branding {
    fn default() -> Self {
        Self { name: DEFAULT_NAME.to_owned(), pages: BTreeMap::new() }
    }
}

impl Branding {
    /// Reads the pages in a folder, which must hold at least one.
    pub fn read_pages(folder: &Path) -> anyhow::Result<BTreeMap<OwnPage, String>> {
        let mut pages = BTreeMap::new();
        for entry in std::fs::read_dir(folder).context("the folder cannot be read")? {
            let entry = entry?;
            let name = entry.file_name().to_string_lossy().into_owned();
            let Some(page) = OwnPage::in_file(&name) else { continue };
            let text = read_text(&entry.path()).with_context(|| format!("cannot use {name}"))?;
            ensure!(pages.insert(page, text).is_none(), "two files are named like {name}");
        }
        ensure!(!pages.is_empty(), "it holds no about.md, terms.md or privacy.md");
        Ok(pages)
    }
}

/// Reads UTF-8, or the UTF-16 that a byte order mark announces.
fn read_text(file: &Path) -> anyhow::Result<String> {
    ensure!(file.metadata()?.len() <= MAX_PAGE_BYTES, "a page may have at most 256 KiB");
    match UTF_8.decode(&std::fs::read(file)?) {
        (_, _, true) => bail!("it is not UTF-8 text"),
        (text, ..) if text.trim().is_empty() => bail!("it is empty"),
        (text, ..) => Ok(text.into_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(files: &[(&str, &[u8])]) -> Result<Vec<(OwnPage, String)>, String> {
        let folder = tempfile::tempdir().unwrap();
        for (name, bytes) in files {
            std::fs::write(folder.path().join(name), bytes).unwrap();
        }
        Branding::read_pages(folder.path()).map(Vec::from_iter).map_err(|it| format!("{it:#}"))
    }

    #[test]
    fn pages_are_read_as_editors_save_them() {
        let pages = read(&[
            ("About.MD", b"\xef\xbb\xbf# Us\r\n"),
            ("privacy.md", b"\xff\xfe\xe9\0"),
            ("notes.md", b"\xe9"),
        ]);
        let expected = [(OwnPage::About, "# Us\r\n".into()), (OwnPage::Privacy, "é".into())];
        assert_eq!(pages.unwrap(), expected);
    }

    #[test]
    fn a_mistake_names_its_file_and_cause() {
        for (name, bytes, cause) in [
            ("terms.md", &b"caf\xe9"[..], "cannot use terms.md: it is not UTF-8"),
            ("terms.md", b" \n", "it is empty"),
            ("terms.md", &vec![b'a'; 300_000], "256 KiB"),
            ("terms.txt", b"Be kind.", "no about.md"),
        ] {
            assert!(read(&[(name, bytes)]).unwrap_err().contains(cause), "{cause}");
        }
    }
}
