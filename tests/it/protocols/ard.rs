use serde_json::{Value, json};

use super::{Demo, text};
use crate::support::{CARD_PATH, Publisher, Reply, TestApp};

fn names(entries: &Value) -> Vec<String> {
    entries.as_array().unwrap().iter().map(|entry| text(&entry["displayName"])).collect()
}

#[tokio::test]
async fn search_ranks_as_the_json_api_does_and_pages_to_the_end() {
    let demo = Demo::start().await;
    let (mut paged, mut token) = (Vec::new(), Value::Null);
    loop {
        let request = json!({"query": {"text": "finance"}, "pageSize": 2, "pageToken": token});
        let mut page = demo.post("/ard/search", request).await.expect(200);
        assert!(page["results"][0]["score"].as_u64().unwrap() <= 100);
        assert!(page.get("nextPageToken").is_none() && page.get("referrals").is_none());
        paged.extend(names(&page["results"]));
        token = page["pageToken"].take();
        if token.is_null() {
            break;
        }
    }
    assert!(paged.len() > 2);
    assert_eq!(paged, demo.found("q=finance").await);

    let drafts = demo.with_header("accept", "application/ard+json");
    let page = drafts
        .post("/ard/search", json!({"query": {"text": "finance"}, "pageSize": 1}))
        .await
        .expect(200);
    assert!(page["nextPageToken"].is_string());
}

#[tokio::test]
async fn an_entry_is_found_by_each_of_its_own_fields() {
    let demo = Demo::start().await;
    let search = async |filter: Value| {
        let request = json!({"query": {"text": "finance", "filter": filter}});
        demo.post("/ard/search", request).await.expect(200)["results"].take()
    };
    let entry = search(json!({"displayName": "Tally Currency Exchange"})).await[0].take();
    assert_eq!(entry["capabilities"], json!(["convert", "rate-history"]));
    assert!(text(&entry["url"]).ends_with("/.well-known/agent-card.json"));

    let found = search(json!({
        "type": [entry["type"], "application/mcp-server-card+json"],
        "publisher": text(&entry["identifier"]).split(':').nth(2),
        "tags": entry["tags"],
        "capabilities": "convert",
        "metadata.verified": true,
        "metadata.health": ["up", "down"],
    }));
    assert_eq!(names(&found.await), ["Tally Currency Exchange"]);
    assert_eq!(search(json!({"type": "application/mcp-server-card+json"})).await, json!([]));
}

#[tokio::test]
async fn explore_counts_the_whole_match_set() {
    let demo = Demo::start().await;
    let facets = json!([{"field": "type"}, {"field": "tags", "minCount": 3}, {"field": "metadata.health", "limit": 1}]);
    let answer =
        demo.post("/ard/explore", json!({"resultType": {"facets": facets}})).await.expect(200);
    let facets = &answer["facets"];
    assert_eq!(facets["type"]["buckets"][0]["count"], 13);
    assert_eq!(facets["tags"]["buckets"], json!([{"value": "finance", "count": 3}]));
    assert_eq!(
        facets["metadata.health"],
        json!({"buckets": [{"value": "up", "count": 11}], "otherCount": 2})
    );
}

#[tokio::test]
async fn the_list_reads_both_styles_of_filter() {
    let demo = Demo::start().await;
    let list = async |filter: &str| {
        let query =
            serde_urlencoded::to_string([("filter", filter), ("orderBy", "displayName")]).unwrap();
        demo.get(&format!("/ard/agents?{query}&pageSize=2")).await.expect(200)
    };
    let all =
        list("type = 'application/a2a-agent-card+json' AND createdAfter > '2020-01-01'").await;
    assert_eq!(
        (names(&all["items"]), &all["total"]),
        (vec!["Briefly".into(), "Cocina de la Abuela".into()], &json!(13))
    );
    assert!(all["pageToken"].is_string());
    assert_eq!(
        list("type=text/plain,application/a2a-agent-card+json and displayName=pixel forge").await["total"],
        1
    );
    assert_eq!(list("displayName = \"Black AND White\"").await["total"], 0);
    assert_eq!(list("updatedAfter > '2999-01-01'").await["total"], 0);
}

#[tokio::test]
async fn a_providers_name_may_hold_a_comma() {
    let (app, site) = (TestApp::start().await, Publisher::start());
    let mut card = site.card("Teller");
    card["provider"] = json!({"organization": "Acme, Inc.", "url": "https://acme.test"});
    app.register(&site.serve(CARD_PATH, Reply::json(&card))).await;
    let listed = app.get("/ard/agents?filter=metadata.provider='Acme,+Inc.'").await.expect(200);
    assert_eq!(names(&listed["items"]), ["Teller"]);
}

#[tokio::test]
async fn peers_are_offered_unless_federation_is_off() {
    let peer = "http://peer.test/ard/".parse().unwrap();
    let app = TestApp::start_with(|config| config.settings.ard_peers = vec![peer]).await;
    let search = async |federation| {
        app.post("/ard/search", json!({"query": {"text": "x"}, "federation": federation}))
            .await
            .expect(200)
    };
    assert_eq!(search("referrals").await["referrals"][0]["url"], "http://peer.test/ard/search");
    assert!(search("none").await.get("referrals").is_none());
}

#[tokio::test]
async fn a_mistake_is_an_ard_error_that_names_it() {
    let app = TestApp::start().await;
    let search = async |body| app.post("/ard/search", body).await;
    for (answer, named) in [
        (search(json!({"query": {}})).await, "query.text"),
        (search(json!({"query": "weather"})).await, "weather"),
        (search(json!({"query": {"text": "x", "filter": {"tag": "y"}}})).await, "`tags`"),
        (search(json!({"query": {"text": "x"}, "pageSize": 101})).await, "pageSize"),
        (search(json!({"query": {"text": "x"}, "pageToken": "?"})).await, "cursor"),
        (
            app.post("/ard/explore", json!({"resultType": {"facets": [{"field": "url"}]}})).await,
            "`url`",
        ),
        (app.get("/ard/agents?filter=type").await, "field = 'value'"),
        (app.get("/ard/agents?filter=tags=a+OR+tags=b").await, "joined by AND"),
        (app.get("/ard/agents?filter=tags=a+AND+tags=b").await, "`tags` is filtered twice"),
        (app.get("/ard/agents?orderBy=score").await, "orderBy"),
        (app.get("/ard/agents?limit=1").await, "pageSize"),
    ] {
        let error = answer.expect(400);
        assert_eq!(error["errorCode"], "INVALID_ARGUMENT");
        assert!(text(&error["message"]).contains(named), "{error}");
    }
}

#[tokio::test]
async fn the_directories_lead_to_addresses_that_answer() {
    let app = TestApp::start().await;
    let manifest = app.get("/.well-known/ard.json").await;
    assert!(manifest.header("link").contains("rel=\"ard\""));
    assert_eq!(manifest.text, app.get("/.well-known/ai-catalog.json").await.text);
    assert_eq!(manifest.expect(200)["entries"][0]["url"], format!("{}/ard", app.base));
    assert!(app.get("/llms.txt").await.text.contains(&format!("{}/mcp", app.base)));

    let catalog = app.get("/.well-known/api-catalog").await;
    assert!(catalog.header("content-type").starts_with("application/linkset+json"));
    for api in catalog.expect(200)["linkset"].as_array().unwrap() {
        for links in api.as_object().unwrap().values().filter(|member| member.is_array()) {
            let href = text(&links[0]["href"]);
            let answer = app.get(href.strip_prefix(&app.base).unwrap()).await;
            assert_eq!(answer.status, 200, "{href}");
            assert!(answer.header("content-type").starts_with(&text(&links[0]["type"])), "{href}");
        }
    }
}
