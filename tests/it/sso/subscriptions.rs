//! Subscriptions that a person or a job has made.

use std::time::Duration;

use super::*;
use crate::support::{CARD_PATH, WEEK};
use crate::webhooks::{Hook, deliver, each};

/// Lists an agent, which only the team sees if one is given, and delivers the event.
async fn list(app: &TestApp, team: Option<&str>) -> Value {
    let site = Publisher::with_agent("Agent");
    let mut request = json!({"url": site.url(CARD_PATH)});
    if let Some(team) = team {
        request = changed(request, json!({"team": team, "visibility": "team"}));
    }
    let id = app.admin.post(AGENTS, request).await.expect(201)["id"].clone();
    deliver(app).await;
    id
}

async fn subscribe(user: &User) -> Hook {
    Hook::subscribe(user, json!({"types": ["agent.listed"]})).await
}

fn told_of(hook: &Hook) -> Vec<Value> {
    each(&hook.received(), "/data/agentId")
}

#[tokio::test]
async fn a_subscription_gets_only_what_its_holder_could_see_then_and_can_see_now() {
    let provider = Provider::start();
    let app = provider.registry().await;
    let groups = |groups: Value| json!({"groups": groups});
    let first = provider.sign_in(&app, groups(json!(["payments", "operators"]))).await;
    let as_operator = subscribe(&browser(&app, &first)).await;
    let second = provider.sign_in(&app, groups(json!(["payments"]))).await;
    let as_member = subscribe(&browser(&app, &second)).await;
    let own = list(&app, Some("payments")).await;
    list(&app, Some("payroll")).await;

    provider.sign_in(&app, groups(json!(["operators"]))).await;
    let seen_by_operator = list(&app, Some("payroll")).await;
    provider.sign_in(&app, groups(json!(["staff"]))).await;
    list(&app, Some("payments")).await;
    let public = list(&app, None).await;
    provider.sign_in(&app, groups(json!([]))).await;
    list(&app, None).await;

    assert_eq!(told_of(&as_member), [own.clone(), public.clone()]);
    assert_eq!(told_of(&as_operator), [own, seen_by_operator, public]);
    assert_eq!(app.admin.get(&as_member.path).await.expect(200)["state"], "paused");
}

#[tokio::test]
async fn a_jobs_subscription_follows_its_newest_token_and_lapses_without_one() {
    let provider = Provider::start();
    let app = provider.registry().await;
    let (hook, older) = (
        subscribe(&provider.caller(&app, json!({}))).await,
        provider.caller(&app, json!({"jti": "2"})),
    );
    provider.caller(&app, json!({"sub": "u2"})).get(&hook.path).await.expect(404);
    let own = list(&app, Some("payments")).await;

    app.clock.advance(Duration::from_secs(5));
    provider.caller(&app, json!({"groups": ["staff"]})).get(&hook.path).await.expect(200);
    older.get(AGENTS).await.expect(200);
    list(&app, Some("payments")).await;

    app.clock.advance(WEEK + Duration::from_secs(3600));
    app.node.registry.maintenance.tidy().await.unwrap();
    let late = list(&app, None).await;
    assert_eq!(told_of(&hook), std::slice::from_ref(&own));
    let job = provider.caller(&app, json!({}));
    let paused = job.get(&hook.path).await.expect(200);
    assert!(paused["stateReason"].as_str().unwrap().contains("7 days"), "{paused}");
    job.post(&format!("{}/resume", hook.path), json!({})).await.expect(200);
    deliver(&app).await;
    assert_eq!(told_of(&hook), [own, late]);
}
