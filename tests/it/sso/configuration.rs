//! Mistakes in the tables for single sign-on.

use tempfile::TempDir;

use super::*;
use crate::support::agentdex;

#[test]
fn a_mistake_stops_the_start_and_says_where_it_is() {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("oidc.secret"), "hunter2").unwrap();
    let good = CONFIG.replace("ISSUER", "https://id.test");
    for (right, wrong, expected) in [
        ("audience", "audiance", "line 9: unknown setting `audiance`; did you mean `audience`?"),
        ("\"client\"", "''", "line 4: `client_id` is empty"),
        ("\"publish\"", "'admin'", "line 17: `admin` covers the whole registry"),
        ("audience", "jwks_file = 'oidc.secret'\naudience", "line 7: `jwks_file`: the key set"),
        ("[sign_in]", "[signin]", "line 2: unknown setting `signin`; did you mean `sign_in`?"),
        ("_file = \"oidc.secret", " = \"hunter2", "line 5: unknown setting `client_secret`"),
        ("\"publish\"", "\"Publish\"", "line 21: unknown value `Publish`; did you mean `publish`?"),
        ("team = \"payments", "team = \"a b", "line 22: \"a b\" is no team's name"),
        ("value = \"payments\"", "", "line 17: a grant's `claim` and `value` go together"),
        ("claim = \"groups\"\nvalue = \"staff\"", "", "line 11: a grant needs `claim`"),
        ("\"admin\"", "\"admin\"\nlabels = {a = 'b'}", "line 24: an admin sees every listing"),
        (
            "https://id.test\"\nclient",
            "http://id.test\"\nclient",
            "line 3: `http://id.test` must be",
        ),
        ("\"\nclaim", "/\"\nclaim", "`https://id.test/`; did you mean `https://id.test`?"),
        ("audience", "jwks_url = 'http://id.test'\naudience", "line 7: `http://id.test/` must be"),
    ] {
        fs::write(folder.path().join("a.toml"), good.replacen(right, wrong, 1)).unwrap();
        let mut serve = agentdex();
        serve
            .args(["serve", "--only-allowed", "--listen=nowhere", "--data-dir"])
            .arg(folder.path());
        let output = serve.env("AGENTDEX_CONFIG", folder.path().join("a.toml")).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(2), "{message}");
        assert!(message.contains(expected) && message.contains("a.toml"), "{message}");
        assert!(!message.contains("hunter2"), "{message}");
    }
}

#[test]
fn every_example_in_the_docs_is_accepted() {
    let folder = TempDir::new().unwrap();
    for name in ["oidc.secret", "ca.crt", "token"] {
        fs::write(folder.path().join(name), "text").unwrap();
    }
    let page = include_str!("../../../docs/sign-in.md");
    let page = page.replace("/var/run/secrets/kubernetes.io/serviceaccount/", "");
    let examples = Vec::from_iter(page.split("```toml").skip(1));
    assert!(examples.len() >= 6);
    for example in examples {
        fs::write(folder.path().join("a.toml"), example.split_once("```").unwrap().0).unwrap();
        let file: ConfigFile = agentdex::config::load(&folder.path().join("a.toml")).unwrap();
        SsoSettings::new(file.sign_in, file.tokens, file.grants).unwrap();
    }
}
