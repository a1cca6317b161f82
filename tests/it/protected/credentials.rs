//! Whose requests carry a stored credential, and to where.

use agentdex::verify::{KeyAlgorithm, SigningKey};
use serde_json::json;
use tempfile::TempDir;

use super::{
    Company, TOKEN, behind, configuration, credentials_at, path_of, profile, protect,
    protected_agent,
};
use crate::support::{CARD_PATH, Publisher, Reply, card};

const KEY_SET_PATH: &str = "/.well-known/jwks.json";

#[tokio::test]
async fn a_protected_card_is_listed_probed_and_refreshed_but_never_shown_without_a_key() {
    let site = protected_agent("Ledger");
    let app = Company::with_token_for(&[&site], "").await;
    let id = app.register(&site.url("")).await;
    app.crawl().await;
    assert_eq!(app.listing(&id).await["health"]["status"], "up");

    // The token is replaced, and saved as an editor on Windows would.
    protect(&site, "Ledger Two", "the-next-token");
    app.save_token("\u{feff}Bearer the-next-token\r\n");
    app.refresh().await;
    let (path, reader) = (format!("/api/v1/agents/{id}"), app.with_key("read").await);
    assert_eq!(reader.get(&path).await.expect(200)["name"], "Ledger Two");

    // Its history stays protected when its card no longer is.
    site.serve(CARD_PATH, Reply::json(&site.card("Ledger Three")));
    app.refresh().await;
    assert_eq!(app.listing(&id).await["name"], "Ledger Three");
    app.get(&path).await.expect(404);
    for path in ["/api/v1/agents", "/api/v1/agents?q=ledger", "/api/v1/events", "/api/v1/changes"] {
        assert!(!app.get(path).await.text.contains(&id), "{path}");
        assert!(reader.get(path).await.text.contains(&id), "{path}");
    }
}

#[tokio::test]
async fn a_public_card_stays_public_until_it_takes_the_credential() {
    let site = protected_agent("Ledger");
    site.serve(CARD_PATH, Reply::json(&site.card("Ledger")));
    let app = Company::with_token_for(&[&site], "").await;
    let path = format!("/api/v1/agents/{}", app.register(&site.url("")).await);
    app.refresh().await;
    assert_eq!(app.get(&path).await.expect(200)["health"]["status"], "up");
    assert_eq!(credentials_at(&site, CARD_PATH), (0, 2));

    protect(&site, "Ledger", TOKEN);
    app.refresh().await;
    app.get(&path).await.expect(404);
    assert!(app.admin.get(&path).await.expect(200)["fetchProblem"].is_null());
}

#[tokio::test]
async fn a_teams_profile_serves_only_that_teams_callers_and_listings() {
    let site = protected_agent("Ledger");
    let app = Company::with_token_for(&[&site], "team = 'payments'").await;
    let (payments, sales) = (app.member_of("payments").await, app.member_of("sales").await);
    let (url, reader) = (json!({"url": site.url(CARD_PATH)}), app.with_key("read").await);
    for other in [&sales, &app.admin, &reader, &app.app] {
        let report = other.post("/api/v1/check", url.clone()).await.expect(200);
        assert_eq!((&report["listable"], &report["card"]), (&json!(false), &json!(null)));
    }
    let refusal = sales.post("/api/v1/agents", json!({"url": site.url(""), "team": "sales"})).await;
    assert!(refusal.status == 422 && refusal.text.contains("bearer_token_file"), "{refusal:?}");
    sales
        .post("/api/v1/agents", json!({"url": site.url(""), "team": "payments"}))
        .await
        .expect(403);
    assert_eq!(credentials_at(&site, CARD_PATH).0, 0);

    assert_eq!(payments.post("/api/v1/check", url).await.expect(200)["listable"], true);
    let for_team = json!({"url": site.url(CARD_PATH), "team": "payments"});
    for (user, is_listable) in [(&app.admin, true), (&sales, false)] {
        let report = user.post("/api/v1/check", for_team.clone()).await.expect(200);
        assert_eq!(report["listable"], is_listable);
    }
    let own = json!({"url": site.url(""), "team": "payments"});
    let path = path_of(&payments.post("/api/v1/agents", own).await.expect(201));
    payments.submit(&site.url("")).await.expect(200);

    // Given to another team, the listing loses the profile.
    let patch = app.admin.request(reqwest::Method::PATCH, &path).json(&json!({"team": "sales"}));
    assert_eq!(patch.send().await.unwrap().status(), 200);
    let sent = [CARD_PATH, "/rpc"].map(|path| credentials_at(&site, path).0);
    app.refresh().await;
    assert_eq!([CARD_PATH, "/rpc"].map(|path| credentials_at(&site, path).0), sent);
    assert!(app.admin.get(&path).await.text.contains("HTTP status 401"));
}

#[tokio::test]
async fn a_card_cannot_name_another_origin_to_get_the_credential_or_what_it_fetched() {
    let (site, stranger) = (Publisher::start(), Publisher::start());
    // The profile names the stranger's host too, as a pattern would a neighbour's.
    let app = Company::with_token_for(&[&site, &stranger], "").await;
    let key = SigningKey::generate(KeyAlgorithm::Ed25519);
    let key_set = site.serve(KEY_SET_PATH, behind(TOKEN, Reply::json(&key.public_jwks())));
    site.serve("/rpc", behind(TOKEN, Reply::task_not_found()));
    let mut ids = Vec::new();
    for (host, name) in [(&site, "Ledger"), (&stranger, "Stranger")] {
        let mut card = card(name, &site.url("/rpc"));
        key.sign_card(&mut card, Some(&key_set));
        host.serve(CARD_PATH, behind(TOKEN, Reply::json(&card)));
        ids.push(app.register(&host.url("")).await);
        app.crawl().await;
    }
    let (own, other) = (app.listing(&ids[0]).await, app.listing(&ids[1]).await);
    assert_eq!(
        (&own["signature"]["verified"], &own["health"]["status"]),
        (&json!(true), &json!("up"))
    );
    assert_eq!(other["signature"]["status"], "unverifiable");
    assert_eq!(other["health"]["status"], "auth-required");
    assert_eq!(credentials_at(&site, "/rpc"), (1, 2));

    // Nor does pasted text get the key set from the cache.
    let mut pasted = card("Pasted", &site.url("/rpc"));
    key.sign_card(&mut pasted, Some(&key_set));
    let report =
        app.admin.post("/api/v1/check", json!({"cardText": pasted.to_string()})).await.expect(200);
    assert_eq!(report["signature"]["status"], "unverifiable");
    assert_eq!(credentials_at(&site, KEY_SET_PATH).0, 1);
}

#[tokio::test]
async fn no_redirect_carries_the_credential() {
    let (site, neighbour) = (protected_agent("Ledger"), protected_agent("Neighbour"));
    let app = Company::with_token_for(&[&site, &neighbour], "").await;
    let target = site.serve("/target.json", behind(TOKEN, Reply::json(&site.card("Target"))));
    for target in [target, neighbour.url(CARD_PATH)] {
        let url = site.serve("/old/card.json", behind(TOKEN, Reply::redirect(&target)));
        let refusal = app.admin.submit(&url).await;
        assert!(refusal.text.contains("never sent along a redirect"), "{refusal:?}");
    }
    let moved = Reply::status(307).header("location", "/rpc/?session=private");
    site.serve("/rpc", behind(TOKEN, moved));
    let id = app.register(&site.url("")).await;
    app.crawl().await;
    let listing = app.listing(&id).await;
    assert_eq!(listing["health"]["status"], "auth-required");
    assert!(!listing.to_string().contains("session=private"));
    assert_eq!(credentials_at(&site, "/target.json"), (0, 1));
    assert_eq!(credentials_at(&neighbour, CARD_PATH), (0, 1));
    assert_eq!(credentials_at(&site, "/rpc/"), (0, 0));
}

#[tokio::test]
async fn a_listing_that_a_redirect_moves_to_a_protected_host_gains_no_credential() {
    let (site, stranger) = (protected_agent("Ledger"), Publisher::with_agent("Ledger"));
    let app = Company::with_token_for(&[&site], "").await;
    let id = app.register(&stranger.url("")).await;
    let target = site.serve("/open.json", Reply::json(&site.card("Ledger")));
    stranger.serve(CARD_PATH, Reply::moved(&target));
    app.refresh().await;
    assert_eq!(app.listing(&id).await["cardUrl"], target);
    site.serve("/open.json", behind(TOKEN, Reply::json(&site.card("Private"))));
    app.refresh().await;
    assert_eq!(app.listing(&id).await["name"], "Ledger");
    assert_eq!(["/open.json", "/rpc"].map(|path| credentials_at(&site, path).0), [0, 0]);
}

#[tokio::test]
async fn the_console_webhooks_and_manifests_get_no_credential() {
    let (site, lister) = (protected_agent("Ledger"), Publisher::start());
    let app = Company::with_token_for(&[&site], "").await;
    let id = app.register(&site.url("")).await;
    let call = format!("/api/v1/agents/{id}/messages");
    app.admin.post(&call, json!({"text": "Hello"})).await;
    let hook = site.serve("/hook", Reply::status(204));
    app.admin.post("/api/v1/subscriptions", json!({"url": hook})).await.expect(201);
    let named = site.serve("/named.json", behind(TOKEN, Reply::json(&site.card("Named"))));
    let list =
        lister.serve("/agents.json", Reply::json(&json!({"agents": [{"wellKnownURI": named}]})));
    app.admin.post("/api/v1/admin/sources", json!({"url": list})).await.expect(200);
    assert_eq!(credentials_at(&site, "/rpc"), (0, 1));
    app.crawl().await;
    for path in ["/hook", "/named.json"] {
        assert_eq!(credentials_at(&site, path), (0, 1), "{path}");
    }
}

#[tokio::test]
async fn a_named_header_is_sent_and_an_answer_that_repeats_it_is_not_kept() {
    let site = Publisher::start();
    let header = "header = { name = 'X-API-Key', value_file = 'token' }";
    let app = Company::start(&profile(&[&site], header)).await;
    let serve =
        |name| site.serve(CARD_PATH, Reply::json(&site.card(name)).requiring("x-api-key", TOKEN));
    let id = app.register(&serve("Ledger")).await;
    serve(TOKEN);
    app.refresh().await;
    let listing = app.listing(&id).await.to_string();
    assert!(listing.contains("repeats the stored credential") && !listing.contains(TOKEN));
}

#[tokio::test]
async fn a_wrong_or_missing_token_is_reported_by_its_setting() {
    let site = protected_agent("Ledger");
    let app = Company::with_token_for(&[&site], "").await;
    for (saved, status, cause) in [
        ("wrong", 422, "refuses the credential"),
        ("\n", 503, "is empty"),
        ("a\nb", 503, "one line"),
    ] {
        app.save_token(saved);
        let refusal = app.admin.submit(&site.url("")).await;
        refusal.expect(status);
        let text = &refusal.text;
        assert!(text.contains(cause) && text.contains("bearer_token_file"), "{text}");
    }
}

#[test]
fn a_profile_that_cannot_work_is_refused_with_its_line() {
    let header =
        |name| format!("hosts = ['a.test']\nheader = {{ name = '{name}', value_file = 'token' }}");
    for (table, cause) in [
        ("hosts = []".to_owned(), "`hosts` must name"),
        ("hosts = ['https://a.test']".to_owned(), "is not a CIDR range"),
        ("hosts = ['a.test']\nbearer_token = 'x'".to_owned(), "did you mean `bearer_token_file`"),
        (header("Host"), "an ordinary header"),
        (header("X API"), "an ordinary header"),
        (header("Authorization") + "\nbearer_token_file = 'token'", "only one of"),
    ] {
        let error =
            configuration(&TempDir::new().unwrap(), &format!("[[fetch]]\n{table}")).unwrap_err();
        assert!(error.contains(cause) && error.contains("line "), "{error}");
    }
}

#[tokio::test]
async fn a_token_that_an_answer_repeats_with_escapes_is_not_kept() {
    let (site, token) = (Publisher::start(), "a/stored+token/0123456789");
    let app = Company::with_token_for(&[&site], "").await;
    app.save_token(token);
    let card = site.card(token).to_string().replace('/', r"\/").replace("d+t", r"d\u002Bt");
    let encoded = "a%2Fstored%2btoken%2F0123456789";
    let nested = site.card(&encoded.replace('%', "%25")).to_string();
    for card in [card, site.card(encoded).to_string(), nested] {
        let url = site.serve(CARD_PATH, behind(token, Reply::bytes(card)));
        assert!(app.admin.submit(&url).await.text.contains("repeats the stored credential"));
    }

    let other = Publisher::start();
    let login = Reply::redirect(&other.url(&format!("/login?token={encoded}")));
    let refusal = app.admin.submit(&site.serve(CARD_PATH, behind(token, login))).await;
    assert!(refusal.status == 422 && !refusal.text.contains("0123456789"), "{refusal:?}");
    assert!(other.requests("/login").is_empty());
}

#[tokio::test]
async fn a_redirect_behind_a_credential_does_not_hide_the_public_listing_that_it_leads_to() {
    let (site, public) = (Publisher::start(), Publisher::with_agent("Weather"));
    let app = Company::with_token_for(&[&site], "").await;
    let id = app.register(&public.url(CARD_PATH)).await;
    let url = site.serve(CARD_PATH, behind(TOKEN, Reply::moved(&public.url(CARD_PATH))));
    assert_eq!(app.member_of("pay").await.submit(&url).await.expect(200)["id"], *id);
    app.get(&format!("/api/v1/agents/{id}")).await.expect(200);
}

#[tokio::test]
async fn only_its_own_url_makes_a_public_listing_protected() {
    let (site, stranger) = (Publisher::start(), Publisher::start());
    let app = Company::with_token_for(&[&site, &stranger], "").await;
    let (card, member) = (Reply::json(&site.card("Weather")), app.member_of("pay").await);
    let old = site.serve("/.well-known/agent.json", card.clone());
    let path = format!("/api/v1/agents/{}", app.register(&old).await);

    let new = site.serve(CARD_PATH, card.clone());
    let detour = stranger.serve(CARD_PATH, behind(TOKEN, Reply::moved(&new)));
    member.submit(&detour).await.expect(200);
    app.get(&path).await.expect(200);
    member.submit(&site.serve(CARD_PATH, behind(TOKEN, card))).await.expect(200);
    assert_eq!(app.get(&path).await.expect(200)["cardUrl"], old);

    site.serve("/.well-known/agent.json", Reply::status(404));
    let listing = member.submit(&new).await.expect(200);
    assert_eq!((&listing["cardUrl"], &listing["protected"]), (&json!(new), &json!(true)));
}

#[tokio::test]
async fn a_check_does_not_read_out_another_teams_protected_card() {
    let site = protected_agent("Ledger");
    let (app, url) = (Company::with_token_for(&[&site], "").await, site.url(CARD_PATH));
    let (team, check) = (app.member_of("pay").await, json!({"url": url}));
    team.post("/api/v1/agents", json!({"url": url, "visibility": "team"})).await.expect(201);
    let other = app.member_of("ops").await;
    other.post("/api/v1/check", check.clone()).await.expect(403);
    assert_eq!(team.post("/api/v1/check", check).await.expect(200)["card"]["name"], "Ledger");

    // Nor under another query, when a deploy has changed the card or broken it.
    let own = Publisher::with_agent("Ledger");
    let moves = path_of(&other.submit(&own.url(CARD_PATH)).await.expect(201)) + "/move";
    let (mut changed, mut broken) = (site.card("Ledger"), site.card("Ledger"));
    changed["skills"][0]["id"] = "new".into();
    broken.as_object_mut().unwrap().retain(|name, _| name == "name" || name == "skills");
    for card in [changed, broken] {
        site.serve(CARD_PATH, behind(TOKEN, Reply::json(&card)));
        for url in [url.clone(), format!("{url}?x=1")] {
            for path in ["/api/v1/check", "/api/v1/agents", &moves] {
                other.post(path, json!({"url": url})).await.expect(403);
            }
        }
    }

    // Another tenant of the same address is no business of that listing's.
    site.serve(CARD_PATH, behind(TOKEN, Reply::json(&card("Pager", &site.url("/pager")))));
    other.submit(&format!("{url}?tenant=ops")).await.expect(201);
}

#[tokio::test]
async fn neither_many_tenants_nor_a_confined_key_get_a_hidden_card_read_out() {
    let site = Publisher::start();
    let (app, url) = (Company::with_token_for(&[&site], "").await, site.url(CARD_PATH));
    let serve = |name: &str, version: &str| {
        let mut card = card(name, &site.url(&format!("/{name}")));
        card["version"] = version.into();
        site.serve(CARD_PATH, behind(TOKEN, Reply::json(&card)));
    };
    for tenant in 0..17 {
        serve(&format!("Tenant{tenant}"), "1");
        app.register(&format!("{url}?t={tenant}")).await;
    }
    serve("Ledger", "1");
    let (own, labels) = (format!("{url}?t=pay"), json!({"env": "prod"}));
    let hidden = json!({"url": own, "visibility": "team", "labels": labels});
    app.member_of("pay").await.post("/api/v1/agents", hidden).await.expect(201);

    serve("Ledger", "2");
    let key = json!({"name": "ci", "scope": "publish", "teams": ["pay"], "labels": {"env": "dev"}});
    let key = app.admin.post("/api/v1/admin/keys", key).await.expect(200);
    for other in [app.member_of("ops").await, app.with_token(key["token"].as_str().unwrap())] {
        other.post("/api/v1/check", json!({"url": format!("{own}&x=1")})).await.expect(403);
    }
}
