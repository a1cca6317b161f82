use std::collections::BTreeSet;

use futures_util::future::join_all;
use serde_json::{Value, json};

use super::{add, agent, each, publish};
use crate::support::{Publisher, TestApp};

/// More than a shortlist holds, with many equal scores.
const AGENTS: usize = 70;

async fn all_pages(app: &TestApp, search: &str) -> Vec<Value> {
    let (mut results, mut cursor) = (Vec::new(), String::new());
    loop {
        let page = app.get(&format!("/api/v1/{search}&limit=9&cursor={cursor}")).await.expect(200);
        results.extend(page["results"].as_array().unwrap().clone());
        let Some(next) = page["nextCursor"].as_str() else {
            assert_eq!(page["total"], results.len(), "{search}");
            return results;
        };
        cursor = next.to_owned();
    }
}

#[tokio::test]
async fn paging_reaches_every_match_once() {
    let (app, publisher) = (TestApp::start().await, Publisher::start());
    let urls = (0..AGENTS).map(|at| {
        let description = format!("Makes reports. {}", "Quickly. Neatly. ".repeat(at % 3));
        let skills = [("Draft", "Drafts reports."), ("Check", "Checks reports.")];
        publish(&publisher, &agent(&publisher, &format!("Clerk {at}"), &description, &skills))
    });
    join_all(urls.map(async |url| app.admin.submit(&url).await.expect(201))).await;
    app.node.registry.search.sync_index().await.unwrap();

    for (kind, count) in [("agents", AGENTS), ("skills", 2 * AGENTS)] {
        for order in
            ["q=report", "q=report&sort=name", "sort=newest", "sort=oldest", "sort=updated"]
        {
            let results = all_pages(&app, &format!("{kind}?{order}")).await;
            let distinct: BTreeSet<_> =
                results.iter().map(|it| (it["id"].as_str(), it["agentId"].as_str())).collect();
            assert_eq!((results.len(), distinct.len()), (count, count), "{kind}?{order}");
            match (kind, order) {
                (_, "q=report") => {
                    assert!(results.is_sorted_by_key(|it| -it["score"].as_f64().unwrap()))
                }
                ("agents", "q=report&sort=name") => {
                    assert!(results.is_sorted_by_key(|it| it["name"].to_string()));
                }
                _ => {}
            }
        }
    }
}

#[tokio::test]
async fn a_list_goes_on_from_its_place_when_the_catalog_changes() {
    let (app, publisher) = (TestApp::start().await, Publisher::start());
    let mut ids = Vec::new();
    for name in ["B", "C", "D", "E"] {
        ids.push(add(&app, &publisher, &agent(&publisher, name, "", &[("x", "")])).await);
    }
    let first = app.get("/api/v1/agents?sort=name&limit=2").await.expect(200);
    assert_eq!(each(&first["results"], "name"), ["B", "C"]);

    add(&app, &publisher, &agent(&publisher, "A", "", &[("x", "")])).await;
    let hide = format!("/api/v1/admin/agents/{}/hide", ids[2]);
    app.admin.post(&hide, json!({"reason": "Spam"})).await.expect(200);
    let cursor = first["nextCursor"].as_str().unwrap();
    assert_eq!(app.found(&format!("sort=name&cursor={cursor}")).await, ["E"]);
    app.get(&format!("/api/v1/agents?sort=newest&cursor={cursor}")).await.expect(400);
}
