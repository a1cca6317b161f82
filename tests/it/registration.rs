//! Finding a card from what was typed, and one listing for one agent.

use serde_json::json;

use crate::support::{CARD_PATH, Publisher, Reply, TestApp, card};

const LEGACY_PATH: &str = "/.well-known/agent.json";

#[tokio::test]
async fn a_registered_agent_is_listed_with_its_report_and_exact_bytes() {
    let (app, site) = (TestApp::start().await, Publisher::start());
    let served = format!("\u{feff}{:#}\r\n", site.card("天气助手"));
    site.serve(CARD_PATH, Reply::bytes(served.clone()).header("content-type", "text/html"));

    let id = app.register(&site.url("")).await;

    let listing = app.get(&format!("/api/v1/agents/{id}")).await.expect(200);
    assert!(id.starts_with("tian-qi-zhu-shou-"), "{id}");
    assert_eq!(listing["name"], "天气助手");
    assert_eq!(listing["cardUrl"], site.url(CARD_PATH));
    assert_eq!(listing["health"]["status"], "unchecked");
    assert_eq!(listing["signature"]["status"], "unsigned");
    assert!(listing["schema"]["conformsTo"].as_array().unwrap().contains(&json!("1.0")));
    let raw = app.get(&format!("/api/v1/agents/{id}/card")).await;
    assert_eq!(raw.text, served);
    assert_eq!(
        (raw.header("content-type"), raw.header("x-content-type-options")),
        ("application/json", "nosniff")
    );
    for answer in [&raw, &app.get(&format!("/%61pi/v1/agents/{id}/card")).await] {
        assert!(answer.header("content-security-policy").contains("sandbox"));
    }
    let asked = &site.requests(CARD_PATH)[0];
    assert_eq!(asked.get("a2a-version").unwrap(), "1.0");
    assert!(
        asked
            .get("user-agent")
            .unwrap()
            .to_str()
            .unwrap()
            .contains(&format!("{}/crawler", app.base))
    );
}

#[tokio::test]
async fn every_spelling_of_an_agent_makes_one_listing() {
    let (app, site) = (TestApp::start().await, Publisher::with_agent("Weather"));
    site.serve(LEGACY_PATH, Reply::json(&site.card("Weather")));
    let id = app.register(&site.url(LEGACY_PATH)).await;

    let bare = site.address.to_string();
    let spellings = [
        format!("  {bare}/ "),
        site.url(CARD_PATH).to_uppercase(),
        site.url("/rpc"),
        site.url(LEGACY_PATH),
        site.url(&format!("{CARD_PATH}?utm_source=chat#top")),
        site.url(&format!("{CARD_PATH}/")),
    ];
    for typed in spellings {
        let listing = app.admin.submit(&typed).await.expect(200);
        assert_eq!(
            (&listing["id"], &listing["cardUrl"]),
            (&json!(id), &json!(site.url(CARD_PATH))),
            "{typed}"
        );
    }
    let versions = app.get(&format!("/api/v1/agents/{id}/versions")).await.expect(200);
    assert_eq!(versions["versions"].as_array().unwrap().len(), 1);
}

#[tokio::test]
async fn one_host_has_many_agents_and_a_mistyped_tenant_lists_no_neighbour() {
    let (app, site) = (TestApp::start().await, Publisher::start());
    site.serve(CARD_PATH, Reply::json(&card("Root", &site.url("/tenant10/rpc"))));
    site.serve(&format!("/a{CARD_PATH}"), Reply::json(&site.card("A")));
    site.serve("/card?tenant=b", Reply::json(&card("Same", &site.url("/rpc?tenant=b"))));
    site.serve("/card?tenant=c", Reply::json(&site.card("Same")));
    for path in ["/a/", "/card?tenant=b", "/card?tenant=c", "/tenant10"] {
        app.register(&site.url(path)).await;
    }
    for path in ["/tenant1".to_owned(), format!("/typo{CARD_PATH}")] {
        let refusal = app.admin.submit(&site.url(&path)).await.expect(422);
        assert_eq!(refusal["report"]["findings"][0]["code"], "no-card-at-path");
    }
}

#[tokio::test]
async fn submitting_again_refreshes_but_never_replaces_a_good_card_with_a_bad_one() {
    let (app, site) = (TestApp::start().await, Publisher::with_agent("Before"));
    let id = app.register(&site.url("")).await;
    site.serve(CARD_PATH, Reply::json(&site.card("After")));
    assert_eq!(app.admin.submit(&site.url("")).await.expect(200)["name"], "After");

    for bad in [
        Reply::bytes("<html>Parked</html>"),
        Reply::json(&json!({"name": "x"})),
        Reply::status(500),
    ] {
        site.serve(CARD_PATH, bad);
        app.admin.submit(&site.url("")).await.expect(422);
        assert_eq!(app.listing(&id).await["name"], "After");
    }
}

#[tokio::test]
async fn a_listing_is_keyed_by_the_url_that_served_the_bytes() {
    let (app, real, alias) =
        (TestApp::start().await, Publisher::with_agent("Real"), Publisher::start());
    alias.serve(CARD_PATH, Reply::redirect(&real.url(CARD_PATH)));
    let id = app.register(&alias.url("")).await;
    assert_eq!(app.listing(&id).await["cardUrl"], real.url(CARD_PATH));
    assert_eq!(app.admin.submit(&real.url("")).await.expect(200)["id"], id);
}

#[tokio::test]
async fn simultaneous_submissions_of_one_url_make_one_listing() {
    let (app, site) = (TestApp::start().await, Publisher::with_agent("Popular"));
    let url = site.url(CARD_PATH);
    let answers = futures_util::future::join_all((0..24).map(|_| app.admin.submit(&url))).await;
    let statuses: Vec<u16> = answers.iter().map(|answer| answer.status).collect();
    assert_eq!(statuses.iter().filter(|&&status| status == 201).count(), 1, "{statuses:?}");
    assert_eq!(statuses.iter().filter(|&&status| status == 200).count(), 23, "{statuses:?}");
}

#[tokio::test]
async fn checking_stores_nothing() {
    let (app, site) = (TestApp::start().await, Publisher::with_agent("Checked"));
    let by_url = app.admin.post("/api/v1/check", json!({"url": site.url("")})).await.expect(200);
    assert_eq!((&by_url["listable"], &by_url["hops"][0]["status"]), (&json!(true), &json!(200)));
    let text = card("Pasted", "https://agent.example.com/a2a").to_string();
    assert_eq!(
        app.post("/api/v1/check", json!({"cardText": text})).await.expect(200)["card"]["name"],
        "Pasted"
    );
    app.post("/api/v1/check", json!({})).await.expect(400);
    assert_eq!(app.get("/api/v1/changes").await.expect(200)["changes"], json!([]));
}

#[tokio::test]
async fn the_answer_to_a_first_registration_is_the_stored_listing() {
    for require_approval in [false, true] {
        let app =
            TestApp::start_with(|config| config.settings.require_approval = require_approval).await;
        let site = Publisher::with_agent("Fresh");
        let answer = app.admin.submit(&site.url(CARD_PATH)).await.expect(201);
        let stored = app.listing(answer["id"].as_str().unwrap()).await;
        for (member, value) in stored.as_object().unwrap() {
            assert_eq!(&answer[member], value, "{member}");
        }
    }
}
