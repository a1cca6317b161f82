use super::list;
use super::publisher::owner;
use crate::support::{Publisher, Reply, TestApp};

#[tokio::test]
async fn an_owner_subscribes_sees_the_secret_once_and_deletes_the_subscription() {
    let (app, receiver) = (TestApp::start().await, Publisher::start());
    let (site, id) = list(&app, "Tides", |_| {}).await;
    let (token, url) = (app.claim(&site).await, receiver.url("/hook"));
    app.get(&format!("/subscriptions?agent={id}")).await.says(200, "Owner token");
    let (browser, _) = owner(&app, &token).await;
    let form = browser.open("/subscriptions").await;
    let typed = [("url", &*url), ("type", "agent.health"), ("type", "agent.trust")];
    let refused = browser.press(&form, "Subscribe", &typed).await;
    let mut untyped = refused.says(422, "answered 404").form("Subscribe", &[]);
    untyped.fields.retain(|(name, _)| name != "type");
    browser.send(&untyped).await.says(400, "at least one type");
    receiver.serve("/hook", Reply::status(200));
    let made = browser.press(&refused, "Subscribe", &[]).await;
    made.says(200, "whsec_").says(200, "agent.health, agent.trust for the agents of");

    for (button, result) in [("Replace the secret", "whsec_"), ("Delete", "was deleted")] {
        let page = browser.open("/subscriptions").await;
        page.says(200, "subscription.test Delivered").omits("whsec_");
        let question = browser.press(&page, button, &[]).await;
        question.says(200, "Nothing has been done yet");
        browser.press(&question, button, &[]).await.says(200, result);
    }
    browser.open("/subscriptions").await.omits(&url);
}

#[tokio::test]
async fn an_owner_deprecates_an_agent_on_the_page_that_manages_it() {
    let app = TestApp::start().await;
    let (site, id) = list(&app, "Tides", |_| {}).await;
    let (browser, page) = owner(&app, &app.claim(&site).await).await;
    let page = browser.press(&page, "Save the deprecation", &[("sunset", "2099-01-31")]).await;
    page.says(200, "“Tides” was marked as deprecated.");
    app.get(&format!("/agents/{id}")).await.says(200, "Its sunset is on 2099-01-31.");
}
