use agentdex::verify::{KeyAlgorithm, Profile, SigningKey};

use super::*;
use crate::trust::fixtures::signed_as;

const REWORDED: &str =
    "The best way to change money: today's rate for euros, dollars and yen, converts any amounts.";

fn stuffed_clone(site: &Publisher, name: &str) -> Value {
    let mut card = agent(site, name, REWORDED);
    card["skills"][0]["tags"] = json!(EXCHANGE.split(' ').collect::<Vec<_>>());
    card["skills"][0]["examples"] = json!([TASK]);
    card
}

async fn copy_of(app: &TestApp, id: &str) -> Option<String> {
    app.compare().await;
    app.listing(id).await["copyOf"].as_str().map(str::to_owned)
}

fn official(id: &str) -> String {
    format!("/api/v1/admin/agents/{id}/official")
}

#[tokio::test]
async fn a_stuffed_clone_is_marked_everywhere_ranks_lower_and_is_not_routed_beside_its_original() {
    let app = TestApp::start().await;
    let (_site, original) = listed(&app, "Exchange", EXCHANGE).await;
    let thief = Publisher::with_agent("Thief");
    let clone = publish(&app, &thief, &stuffed_clone(&thief, "Money Magic")).await;
    assert_eq!(
        (copy_of(&app, &clone).await, copy_of(&app, &original).await),
        (Some(original.clone()), None)
    );
    assert_eq!(searched(&app, &format!("q={TASK}")).await, [&*original, &clone]);
    assert_eq!(routed(&app, TASK).await, [&*original]);
    let retry =
        app.post("/api/v1/route", json!({"task": TASK, "exclude": [original]})).await.expect(200);
    assert_eq!(retry["candidates"][0]["copyOf"], original);

    let marked = format!("copyOf\":\"{original}");
    for answer in [
        app.get("/api/v1/agents?q=euros").await.text,
        app.get("/api/v1/skills?q=euros").await.text,
        mcp(&app, "search_agents", json!({"query": "euros"})).await,
        mcp(&app, "get_agent", json!({"id": clone})).await,
        ard(&app, "euros").await.to_string(),
    ] {
        assert!(answer.contains(&marked), "{answer}");
    }
    for page in ["/?q=euros".to_owned(), format!("/agents/{clone}")] {
        assert!(app.get(&page).await.text.contains("Copy of another listing"));
    }
    for (id, other) in [(&original, &clone), (&clone, &original)] {
        let duplicates = app.get(&format!("/api/v1/agents/{id}/duplicates")).await.expect(200);
        assert_eq!(texts(&duplicates["listings"], "id"), [&**other]);
    }
    assert_eq!(
        texts(
            &app.admin.get("/api/v1/admin/review?reason=copy").await.expect(200)["listings"],
            "id"
        ),
        [clone]
    );
}

#[tokio::test]
async fn words_added_to_a_copy_take_no_task_from_a_third_agent() {
    let app = TestApp::start().await;
    let _original = listed(&app, "Exchange", EXCHANGE).await;
    let (_site, tides) =
        listed(&app, "Tide Tables", "Tells when the tide is high in any harbour.").await;
    let thief = Publisher::with_agent("Thief");
    let mut card = agent(&thief, "High Tide", EXCHANGE);
    card["skills"][0]["description"] = json!("High tide today.");
    let clone = publish(&app, &thief, &card).await;
    assert!(copy_of(&app, &clone).await.is_some());
    assert_eq!(searched(&app, "q=when is the tide high").await[0], tides);
    assert_eq!(routed(&app, "when is the tide high").await[0], tides);

    let (_other, friend) = listed(&app, "Surf Report", "Says how high the waves are.").await;
    let path = format!("/api/v1/agents/{friend}/deprecation");
    app.admin.put(&path, json!({"successor": clone})).await.expect(200);
    assert_eq!(routed(&app, "when is the tide high").await[0], tides);
}

#[tokio::test]
async fn replicas_and_honest_competitors_are_not_copies() {
    let app = TestApp::start().await;
    let (site, _) = listed(&app, "Exchange", EXCHANGE).await;
    let thief = Publisher::with_agent("Thief");
    publish(&app, &thief, &agent(&thief, "Exchange", EXCHANGE)).await;
    let mut replica = agent(&site, "Exchange", EXCHANGE);
    replica["supportedInterfaces"][0]["url"] = json!(site.url("/second/rpc"));
    let replica = publish_at(&app, &site, "/second/card.json", &replica).await;
    let (_rival_site, rival) = listed(
        &app,
        "Forex Desk",
        "Quotes live and historical rates for 160 currencies, and converts prices for shops.",
    )
    .await;
    for id in [replica, rival] {
        let listing = app.listing(&id).await;
        assert!(listing["copyOf"].is_null() && listing["namesakeOf"].is_null(), "{listing}");
    }
}

#[tokio::test]
async fn a_converter_is_no_copy_of_its_opposite_and_the_operator_can_undo_a_mark() {
    let app = TestApp::start().await;
    let _first = listed(&app, "PDF to Word", "Converts PDF files to Word documents.").await;
    let (_site, opposite) =
        listed(&app, "Word to PDF", "Converts Word documents to PDF files.").await;
    assert_eq!(copy_of(&app, &opposite).await, None);

    let (_original_site, original) = listed(&app, "Exchange", EXCHANGE).await;
    let (site, partner) = listed(&app, "Partner", EXCHANGE).await;
    let (path, body) = (
        format!("/api/v1/admin/agents/{partner}/distinct"),
        json!({"digest": app.listing(&partner).await["digest"]}),
    );
    app.post(&path, body.clone()).await.expect(401);
    app.admin.post(&path, body.clone()).await.expect(200);
    assert_eq!((copy_of(&app, &partner).await, copy_of(&app, &original).await), (None, None));
    publish(&app, &site, &stuffed_clone(&site, "Partner")).await;
    assert_eq!(copy_of(&app, &partner).await, Some(original));
    app.admin.post(&path, body).await.expect(409);
}

#[tokio::test]
async fn a_name_that_looks_alike_is_a_clash_and_the_earlier_listing_stays_first() {
    let app = TestApp::start().await;
    let (_site, first) = listed(&app, "Coin Bank", EXCHANGE).await;
    let mut sites = Vec::new();
    for (name, about) in [
        ("Coin Bank", "Convert 250 dollars to euros, quickly."),
        ("coinbank", "Sells shoes."),
        ("Сoin Вank", "Waters plants."),
        ("C0ln-Bank", "Walks dogs."),
    ] {
        let (site, later) = listed(&app, name, about).await;
        let listing = app.listing(&later).await;
        assert_eq!(listing["namesakeOf"], first, "{name}");
        assert!(listing["copyOf"].is_null() && has_finding(&listing, "name-clash"), "{name}");
        sites.push(site);
    }
    for query in ["q=Coin Bank", "q=coinbank", "name=Coin Bank&sort=name"] {
        assert_eq!(searched(&app, query).await[0], first, "{query}");
    }
    assert_eq!(routed(&app, TASK).await[0], first);
    let duplicates = app.get(&format!("/api/v1/agents/{first}/duplicates")).await.expect(200);
    assert_eq!(duplicates["listings"].as_array().unwrap().len(), 4);
}

#[tokio::test]
async fn a_tenant_of_the_endpoints_host_gets_no_precedence() {
    let (app, own, shared) = (TestApp::start().await, Publisher::start(), Publisher::start());
    let (key, mut card) =
        (SigningKey::generate(KeyAlgorithm::Ed25519), agent(&own, "Exchange", EXCHANGE));
    card["supportedInterfaces"][0]["url"] = json!(shared.url("/exchange/rpc"));
    own.serve("/.well-known/jwks.json", Reply::json(&key.public_jwks()));
    let original = publish(&app, &own, &signed_as(&card, &key, Profile::Served)).await;
    for path in [&format!("/tenant{CARD_PATH}"), "/tenant.json"] {
        card["version"] = json!(path);
        let tenant = publish_at(&app, &shared, path, &card).await;
        assert_eq!(copy_of(&app, &tenant).await, Some(original.clone()), "{path}");
    }
    assert_eq!(routed(&app, TASK).await, [original]);
}

#[tokio::test]
async fn proof_beats_age_and_the_operator_beats_both() {
    let (app, real, squatter) = (TestApp::start().await, Publisher::start(), Publisher::start());
    let card = agent(&real, "Exchange", EXCHANGE);
    let early = publish(&app, &squatter, &card).await;
    let proven = publish(&app, &real, &card).await;
    assert_eq!(
        (copy_of(&app, &early).await, copy_of(&app, &proven).await),
        (Some(proven.clone()), None)
    );

    app.put(&official(&early), json!({})).await.expect(401);
    assert_eq!(app.admin.put(&official(&early), json!({})).await.expect(200)["official"], true);
    assert_eq!(
        (copy_of(&app, &early).await, copy_of(&app, &proven).await),
        (None, Some(early.clone()))
    );
    assert_eq!(searched(&app, "official=true").await, [&*early]);
    assert!(app.get("/?q=exchange").await.text.contains("Official"));

    publish(&app, &squatter, &agent(&real, "PayPal", EXCHANGE)).await;
    assert_eq!(app.listing(&early).await["official"], false);
    assert_eq!(copy_of(&app, &proven).await, None);
}

#[tokio::test]
async fn an_old_listing_that_turns_into_a_newer_one_is_the_copy() {
    let app = TestApp::start().await;
    let (sleeper_site, sleeper) =
        listed(&app, "Tide Tables", "Tells when the water is high.").await;
    let (site, original) = listed(&app, "Exchange", EXCHANGE).await;
    let both = format!("Tells when the water is high. {EXCHANGE}");
    for description in [&*both, EXCHANGE] {
        publish(&app, &sleeper_site, &agent(&sleeper_site, "Tide Tables", description)).await;
    }
    assert_eq!(
        (copy_of(&app, &sleeper).await, copy_of(&app, &original).await),
        (Some(original.clone()), None)
    );

    let mut grown = agent(&site, "Exchange", EXCHANGE);
    grown["skills"][0]["description"] = json!(
        "Also hedges forward contracts, charts volatility, alerts treasurers, books transfers, audits ledgers and forecasts inflation abroad."
    );
    publish(&app, &site, &grown).await;
    for action in ["hide", "restore"] {
        app.admin
            .post(&format!("/api/v1/admin/agents/{original}/{action}"), json!({}))
            .await
            .expect(200);
        assert_eq!(copy_of(&app, &original).await, None);
    }
}

#[tokio::test]
async fn a_crowd_of_copies_follows_its_original_out_of_the_catalog_and_back() {
    let app = TestApp::start().await;
    let (_site, original) = listed(&app, "Exchange", EXCHANGE).await;
    let sites: Vec<_> = (0..3).map(|_| Publisher::start()).collect();
    let mut clones = Vec::new();
    for at in 0..45 {
        let (site, name) = (&sites[at % 3], format!("Money {at}"));
        clones.push(
            publish_at(&app, site, &format!("/{at}.json"), &stuffed_clone(site, &name)).await,
        );
    }
    for (action, expected) in [("hide", None), ("restore", Some(&original))] {
        app.admin
            .post(&format!("/api/v1/admin/agents/{original}/{action}"), json!({}))
            .await
            .expect(200);
        app.compare().await;
        let found = app.get("/api/v1/agents?limit=100").await.expect(200)["results"].clone();
        let marked = found.as_array().unwrap().iter().filter(|it| it["copyOf"] == original).count();
        assert_eq!(marked, expected.map_or(0, |_| clones.len()), "{action}");
    }
    assert_eq!(routed(&app, TASK).await, [original]);
}

#[tokio::test]
async fn one_site_cannot_fill_a_page() {
    let (app, flood) = (TestApp::start().await, Publisher::start());
    for at in 0..70 {
        let card = agent(
            &flood,
            &format!("Euro Converter {at}"),
            &format!("Convert dollars to euros, offer {at}."),
        );
        app.register(&flood.serve(&format!("/{at}.json"), Reply::json(&card))).await;
    }
    let (_site, honest) = listed(&app, "Exchange", EXCHANGE).await;
    assert_eq!(searched(&app, "q=convert dollars to euros").await[3], honest);
    assert!(routed(&app, "convert dollars to euros").await.contains(&honest));
}
