//! A move keeps the listing, and never erases another agent.

use serde_json::{Value, json};

use crate::support::{CARD_PATH, Publisher, Reply, Response, TestApp, User};

/// An owner with Alpha at the root and Beta under `/beta`, on an old origin and on a new one.
struct Estate {
    app: TestApp,
    _old: Publisher,
    new: Publisher,
    owner: User,
    new_token: String,
    alpha: String,
    beta: String,
}

impl Estate {
    async fn start() -> Self {
        let app = TestApp::start().await;
        let [old, new] = ["Alpha"; 2].map(Publisher::with_agent);
        for site in [&old, &new] {
            site.serve("/beta", Reply::json(&site.card("Beta")));
        }
        let (alpha, beta) =
            (app.register(&old.url("")).await, app.register(&old.url("/beta")).await);
        let owner = app.with_header("owner-token", &app.claim(&old).await);
        let new_token = app.claim(&new).await;
        Self { app, _old: old, new, owner, new_token, alpha, beta }
    }

    async fn move_to(&self, id: &str, path: &str) -> Response {
        let body = json!({"url": self.new.url(path), "newOwnerToken": self.new_token});
        self.owner.post(&format!("/api/v1/agents/{id}/move"), body).await
    }

    async fn names(&self) -> [Value; 2] {
        [
            self.app.listing(&self.alpha).await["name"].take(),
            self.app.listing(&self.beta).await["name"].take(),
        ]
    }
}

#[tokio::test]
async fn moving_each_agent_to_the_bare_domain_erases_neither_in_either_order() {
    let estate = Estate::start().await;
    assert!(
        estate.move_to(&estate.beta, "").await.expect(409)["detail"]
            .to_string()
            .contains("full URL")
    );
    estate.move_to(&estate.alpha, "").await.expect(200);
    estate.move_to(&estate.beta, "").await.expect(409);
    assert_eq!(estate.names().await, ["Alpha", "Beta"]);
    assert_eq!(estate.move_to(&estate.beta, "/beta").await.expect(200)["name"], "Beta");
}

#[tokio::test]
async fn a_newer_listing_of_the_same_agent_is_merged_with_its_reports() {
    let estate = Estate::start().await;
    let (app, alpha) = (&estate.app, &estate.alpha);
    let newer = app.register(&estate.new.url("")).await;
    app.post(&format!("/api/v1/agents/{newer}/reports"), json!({"reason": "spam"}))
        .await
        .expect(204);
    estate.move_to(&estate.beta, "").await.expect(409);

    estate.move_to(alpha, "").await.expect(200);
    assert_eq!(
        app.admin.get("/api/v1/admin/reports").await.expect(200)[0]["agentId"],
        json!(alpha)
    );
    let log = app.admin.get("/api/v1/admin/audit").await.expect(200);
    let entry = |at: usize| [&log[at]["action"], &log[at]["subject"]];
    assert_eq!([entry(0), entry(1)], [["move", alpha], ["merge", &newer]]);
    assert_eq!(app.get("/api/v1/agents").await.expect(200)["total"], 2);
}

#[tokio::test]
async fn two_replicas_that_race_to_one_address_both_survive() {
    let (app, new) = (TestApp::start().await, Publisher::with_agent("Replica"));
    let sites = ["Replica"; 2].map(Publisher::with_agent);
    let ids = [app.register(&sites[0].url("")).await, app.register(&sites[1].url("")).await];
    let move_one = async |id: &str| {
        let body = json!({"url": new.url(CARD_PATH)});
        app.admin.post(&format!("/api/v1/agents/{id}/move"), body).await.status
    };
    let mut statuses = <[u16; 2]>::from(tokio::join!(move_one(&ids[1]), move_one(&ids[0])));
    statuses.sort_unstable();
    assert_eq!(statuses, [200, 409]);
    assert_eq!(app.found("").await, ["Replica"; 2]);
}
