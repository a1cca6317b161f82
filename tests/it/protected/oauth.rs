//! Tokens by OAuth client credentials.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::{Company, TOKEN, credentials_at, profile, protect};
use crate::support::{Publisher, Reply};

async fn company(site: &Publisher, issuer: &Publisher) -> Company {
    let oauth = format!(
        "[fetch.oauth]\ntoken_url = '{}'\nclient_id = 'a:b'\nclient_secret_file = 'token'\n\
         scope = 'cards read'\nparameters = {{ audience = 'agents' }}",
        issuer.url("/token")
    );
    Company::start(&profile(&[site], &oauth)).await
}

fn issue(issuer: &Publisher, token: &str, seconds: u32, secret: &str) {
    let basic = format!("Basic {}", BASE64_STANDARD.encode(format!("a%3Ab:{secret}")));
    let answer = json!({"access_token": token, "token_type": "Bearer", "expires_in": seconds});
    issuer.serve("/token", Reply::json(&answer).requiring("authorization", &basic));
}

#[tokio::test]
async fn a_token_is_used_until_it_expires_or_the_secret_changes() {
    let (site, issuer) = (Publisher::start(), Publisher::start());
    let app = company(&site, &issuer).await;
    protect(&site, "Ledger", "first");
    issue(&issuer, "first", 3600, TOKEN);
    let id = app.register(&site.url("")).await;
    app.refresh().await;
    assert_eq!(app.listing(&id).await["health"]["status"], "up");
    let form = "grant_type=client_credentials&audience=agents&scope=cards+read";
    assert_eq!(issuer.texts("/token"), [form]);

    app.save_token("next-secret");
    for token in ["second", "third"] {
        protect(&site, token, token);
        issue(&issuer, token, 0, "next-secret");
        app.refresh().await;
        assert_eq!(app.listing(&id).await["name"], token);
    }
}

#[tokio::test]
async fn a_refusal_by_the_token_endpoint_is_named_but_not_quoted_or_followed() {
    let (site, issuer, other) = (Publisher::start(), Publisher::start(), Publisher::start());
    let app = company(&site, &issuer).await;
    protect(&site, "Ledger", "first");
    let error = json!({"error": "invalid_client", "error_description": format!("Not {TOKEN}")});
    issuer.serve("/token", Reply::json(&error).with_status(401));
    let text = app.admin.submit(&site.url("")).await.text;
    assert!(text.contains("invalid_client") && text.contains("client_secret_file"), "{text}");
    assert!(!text.contains(TOKEN));
    // Some servers take the secret only in the form.
    assert!(issuer.texts("/token")[1].ends_with(&format!("client_id=a%3Ab&client_secret={TOKEN}")));

    app.save_token("next-secret");
    issuer.serve("/token", Reply::status(307).header("location", &other.url("/token")));
    assert!(app.admin.submit(&site.url("")).await.text.contains("HTTP status 307"));
    assert_eq!(credentials_at(&other, "/token"), (0, 0));
}
