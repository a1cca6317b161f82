use agentdex::fetch::trusted_client;
use serde_json::{Value, json};

use super::{Demo, text};
use crate::support::{Publisher, Reply, TestApp};

#[tokio::test]
async fn each_demo_agent_gets_the_verdicts_that_it_is_there_to_show() {
    let demo = Demo::start().await;
    for (name, id) in &demo.ids_by_name {
        let listing = demo.listing(id).await;
        let expected = match name.as_str() {
            "Pixel Forge" => ("broken", "unsigned", false),
            "Coinpurse Payments" => ("up", "invalid", false),
            "Ledgerline Invoices" => ("auth-required", "valid", true),
            "Skyward Weather"
            | "Wayfarer Trip Planner"
            | "Deep Field Research"
            | "Tally Currency Exchange" => ("up", "valid", true),
            _ => ("up", "unsigned", false),
        };
        let signature = &listing["signature"];
        let found =
            json!([listing["health"]["status"], signature["status"], signature["verified"]]);
        assert_eq!(found, json!(expected), "{name}");
        let findings = listing["findings"].as_array().unwrap();
        let has_faults = findings.iter().any(|finding| finding["severity"] != "info");
        let is_tampered_or_0_1 = matches!(name.as_str(), "Coinpurse Payments" | "Terminfinder");
        assert_eq!(has_faults, is_tampered_or_0_1, "{name}: {findings:?}");
    }
}

#[tokio::test]
async fn the_claimable_demo_agent_serves_the_proof_put_on_it() {
    let demo = Demo::start().await;
    let client = trusted_client().no_proxy().tls_certs_only([]).build().unwrap();
    for (name, expected) in [("Briefly", "a proof"), ("Skyward Weather", "<h1>Not Found</h1>")] {
        let card_url = text(&demo.listing(demo.id(name)).await["cardUrl"]);
        let url = card_url.replace("agent-card.json", "agentdex-proof.txt");
        client.put(&url).body("a proof").send().await.unwrap();
        assert_eq!(client.get(&url).send().await.unwrap().text().await.unwrap(), expected);
    }
}

async fn health_of(publisher: &Publisher) -> Value {
    let app = TestApp::start().await;
    let id = app.register(&publisher.url("/")).await;
    app.crawl().await;
    app.listing(&id).await["health"].take()
}

#[tokio::test]
async fn an_unknown_method_is_tried_in_the_other_generation_and_never_quoted() {
    let publisher = Publisher::with_agent("Mute");
    publisher.serve(
        "/rpc",
        Reply::json(&json!({"error": {"code": -32601, "message": "internal-detail"}})),
    );

    let health = health_of(&publisher).await;
    assert_eq!(health["status"], "broken");
    assert!(!text(&health["evidence"]).contains("internal-detail"));
    let asked = publisher.requests("/rpc");
    let versions: Vec<bool> =
        asked.iter().map(|headers| headers.contains_key("a2a-version")).collect();
    assert_eq!(versions, [true, false, true, false], "a look-up, then a send, in each");
}
