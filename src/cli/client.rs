//! The client of a running registry, for `add`, `search` and `show`.

use std::time::Duration;

use anyhow::{Context, bail};
use clap::Args;
use reqwest::{Method, RequestBuilder};
use serde_json::Value;
use url::Url;

use crate::fetch::trusted_client;

/// Registering can take a fetch of 15 s for the card and another for its keys.
const TIMEOUT: Duration = Duration::from_secs(90);
/// How long one call waits in all when it is told to slow down.
const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Args)]
#[command(next_help_heading = "Registry")]
pub struct ServerArgs {
    /// The registry to ask
    #[arg(long, env = "AGENTDEX_SERVER", value_name = "URL", default_value = "http://127.0.0.1:8080", value_parser = parse_server)]
    server: Url,

    /// An API key or the admin token [default, for a registry on this machine: AGENTDEX_ADMIN_TOKEN]
    #[arg(long, visible_alias = "admin-token", env = "AGENTDEX_TOKEN", hide_env_values = true)]
    token: Option<String>,
}

/// With no scheme it is `http` on this machine, and `https` anywhere else.
pub fn parse_server(typed: &str) -> Result<Url, String> {
    let typed = typed.trim();
    let is_local = ["localhost", "127.", "[::1]"].iter().any(|start| typed.starts_with(start));
    let scheme = if typed.contains("://") {
        ""
    } else if is_local {
        "http://"
    } else {
        "https://"
    };
    let url = Url::parse(&format!("{scheme}{typed}")).map_err(|error| error.to_string())?;
    if matches!(url.scheme(), "http" | "https") {
        Ok(url)
    } else {
        Err("it must be an http or https URL".to_owned())
    }
}

pub struct Client {
    http: reqwest::Client,
    server: Url,
    token: Option<String>,
}

/// An answer of any status.
pub struct Answer {
    pub status: u16,
    pub body: Value,
}

impl Answer {
    /// The `detail` of a problem document.
    pub fn detail(&self) -> &str {
        self.body["detail"].as_str().unwrap_or("The registry gave no reason.")
    }

    /// The body of a success, or else the registry's reason as the error.
    pub fn success(self) -> anyhow::Result<Value> {
        if self.status >= 300 {
            bail!("{}", self.detail());
        }
        Ok(self.body)
    }
}

impl Client {
    pub fn new(args: ServerArgs) -> anyhow::Result<Self> {
        let mut http = trusted_client().timeout(TIMEOUT);
        // Reading the system's certificates takes longer than the request does.
        if args.server.scheme() == "http" {
            http = http.tls_certs_only([]);
        }
        // The operator's variable is for the registry on this machine, and must go to no other.
        let is_local = matches!(args.server.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"));
        let token = args.token.or(std::env::var("AGENTDEX_ADMIN_TOKEN").ok().filter(|_| is_local));
        Ok(Self { http: http.build()?, server: args.server, token })
    }

    /// The address of a path, which may have a query, on the registry.
    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.server.as_str().trim_end_matches('/'))
    }

    pub async fn get(&self, path: &str) -> anyhow::Result<Answer> {
        self.send(|| self.request(Method::GET, path)).await
    }

    pub async fn post(&self, path: &str, body: &Value) -> anyhow::Result<Answer> {
        self.send(|| self.request(Method::POST, path).json(body)).await
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.http.request(method, self.url(path));
        match &self.token {
            Some(token) => request.bearer_auth(token.trim()),
            None => request,
        }
    }

    async fn send(&self, request: impl Fn() -> RequestBuilder) -> anyhow::Result<Answer> {
        let mut waited = Duration::ZERO;
        loop {
            let unreachable = || {
                format!(
                    "no registry answers at {}; start `agentdex serve`, or name one with --server",
                    self.server
                )
            };
            let response = request().send().await.with_context(unreachable)?;
            let status = response.status().as_u16();
            let retry_after = response
                .headers()
                .get("retry-after")
                .and_then(|value| value.to_str().ok()?.parse().ok());
            match retry_after.map(|seconds: u32| Duration::from_secs(seconds.max(1).into())) {
                Some(pause) if status == 429 && waited + pause <= PATIENCE => {
                    waited += pause;
                    tokio::time::sleep(pause).await;
                }
                _ => {
                    let not_ours = || {
                        format!("{} answered {status}, and not as an agentdex does", self.server)
                    };
                    return Ok(Answer {
                        status,
                        body: response.json().await.with_context(not_ours)?,
                    });
                }
            }
        }
    }
}
