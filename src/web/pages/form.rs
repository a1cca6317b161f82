//! Form bodies, read within a limit.

use actix_web::dev::Payload;
use actix_web::{FromRequest, HttpRequest, web};
use futures_util::future::LocalBoxFuture;
use serde::de::DeserializeOwned;

use super::Refusal;
use crate::registry::Error;
use crate::web::input::read_body;

pub struct Form<T, const LIMIT: usize = { 256 * 1024 }>(pub T);

impl<T: DeserializeOwned, const LIMIT: usize> FromRequest for Form<T, LIMIT> {
    type Error = Refusal;
    type Future = LocalBoxFuture<'static, Result<Self, Refusal>>;

    fn from_request(request: &HttpRequest, payload: &mut Payload) -> Self::Future {
        let payload = web::Payload::from_request(request, payload).into_inner();
        Box::pin(async move {
            let body = read_body(payload.map_err(unreadable)?, LIMIT).await?;
            Ok(Self(serde_urlencoded::from_bytes(&body).map_err(unreadable)?))
        })
    }
}

fn unreadable(cause: impl std::fmt::Display) -> Error {
    Error::Invalid(format!("The form could not be read: {cause}."))
}

/// A field that was filled in.
pub fn given(field: &str) -> Option<&str> {
    Some(field.trim()).filter(|field| !field.is_empty())
}
