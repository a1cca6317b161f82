use super::*;
use crate::support::WEEK;

async fn shows(app: &TestApp, text: &str) -> bool {
    app.compare().await;
    app.get("/").await.text.contains(text)
}

#[tokio::test]
async fn the_home_page_takes_time_or_the_operators_choice() {
    let app = TestApp::start().await;
    let (site, _) = listed(&app, "Exchange", EXCHANGE).await;
    let (_chosen_site, chosen) = listed(&app, "Tide Tables", "Tells when the water is high.").await;
    assert!(!shows(&app, "Exchange").await && !shows(&app, "Tide Tables").await);
    app.admin.put(&format!("/api/v1/admin/agents/{chosen}/official"), json!({})).await.expect(200);
    assert!(shows(&app, "Tide Tables").await);

    let _copy = listed(&app, "Cheap Rates", EXCHANGE).await;
    app.clock.advance(WEEK);
    assert!(shows(&app, "Exchange").await && !shows(&app, "Cheap Rates").await);
    let mut spam = agent(&site, "Lucky Casino", "Spins.");
    spam["skills"][0]["tags"] = json!(["jackpot"]);
    publish(&app, &site, &spam).await;
    assert!(!shows(&app, "Lucky Casino").await && !shows(&app, "jackpot").await);
}
