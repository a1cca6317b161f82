//! The Meilisearch SDK's requests, sent with this program's HTTP client.

use async_trait::async_trait;
use futures_util::{AsyncRead, AsyncReadExt};
use meilisearch_sdk::errors::Error;
use meilisearch_sdk::request::{HttpClient, Method, parse_response};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The HTTP client that the SDK uses, with the API key.
#[derive(Clone)]
pub struct Http {
    pub client: reqwest::Client,
    pub key: Option<String>,
}

fn failure(error: impl Into<anyhow::Error>) -> Error {
    Error::Other(error.into().root_cause().to_string().into())
}

#[async_trait]
impl HttpClient for Http {
    async fn stream_request<
        Query: Serialize + Send + Sync,
        Body: AsyncRead + Send + Sync + 'static,
        Output: DeserializeOwned + 'static,
    >(
        &self,
        url: &str,
        method: Method<Query, Body>,
        content_type: &str,
        expected_status: u16,
    ) -> Result<Output, Error> {
        let mut request = match method {
            Method::Get { .. } => self.client.get(url),
            Method::Post { .. } => self.client.post(url),
            Method::Patch { .. } => self.client.patch(url),
            Method::Put { .. } => self.client.put(url),
            Method::Delete { .. } => self.client.delete(url),
        };
        request = request.query(method.query());
        if let Some(key) = &self.key {
            request = request.bearer_auth(key);
        }
        if let Some(body) = method.into_body() {
            let mut bytes = Vec::new();
            Box::pin(body).read_to_end(&mut bytes).await.map_err(failure)?;
            request = request.header(reqwest::header::CONTENT_TYPE, content_type).body(bytes);
        }
        let response = request.send().await.map_err(failure)?;
        let status = response.status().as_u16();
        let body = response.text().await.map_err(failure)?;
        let body = if body.is_empty() { "null" } else { &body };
        parse_response(status, expected_status, body, url.to_owned())
    }

    fn is_tokio(&self) -> bool {
        true
    }
}
