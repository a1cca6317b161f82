//! JWTs as bearer tokens.

use std::time::Duration;

use futures_util::future::join_all;

use super::*;
use crate::support::{CARD_PATH, agentdex};

const MINUTE: Duration = Duration::from_secs(60);

#[tokio::test]
async fn a_job_publishes_from_the_command_line_and_the_audit_log_names_it() {
    let (provider, site) = (Provider::start(), Publisher::with_agent("Agent"));
    // As GitHub's and Kubernetes's documents are.
    provider.describe(json!({"authorization_endpoint": null, "token_endpoint": null}));
    let app = provider.registry().await;
    let job = json!({"sub": "repo:corp/pay", "email": null, "workflow_ref": "release.yml"});
    let mut add = agentdex();
    add.args(["add", &site.url(CARD_PATH), "--server", &app.base]);
    add.env("AGENTDEX_TOKEN", provider.token(&app, job) + "\n");
    let added = tokio::task::spawn_blocking(move || add.output().unwrap()).await.unwrap();
    assert!(added.status.success(), "{added:?}");

    let audit = "/api/v1/admin/audit";
    let log = provider.caller(&app, json!({"groups": "operators"})).get(audit).await.expect(200);
    let name = format!("account release.yml (repo:corp/pay at {})", provider.issuer());
    assert_eq!(log[0]["actor"], name);
    provider.caller(&app, json!({})).get(audit).await.expect(403);
    provider
        .caller(&app, json!({"groups": "staff"}))
        .submit(&site.url(CARD_PATH))
        .await
        .expect(403);
}

#[tokio::test]
async fn a_wrong_token_is_refused_with_its_fault() {
    let provider = Provider::start();
    let app = provider.registry().await;
    let now = app.clock.now().timestamp();
    for (changes, fault) in [
        (json!({"aud": "other"}), "audience"),
        (json!({"aud": null}), "audience"),
        (json!({"aud": format!("{}/mcp", app.base)}), "audience"),
        (json!({"iss": provider.issuer() + "/"}), "not an issuer"),
        (json!({"exp": now - 61}), "expired at"),
        (json!({"exp": null}), "no `exp`"),
        (json!({"nbf": now + 3600}), "not valid before"),
        (json!({"sub": null}), "no `sub`"),
        (json!({"nbf": "9999999999"}), "not a number"),
        (json!({"events": {}}), "an event"),
        (json!({"cnf": {"jkt": "a"}}), "bound to a key"),
    ] {
        assert_refused(&provider.caller(&app, changes).get(AGENTS).await, 401, fault);
    }
    for (token, fault) in wrongly_signed(&provider, &provider.claims(&app, json!({}))) {
        assert_refused(&app.with_token(&token).get(AGENTS).await, 401, fault);
    }
    let now = app.clock.now().timestamp();
    for fine in [json!({"exp": now - 1}), json!({"nbf": now + 30}), json!({"exp": 1e30})] {
        provider.caller(&app, fine).get(AGENTS).await.expect(200);
    }
    provider.caller(&app, json!({"aud": ["a", "agentdex"]})).get(AGENTS).await.expect(200);
}

#[tokio::test]
async fn a_token_that_matches_no_grant_gets_nothing_even_where_anyone_may_read() {
    let provider = Provider::start();
    let other = "[[tokens]]\nissuer = 'other'\naudience = 'agentdex'\njwks_file = 'keys.json'";
    let app = TestApp::start_with(|config| {
        provider.configure(&format!("{CONFIG}{other}"), config);
        config.settings.private = false;
    })
    .await;
    for (changes, why) in [
        (json!({"groups": ["visitors"]}), "visitors"),
        (json!({"groups": null}), "no `groups`"),
        (json!({"groups": null, "hasgroups": true}), "too many groups"),
        (json!({"iss": "other"}), "no grant for this issuer"),
    ] {
        assert_refused(&provider.caller(&app, changes).get(AGENTS).await, 403, why);
    }
}

#[tokio::test]
async fn a_new_key_works_at_once_and_a_withdrawn_one_stops() {
    let mut provider = Provider::start();
    let app = provider.registry().await;
    let first = provider.caller(&app, json!({}));
    first.get(AGENTS).await.expect(200);

    provider.key = new_key("second");
    provider.publish_key();
    let second = provider.caller(&app, json!({}));
    second.get(AGENTS).await.expect(200);
    first.get(AGENTS).await.expect(401);

    provider.key = new_key("third");
    provider.publish_key();
    app.clock.advance(5 * MINUTE);
    second.get(AGENTS).await.expect(401);
}

#[tokio::test]
async fn unknown_keys_cause_only_a_few_fetches() {
    let provider = Provider::start();
    let app = provider.registry().await;
    let (claims, started) = (provider.claims(&app, json!({})), app.clock.now());
    for _ in 0..8 {
        let caller = app.with_token(&signed(&new_key("unknown"), &claims));
        let answers = join_all((0..5).map(|_| caller.get(AGENTS))).await;
        assert!(answers.iter().all(|answer| answer.status == 401));
    }
    let windows = 1 + (app.clock.now() - started).num_seconds() as usize / 10;
    assert!(provider.site.requests(KEYS).len() <= 3 * windows);
    provider.caller(&app, json!({})).get(AGENTS).await.expect(200);
}

#[tokio::test]
async fn a_provider_that_is_away_holds_up_only_those_who_need_it() {
    let mut provider = Provider::start();
    provider.site.stop().await;
    let app = provider.registry().await;
    assert_refused(&provider.caller(&app, json!({})).get(AGENTS).await, 503, "cannot be reached");
    assert_refused(&app.get("/sign-in/provider").await, 503, "provider is unavailable");
    app.admin.get(AGENTS).await.expect(200);

    provider.site.resume();
    provider.caller(&app, json!({})).get(AGENTS).await.expect(200);
    provider.site.serve(DISCOVERY, Reply::status(500));
    for (minutes, status) in [(10, 200), (10, 200), (24 * 60, 503)] {
        app.clock.advance(minutes * MINUTE);
        provider.caller(&app, json!({})).get(AGENTS).await.expect(status);
    }
}

#[tokio::test]
async fn keys_come_from_a_file_or_from_a_url_that_wants_a_token() {
    let mut provider = Provider::start();
    provider.key = Jwk::generate_rsa_key(2048).unwrap();
    provider.publish_key();
    let signer = jws::RS256.signer_from_jwk(&provider.key).unwrap();
    for keys in ["jwks_file = 'keys.json'", "jwks_url = 'ISSUER/keys'"] {
        let config = format!(
            "[[tokens]]\nissuer = 'cluster'\naudience = 'agentdex'\n{keys}\n\
             bearer_token_file = 'oidc.secret'\n\
             [[grants]]\nissuer = 'cluster'\nscope = 'read'\n\
             claims = {{ kubernetes.io.namespace = 'pay', sub = 'u1' }}"
        );
        let app = provider.registry_with(&config).await;
        for (namespace, status) in [("pay", 200), ("other", 403)] {
            let pod = json!({"iss": "cluster", "kubernetes.io": {"namespace": namespace}});
            let token =
                compact(json!({"alg": "RS256"}), &provider.claims(&app, pod), Some(&signer));
            app.with_token(&token).get(AGENTS).await.expect(status);
        }
    }
    let [request] = &provider.site.requests(KEYS)[..] else { panic!("one fetch") };
    assert_eq!(request.get("authorization").unwrap(), "Bearer hunter2");
    assert!(provider.site.requests(DISCOVERY).is_empty());
}

#[tokio::test]
async fn the_mcp_server_says_where_to_get_a_token() {
    let provider = Provider::start();
    let app = provider.registry().await;
    let call = async |user: &User| {
        let user = user.with_header("accept", "application/json, text/event-stream");
        user.post("/mcp", json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"})).await
    };
    let (path, resource) =
        ("/.well-known/oauth-protected-resource/mcp", format!("{}/mcp", app.base));
    let metadata = app.get(path).await.expect(200);
    assert_eq!(metadata["resource"], resource);
    assert_eq!(metadata["authorization_servers"], json!([provider.issuer()]));

    let challenge = format!("Bearer resource_metadata=\"{}{path}\"", app.base);
    for (user, status, error) in [
        (User::clone(&app), 401, ""),
        (provider.caller(&app, json!({"aud": "other"})), 401, ", error=\"invalid_token\""),
        (provider.caller(&app, json!({"groups": []})), 403, ", error=\"insufficient_scope\""),
    ] {
        let answer = call(&user).await;
        assert_eq!(answer.status, status);
        assert_eq!(answer.header("www-authenticate"), format!("{challenge}{error}"));
    }
    for audience in ["agentdex", &resource] {
        call(&provider.caller(&app, json!({"aud": audience}))).await.expect(200);
    }
    TestApp::start().await.get(path).await.expect(404);
}
