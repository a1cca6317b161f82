//! Fetches over real TLS, from a server whose certificate authority the test makes.
//!
//! The registry runs as a process, and trusts that authority through `SSL_CERT_FILE`, as an operator
//! would arrange. Other systems than Linux ask their own key store instead.
#![cfg(target_os = "linux")]

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;

use agentdex::verify::{KeyAlgorithm, SigningKey};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64URL;
use openssl::ssl::{SslAcceptor, SslMethod, SslVerifyMode};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::certificates::Identity;
use crate::support::{ADMIN_TOKEN, CARD_PATH, Process, Publisher, Reply, User, agentdex, card};

const KEY_SET_PATH: &str = "/.well-known/jwks.json";

/// Serves a signed card and its key set on 127.0.0.1, with OpenSSL.
pub struct HttpsPublisher {
    pub origin: String,
    files: Arc<Mutex<HashMap<&'static str, String>>>,
    /// The path of each request that got past the handshake.
    requests: Arc<Mutex<Vec<String>>>,
}

impl HttpsPublisher {
    fn start(certified_name: &str, authority: &Identity) -> Self {
        Self::start_with(certified_name, authority, SslVerifyMode::NONE)
    }

    fn start_with(certified_name: &str, authority: &Identity, clients: SslVerifyMode) -> Self {
        Self::start_at("localhost", certified_name, authority, clients)
    }

    /// One under a name that the test's DNS gives it.
    pub fn named(host: &str, authority: &Identity) -> Self {
        Self::start_at(host, host, authority, SslVerifyMode::NONE)
    }

    pub fn serve(&self, path: &'static str, body: String) {
        self.files.lock().insert(path, body);
    }

    fn start_at(
        host: &str,
        certified_name: &str,
        authority: &Identity,
        clients: SslVerifyMode,
    ) -> Self {
        let identity = Identity::new(certified_name, Some(authority)).unwrap();
        let mut tls = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls_server()).unwrap();
        tls.set_certificate(&identity.certificate).unwrap();
        tls.set_private_key(&identity.key).unwrap();
        tls.set_verify(clients);
        let tls = tls.build();

        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let origin = format!("https://{host}:{}", listener.local_addr().unwrap().port());
        let key = SigningKey::generate(KeyAlgorithm::Ed25519);
        let mut card = card("Secure", &format!("{origin}/rpc"));
        key.sign_card(&mut card, None);
        let publisher = Self { origin, files: Arc::default(), requests: Arc::default() };
        publisher.serve(CARD_PATH, card.to_string());
        publisher.serve(KEY_SET_PATH, key.public_jwks().to_string());
        let (files, requests) = (publisher.files.clone(), publisher.requests.clone());
        std::thread::spawn(move || {
            for connection in listener.incoming().flatten() {
                // A client that refuses the certificate ends its connection with an error.
                let _ = answer(&tls, connection, &files, &requests);
            }
        });
        publisher
    }
}

fn answer(
    tls: &SslAcceptor,
    connection: TcpStream,
    files: &Mutex<HashMap<&str, String>>,
    requests: &Mutex<Vec<String>>,
) -> anyhow::Result<()> {
    let mut stream = tls.accept(connection)?;
    let lines = BufReader::new(Read::by_ref(&mut stream)).lines().map_while(Result::ok);
    let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
    let path = head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default();
    requests.lock().push(path.to_owned());
    let (status, body) =
        files.lock().get(path).map_or((404, String::new()), |it| (200, it.clone()));
    let length = body.len();
    write!(stream, "HTTP/1.1 {status} \r\ncontent-type: application/json\r\n")?;
    write!(stream, "content-length: {length}\r\nconnection: close\r\n\r\n{body}")?;
    stream.shutdown()?;
    Ok(())
}

fn serve_in(folder: &TempDir) -> std::process::Command {
    let mut command = agentdex();
    command
        .args(["serve", "--listen=127.0.0.1:0", "--no-semantic", "--log=error"])
        .args(["--only-allowed", "--allow=localhost,127.0.0.0/8", "--admin-token", ADMIN_TOKEN])
        .arg("--data-dir")
        .arg(folder.path().join("data"));
    command
}

/// A registry that trusts one new certificate authority and no other.
fn registry() -> (Process, Identity, TempDir) {
    let (folder, authority) = (TempDir::new().unwrap(), Identity::new("Trusted", None).unwrap());
    let roots = folder.path().join("roots.pem");
    std::fs::write(&roots, authority.certificate.to_pem().unwrap()).unwrap();
    let mut command = serve_in(&folder);
    command.env("SSL_CERT_FILE", roots).env_remove("SSL_CERT_DIR");
    (Process::run(command), authority, folder)
}

#[tokio::test]
async fn a_signed_card_is_registered_and_verified_over_https() {
    let (registry, authority, _folder) = registry();
    let site = HttpsPublisher::start("localhost", &authority);
    let listing = registry.admin.submit(&site.origin).await.expect(201);
    assert_eq!(listing["cardUrl"], format!("{}{CARD_PATH}", site.origin));
    assert_eq!(listing["card"]["name"], "Secure");
    assert_eq!(listing["signature"]["binding"], "origin");
    assert_eq!(listing["signature"]["verified"], true);
    assert!(site.requests.lock().iter().any(|path| path == KEY_SET_PATH));
}

async fn assert_refused(registry: &Process, site: &HttpsPublisher, reason: &str) {
    let refusal = registry.admin.submit(&site.origin).await;
    refusal.expect(422);
    assert!(refusal.text.contains("The TLS handshake failed"), "{}", refusal.text);
    assert!(refusal.text.contains(reason), "{}", refusal.text);
    assert_eq!(*site.requests.lock(), [""; 0]);
}

#[tokio::test]
async fn a_certificate_from_an_unknown_authority_is_refused() {
    let (registry, _, _folder) = registry();
    let site = HttpsPublisher::start("localhost", &Identity::new("Unknown", None).unwrap());
    assert_refused(&registry, &site, "SSL_CERT_FILE").await;
}

#[tokio::test]
async fn a_certificate_for_another_name_is_refused() {
    let (registry, authority, _folder) = registry();
    let site = HttpsPublisher::start("other.test", &authority);
    assert_refused(&registry, &site, "not valid for name").await;
}

#[tokio::test]
async fn a_wish_for_a_client_certificate_is_named_and_makes_an_endpoint_protected() {
    let (registry, authority, _folder) = registry();
    let strict = SslVerifyMode::PEER | SslVerifyMode::FAIL_IF_NO_PEER_CERT;
    let (guarded, site) =
        (HttpsPublisher::start_with("localhost", &authority, strict), Publisher::start());
    let refusal = registry.admin.submit(&guarded.origin).await;
    assert!(
        refusal.status == 422 && refusal.text.contains("client certificate"),
        "{}",
        refusal.text
    );

    let url = site.serve(CARD_PATH, Reply::json(&card("Guarded", &guarded.origin)));
    let listing = registry.admin.submit(&url).await.expect(201);
    let path = format!("/api/v1/agents/{}/recheck", listing["id"].as_str().unwrap());
    let answer = registry.admin.post(&path, Value::Null).await.expect(200);
    assert_eq!(answer["health"]["status"], "auth-required", "{answer}");
}

#[tokio::test]
async fn the_console_trusts_a_teams_authority_for_that_teams_agents_alone() {
    let (folder, authority) = (TempDir::new().unwrap(), Identity::new("Corp", None).unwrap());
    std::fs::write(folder.path().join("ca.pem"), authority.certificate.to_pem().unwrap()).unwrap();
    let file = folder.path().join("agentdex.toml");
    std::fs::write(&file, "[[fetch]]\nhosts = ['localhost']\nteam = 'pay'\nca_file = 'ca.pem'")
        .unwrap();
    let mut command = serve_in(&folder);
    command.arg("--config").arg(file);
    let (registry, agent) = (Process::run(command), HttpsPublisher::start("localhost", &authority));
    for team in [Some("pay"), None] {
        let site = Publisher::start();
        let url = site.serve(CARD_PATH, Reply::json(&card("Ledger", &agent.origin)));
        let listing =
            registry.admin.post("/api/v1/agents", json!({"url": url, "team": team})).await;
        let path =
            format!("/api/v1/agents/{}/messages", listing.expect(201)["id"].as_str().unwrap());
        let answer = registry.admin.post(&path, json!({"text": "Hello"})).await;
        answer.expect(422);
        assert_eq!(answer.text.contains("TLS handshake failed"), team.is_none(), "{}", answer.text);
    }
}

#[tokio::test]
async fn a_token_issuer_is_trusted_by_its_own_ca_file_alone() {
    let (authority, folder) = (Identity::new("Corp CA", None).unwrap(), TempDir::new().unwrap());
    let origin = HttpsPublisher::start("localhost", &authority).origin;
    let table = |issuer: &str| {
        format!(
            "[[tokens]]\nissuer = '{issuer}'\naudience = 'a'\njwks_url = '{origin}{KEY_SET_PATH}'\n"
        )
    };
    let config = folder.path().join("a.toml");
    std::fs::write(&config, table("without") + &table("with") + "ca_file = 'ca.pem'").unwrap();
    std::fs::write(folder.path().join("ca.pem"), authority.certificate.to_pem().unwrap()).unwrap();
    let node = Process::serve(&folder.path().join("data"), &["--config", config.to_str().unwrap()]);
    // Only a node that has got the keys can say that the signature is wrong.
    for (issuer, words) in [("with", "none of its issuer's keys"), ("without", "certificate")] {
        let claims = json!({"iss": issuer, "aud": "a", "sub": "s", "exp": u32::MAX});
        let parts = [json!({"alg": "EdDSA"}), claims].map(|it| BASE64URL.encode(it.to_string()));
        let caller = User::anonymous(&node.admin.base).with_token(&(parts.join(".") + ".AAAA"));
        let answer = caller.get("/api/v1/agents").await.text;
        assert!(answer.contains(words), "{answer}");
    }
}
