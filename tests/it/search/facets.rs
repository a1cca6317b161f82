//! The number beside a value is the number of results that choosing it gives.

use serde_json::json;

use super::{add, agent, each};
use crate::support::{Publisher, TestApp};

/// Lists agents that differ in subject, tags, media types and interfaces.
pub async fn add_mixed(app: &TestApp, count: usize) -> Publisher {
    let publisher = Publisher::start();
    let subjects = ["Predicts rain.", "Warns of storms.", "Tells the temperature.", "Sends bills."];
    let types = ["image/png", "image/*", "*/*", "text/plain", "image/jpeg"];
    let pairs =
        [("JSONRPC", "1.0"), ("HTTP+JSON", "0.3"), ("JSONRPC", "0.3"), ("HTTP+JSON", "1.0")];
    for at in 0..count {
        let skills = [("First", subjects[at % 4]), ("Second", subjects[at / 4 % 4])];
        let mut card = agent(&publisher, &format!("Agent {at}"), subjects[at % 3], &skills);
        card["skills"][0]["tags"] = json!([format!("t{}", at % 7)]);
        card["skills"][1]["inputModes"] = json!([types[at % 5]]);
        card["defaultOutputModes"] = json!([types[at / 2 % 5]]);
        let interfaces = [pairs[at % 4], pairs[at / 3 % 4]].map(|(binding, version)| {
            let url = publisher.url(&format!("/{at}/{}/{version}", binding.len()));
            json!({"url": url, "protocolBinding": binding, "protocolVersion": version})
        });
        card["supportedInterfaces"] = json!(interfaces);
        add(app, &publisher, &card).await;
    }
    publisher
}

/// Chooses each value of each filter that is not in force, among agents and among skills.
pub async fn assert_true_facets(app: &TestApp, search: &str) {
    for path in ["agents", "skills"].map(|kind| format!("/api/v1/{kind}?limit=1&{search}")) {
        let page = app.get(&format!("{path}&facets=true")).await.expect(200);
        assert!(page["total"].as_u64() > Some(0), "{path}");
        let facets = page["facets"].as_object().unwrap().iter();
        for (filter, values) in facets.filter(|(it, _)| !search.contains(&format!("{it}="))) {
            for counted in values.as_array().unwrap() {
                let choice = serde_urlencoded::to_string([(filter, counted["value"].as_str())]);
                let chosen = format!("{path}&{}", choice.unwrap());
                assert_eq!(
                    app.get(&chosen).await.expect(200)["total"],
                    counted["count"],
                    "{chosen}"
                );
            }
        }
    }
}

#[tokio::test]
async fn counts_hold_with_a_query_with_wildcards_and_for_binding_with_version() {
    let app = TestApp::start().await;
    let _publisher = add_mixed(&app, 20).await;
    for search in
        ["sort=name", "q=rain", "q=storms&protocol=0.3", "binding=JSONRPC&input=image/png"]
    {
        assert_true_facets(&app, search).await;
    }
    let page = app.get("/api/v1/agents?facets=true").await.expect(200);
    assert_eq!(each(&page["facets"]["input"], "value")[0], "*/*");
}
