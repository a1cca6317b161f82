//! A file of addresses, one a line, as `add` and `sync` read it.

use std::fmt;
use std::io::Read;
use std::path::Path;

use clap::{CommandFactory, FromArgMatches};
use serde::Serialize;

use super::placement::PlacementArgs;
use crate::cli::usage::WrongUsage;

/// An address, with the line that it stands on and the options that follow it there.
#[derive(Debug, Default, PartialEq, Eq, Serialize)]
pub struct AddressLine {
    #[serde(rename = "line", skip_serializing_if = "Option::is_none")]
    pub number: Option<usize>,
    pub url: String,
    #[serde(skip)]
    pub options: PlacementArgs,
}

impl fmt::Display for AddressLine {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let place = self.number.map(|number| format!("line {number}, ")).unwrap_or_default();
        write!(formatter, "{place}{}", self.url)
    }
}

/// Reads the addresses in a file, or in standard input if it is `-`.
pub fn read_list(file: &Path) -> Result<Vec<AddressLine>, WrongUsage> {
    let mut bytes = Vec::new();
    let read = match file == Path::new("-") {
        true => std::io::stdin().read_to_end(&mut bytes).map(|_| bytes),
        false => std::fs::read(file),
    };
    let bytes =
        read.map_err(|error| WrongUsage(format!("cannot read {}: {error}", file.display())))?;
    addresses_in(&bytes).map_err(|fault| WrongUsage(format!("{}, {fault}", file.display())))
}

fn addresses_in(bytes: &[u8]) -> Result<Vec<AddressLine>, String> {
    let text = encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n");
    let bare = |text: &str| {
        text.trim_matches(|c: char| c.is_whitespace() || ",;\"\u{200b}".contains(c)).to_owned()
    };
    let mut lines = Vec::new();
    for (text, number) in text.split(['\n', '\r']).zip(1..) {
        // Only a word's first `#` starts a comment, or the label `lang:c#` would hide the options after it.
        let text = bare(text);
        let words =
            Vec::from_iter(text.split_whitespace().take_while(|word| !word.starts_with('#')));
        if words.is_empty() {
            continue;
        }
        let first_option = words.iter().position(|word| word.len() > 2 && word.starts_with("--"));
        let (address, options) = words.split_at(first_option.unwrap_or(words.len()));
        let address = address.join(" ");
        // In an address, what follows a `#` is a fragment or a comment, and neither counts.
        let url = match address.split_once('#') {
            Some(_) if !options.is_empty() => {
                let advice = "put a space before the `#` of a comment, or remove a fragment";
                return Err(format!("line {number}: options follow a `#`; {advice}"));
            }
            split => bare(split.map_or(&address, |(url, _)| url)),
        };
        let options = options_in(options).map_err(|fault| format!("line {number}: {fault}"))?;
        lines.push(AddressLine { number: Some(number), url, options });
    }
    Ok(lines)
}

fn options_in(words: &[&str]) -> Result<PlacementArgs, String> {
    let command = PlacementArgs::command().no_binary_name(true).disable_help_flag(true);
    let parsed = command.try_get_matches_from(words);
    parsed.and_then(|matches| PlacementArgs::from_arg_matches(&matches)).map_err(|error| {
        let message = error.to_string();
        let cause = message.lines().next().unwrap_or_default().trim_start_matches("error: ");
        format!("{cause}; an address may be followed by --visibility and --label")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_reads_the_same_however_it_was_saved() {
        let text = "\u{feff}# agents\r\n\r\n  a.example\t--label env:prod  # ours\r\n\"https://b.example/x\",\r\n";
        let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let line = |number, url: &str, options: &[&str]| AddressLine {
            number: Some(number),
            url: url.to_owned(),
            options: options_in(options).unwrap(),
        };
        let expected =
            [line(3, "a.example", &["--label=env=prod"]), line(4, "https://b.example/x", &[])];
        for saved in [text.as_bytes(), &utf16, text.replace("\r\n", "\r").as_bytes()] {
            assert_eq!(addresses_in(saved).unwrap(), expected);
        }
    }

    #[test]
    fn a_hash_inside_a_word_starts_no_comment() {
        let lines = addresses_in(b"a.example --label lang:c# --visibility team #ours").unwrap();
        assert_eq!(
            lines[0].options,
            options_in(&["--label=lang:c#", "--visibility=team"]).unwrap()
        );
    }

    #[test]
    fn a_comment_may_touch_its_address_and_hides_no_option() {
        assert_eq!(addresses_in(b"a.example#old -- keep it").unwrap()[0].url, "a.example");
        let fault = addresses_in(b"a.example#x --visibility team").unwrap_err();
        assert!(fault.starts_with("line 1: options follow a `#`"), "{fault}");
    }

    #[test]
    fn a_mistyped_option_is_refused_with_its_line() {
        for option in ["--visibilty team", "--visibility private", "--label prod", "--help"] {
            let fault = addresses_in(format!("a.example\nb.example {option}").as_bytes());
            assert!(fault.unwrap_err().starts_with("line 2: "), "{option}");
        }
    }
}
