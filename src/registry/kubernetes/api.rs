//! The client of the Kubernetes API server. It only lists and watches Services.

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use reqwest::{Response, redirect};
use url::Url;

use super::objects::{ApiFailure, ServiceName, ServiceObject, ServicePage, WatchEvent};
use super::settings::KubernetesSettings;
use crate::config::{NamedFile, SecretFile};
use crate::fetch::trusted_client;
use crate::model::shortened;

const PAGE_SIZE: &str = "500";
const LIST_TIMEOUT: Duration = Duration::from_secs(30);
/// The server ends each watch after this long, so a connection that has died is soon noticed.
const WATCH_SECONDS: u64 = 60;

/// A client of one API server.
pub(super) struct ApiClient {
    pub server: Url,
    token_file: SecretFile,
    ca_file: Option<NamedFile>,
}

impl ApiClient {
    /// Makes a client, unless the settings name no server or its files cannot be used.
    pub fn new(settings: &KubernetesSettings) -> anyhow::Result<Self> {
        let (server, token_file) = (settings.server()?, settings.token_file());
        token_file.read().context("[kubernetes] needs the service account's token")?;
        let client = Self { server, token_file, ca_file: settings.ca_file() };
        client.http().map(|_| client)
    }

    /// Passes on each Service of a namespace, or of all. Returns the version from which to watch.
    pub async fn list(
        &self,
        namespace: Option<&str>,
        selector: &str,
        mut each: impl FnMut(ServiceObject),
    ) -> anyhow::Result<String> {
        let mut page = String::new();
        loop {
            let query = [("limit", PAGE_SIZE), ("continue", &page), ("fieldSelector", selector)];
            let answer = self.get(namespace, &query, LIST_TIMEOUT).await?.json().await;
            let ServicePage::ServiceList { metadata, items } =
                answer.context("its answer is not a list of Services")?;
            items.into_iter().for_each(&mut each);
            if metadata.next_page.is_empty() {
                return Ok(metadata.resource_version);
            }
            page = metadata.next_page;
        }
    }

    /// Returns one Service as it is now. It is asked for as a list, where absence is a success: a
    /// 404 could also come from a proxy that has lost its server.
    pub async fn service(&self, name: &ServiceName) -> anyhow::Result<Option<ServiceObject>> {
        let (selector, mut found) = (format!("metadata.name={}", name.name), None);
        let keep = |service: ServiceObject| {
            if service.name() == *name {
                found = Some(service);
            }
        };
        self.list(Some(&name.namespace), &selector, keep).await?;
        Ok(found)
    }

    /// Passes on each event after a version, until the server ends the watch.
    pub async fn watch(
        &self,
        namespace: Option<&str>,
        version: &str,
        mut each: impl FnMut(WatchEvent) -> anyhow::Result<()>,
    ) -> anyhow::Result<()> {
        let seconds = WATCH_SECONDS.to_string();
        let query = [
            ("watch", "true"),
            ("allowWatchBookmarks", "true"),
            ("resourceVersion", version),
            ("timeoutSeconds", &seconds),
        ];
        let timeout = Duration::from_secs(WATCH_SECONDS + 10);
        let (mut answer, mut unread) = (self.get(namespace, &query, timeout).await?, Vec::new());
        while let Some(chunk) = answer.chunk().await.map_err(reqwest::Error::without_url)? {
            unread.extend_from_slice(&chunk);
            while let Some(end) = unread.iter().position(|&byte| byte == b'\n') {
                let line: Vec<u8> = unread.drain(..=end).collect();
                each(serde_json::from_slice(&line).context("its watch sent what is no event")?)?;
            }
        }
        ensure!(unread.is_empty(), "its watch ended within an event");
        Ok(())
    }

    async fn get(
        &self,
        namespace: Option<&str>,
        query: &[(&str, &str)],
        timeout: Duration,
    ) -> anyhow::Result<Response> {
        let base = self.server.as_str().trim_end_matches('/');
        let scope = namespace.map(|name| format!("/namespaces/{name}")).unwrap_or_default();
        let request = self.http()?.get(format!("{base}/api/v1{scope}/services")).query(query);
        let request = request.bearer_auth(self.token_file.read()?.expose()).timeout(timeout);
        let answer = request.send().await.map_err(reqwest::Error::without_url)?;
        let status = answer.status();
        if !status.is_success() {
            let failure: ApiFailure = answer.json().await.unwrap_or_default();
            bail!("it answered {status}. {}", shortened(&failure.message, 500));
        }
        Ok(answer)
    }

    /// Requests are rare, so each has a client of its own, which trusts the authority of the moment.
    fn http(&self) -> anyhow::Result<reqwest::Client> {
        let mut http = trusted_client().no_proxy().redirect(redirect::Policy::none());
        if let Some(file) = &self.ca_file {
            http = http.tls_certs_only(file.certificates()?);
        } else if self.server.scheme() == "http" {
            http = http.tls_certs_only([]);
        }
        Ok(http.build()?)
    }
}
