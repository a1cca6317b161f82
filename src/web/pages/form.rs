//! The extractor for form bodies.

use actix_web::dev::Payload;
use actix_web::{FromRequest, HttpRequest};
use futures_util::future::LocalBoxFuture;
use serde::de::DeserializeOwned;

use super::Refusal;
use crate::registry::Error;
use crate::web::input::Body;

/// A URL-encoded form. The gate has read it within its budget.
pub struct Form<T>(pub T);

impl<T: DeserializeOwned> FromRequest for Form<T> {
    type Error = Refusal;
    type Future = LocalBoxFuture<'static, Result<Self, Refusal>>;

    fn from_request(request: &HttpRequest, payload: &mut Payload) -> Self::Future {
        let body = Body::from_request(request, payload);
        Box::pin(async move {
            serde_urlencoded::from_bytes(&body.await?.0).map(Self).map_err(|error| {
                Error::Invalid(format!("The form could not be read: {error}.")).into()
            })
        })
    }
}

/// Returns the trimmed field, if it was filled in.
pub fn given(field: &str) -> Option<&str> {
    Some(field.trim()).filter(|field| !field.is_empty())
}
