//! Request bodies and query strings, read within limits and refused with a clear message.

use std::future::{Ready, ready};
use std::time::Duration;

use actix_web::body::{BodyStream, to_bytes_limited};
use actix_web::dev::Payload;
use actix_web::{FromRequest, HttpRequest};
use bytes::Bytes;
use futures_util::future::LocalBoxFuture;
use serde::de::DeserializeOwned;
use utoipa::IntoParams;

use crate::model::search::MAX_QUERY_BYTES;
use crate::model::without_bom;
use crate::registry::{Error, Result};

/// Room for the longest query, even with every character escaped.
pub const USUAL_LIMIT: usize = 8 * MAX_QUERY_BYTES;
const READ_TIMEOUT: Duration = Duration::from_secs(15);

/// A body of at most `LIMIT` bytes.
pub struct Body<const LIMIT: usize = USUAL_LIMIT>(pub Bytes);

impl<const LIMIT: usize> FromRequest for Body<LIMIT> {
    type Error = Error;
    type Future = LocalBoxFuture<'static, Result<Self>>;

    fn from_request(_: &HttpRequest, payload: &mut Payload) -> Self::Future {
        let reading = to_bytes_limited(BodyStream::new(payload.take()), LIMIT);
        Box::pin(async move {
            match tokio::time::timeout(READ_TIMEOUT, reading).await {
                Ok(Ok(Ok(body))) => Ok(Self(body)),
                Ok(Ok(Err(error))) => {
                    Err(Error::Invalid(format!("The body could not be read: {error}.")))
                }
                Ok(Err(_)) => Err(Error::TooLarge(format!(
                    "The body is larger than the limit of {} KiB.",
                    LIMIT / 1024
                ))),
                Err(_) => Err(Error::Invalid(format!(
                    "The body did not arrive within {} s.",
                    READ_TIMEOUT.as_secs()
                ))),
            }
        })
    }
}

/// A JSON body, whatever its content type says, that is the request's whole input.
pub struct Json<T, const LIMIT: usize = USUAL_LIMIT>(pub T);

impl<T: DeserializeOwned, const LIMIT: usize> FromRequest for Json<T, LIMIT> {
    type Error = Error;
    type Future = LocalBoxFuture<'static, Result<Self>>;

    fn from_request(request: &HttpRequest, payload: &mut Payload) -> Self::Future {
        let (has_parameters, body) =
            (!request.query_string().is_empty(), Body::<LIMIT>::from_request(request, payload));
        Box::pin(async move {
            let Body(body) = body.await?;
            if has_parameters {
                let advice =
                    "This route takes no parameters in its URL. Put them in the JSON body.";
                return Err(Error::Invalid(advice.to_owned()));
            }
            serde_json::from_slice(without_bom(&body)).map(Self).map_err(|error| {
                Error::Invalid(format!("The body is not the JSON that this route takes: {error}."))
            })
        })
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
