//! A node does not start with an admin token that could be guessed.

use tempfile::TempDir;

use crate::support::agentdex;

#[test]
fn a_guessable_token_is_refused_from_any_source_and_never_repeated() {
    for token in ["qzj", "1234567890123456"] {
        for source in ["flag", "variable", "file"] {
            let (folder, mut command) = (TempDir::new().unwrap(), agentdex());
            // Should the token be accepted, `serve` fails to listen instead of running for ever.
            command
                .args(["serve", "--only-allowed", "--listen=nowhere", "--data-dir"])
                .arg(folder.path());
            match source {
                "flag" => _ = command.args(["--admin-token", token]),
                "variable" => _ = command.env("AGENTDEX_ADMIN_TOKEN", token),
                _ => std::fs::write(folder.path().join("admin-token"), token).unwrap(),
            }
            let output = command.output().unwrap();
            let said = String::from_utf8(output.stderr).unwrap();
            assert!(!output.status.success() && said.contains("too easy to guess"), "{said}");
            assert!(!said.contains(token), "{said}");
        }
    }
}
