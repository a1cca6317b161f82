//! Protected hosts: who gets the use of a stored credential, where it goes, and the way out by a proxy.

mod credentials;
mod extended;
mod oauth;
mod proxy;

use std::fs;
use std::ops::Deref;

use agentdex::app::ConfigFile;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{CARD_PATH, Publisher, Reply, TestApp, User};

const TOKEN: &str = "a-stored-token-0123456789";

/// A registry with `[[fetch]]` profiles. The file `token` beside them holds [`TOKEN`].
struct Company {
    app: TestApp,
    secrets: TempDir,
}

impl Deref for Company {
    type Target = TestApp;

    fn deref(&self) -> &TestApp {
        &self.app
    }
}

impl Company {
    async fn start(profiles: &str) -> Self {
        let secrets = TempDir::new().unwrap();
        let file = configuration(&secrets, profiles).unwrap();
        let app = TestApp::start_with(|config| config.settings.fetch_profiles = file.fetch).await;
        Self { app, secrets }
    }

    /// With one profile, which gives these hosts the token, and has `more` settings.
    async fn with_token_for(hosts: &[&Publisher], more: &str) -> Self {
        Self::start(&profile(hosts, &format!("bearer_token_file = 'token'\n{more}"))).await
    }

    fn save_token(&self, text: &str) {
        fs::write(self.secrets.path().join("token"), text).unwrap();
    }

    async fn member_of(&self, team: &str) -> User {
        let key = json!({"name": team, "scope": "publish", "teams": [team]});
        let key = self.admin.post("/api/v1/admin/keys", key).await.expect(200);
        self.with_token(key["token"].as_str().unwrap())
    }
}

pub fn configuration(folder: &TempDir, text: &str) -> Result<ConfigFile, String> {
    fs::write(folder.path().join("token"), format!("{TOKEN}\n")).unwrap();
    fs::write(folder.path().join("agentdex.toml"), text).unwrap();
    agentdex::config::load(&folder.path().join("agentdex.toml")).map_err(|error| error.to_string())
}

pub fn profile(hosts: &[&Publisher], settings: &str) -> String {
    let hosts: Vec<_> = hosts.iter().map(|host| host.address.ip()).collect();
    format!("[[fetch]]\nhosts = {}\n{settings}\n", json!(hosts))
}

fn behind(token: &str, reply: Reply) -> Reply {
    reply.requiring("authorization", &format!("Bearer {token}"))
}

/// A publisher whose card and endpoint both take the token.
fn protected_agent(name: &str) -> Publisher {
    let site = Publisher::start();
    protect(&site, name, TOKEN);
    site
}

fn protect(site: &Publisher, name: &str, token: &str) {
    site.serve(CARD_PATH, behind(token, Reply::json(&site.card(name))));
    site.serve("/rpc", behind(token, Reply::task_not_found()));
}

/// How many requests for a path had a credential, and how many there were.
fn credentials_at(site: &Publisher, path: &str) -> (usize, usize) {
    let requests = site.requests(path);
    (requests.iter().filter(|it| it.contains_key("authorization")).count(), requests.len())
}

fn path_of(listing: &Value) -> String {
    format!("/api/v1/agents/{}", listing["id"].as_str().unwrap())
}
