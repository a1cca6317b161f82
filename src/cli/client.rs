//! The client of a running registry, for every command that asks one.

use std::time::Duration;

use anyhow::{Context, bail};
use bytes::Bytes;
use clap::Args;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{Method, RequestBuilder, Response, redirect};
use serde_json::Value;
use url::Url;

use crate::config::is_loopback;
use crate::fetch::trusted_client;

/// Registering can take a fetch of 15 s for the card and another for its keys.
const TIMEOUT: Duration = Duration::from_secs(90);
/// How long one call waits in all when it is told to slow down.
const PATIENCE: Duration = Duration::from_secs(120);

/// The arguments that name a running registry and the credential for it.
#[derive(Args)]
#[command(next_help_heading = "Registry")]
pub struct ServerArgs {
    /// The registry to ask
    #[arg(long, env = "AGENTDEX_SERVER", value_name = "URL", default_value = "http://127.0.0.1:8080", value_parser = parse_server)]
    server: Url,

    /// An API key, a JWT or the admin token [default, for a registry on this machine: AGENTDEX_ADMIN_TOKEN]
    #[arg(long, visible_alias = "admin-token", env = "AGENTDEX_TOKEN", hide_env_values = true)]
    token: Option<String>,
}

/// Reads a server's URL, as in `--server`. With no scheme it is `http` on this machine, and `https`
/// anywhere else.
pub fn parse_server(typed: &str) -> Result<Url, String> {
    let typed = typed.trim();
    let parse = |scheme| Url::parse(&format!("{scheme}{typed}")).map_err(|error| error.to_string());
    let url = if typed.contains("://") {
        parse("")?
    } else if is_loopback(&parse("http://")?) {
        parse("http://")?
    } else {
        parse("https://")?
    };
    if matches!(url.scheme(), "http" | "https") {
        Ok(url)
    } else {
        Err("it must be an http or https URL".to_owned())
    }
}

/// Returns the API's path of the listing with an id, as someone typed it.
pub fn listing_path(id: &str) -> String {
    let id = utf8_percent_encode(&id.to_lowercase(), NON_ALPHANUMERIC).to_string();
    format!("/api/v1/agents/{}", id.replace("%2D", "-"))
}

/// A client of a running registry's JSON API.
pub struct RegistryClient {
    http: reqwest::Client,
    server: Url,
    token: Option<String>,
}

/// A registry's response, of any status.
pub struct RegistryResponse {
    pub status: u16,
    pub body: Value,
}

impl RegistryResponse {
    /// Returns the `detail` of a problem document.
    pub fn detail(&self) -> &str {
        self.body["detail"].as_str().unwrap_or("The registry gave no reason.")
    }

    /// Returns the body of a success, or else the registry's reason as the error.
    pub fn success(self) -> anyhow::Result<Value> {
        if self.status >= 300 {
            bail!("{}", self.detail());
        }
        Ok(self.body)
    }
}

impl RegistryClient {
    /// Makes a client for the registry that the arguments name.
    pub fn new(args: ServerArgs) -> anyhow::Result<Self> {
        // A redirected POST becomes a GET, whose 200 would pass for a registration.
        let mut http = trusted_client().timeout(TIMEOUT).redirect(redirect::Policy::none());
        // Reading the system's certificates takes longer than the request does.
        if args.server.scheme() == "http" {
            http = http.tls_certs_only([]);
        }
        let mut token = args.token;
        // The operator's variable is for the registry on this machine: no other gets it, nor a proxy.
        if is_loopback(&args.server) {
            http = http.no_proxy();
            token = token.or(std::env::var("AGENTDEX_ADMIN_TOKEN").ok());
        }
        Ok(Self { http: http.build()?, server: args.server, token })
    }

    /// Returns the address of a path, which may have a query, on the registry.
    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.server.as_str().trim_end_matches('/'))
    }

    /// Sends a GET request to a path.
    pub async fn get(&self, path: &str) -> anyhow::Result<RegistryResponse> {
        self.read(self.send(|| self.request(Method::GET, path)).await?).await
    }

    /// Sends a GET request to a path, and returns the status and the body as it came.
    pub async fn get_bytes(&self, path: &str) -> anyhow::Result<(u16, Bytes)> {
        let response = self.send(|| self.request(Method::GET, path)).await?;
        Ok((response.status().as_u16(), response.bytes().await?))
    }

    /// Sends a JSON body to a path.
    pub async fn post(&self, path: &str, body: &Value) -> anyhow::Result<RegistryResponse> {
        self.read(self.send(|| self.request(Method::POST, path).json(body)).await?).await
    }

    /// Changes the members that a JSON body names, at a path.
    pub async fn patch(&self, path: &str, body: &Value) -> anyhow::Result<RegistryResponse> {
        self.read(self.send(|| self.request(Method::PATCH, path).json(body)).await?).await
    }

    /// Sends a DELETE request to a path.
    pub async fn delete(&self, path: &str) -> anyhow::Result<RegistryResponse> {
        self.read(self.send(|| self.request(Method::DELETE, path)).await?).await
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let request = self.http.request(method, self.url(path));
        match &self.token {
            Some(token) => request.bearer_auth(token.trim()),
            None => request,
        }
    }

    async fn send(&self, request: impl Fn() -> RequestBuilder) -> anyhow::Result<Response> {
        let mut waited = Duration::ZERO;
        loop {
            let response = request().send().await.with_context(|| {
                format!(
                    "no registry answers at {}; start `agentdex serve`, or name one with --server",
                    self.server
                )
            })?;
            match asked_pause(&response) {
                Some(pause) if waited + pause <= PATIENCE => {
                    waited += pause;
                    tokio::time::sleep(pause).await;
                }
                _ => return Ok(response),
            }
        }
    }

    async fn read(&self, response: Response) -> anyhow::Result<RegistryResponse> {
        let (server, status) = (&self.server, response.status().as_u16());
        if let (300..400, Some(target)) = (status, header(&response, "location")) {
            bail!("{server} redirects to {target}; give --server the registry's own address");
        }
        let body = response.json().await;
        let body = body
            .with_context(|| format!("{server} answered {status}, and not as an agentdex does"))?;
        let answer = RegistryResponse { status, body };
        match (status, &self.token) {
            (401, None) => bail!("this takes an API key; give --token or set AGENTDEX_TOKEN"),
            (401, Some(_)) => bail!("{}", answer.detail()),
            _ => Ok(answer),
        }
    }
}

fn header<'a>(response: &'a Response, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

fn asked_pause(response: &Response) -> Option<Duration> {
    let seconds: u32 = header(response, "retry-after")?.parse().ok()?;
    (response.status() == 429).then(|| Duration::from_secs(seconds.max(1).into()))
}

#[cfg(test)]
mod tests {
    use super::parse_server;

    #[test]
    fn plain_http_is_guessed_for_this_machine_alone() {
        let scheme = |typed| parse_server(typed).unwrap().scheme().to_owned();
        assert_eq!([" LocalHost:8080", "127.0.0.2", "[::1]:80"].map(scheme), ["http"; 3]);
        assert_eq!(["localhost.example", "127.example", "a.example:80"].map(scheme), ["https"; 3]);
    }
}
