//! The home page, results and comparisons.

use reqwest::Method;
use serde_json::json;

use super::{list, submit};
use crate::support::{CARD_PATH, Reply, Response, TestApp, WEEK};

#[tokio::test]
async fn home_goes_from_an_invitation_to_counts_categories_and_changes() {
    let app = TestApp::start().await;
    app.get("/").await.says(200, "Add the first agent");

    let (site, _) = list(&app, "Skyward", |_| {}).await;
    app.get("/?utm_source=chat").await.says(200, "Travel and weather 1 agent").omits("first agent");
    app.get("/").await.says(200, "No change to show yet");

    let renamed = Reply::json(&site.card("Skyward Two"));
    site.serve(CARD_PATH, renamed);
    app.refresh().await;
    app.clock.advance(WEEK);
    app.get("/").await.says(200, "All changes Skyward Two");
}

#[tokio::test]
async fn results_highlight_skills_and_keep_their_state_in_links() {
    let app = TestApp::start().await;
    let mut sites = Vec::new();
    for name in ["Alpha", "Beta", "Gamma"] {
        sites.push(list(&app, name, |_| {}).await);
    }

    let first = app.get("/?q=forecasts&tag=Weather&sort=name&limit=2").await;
    first.says(200, "3 agents").says(200, "Beta").omits("Gamma");
    assert_eq!(first.find("<mark>([^<]*)"), "Forecast");
    let removal = first.find(r#"href="([^"]*)"><span class="unseen">Remove"#);
    assert_eq!(removal, "/?q=forecasts&sort=name&limit=2#total");

    let second = app.get(&first.find(r#"rel="next" href="([^"]*)""#)).await;
    second.says(200, "Gamma").says(200, "Tag: weather").omits("Beta").omits("Next page");
}

#[tokio::test]
async fn tags_domains_and_categories_have_pages() {
    let app = TestApp::start().await;
    let (site, id) = list(&app, "Builder", |card| {
        card["description"] = json!("Deploys what is in a repository.");
        card["skills"][0]["tags"] = json!(["CI/CD", "git"]);
    })
    .await;
    let _other = list(&app, "Skyward", |_| {}).await;

    let tag = app.get(&format!("/agents/{id}")).await.find(r#"href="(/tags/[^"]*)""#);
    for path in [&tag, "/categories/software"] {
        app.get(path).await.says(200, "1 agent").says(200, "Builder").omits("Skyward");
    }

    app.get(&format!("/domains/{}", site.address.ip())).await.says(200, "Builder");
    app.get(&format!("{tag}?health=down")).await.says(200, "Search without filters");
    for nothing in ["/categories/none", "/tags/%20", "/domains/,"] {
        app.get(nothing).await.says(404, "Not in the index");
    }
    let widened = format!("/domains/bank.test?host={}", site.address.ip());
    app.get(&widened).await.says(400, "already filtered by host");
}

#[tokio::test]
async fn a_mistake_in_the_address_is_explained_on_a_page() {
    let app = TestApp::start().await;
    app.get("/?health=dwon").await.says(400, "Did you mean down?");
    app.get("/agents/nobody").await.says(404, "Not in the index");
    app.get("/no/such/page").await.says(404, "Not in the index");
}

#[tokio::test]
async fn a_long_task_with_many_filters_makes_a_page_of_bounded_size() {
    let app = TestApp::start().await;
    let _listed = list(&app, "Skyward", |_| {}).await;
    let task = "forecast+".repeat(2000);
    let tags: String = (0..99).map(|n| format!("&tag=t{n}")).collect();

    for (query, most) in [(task.clone(), 12), (format!("{task}&tag=weather{tags}"), 40)] {
        let page = app.get(&format!("/?q={query}")).await;
        page.says(200, "Skyward");
        assert!(page.text.len() < most * query.len(), "{}", page.text.len());
    }
}

#[tokio::test]
async fn a_hidden_agent_is_on_no_page() {
    let app = TestApp::start().await;
    let (_site, hidden) = list(&app, "Skyward", |_| {}).await;
    let (_other, shown) = list(&app, "Almanac", |_| {}).await;
    app.clock.advance(WEEK);
    let compare = format!("/compare?id={hidden}&id={shown}");
    let similar = format!("/agents/{shown}");
    let paths =
        ["/", "/?q=", "/suggestions?q=sky", "/feed.xml", "/sitemap-0.xml", &compare, &similar];
    for path in paths {
        assert!(app.get(path).await.text.contains(&hidden), "{path}");
    }

    submit(&app.admin, "/admin/hidden", &[("action", "hide"), ("id", &hidden), ("reason", "")])
        .await
        .expect(200);
    app.crawl().await;

    for path in paths {
        let page = app.get(path).await;
        // A comparison repeats the id that it was asked for, as it does any that it cannot show.
        let text = if *path == compare { page.text.replacen(&hidden, "", 1) } else { page.text };
        assert!(page.status == 200 && !text.to_lowercase().contains("skyward"), "{path}");
    }
    for part in ["", "/try", "/history", "/card", "/report", "/badge.svg", "/feed.xml"] {
        app.get(&format!("/agents/{hidden}{part}")).await.says(404, "").omits("Skyward");
    }
}

#[tokio::test]
async fn assets_are_cached_for_good_and_pages_name_their_canonical_address() {
    let app = TestApp::start().await;
    let home = app.with_header("host", "elsewhere.test").get("/").await;
    assert_eq!(home.find(r#"rel="canonical" href="([^"]*)""#), format!("{}/", app.base));
    let styles = app.get(&home.find(r#"rel="stylesheet" href="([^"]*)""#)).await;
    assert!(styles.header("cache-control").contains("immutable"));
    assert!(styles.header("content-type").starts_with("text/css"));
}

#[tokio::test]
async fn a_change_is_not_crowded_out_by_new_agents() {
    let app = TestApp::start().await;
    let (site, _) = list(&app, "Skyward", |_| {}).await;
    site.serve(CARD_PATH, Reply::json(&site.card("Skyward Two")));
    app.refresh().await;
    app.clock.advance(WEEK);
    for n in 0..41 {
        app.register(&site.serve(&format!("/{n}"), Reply::json(&site.card(&format!("New {n}")))))
            .await;
    }
    app.clock.advance(2 * WEEK);

    let all = app
        .get("/")
        .await
        .says(200, "All changes Skyward Two")
        .find(r#"href="([^"]*)">All changes"#);
    app.get(&all).await.says(200, "1 agent").says(200, "Skyward Two");
}

#[tokio::test]
async fn a_second_tag_narrows_and_keeps_the_words() {
    let app = TestApp::start().await;
    let _both =
        list(&app, "Both", |card| card["skills"][0]["tags"] = json!(["sea", "sky, high"])).await;
    let _sea = list(&app, "Mariner", |card| card["skills"][0]["tags"] = json!(["sea"])).await;
    let _sky = list(&app, "Aviator", |card| card["skills"][0]["tags"] = json!(["sky, high"])).await;

    for path in ["/?q=rain&tag=sea", "/tags/sea?q=rain"] {
        let page = app.get(path).await;
        page.says(200, "2 agents").says(200, "Related tags").says(200, "sky, high 1");
        let filter = page.find(r#"<button name="([^"]*)" value="sky, high""#);
        let narrowed = app.get(&format!("{path}&{filter}=Sky,+high")).await;
        assert_eq!(narrowed.says(200, "1 agent").says(200, "Both").field("q"), "rain");
    }
    assert_eq!(app.found("tag=sea&tag=sky,+high").await.len(), 3);
}

#[tokio::test]
async fn a_team_and_labels_are_shown_and_offered_where_there_are_any() {
    let app = TestApp::start().await;
    let (_site, id) = list(&app, "Skyward", |_| {}).await;
    app.admin.get("/?q=").await.omits("Team ").omits("Label");
    let placement =
        json!({"team": "ops", "visibility": "team", "labels": {"env": "prod", "zone": "eu"}});
    Response::to(
        app.admin.request(Method::PATCH, &format!("/api/v1/agents/{id}")).json(&placement),
    )
    .await
    .expect(200);
    app.crawl().await;

    for path in ["/?q=", &format!("/agents/{id}")] {
        let page = app.admin.get(path).await;
        page.says(200, "Team only").says(200, "Team opsenv:prodzone:eu");
        let labelled = app.admin.get(&page.find(r#"href="(/\?label=[^"]*)""#)).await;
        labelled.says(200, "ops 1").says(200, "zone:eu 1").omits("env:prod 1");
    }
}
