//! A team's pages: its agents, and who may see one.

use serde_json::json;

use super::browser::Browser;
use crate::support::{ADMIN_TOKEN, CARD_PATH, Publisher, TestApp};

async fn member(app: &TestApp, scope: &str, team: &str) -> Browser {
    let request = json!({"name": "a member", "scope": scope, "teams": [team]});
    let key = app.admin.post("/api/v1/admin/keys", request).await.expect(200);
    let browser = Browser::on(app);
    browser.sign_in(&browser.open("/sign-in").await, key["token"].as_str().unwrap()).await;
    browser
}

#[tokio::test]
async fn a_member_publishes_for_the_team_alone_and_then_for_everyone() {
    let (app, site) = (TestApp::start().await, Publisher::with_agent("Payroll"));
    let (browser, url) = (member(&app, "publish", "hr").await, site.url(CARD_PATH));
    let register = async |typed: &[(&str, &str)]| {
        let checked =
            browser.press(&browser.open("/publish").await, "Check it", &[("url", &url)]).await;
        browser.press(&checked, "Register this agent", typed).await.words()
    };
    let listed = register(&[("visibility", "team"), ("labels", "Env = prod")]).await;
    assert!(listed.contains("only that team and the operator see it"), "{listed}");
    assert!(register(&[]).await.contains("only that team"), "an untouched form changes nothing");
    let teams = browser.open("/teams").await;
    assert!(["Payroll", "Team only", "env:prod"].iter().all(|it| teams.words().contains(it)));
    assert!(!app.get("/?q=").await.text.contains("Payroll"));

    let id = teams.text.split("/manage?id=").nth(1).unwrap().split('"').next().unwrap();
    let path = format!("/manage?id={id}");
    assert_eq!(member(&app, "publish", "ops").await.open(&path).await.status, 404);
    assert!(!member(&app, "read", "hr").await.open("/teams").await.text.contains(&path));
    let refused = browser
        .press(&browser.open(&path).await, "Save", &[("team", "hr"), ("labels", "prod")])
        .await;
    assert!(refused.text.contains(r#"name="labels" value="prod""#), "{}", refused.words());
    let typed = [("team", "hr"), ("visibility", "everyone"), ("labels", "")];
    assert!(browser.press(&refused, "Save", &typed).await.words().contains("was saved"));
    assert_eq!(app.get(&format!("/api/v1/agents/{id}")).await.expect(200)["labels"], json!({}));
}

#[tokio::test]
async fn a_retry_keeps_the_team_the_visibility_and_the_labels() {
    let (app, site) = (TestApp::start().await, Publisher::with_agent("Payroll"));
    let (browser, url) = (Browser::of_operator(&app).await, site.url(CARD_PATH));
    let register = "Register this agent";
    let checked =
        browser.press(&browser.open("/publish").await, "Check it", &[("url", &url)]).await;
    let typed = [("team", "hr"), ("visibility", "team"), ("labels", "env prod")];
    let refused = browser.press(&checked, register, &typed).await;
    refused.says(400, "was not registered");
    browser.press(&refused, "Sign out", &[]).await;
    let back = browser.sign_in(&browser.press(&refused, register, &[]).await, ADMIN_TOKEN).await;
    let again = browser.press(back.says(200, "session had ended"), "Check it", &[]).await;
    for page in [&refused, &back, &again] {
        let fields = page.form(register, &[]).fields;
        for (name, value) in typed {
            assert!(fields.contains(&(name.to_owned(), value.to_owned())), "{fields:?}");
        }
    }

    // Someone who is in no team cannot send it on without that choice.
    let visitor = Browser::on(&app);
    let mut form = again.form("Check it", &[]);
    form.fields.retain(|(name, _)| !name.starts_with('_'));
    form.fields.push(("register".to_owned(), "yes".to_owned()));
    let fields = visitor.send(&form).await.form(register, &[]).fields;
    assert!(fields.contains(&("visibility".to_owned(), "team".to_owned())), "{fields:?}");

    browser.press(&again, register, &[("labels", "env:prod")]).await.says(200, "only that team");
    assert_eq!(app.found("").await, ["Payroll"]);
    app.get("/?q=").await.omits("Payroll");
}
