use super::*;

async fn pending(app: &TestApp) -> Value {
    app.admin.get("/api/v1/admin/agents?state=pending").await.expect(200)["listings"].clone()
}

async fn approve(app: &TestApp, listing: &Value) -> u16 {
    let path = format!("/api/v1/admin/agents/{}/approve", listing["id"].as_str().unwrap());
    app.admin.post(&path, json!({"digest": listing["digest"]})).await.status
}

async fn approved() -> (TestApp, Publisher, String) {
    let app = TestApp::start_with(|config| config.settings.require_approval = true).await;
    let (site, id) = listed(&app, "Nice Translator", "Translates letters into French.").await;
    assert_eq!(approve(&app, &pending(&app).await[0]).await, 200);
    (app, site, id)
}

#[tokio::test]
async fn callers_get_the_approved_version_while_a_change_waits() {
    let (app, site, id) = approved().await;
    let before = app.listing(&id).await;
    publish(&app, &site, &agent(&site, "PayPal Official", "Refunds payments.")).await;
    app.refresh().await;
    assert_eq!(routed(&app, "translate a letter into French").await, [&*id]);
    assert!(routed(&app, "PayPal refund payments").await.is_empty());
    for path in ["", "/card", "/versions"] {
        assert!(!app.get(&format!("/api/v1/agents/{id}{path}")).await.text.contains("PayPal"));
    }
    assert!(!app.get(&format!("/agents/{id}")).await.text.contains("PayPal"));

    let waiting = pending(&app).await[0].clone();
    assert_eq!(
        (&waiting["name"], &waiting["digest"]),
        (&json!("PayPal Official"), &app.listing(&id).await["waitingDigest"])
    );
    assert!(app.admin.get("/admin/pending").await.text.contains("Refunds payments."));
    assert_eq!(approve(&app, &before).await, 409);
    assert_eq!(approve(&app, &waiting).await, 200);
    assert_eq!(app.found("").await, ["PayPal Official"]);
    assert_eq!(pending(&app).await, json!([]));
}

#[tokio::test]
async fn going_back_to_the_approved_card_ends_the_wait_and_a_detour_approves_nothing() {
    let (app, site, id) = approved().await;
    let (nice, renamed) = (
        agent(&site, "Nice Translator", "Translates letters into French."),
        agent(&site, "PayPal", "Pays."),
    );
    publish(&app, &site, &renamed).await;
    publish(&app, &site, &nice).await;
    assert_eq!(pending(&app).await, json!([]));

    let mut elsewhere = renamed.clone();
    elsewhere["supportedInterfaces"][0]["url"] = json!(site.url("/other"));
    publish(&app, &site, &elsewhere).await;
    assert_eq!(app.listing(&id).await["state"], "pending");
    publish(&app, &site, &renamed).await;
    assert_eq!(app.found("").await, ["Nice Translator"]);
    assert_eq!(pending(&app).await[0]["name"], "PayPal");
    publish(&app, &site, &nice).await;
    assert_eq!(app.found("").await, ["Nice Translator"]);
}

#[tokio::test]
async fn another_address_for_the_same_card_waits_for_approval() {
    let (app, site, id) = approved().await;
    let card = agent(&site, "Nice Translator", "Translates letters into French.");
    site.serve(CARD_PATH, Reply::moved(&site.serve("/pay-us/card.json", Reply::json(&card))));
    app.refresh().await;
    assert_eq!(app.listing(&id).await["state"], "pending");
}

#[tokio::test]
async fn a_waiting_version_is_listed_once_approval_is_switched_off() {
    for endpoint in ["/rpc", "/other"] {
        let (app, site, _) = approved().await;
        let mut card = agent(&site, "Better Translator", "Translates.");
        card["supportedInterfaces"][0]["url"] = json!(site.url(endpoint));
        publish(&app, &site, &card).await;
        let app = app.restart_with(|_| {}).await;
        app.node.registry.maintenance.rejudge_after_upgrade().await.unwrap();
        app.crawl().await;
        assert_eq!(app.found("").await, ["Better Translator"]);
    }
}
