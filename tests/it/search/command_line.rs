use serde_json::Value;

use super::{add, add_samples, agent};
use crate::support::{TestApp, agentdex};

/// The exit status, the output and the messages.
async fn run(app: &TestApp, arguments: &[&str]) -> (i32, String, String) {
    let mut command = agentdex();
    command.args(arguments).args(["--server", &app.base]);
    let output = tokio::task::spawn_blocking(move || command.output()).await.unwrap().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

#[tokio::test]
async fn search_prints_a_table_or_json() {
    let app = TestApp::start().await;
    let _publisher = add_samples(&app).await;
    let (status, table, _) = run(&app, &["search", "storm", "warning", "--auth", "none"]).await;
    assert!(
        status == 0 && table.contains("Sky Watch") && table.contains("Storm alerts"),
        "{table}"
    );
    let (_, json, _) = run(&app, &["search", "--skills", "--json", "hotel"]).await;
    assert_eq!(serde_json::from_str::<Value>(&json).unwrap()["results"][0]["id"], "find_hotel");

    assert_eq!(run(&app, &["search", "--verified", "storm"]).await.0, 1);
    let (status, _, message) = run(&app, &["search", "--health", "upp"]).await;
    assert!(status == 2 && message.contains("`up`"), "{message}");
}

#[tokio::test]
async fn show_takes_an_id_or_a_name_and_prints_only_text() {
    let app = TestApp::start().await;
    let publisher = add_samples(&app).await;
    let card = agent(&publisher, "Red Pen", "Edits \u{1b}[31mprose.", &[("Edit", "Fixes typos.")]);
    let id = add(&app, &publisher, &card).await;
    for typed in [&id, "red pen", &format!("{}/agents/{id}", app.base)] {
        let (status, text, _) = run(&app, &["show", typed]).await;
        assert!(status == 0 && text.contains("Fixes typos.") && !text.contains('\u{1b}'), "{text}");
    }
    assert_eq!(run(&app, &["show", "nobody"]).await.0, 1);
}
