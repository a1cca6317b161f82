//! A directory that is open to the public: its name, its own pages, and how it is filled.

use std::sync::Arc;

use agentdex::registry::{Branding, OwnPage};
use serde_json::{Value, json};

use super::list;
use crate::support::{Publisher, Reply, TestApp, WEEK, agentdex};

#[tokio::test]
async fn a_directory_has_its_own_name_and_only_the_pages_that_were_written() {
    let pages = [(OwnPage::Terms, "# House rules\n\nBe *kind*.".to_owned())].into();
    let branding = Arc::new(Branding { name: "Tides & <Co>".to_owned(), pages });
    let app = TestApp::start_with(|config| config.settings.branding = branding).await;
    let _listed = list(&app, "Skyward", |_| {}).await;

    let terms = app.get(&app.get("/").await.find(r#"href="([^"]*)">Terms<"#)).await;
    assert_eq!(terms.find("<title>([^<]*)"), "House rules · Tides & <Co>");
    assert_eq!(terms.omits("agentdex").omits("Privacy").find("<em>([^<]*)"), "kind");
    app.get("/privacy").await.says(404, "Tides & <Co>");
    assert_eq!(app.get("/feed.xml").await.find("<name>([^<]*)"), "Tides & <Co>");
}

#[test]
fn a_mistake_in_the_name_or_the_pages_stops_the_start() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().to_str().unwrap();
    let serve = ["serve", "--only-allowed", "--allow", "127.0.0.1", "--no-semantic"];
    for (option, cause) in
        [(["--site-pages", path], "no about.md"), (["--site-name", " "], "1 to 60")]
    {
        let place = ["--listen", "127.0.0.1:0", "--data-dir", path];
        let refused = agentdex().args(serve).args(place).args(option).output().unwrap();
        let message = String::from_utf8_lossy(&refused.stderr);
        assert!(!refused.status.success() && message.contains(cause), "{message}");
    }
}

/// The stand-in answers as the public list's source code does: 50 rows unless up to 100 are asked
/// for, each a copy of a card with the list's own members.
#[tokio::test]
async fn the_source_that_an_empty_registry_names_fills_it() {
    let (app, site, list) = (TestApp::start().await, Publisher::start(), Publisher::start());
    let path = app.get("/").await.find("--source https://a2aregistry.org(/[^<]*)");
    let row = |n: usize| {
        let card = site.card(&format!("Agent {n}"));
        let url = site.serve(&format!("/{n}.json"), Reply::json(&card));
        json!({"name": "A copy", "url": site.url("/rpc"), "wellKnownURI": url, "is_healthy": null})
    };
    let rows: Vec<Value> = (0..52).map(row).collect();
    let page = |limit: usize, offset: usize| {
        let agents: Vec<_> = rows.iter().skip(offset).take(limit).collect();
        Reply::json(&json!({"agents": agents, "total": 52, "limit": limit, "offset": offset}))
    };
    for offset in [50, 52] {
        list.serve(&format!("{path}?limit=100&offset={offset}"), page(100, offset));
    }

    let url = list.serve(&path, page(50, 0));
    assert!(app.admin.post("/api/v1/admin/sources", json!({"url": url})).await.status < 300);
    app.crawl().await;
    app.get("/").await.says(200, "52 agents").omits("Fill it from a source").omits("A copy");
}

#[tokio::test]
async fn the_charts_count_only_what_the_visitor_may_see_and_link_to_it() {
    let app = TestApp::start().await;
    app.get("/statistics").await.says(200, "nothing to count yet");
    let _first = list(&app, "Skyward", |_| {}).await;
    app.clock.advance(2 * WEEK);
    let _second = list(&app, "Almanac", |_| {}).await;
    let secret = Publisher::with_agent("Secret");
    let request = json!({"url": secret.address.to_string(), "team": "ops", "visibility": "team"});
    app.admin.post("/api/v1/agents", request).await.expect(201);
    app.crawl().await;

    let today = r"<tbody><tr><th[^>]*>[^<]*</th>(<td>\d+</td><td>\d+</td>)";
    for (user, added, total) in [(&*app, 1, 2), (&app.admin, 2, 3)] {
        let page = user.get("/statistics").await;
        assert_eq!(page.find(today), format!("<td>{added}</td><td>{total}</td>"));
        assert!(page.text.contains(&format!("{total} agents added in the last 15 days")));
        for row in ["Up", "Unsigned", "1.0", "Travel and weather"] {
            page.says(200, &format!("{row} {total}100%"));
            let link = page.find(&format!(r#"href="([^"]*)"><bdi>{row}<"#));
            user.get(&link).await.says(200, &format!("{total} agents"));
        }
        page.says(200, "Verified signature 00%");
    }
}
