//! A stranger on the internet, with no credential, on a registry where the operator approves each card.
#![cfg(target_os = "linux")]

use std::net::Ipv4Addr;

use agentdex::app::ConfigFile;
use tempfile::TempDir;

use super::browser::Browser;
use crate::https::HttpsPublisher;
use crate::support::certificates::Identity;
use crate::support::{PROOF_PATH, Publisher, TestApp};

const HOST: &str = "agent.test";

/// A registry that trusts this authority, and takes the address of [`HOST`] for a public one.
async fn registry(authority: &Identity) -> TestApp {
    let folder = TempDir::new().unwrap();
    let (path, profile) = (
        folder.path().join("agentdex.toml"),
        format!("[[fetch]]\nhosts = ['{HOST}']\nca_file = 'ca.pem'"),
    );
    std::fs::write(folder.path().join("ca.pem"), authority.certificate.to_pem().unwrap()).unwrap();
    std::fs::write(&path, profile).unwrap();
    let file: ConfigFile = agentdex::config::load(&path).unwrap();
    let app = TestApp::start_with(|config| {
        (config.settings.fetch_profiles, config.settings.require_approval) = (file.fetch, true);
        config.settings.policy.class_as_public(Ipv4Addr::LOCALHOST.into());
    });
    let app = app.await;
    app.dns.addresses.lock().insert(HOST.to_owned(), Ipv4Addr::LOCALHOST.into());
    app
}

#[tokio::test]
async fn an_anonymous_publisher_checks_registers_and_claims_over_https() {
    let authority = Identity::new("Trusted", None).unwrap();
    let (app, site) = (registry(&authority).await, HttpsPublisher::named(HOST, &authority));
    let (publisher, operator) = (Browser::on(&app), Browser::of_operator(&app).await);
    let check = async |url: &str| {
        publisher.press(&publisher.open("/publish").await, "Check it", &[("url", url)]).await
    };

    // Any other loopback address is still internal, and closed to a stranger.
    let inside = Publisher::with_agent("Inside");
    check(&inside.url("")).await.says(200, "It cannot be listed yet");
    assert!(inside.requests("/.well-known/agent-card.json").is_empty());

    let checked = check(site.origin.trim_start_matches("https://")).await;
    checked.says(200, "Ready to submit").says(200, "Verified signature").says(200, &site.origin);
    let submitted = publisher.press(&checked, "Register this agent", &[]).await;
    submitted.says(200, "once the operator approves it");
    assert!(app.found("").await.is_empty());
    check(&site.origin).await.says(200, "It was submitted already");

    let form = publisher.open(&submitted.find(r#"href="([^"]*)">Claim it"#)).await;
    let challenge = publisher.press(&form, "Start the claim", &[]).await;
    site.serve(PROOF_PATH, challenge.find("(agentdex-proof=[0-9a-f]+)"));
    let claimed = publisher.press(&challenge, "Check the proof", &[]).await;
    let manage = publisher.press(claimed.says(200, "adx_owner_"), "Manage your agents", &[]).await;
    let id = manage.says(200, "Secure").says(200, "Pending").field("id");
    app.get(&format!("/agents/{id}")).await.expect(404);

    let queue = operator.open("/admin/pending").await;
    queue.says(200, "Submitted by a visitor at 127.0.0.1").says(200, "Signed by agent.test");
    operator.press(&queue, "Approve this version", &[]).await.says(200, "It is listed.");
    let listing = app.get(&format!("/api/v1/agents/{id}")).await.expect(200);
    assert_eq!(
        (&listing["internal"], &listing["signature"]["verified"]),
        (&false.into(), &true.into())
    );
    app.get(&format!("/agents/{id}")).await.says(200, "Someone has proved control");
    publisher.press(&manage, "Refresh now", &[]).await.says(200, "has not changed. It is listed.");
}
