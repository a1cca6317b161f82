//! Extractors for request bodies and query strings, which refuse bad input with a clear message.

use std::future::{Ready, ready};

use actix_web::dev::Payload;
use actix_web::{FromRequest, HttpRequest};
use bytes::Bytes;
use futures_util::TryStreamExt;
use futures_util::future::LocalBoxFuture;
use serde::de::DeserializeOwned;
use utoipa::IntoParams;

use crate::model::without_bom;
use crate::registry::{Error, Result};

/// A request's body. The gate has read it within its budget.
pub struct Body(pub Bytes);

impl FromRequest for Body {
    type Error = Error;
    type Future = LocalBoxFuture<'static, Result<Self>>;

    fn from_request(_: &HttpRequest, payload: &mut Payload) -> Self::Future {
        let mut payload = payload.take();
        Box::pin(async move {
            // The gate puts the body back as one piece.
            let body = payload.try_next().await.map_err(anyhow::Error::from)?;
            Ok(Self(body.unwrap_or_default()))
        })
    }
}

/// A JSON body, whatever its content type says, that is the request's whole input.
pub struct Json<T>(pub T);

impl<T: DeserializeOwned> FromRequest for Json<T> {
    type Error = Error;
    type Future = LocalBoxFuture<'static, Result<Self>>;

    fn from_request(request: &HttpRequest, payload: &mut Payload) -> Self::Future {
        let (has_parameters, body) =
            (!request.query_string().is_empty(), Body::from_request(request, payload));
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
    parse_values(query)
}

fn parse_values<T: DeserializeOwned>(query: &str) -> Result<T> {
    serde_urlencoded::from_str(query)
        .map_err(|error| Error::Invalid(format!("A parameter has a wrong value: {error}.")))
}

/// A query string in which an unknown parameter is ignored. It is for routes that need no
/// parameter, to which callers may add their own to get past a cache.
pub struct LenientQuery<T>(pub T);

impl<T: DeserializeOwned> FromRequest for LenientQuery<T> {
    type Error = Error;
    type Future = Ready<Result<Self>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        ready(parse_values(request.query_string()).map(Self))
    }
}
