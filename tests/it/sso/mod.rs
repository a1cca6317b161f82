//! Single sign-on and bearer JWTs, against a provider whose every answer the test chooses.

mod configuration;
mod sign_in;
mod subscriptions;
mod tokens;

use std::fs;

use agentdex::app::{Config, ConfigFile};
use agentdex::sso::SsoSettings;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64URL;
use josekit::jwk::Jwk;
use josekit::jwk::alg::ec::EcCurve;
use josekit::jws::{self, JwsSigner};
use serde_json::{Value, json};
use url::Url;

use crate::support::{Publisher, Reply, Response, TestApp, User};

const DISCOVERY: &str = "/.well-known/openid-configuration";
const KEYS: &str = "/keys";
const AGENTS: &str = "/api/v1/agents";

/// `ISSUER` stands for the provider's address.
const CONFIG: &str = r#"
[sign_in]
issuer = "ISSUER"
client_id = "client"
client_secret_file = "oidc.secret"

[[tokens]]
issuer = "ISSUER"
audience = "agentdex"

[[grants]]
issuer = "ISSUER"
claim = "groups"
value = "staff"
scope = "read"

[[grants]]
issuer = "ISSUER"
claim = "groups"
value = "payments"
scope = "publish"
team = "payments"

[[grants]]
issuer = "ISSUER"
claim = "groups"
value = "operators"
scope = "admin"
"#;

struct Provider {
    site: Publisher,
    key: Jwk,
}

impl Provider {
    fn start() -> Self {
        let provider = Self { site: Publisher::start(), key: new_key("first") };
        provider.describe(json!({}));
        provider.publish_key();
        provider.site.serve("/userinfo", Reply::json(&json!({"sub": "u1"})));
        provider
    }

    fn issuer(&self) -> String {
        format!("http://{}", self.site.address)
    }

    /// Serves the discovery document, with these changes.
    fn describe(&self, changes: Value) {
        let url = |path: &str| format!("{}{path}", self.issuer());
        let usual = json!({
            "issuer": self.issuer(),
            "jwks_uri": url(KEYS),
            "authorization_endpoint": url("/authorize"),
            "token_endpoint": url("/token"),
            "userinfo_endpoint": url("/userinfo"),
        });
        self.site.serve(DISCOVERY, Reply::json(&changed(usual, changes)));
    }

    fn key_set(&self) -> Value {
        let mut public = json!(self.key.to_public_key().unwrap());
        public["kid"] = json!(self.key.key_id());
        json!({"keys": [public]})
    }

    fn publish_key(&self) {
        self.site.serve(KEYS, Reply::json(&self.key_set()));
    }

    /// The claims of a good token, with these changes.
    fn claims(&self, app: &TestApp, changes: Value) -> Value {
        let now = app.clock.now().timestamp();
        let usual = json!({
            "iss": self.issuer(), "aud": "agentdex", "sub": "u1", "email": "u1@corp.example",
            "iat": now, "exp": now + 600, "groups": ["payments"],
        });
        changed(usual, changes)
    }

    fn token(&self, app: &TestApp, changes: Value) -> String {
        signed(&self.key, &self.claims(app, changes))
    }

    fn caller(&self, app: &TestApp, changes: Value) -> User {
        app.with_token(&self.token(app, changes))
    }

    /// Makes a node private, with this configuration.
    fn configure(&self, text: &str, config: &mut Config) {
        let folder = config.search.index_dir.parent().unwrap();
        fs::write(folder.join("oidc.secret"), "hunter2\n").unwrap();
        fs::write(folder.join("keys.json"), self.key_set().to_string()).unwrap();
        fs::write(folder.join("a.toml"), text.replace("ISSUER", &self.issuer())).unwrap();
        let file: ConfigFile = agentdex::config::load(&folder.join("a.toml")).unwrap();
        config.settings.sso = SsoSettings::new(file.sign_in, file.tokens, file.grants).unwrap();
        config.settings.private = true;
    }

    async fn registry(&self) -> TestApp {
        self.registry_with(CONFIG).await
    }

    async fn registry_with(&self, text: &str) -> TestApp {
        TestApp::start_with(|config| self.configure(text, config)).await
    }

    /// Has the token endpoint answer a sign-in with an ID token that has these changes.
    fn vouch(&self, app: &TestApp, flow: &Flow, changes: Value) {
        let usual = json!({"aud": "client", "nonce": flow.parameter("nonce")});
        let claims = changed(self.claims(app, usual), changes);
        self.answer_with(&signed(&self.key, &claims));
    }

    fn answer_with(&self, id_token: &str) {
        let tokens = json!({"access_token": "a", "token_type": "Bearer", "id_token": id_token});
        self.site.serve("/token", Reply::json(&tokens));
    }

    /// Takes a browser through a whole sign-in, and returns the registry's last answer.
    async fn sign_in(&self, app: &TestApp, changes: Value) -> Response {
        let flow = Flow::start(app, "/").await;
        self.vouch(app, &flow, changes);
        flow.finish(app).await
    }
}

/// A sign-in whose browser is at the provider.
struct Flow {
    address: Url,
    cookie: String,
}

impl Flow {
    async fn start(app: &TestApp, next: &str) -> Self {
        let query = serde_urlencoded::to_string([("next", next)]).unwrap();
        let sent = app.get(&format!("/sign-in/provider?{query}")).await;
        assert_eq!(sent.status, 303, "{}", sent.text);
        let cookie = sent.header("set-cookie").split(';').next().unwrap().to_owned();
        Self { address: sent.header("location").parse().unwrap(), cookie }
    }

    fn parameter(&self, name: &str) -> String {
        self.address.query_pairs().find(|(given, _)| given == name).unwrap().1.into_owned()
    }

    async fn finish(&self, node: &User) -> Response {
        self.come_back(node, &format!("code=c&state={}", self.parameter("state"))).await
    }

    async fn come_back(&self, node: &User, query: &str) -> Response {
        node.with_header("cookie", &self.cookie).get(&format!("/sign-in/callback?{query}")).await
    }
}

fn session_cookie(answer: &Response) -> Option<&str> {
    let cookies = answer.headers.get_all("set-cookie").iter().map(|it| it.to_str().unwrap());
    cookies.filter_map(|it| it.split(';').next()).find(|it| it.starts_with("agentdex_session="))
}

/// The browser that got this answer to its sign-in.
fn browser(node: &User, answer: &Response) -> User {
    node.with_header("cookie", session_cookie(answer).expect(&answer.text))
}

#[track_caller]
fn assert_refused(answer: &Response, status: u16, words: &str) {
    assert_eq!((answer.status, session_cookie(answer)), (status, None), "{words}: {}", answer.text);
    assert!(answer.text.contains(words), "{words}: {}", answer.text);
}

/// Sets members of an object, and removes those that are set to null.
fn changed(mut object: Value, changes: Value) -> Value {
    let members = object.as_object_mut().unwrap();
    members.extend(changes.as_object().unwrap().clone());
    members.retain(|_, value| !value.is_null());
    object
}

fn new_key(kid: &str) -> Jwk {
    let mut key = Jwk::generate_ec_key(EcCurve::P256).unwrap();
    key.set_key_id(kid);
    key
}

fn signed(key: &Jwk, claims: &Value) -> String {
    let signer = jws::ES256.signer_from_jwk(key).unwrap();
    compact(json!({"alg": "ES256", "kid": key.key_id()}), claims, Some(&signer))
}

fn compact(header: Value, claims: &Value, signer: Option<&dyn JwsSigner>) -> String {
    let message = [&header, claims].map(|part| BASE64URL.encode(part.to_string())).join(".");
    let signature = signer.map(|signer| signer.sign(message.as_bytes()).unwrap());
    format!("{message}.{}", BASE64URL.encode(signature.unwrap_or_default()))
}

/// Tokens with good claims and the right `kid`, which the provider's key did not sign.
fn wrongly_signed(provider: &Provider, claims: &Value) -> [(String, &'static str); 4] {
    let public_key = provider.key_set()["keys"][0].to_string();
    let hmac = jws::HS256.signer_from_bytes(public_key).unwrap();
    [
        (compact(json!({"alg": "none", "kid": "first"}), claims, None), "algorithm"),
        (compact(json!({"alg": "HS256", "kid": "first"}), claims, Some(&hmac)), "algorithm"),
        (compact(json!({"alg": "ES256", "kid": "first"}), claims, None), "signature"),
        (signed(&new_key("first"), claims), "signature"),
    ]
}
