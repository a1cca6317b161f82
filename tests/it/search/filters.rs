use serde_json::json;

use super::{add, agent, each};
use crate::support::{Publisher, TestApp};

/// "Plain" and "Rich" share a subject and differ in everything that can be filtered.
async fn two_agents() -> (TestApp, Publisher, Publisher) {
    let (app, one, other) = (TestApp::start().await, Publisher::start(), Publisher::start());
    add(&app, &one, &agent(&one, "Plain", "Makes reports.", &[("Write", "Writes reports.")])).await;

    let skills = [("Scan Page", "Scans reports."), ("Chart", "Charts reports.")];
    let mut rich = agent(&other, "Rich", "Makes reports.", &skills);
    rich["supportedInterfaces"] = json!([
        {"url": other.url("/rest"), "protocolBinding": "HTTP+JSON", "protocolVersion": "1.0"},
        {"url": other.url("/old"), "protocolBinding": "GRPC", "protocolVersion": "0.3"},
    ]);
    rich["provider"] = json!({"organization": "Acme, Inc.", "url": "https://acme.example"});
    rich["capabilities"] = json!({"pushNotifications": true, "extensions": [{"uri": "urn:x:pay"}]});
    rich["securitySchemes"] = json!({"key": {"httpAuthSecurityScheme": {"scheme": "Bearer"}}});
    rich["securityRequirements"] = json!([{"schemes": {"key": {"list": []}}}]);
    rich["skills"][0]["tags"] = json!(["OCR", "say \"hi\""]);
    rich["skills"][0]["inputModes"] = json!(["image/*"]);
    rich["skills"][1]["outputModes"] = json!(["image/svg+xml"]);
    add(&app, &other, &rich).await;
    (app, one, other)
}

#[tokio::test]
async fn each_filter_holds_with_and_without_words() {
    let (app, one, _other) = two_agents().await;
    let host = format!("host={}", one.address.ip());
    let cases: &[(&str, &[&str])] = &[
        ("tag=ocr", &["Rich"]),
        ("tag=say+%22hi%22&tag=absent", &["Rich"]),
        ("tag=absent", &[]),
        ("skill=scan-page", &["Rich"]),
        ("skill=Scan+Page", &["Rich"]),
        ("capability=streaming", &["Plain"]),
        ("capability=push-notifications&capability=urn:x:pay", &["Rich"]),
        ("capability=streaming&capability=pushNotifications", &[]),
        ("input=image/png", &["Rich"]),
        ("output=image/*", &["Rich"]),
        ("output=image/svg+xml", &["Rich"]),
        ("binding=HTTP+JSON", &["Rich"]),
        ("binding=jsonrpc,grpc", &["Plain", "Rich"]),
        ("protocol=0.3.0", &["Rich"]),
        ("binding=GRPC&protocol=0.3", &["Rich"]),
        ("binding=GRPC&protocol=1.0", &[]),
        ("auth=none", &["Plain"]),
        ("auth=http", &["Rich"]),
        ("signature=unsigned&verified=false&health=unchecked", &["Plain", "Rich"]),
        ("signature=valid", &[]),
        ("verified=true", &[]),
        ("health=up", &[]),
        (&host, &["Plain"]),
        ("provider=acme,+inc.", &["Rich"]),
        ("name=rich", &["Rich"]),
        ("createdAfter=2020-01-01", &["Plain", "Rich"]),
        ("updatedAfter=2999-01-01T00:00:00Z", &[]),
    ];
    for (filter, names) in cases {
        for words in ["", "reports"] {
            let query = format!("q={words}&sort=name&{filter}");
            assert_eq!(app.found(&query).await, *names, "{query}");
        }
    }
}

#[tokio::test]
async fn a_skill_must_itself_meet_the_filters() {
    let (app, _one, _other) = two_agents().await;
    let cases: [(&str, &[&str]); 4] = [
        ("tag=ocr", &["scan-page"]),
        ("input=text/plain", &["write", "chart"]),
        ("skill=chart", &["chart"]),
        ("input=image/png&output=image/svg%2Bxml", &[]),
    ];
    for (filter, ids) in cases {
        for words in ["", "reports"] {
            let path = format!("/api/v1/skills?q={words}&sort=name&{filter}");
            let page = app.get(&path).await.expect(200);
            assert_eq!(
                (each(&page["results"], "id"), &page["total"]),
                (ids.to_vec(), &json!(ids.len())),
                "{path}"
            );
        }
    }
}

#[tokio::test]
async fn each_facet_count_is_what_its_filter_finds() {
    let (app, _one, _other) = two_agents().await;
    for search in ["agents?q=", "agents?q=scan", "skills?q=", "skills?q=charts+writes"] {
        let page = app.get(&format!("/api/v1/{search}&facets=true")).await.expect(200);
        let facets = page["facets"].as_object().unwrap();
        assert_eq!(facets["health"], json!([{"value": "unchecked", "count": page["total"]}]));
        for (filter, values) in facets {
            for counted in values.as_array().unwrap() {
                let pair =
                    serde_urlencoded::to_string([(filter, counted["value"].as_str())]).unwrap();
                let narrowed = app.get(&format!("/api/v1/{search}&{pair}")).await.expect(200);
                assert_eq!(narrowed["total"], counted["count"], "{search}&{pair}");
            }
        }
    }
}

#[tokio::test]
async fn an_unknown_parameter_or_value_is_refused_with_the_nearest() {
    let app = TestApp::start().await;
    for (path, meant) in [("agents?search=x", "`q`"), ("skills?health=dwn", "`down`")] {
        let problem = app.get(&format!("/api/v1/{path}")).await.expect(400);
        assert!(problem["detail"].as_str().unwrap().contains(meant), "{problem}");
    }
    let request = json!({"task": "x", "filters": {"bindings": "GRPC"}});
    let problem = app.post("/api/v1/route", request).await.expect(400);
    assert!(problem["detail"].as_str().unwrap().contains("`binding`"), "{problem}");
    app.post("/api/v1/route", json!({"task": " "})).await.expect(400);
    app.get("/api/v1/agents?cursor=nonsense").await.expect(400);
}

#[tokio::test]
async fn every_facet_value_works_as_a_filter() {
    let (app, publisher) = (TestApp::start().await, Publisher::start());
    for (typed, meant) in [("trpc", "GRPC"), ("jsonrcp", "JSONRPC")] {
        let refusal = app.get(&format!("/api/v1/agents?binding={typed}")).await.expect(400);
        let detail = refusal["detail"].as_str().unwrap();
        assert!(detail.contains(&format!("Did you mean `{meant}`?")), "{detail}");
    }

    let mut card = agent(&publisher, "Odd", "Odd values.", &[("x", "")]);
    let interface = |number: usize, binding: &str| json!({"url": publisher.url(&format!("/{number}")), "protocolBinding": binding, "protocolVersion": "1.0"});
    let usual = (0..20).map(|number| interface(number, "JSONRPC"));
    card["supportedInterfaces"] = usual.chain([interface(20, "tRPC")]).collect();
    card["capabilities"] = json!({"extensions": [{"uri": "tag:odd.test,2026:ext"}]});
    card["defaultInputModes"] = json!(["text/csv, text/html"]);
    add(&app, &publisher, &card).await;

    let facets = app.get("/api/v1/agents?facets=true").await.expect(200)["facets"].take();
    assert_eq!(each(&facets["input"], "value"), ["text/csv", "text/html"]);
    for (filter, counted) in facets.as_object().unwrap() {
        for value in each(counted, "value") {
            let query = serde_urlencoded::to_string([(filter, value)]).unwrap();
            assert_eq!(app.found(&query).await, ["Odd"], "{query}");
        }
    }
    assert_eq!(app.found("binding=trpc&protocol=1.0").await, ["Odd"]);
}
