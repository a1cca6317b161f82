//! Writing to a terminal, where a stranger's text must stay text.

use std::io::{ErrorKind, Write};

use crate::model::changes_direction;

/// Returns the text on one line, without control characters or those that change its direction.
pub fn plain(text: &str) -> String {
    let spaced = text.chars().map(|c| if c.is_whitespace() { ' ' } else { c });
    spaced.filter(|&c| !c.is_control() && !changes_direction(c)).collect()
}

/// Prints a line. A reader that has had enough, such as `head`, is no error.
pub fn print(text: &str) -> anyhow::Result<()> {
    match writeln!(std::io::stdout(), "{text}") {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Prints JSON with the same meaning, escaping what `serde_json` leaves for a terminal to obey.
pub fn print_json(json: &str) -> anyhow::Result<()> {
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        match (c > '~' && c.is_control()) || changes_direction(c) {
            true => escaped.push_str(&format!("\\u{:04x}", u32::from(c))),
            false => escaped.push(c),
        }
    }
    print(&escaped)
}

#[cfg(test)]
mod tests {
    #[test]
    fn escapes_and_direction_changes_are_dropped() {
        assert_eq!(super::plain("a\u{1b}[2J\u{9b}b\r\nc\u{202e}天"), "a[2Jb  c天");
    }
}
