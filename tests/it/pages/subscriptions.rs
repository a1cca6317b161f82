use super::{list, submit};
use crate::support::{Publisher, Reply, TestApp};

#[tokio::test]
async fn an_owner_subscribes_sees_the_secret_once_and_deletes_the_subscription() {
    let (app, receiver) = (TestApp::start().await, Publisher::start());
    let (site, id) = list(&app, "Tides", |_| {}).await;
    let (token, url) = (app.claim(&site).await, receiver.url("/hook"));
    app.get(&format!("/subscriptions?agent={id}")).await.says(200, "Owner token");
    let send = async |fields: &[(&str, &str)]| {
        submit(&app, "/subscriptions", &[&[("token", &*token)], fields].concat()).await
    };
    let create =
        [("action", "create"), ("url", &url), ("type", "agent.health"), ("type", "agent.trust")];
    assert!(send(&create).await.says(422, "answered 404").text.contains(&url));
    send(&create[..2]).await.says(400, "at least one type");
    receiver.serve("/hook", Reply::status(200));
    send(&create)
        .await
        .says(200, "whsec_")
        .says(200, "agent.health, agent.trust for the agents of");
    assert!(!send(&[]).await.says(200, "subscription.test Delivered").text.contains("whsec_"));

    let all = app.admin.get("/api/v1/subscriptions").await.expect(200);
    let id = ("id", all[0]["id"].as_str().unwrap());
    submit(&app, "/subscriptions", &[("action", "delete"), id]).await.says(401, "owner token");
    send(&[("action", "rotate"), id]).await.says(200, "whsec_");
    assert!(!send(&[("action", "delete"), id]).await.says(200, "deleted").text.contains(&url));
}

#[tokio::test]
async fn an_owner_deprecates_an_agent_on_the_page_that_manages_it() {
    let app = TestApp::start().await;
    let (site, id) = list(&app, "Tides", |_| {}).await;
    let token = app.claim(&site).await;
    let fields =
        [("token", &*token), ("id", &id), ("action", "deprecate"), ("sunset", "2099-01-31")];
    submit(&app, "/manage", &fields).await.says(200, "The agent is deprecated.");
    app.get(&format!("/agents/{id}")).await.says(200, "Its sunset is on 2099-01-31.");
}
