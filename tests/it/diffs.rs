//! `agentdex diff`, and what `agentdex add` says about a change.

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{ADMIN_TOKEN, CARD_PATH, Publisher, Reply, TestApp, agentdex, card};

/// Runs the binary, and returns its exit status with all that it printed.
async fn run(arguments: &[&str]) -> (i32, String) {
    let mut command = agentdex();
    command.args(arguments);
    let output = tokio::task::spawn_blocking(move || command.output()).await.unwrap().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.code().unwrap(), printed)
}

fn saved(folder: &TempDir, name: &str, card: &Value) -> String {
    let path = folder.path().join(name);
    std::fs::write(&path, card.to_string()).unwrap();
    path.to_str().unwrap().to_owned()
}

#[tokio::test]
async fn every_change_is_named_and_only_a_breaking_one_fails() {
    let (folder, mut old) = (TempDir::new().unwrap(), card("Agent", "https://agent.test/rpc"));
    let rest = json!({"url": "https://agent.test/rest", "protocolBinding": "HTTP+JSON", "protocolVersion": "1.0"});
    let interfaces = [old["supportedInterfaces"][0].clone(), rest];
    let flow = json!({"authorizationUrl": "https://id.test/in", "tokenUrl": "https://id.test/token", "scopes": {}});
    let long = |word| format!("{0}{word} {0}", "Filler words. ".repeat(200));
    old["supportedInterfaces"] = json!(interfaces);
    old["securitySchemes"] =
        json!({"sso": {"oauth2SecurityScheme": {"flows": {"authorizationCode": flow}}}});
    old["defaultInputModes"] = json!(["image/png", "audio/*"]);
    old["description"] = json!(long("free"));
    old["capabilities"]["extensions"] = json!([{"uri": "urn:x", "params": {"price": 1}}]);
    old["x-price"] = json!(1);
    let sign_in =
        "/securitySchemes/sso/oauth2SecurityScheme/flows/authorizationCode/authorizationUrl";
    let old_file = saved(&folder, "old.json", &old);
    for (pointer, value, status, kind, after) in [
        (sign_in, json!("https://other.test/in"), 1, "security-url-changed", "other.test"),
        (
            "/supportedInterfaces",
            json!([interfaces[1], interfaces[0]]),
            0,
            "interfaces-reordered",
            "/rest, JSONRPC",
        ),
        ("/description", json!(long("costly")), 0, "text-changed", "words. costly Filler"),
        ("/defaultInputModes/0", json!("image/*"), 0, "mode-added", "image/*"),
        (
            "/defaultOutputModes/0",
            json!("Text/Plain; charset=utf-8"),
            0,
            "modes-respelled",
            "charset",
        ),
        ("/defaultInputModes/1", json!("audio/wav"), 1, "mode-removed", ""),
        ("/capabilities/extensions/0/params/price", json!(9), 0, "extension-changed", ":9"),
        ("/x-price", json!(9), 0, "other", "9"),
    ] {
        let mut new = old.clone();
        *new.pointer_mut(pointer).unwrap() = value;
        let (exit, printed) =
            run(&["diff", "--json", &old_file, &saved(&folder, "new.json", &new)]).await;
        let diff: Value = serde_json::from_str(&printed).unwrap();
        let [change] = &diff["changes"].as_array().unwrap()[..] else { panic!("{diff}") };
        assert_eq!(
            (exit, &change["kind"], &diff["breaking"]),
            (status, &json!(kind), &json!(status == 1))
        );
        assert!(change["after"].as_str().unwrap_or_default().contains(after), "{change}");
    }
    for (address, status) in [("https://id.test/in", 0), ("https://other.test/in", 1)] {
        let mut new = old.clone();
        *new.pointer_mut(sign_in).unwrap() = json!(address);
        new["securitySchemes"] = json!({"renamed": new["securitySchemes"]["sso"]});
        let (exit, printed) = run(&["diff", &old_file, &saved(&folder, "new.json", &new)]).await;
        assert_eq!((exit, printed.contains("security-url-changed")), (status, status == 1));
    }
    assert_eq!(run(&["diff", &old_file, &old_file]).await, (0, "No change.\n".to_owned()));
    for unreadable in ["missing.json", &saved(&folder, "list.json", &json!([]))] {
        assert_eq!(run(&["diff", &old_file, unreadable]).await.0, 2);
    }
}

#[tokio::test]
async fn a_deploy_is_checked_against_its_listing_and_add_says_what_it_broke() {
    let (app, site) = (TestApp::start().await, Publisher::with_agent("Agent"));
    let (url, server) = (site.url(CARD_PATH), format!("--server={}", app.base));
    let id = app.register(&url).await;
    let tested = format!("{id}@{}", app.listing(&id).await["digest"].as_str().unwrap());
    let diff =
        async |old: &str, new: &str| run(&["diff", "--only-allowed", &server, old, new]).await;
    assert_eq!(diff(&id, &url).await.0, 0);

    let mut card = site.card("Agent");
    card["skills"] = json!([]);
    site.serve(CARD_PATH, Reply::json(&card));
    let removal = "breaking  skill-removed forecast: The skill “Forecast” was removed.";
    assert_eq!(diff(&id, &url).await, (1, format!("{removal}\n1 change, 1 breaking.\n")));
    let add = async || run(&["add", &server, "--token", ADMIN_TOKEN, &url]).await.1;
    let (first, second) = (add().await, add().await);
    assert!(first.starts_with("changed") && first.contains(removal), "{first}");
    assert!(second.starts_with("refreshed") && !second.contains(removal), "{second}");

    assert_eq!([diff(&tested, &id).await.0, diff(&id, &tested).await.0], [1, 0]);
    for (unknown, words) in
        [(&*format!("{id}@sha256:00"), "no version"), ("no-such-agent", "no listing")]
    {
        let (exit, printed) = diff(unknown, &id).await;
        assert!(exit == 2 && printed.contains(words), "{printed}");
    }
}

#[tokio::test]
async fn changes_are_told_in_words_and_not_by_the_names_of_members() {
    let (folder, mut old) = (TempDir::new().unwrap(), card("Agent", "https://agent.test/rpc"));
    let flows = json!({"clientCredentials": {"tokenUrl": "https://id.test/a", "scopes": {}}});
    old["securitySchemes"] = json!({"sso": {"oauth2SecurityScheme": {"flows": flows}}});
    let mut new = old.clone();
    new["securitySchemes"]["sso"]["oauth2SecurityScheme"]["flows"]["clientCredentials"] =
        json!({"tokenUrl": "https://id.test/b", "scopes": {"read": ""}});
    new["defaultInputModes"] = json!(["image/png"]);
    new["documentationUrl"] = json!("https://agent.test/docs");
    new["capabilities"]["pushNotifications"] = json!(true);
    let files = [saved(&folder, "old.json", &old), saved(&folder, "new.json", &new)];
    let (_, printed) = run(&["diff", "--json", &files[0], &files[1]]).await;
    for words in [
        "The token URL (client credentials flow) of the security scheme “sso” changed.",
        "OAuth 2; client credentials flow, scope read.",
        "image/png was added to the types that the agent accepts.",
        "The address of the documentation changed.",
        "It now offers push notifications.",
    ] {
        assert!(printed.contains(words), "{words}: {printed}");
    }
}

#[tokio::test]
async fn no_text_of_a_card_breaks_out_of_its_quotation_marks() {
    let (folder, old) = (TempDir::new().unwrap(), card("Agent", "https://agent.test/rpc"));
    let (text, mut new) = ("a” forged\" `forged`\u{202e} “b", old.clone());
    let interface =
        json!({"url": "https://agent.test/x", "protocolBinding": text, "protocolVersion": text});
    new["supportedInterfaces"].as_array_mut().unwrap().push(interface);
    new["securitySchemes"] = json!({text: {"httpAuthSecurityScheme": {"scheme": "bearer"}}});
    new["capabilities"]["extensions"] = json!([{"uri": text}]);
    new["skills"][0]["name"] = json!(text);
    new["skills"][0]["inputModes"] = json!([format!("text/{text}")]);
    new["skills"][0]["securityRequirements"] = json!([{"schemes": {text: {"list": []}}}]);
    new["skills"].as_array_mut().unwrap().push(json!({"id": "other", "name": text}));
    new[text] = json!(1);
    let files = [saved(&folder, "old.json", &old), saved(&folder, "new.json", &new)];
    let quotation = regex::Regex::new("“[^“”`\"\u{202e}]*”").unwrap();
    for (from, to) in [(0, 1), (1, 0)] {
        let (_, printed) = run(&["diff", "--json", &files[from], &files[to]]).await;
        let diff: Value = serde_json::from_str(&printed).unwrap();
        let messages = diff["changes"].as_array().unwrap().iter().map(|it| &it["message"]);
        let messages = String::from_iter(messages.filter_map(Value::as_str));
        assert!(messages.matches("a forged forged b”").count() >= 5, "{messages}");
        assert!(!quotation.replace_all(&messages, "").contains("forged"), "{messages}");
    }
}
