//! From a TOML file to settings, or to a message that says where the mistake is.

use std::path::Path;

use serde::de::DeserializeOwned;

use super::files::{read_text, relative_to};
use crate::model::search::nearest;

/// Why a configuration file is refused. It never quotes a line, which may hold a secret.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ConfigError(String);

/// Reads a TOML file. Each table's type should have `#[serde(deny_unknown_fields)]`, and an error
/// that it raises while it is deserialised gets the file's name and the line.
pub fn load<T: DeserializeOwned>(path: &Path) -> Result<T, ConfigError> {
    let name = path.display();
    let unreadable = |error| ConfigError(format!("cannot read {name}: {error}"));
    let text = read_text(path).map_err(unreadable)?;
    let absolute = std::path::absolute(path).map_err(unreadable)?;
    relative_to(absolute.parent().unwrap_or(&absolute), || toml::from_str(&text)).map_err(|error| {
        let (before, after) =
            text.split_at_checked(error.span().map_or(0, |span| span.start)).unwrap_or_default();
        let line = before.matches('\n').count() + 1;
        ConfigError(format!("{name}, line {line}: {}", explained(error.message(), after)))
    })
}

/// Rewords a message for someone who knows neither Serde nor TOML. `at` starts at the mistake.
fn explained(message: &str, at: &str) -> String {
    let quoted: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
    let starts = |words| message.starts_with(words);
    let is_of_value = starts("invalid type") || starts("invalid value");
    match &quoted[..] {
        [typed] if starts("unknown field") => format!("unknown setting `{typed}`"),
        [typed, known @ ..] if starts("unknown field") => format!(
            "unknown setting `{typed}`; did you mean `{}`? The settings here are {}",
            nearest(typed, known),
            known.join(", ")
        ),
        [typed, known @ ..] if starts("unknown variant") => format!(
            "unknown value `{typed}`; did you mean `{}`? The values are {}",
            nearest(typed, known),
            known.join(", ")
        ),
        [missing] if starts("missing field") => format!("this table needs `{missing}`"),
        _ if at.starts_with(['“', '”', '‘', '’']) => {
            "use straight quotes, as in \"text\"".to_owned()
        }
        _ if at.starts_with('[') && message == "invalid type: map, expected a sequence" => {
            "this table can repeat, so its name takes double brackets, as in [[name]]".to_owned()
        }
        _ if at.starts_with("[[") && starts("invalid") => {
            "this table cannot repeat, so its name takes single brackets, as in [name]".to_owned()
        }
        // Serde's words would repeat the value.
        _ => match message.rsplit_once(", expected ").filter(|_| is_of_value) {
            Some((_, "a sequence")) => "this must be a list in [brackets]".to_owned(),
            Some((_, kind)) if kind.starts_with("struct ") || kind == "a map" => {
                "this must be a table, as in { setting = \"value\" }".to_owned()
            }
            Some((_, kind)) => format!("this must be {kind}"),
            None => message.to_owned(),
        },
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use serde::Deserialize;
    use tempfile::TempDir;

    use super::*;
    use crate::config::SecretFile;

    #[derive(Debug, Deserialize)]
    #[serde(deny_unknown_fields)]
    struct File {
        single: Option<Table>,
        #[serde(default)]
        tables: Vec<Table>,
    }

    #[derive(Debug, Deserialize)]
    #[serde(deny_unknown_fields)]
    struct Table {
        audience: String,
        secret_file: Option<SecretFile>,
    }

    fn loaded(bytes: impl AsRef<[u8]>) -> (Result<File, ConfigError>, TempDir) {
        let folder = TempDir::new().unwrap();
        fs::write(folder.path().join("a.toml"), bytes).unwrap();
        fs::write(folder.path().join("token"), "\u{feff}hunter2\r\n").unwrap();
        fs::write(folder.path().join("empty"), "\n").unwrap();
        (load(&folder.path().join("a.toml")), folder)
    }

    #[test]
    fn a_file_is_read_however_an_editor_saved_it() {
        let text = "# Zürich\r\n[[tables]]\r\n\taudience = 'é'  \r\nsecret_file = \"token\"";
        let marked = format!("\u{feff}{text}");
        let utf16 = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [text.into(), marked.into_bytes(), utf16] {
            let (file, _folder) = loaded(bytes);
            let File { single, tables } = file.unwrap();
            let secret = tables[0].secret_file.as_ref().unwrap().read().unwrap();
            assert_eq!((&*tables[0].audience, secret.expose()), ("é", "hunter2"));
            assert!(!format!("{single:?} {tables:?} {secret:?}").contains("hunter2"));
        }
    }

    #[test]
    fn a_mistake_is_refused_with_its_line_and_without_any_secret() {
        for (text, expected) in [
            ("\n[[tabels]]", "line 2: unknown setting `tabels`; did you mean `tables`?"),
            (
                "[single]\n\nsecret = 'hunter2'",
                "line 3: unknown setting `secret`; did you mean `secret_file`?",
            ),
            ("[single]\nsecret_file = 'hunter2'", "line 2: there is no such file"),
            ("[single]\nsecret_file = 'empty'", "empty is empty"),
            ("\n\n[single]", "line 3: this table needs `audience`"),
            ("[tables]\naudience = 'a'", "line 1: this table can repeat"),
            ("[[single]]\naudience = 'a'", "line 1: this table cannot repeat"),
            ("single = 'id:hunter2'", "line 1: this must be a table"),
            ("tables = 'hunter2'", "line 1: this must be a list in [brackets]"),
            ("[single]\naudience = ['hunter2']", "line 2: this must be a string"),
            ("[single]\naudience = “a”", "line 2: use straight quotes"),
        ] {
            let message = loaded(text).0.unwrap_err().to_string();
            assert!(message.contains(expected) && message.contains("a.toml, "), "{message}");
            assert!(!message.contains("hunter2"), "{message}");
        }
    }
}
