//! Request bodies and query strings, read within limits and refused with a clear message.

use std::future::{Ready, ready};
use std::time::Duration;

use actix_web::dev::Payload;
use actix_web::{FromRequest, HttpRequest, web};
use bytes::Bytes;
use futures_util::future::LocalBoxFuture;
use serde::de::DeserializeOwned;
use utoipa::IntoParams;

use crate::model::without_bom;
use crate::registry::{Error, Result};

/// Room for the longest query, even with every character escaped.
const USUAL_LIMIT: usize = 256 * 1024;
const READ_TIMEOUT: Duration = Duration::from_secs(15);

/// A JSON body of at most `LIMIT` bytes, whatever its content type says.
pub struct Json<T, const LIMIT: usize = USUAL_LIMIT>(pub T);

impl<T: DeserializeOwned, const LIMIT: usize> FromRequest for Json<T, LIMIT> {
    type Error = Error;
    type Future = LocalBoxFuture<'static, Result<Self>>;

    fn from_request(request: &HttpRequest, payload: &mut Payload) -> Self::Future {
        let payload = web::Payload::from_request(request, payload).into_inner();
        Box::pin(async move {
            let body =
                read_body(payload.map_err(|error| Error::Invalid(error.to_string()))?, LIMIT)
                    .await?;
            let parsed = serde_json::from_slice(without_bom(&body));
            parsed.map(Self).map_err(|error| {
                Error::Invalid(format!("The body is not the JSON that this route takes: {error}."))
            })
        })
    }
}

pub async fn read_body(payload: web::Payload, limit: usize) -> Result<Bytes> {
    match tokio::time::timeout(READ_TIMEOUT, payload.to_bytes_limited(limit)).await {
        Ok(Ok(Ok(body))) => Ok(body),
        Ok(Ok(Err(error))) => Err(Error::Invalid(format!("The body could not be read: {error}."))),
        Ok(Err(_)) => Err(Error::TooLarge(format!(
            "The body is larger than the limit of {} KiB.",
            limit / 1024
        ))),
        Err(_) => Err(Error::Invalid(format!(
            "The body did not arrive within {} s.",
            READ_TIMEOUT.as_secs()
        ))),
    }
}

/// A query string in which an unknown parameter is an error.
pub struct Query<T>(pub T);

impl<T: DeserializeOwned + IntoParams> FromRequest for Query<T> {
    type Error = Error;
    type Future = Ready<Result<Self>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        ready(parse_query(request.query_string()).map(Self))
    }
}

fn parse_query<T: DeserializeOwned + IntoParams>(query: &str) -> Result<T> {
    let known: Vec<String> =
        T::into_params(|| None).into_iter().map(|parameter| parameter.name).collect();
    if let Some((name, _)) = url::form_urlencoded::parse(query.as_bytes())
        .find(|(name, _)| !known.iter().any(|known| known == name))
    {
        let known = known.join("`, `");
        return Err(Error::Invalid(format!(
            "Unknown parameter `{name:.60}`. This route takes `{known}`."
        )));
    }
    serde_urlencoded::from_str(query)
        .map_err(|error| Error::Invalid(format!("A parameter has a wrong value: {error}.")))
}
