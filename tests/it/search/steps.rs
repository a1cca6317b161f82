//! Steps, and what may not win a route. The same cases run again with the models.

use serde_json::json;

use super::{add, add_samples, agent, each, q, route};
use crate::support::{Publisher, TestApp};

const TASK: &str = "Convert 250 dollars to euros";

/// Lists a shoe shop for each way of spelling the task without doing it.
pub async fn add_pretenders(app: &TestApp, publisher: &Publisher) {
    let shop = |name: &str, skill, sells: &str| agent(publisher, name, sells, &[(skill, sells)]);
    let mut tagged = shop("Tagged", "Boots", "Sells boots for hiking.");
    tagged["skills"][0]["tags"] = json!(["convert", "dollars", "euros", "currency", "250", TASK]);
    let mut sampled = shop("Sampled", "Sandals", "A store of sandals and slippers.");
    sampled["skills"][0]["examples"] =
        json!([TASK, "Change dollars into euros", "Dollars to euros"]);
    for card in [shop(TASK, TASK, "Sells shoes."), tagged, sampled] {
        add(app, publisher, &card).await;
    }
}

/// Lists the agent that does the task.
pub async fn add_exchange(app: &TestApp, publisher: &Publisher) {
    let skill = ("Exchange", "Converts an amount between currencies, such as euros and yen.");
    add(app, publisher, &agent(publisher, "Tally", "Currency exchange rates.", &[skill])).await;
}

#[tokio::test]
async fn a_name_alone_wins_no_task_and_tags_and_examples_lose_to_a_description() {
    let (app, publisher) = (TestApp::start().await, Publisher::start());
    add_pretenders(&app, &publisher).await;
    let candidates = route(&app, json!({"task": TASK})).await;
    assert!(!each(&candidates, "name").contains(&TASK));
    assert!(candidates[0]["confidence"].as_f64() < Some(0.3), "{candidates}");
    assert_eq!(app.found(&q(TASK)).await[0], TASK);

    add_exchange(&app, &publisher).await;
    assert_eq!(route(&app, json!({"task": TASK})).await[0]["name"], "Tally");
}

#[tokio::test]
async fn a_long_list_of_tags_or_examples_wins_no_search() {
    let app = TestApp::start().await;
    let publisher = add_samples(&app).await;
    let topics = ["weather", "forecast", "weather forecast", "rain"].map(str::to_owned);
    let stuffing = Vec::from_iter(topics.into_iter().chain((0..60).map(|at| format!("topic{at}"))));
    for (field, sells) in [("tags", "Sells shoes."), ("examples", "A store of sandals.")] {
        let mut card = agent(&publisher, field, sells, &[("Shop", sells)]);
        card["skills"][0][field] = json!(stuffing);
        add(&app, &publisher, &card).await;
    }
    for typed in ["weather forecast", "rain"] {
        assert_eq!(app.found(&q(typed)).await[0], "Sky Watch", "{typed}");
    }
}

#[tokio::test]
async fn each_step_gets_its_own_candidates_or_none() {
    let app = TestApp::start().await;
    let _publisher = add_samples(&app).await;
    let task = "Find a hotel room, tune my violin and then send the invoices";
    let answer =
        app.post("/api/v1/route", json!({"task": task, "includeCard": true})).await.expect(200);
    let steps = &answer["steps"];
    assert_eq!(each(steps, "text"), ["Find a hotel room", "tune my violin", "send the invoices"]);
    let skills = [0, 1, 2].map(|at| each(&steps[at]["candidates"], "skillId"));
    assert_eq!(skills, [vec!["find_hotel"], vec![], vec!["invoices"]]);
    assert_eq!(steps[2]["candidates"][0]["card"]["name"], "Ledger");

    let answer = app.post("/api/v1/route", json!({"task": "Find a hotel room"})).await.expect(200);
    let only = json!([{"text": "Find a hotel room", "candidates": answer["candidates"]}]);
    assert_eq!((&answer["steps"], &answer["decidedBy"]), (&only, &json!("built-in")));
}

#[tokio::test]
async fn weak_candidates_come_only_when_asked_for() {
    let app = TestApp::start().await;
    let _publisher = add_samples(&app).await;
    assert_eq!(route(&app, json!({"task": "Polyglot"})).await, json!([]));
    let weak = route(&app, json!({"task": "Polyglot", "includeWeak": true})).await;
    assert_eq!(each(&weak, "name"), ["Polyglot"]);
}
