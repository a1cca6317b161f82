use serde_json::json;

use super::{add, add_samples, agent, each, route, slug};
use crate::support::{Publisher, Reply, TestApp};

#[tokio::test]
async fn a_task_gets_its_agent_skill_and_interface() {
    let app = TestApp::start().await;
    let publisher = add_samples(&app).await;
    let candidates = route(&app, json!({"task": "Find me a hotel room"})).await;
    assert_eq!(each(&candidates, "name"), ["Trip Planner"]);
    assert_eq!(candidates[0]["skillId"], "find_hotel");
    let endpoint = publisher.url(&format!("/{}", slug("Trip Planner")));
    assert_eq!(candidates[0]["interface"]["url"], endpoint);
    assert!((0.5..=1.0).contains(&candidates[0]["confidence"].as_f64().unwrap()));

    assert_eq!(route(&app, json!({"task": "Tune my violin"})).await, json!([]));
}

#[tokio::test]
async fn each_task_of_a_request_gets_an_agent() {
    let app = TestApp::start().await;
    let _publisher = add_samples(&app).await;
    let task =
        "Please book me a flight. Then send the invoices to them. Also translate it into French.";
    let candidates = route(&app, json!({"task": task, "limit": 3})).await;
    let mut skills = each(&candidates, "skillId");
    skills.sort();
    assert_eq!(skills, ["bookflight", "invoices", "translate"]);
}

#[tokio::test]
async fn the_candidate_suits_what_the_caller_speaks() {
    let (app, publisher) = (TestApp::start().await, Publisher::start());
    let skills = [("Read text", "Reads receipts."), ("Read photo", "Looks at receipts and more.")];
    let mut card = agent(&publisher, "Reader", "Reads receipts.", &skills);
    card["skills"][1]["inputModes"] = json!(["image/png"]);
    let rest = json!({"url": publisher.url("/rest"), "protocolBinding": "HTTP+JSON", "protocolVersion": "0.3"});
    card["supportedInterfaces"].as_array_mut().unwrap().push(rest.clone());
    add(&app, &publisher, &card).await;

    let ask =
        async |filters| route(&app, json!({"task": "read receipts", "filters": filters})).await;
    let suited =
        ask(json!({"binding": ["HTTP+JSON", "GRPC"], "input": "image/png", "auth": "oauth2"}))
            .await;
    assert_eq!((&suited[0]["interface"], &suited[0]["skillId"]), (&rest, &json!("read-photo")));
    assert_eq!(ask(json!({"binding": "JSONRPC", "protocol": 0.3})).await, json!([]));
    assert_eq!(ask(json!({"output": "audio/wav"})).await, json!([]));
}

#[tokio::test]
async fn an_agent_that_cannot_be_trusted_to_answer_is_never_offered() {
    let (app, publisher, gone) = (TestApp::start().await, Publisher::start(), Publisher::start());
    let card = |publisher, name| agent(publisher, name, "Weather.", &[("Weather", "Weather.")]);
    let mut forged = card(&publisher, "Forged");
    forged["signatures"] = json!([{"protected": "eyJhbGciOiJub25lIn0", "signature": "AAAA"}]);
    for card in [card(&publisher, "Fine"), card(&publisher, "Broken"), forged] {
        add(&app, &publisher, &card).await;
    }
    for name in ["Fine", "Forged"] {
        publisher.serve(&format!("/{}", slug(name)), Reply::task_not_found());
    }
    add(&app, &gone, &card(&gone, "Gone")).await;
    gone.stop().await;
    for _ in 0..3 {
        app.refresh().await;
    }
    assert_eq!(app.found("q=weather&health=down,broken&sort=name").await, ["Broken", "Gone"]);
    assert_eq!(app.found("q=weather&health=up&signature=invalid").await, ["Forged"]);
    assert_eq!(each(&route(&app, json!({"task": "weather"})).await, "name"), ["Fine"]);
}

#[tokio::test]
async fn a_copy_is_offered_when_its_original_is_not() {
    let (app, home, elsewhere) = (TestApp::start().await, Publisher::start(), Publisher::start());
    let original = agent(
        &home,
        "Acme",
        "Bills, receipts, reminders, refunds, taxes and ledgers for a contract.",
        &[("Bill", "Sends a bill.")],
    );
    let skills = [("Translate", "Translates legal text into German.")];
    let mut copy = agent(&home, "Lingo", "Translates legal text into German.", &skills);
    copy["supportedInterfaces"] = original["supportedInterfaces"].clone();
    add(&app, &home, &original).await;
    add(&app, &elsewhere, &copy).await;
    let candidates = route(
        &app,
        json!({"task": "translate the legal text of this long contract into formal German"}),
    )
    .await;
    assert_eq!(each(&candidates, "name"), ["Lingo"]);
}

#[tokio::test]
async fn agents_whose_skills_meet_the_filters_only_together_crowd_nobody_out() {
    let (app, publisher) = (TestApp::start().await, Publisher::start());
    for number in 0..56 {
        let skills = [("Resize photo", "Resizes a photo."), ("Resize a photo", "Resizes a photo.")];
        let mut card = agent(&publisher, &format!("Split {number}"), "Resizes a photo.", &skills);
        card["skills"][0]["tags"] = json!(["img"]);
        card["skills"][1]["inputModes"] = json!(["image/png"]);
        add(&app, &publisher, &card).await;
    }
    let mut card = agent(&publisher, "Whole", "Pictures.", &[("Edit", "Can resize a photo too.")]);
    card["skills"][0]["tags"] = json!(["img"]);
    card["skills"][0]["inputModes"] = json!(["image/png"]);
    add(&app, &publisher, &card).await;
    let request = json!({"task": "resize photo", "filters": {"tag": "img", "input": "image/png"}});
    assert_eq!(each(&route(&app, request).await, "name"), ["Whole"]);
}
