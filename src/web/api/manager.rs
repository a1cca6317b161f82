//! The `Owner-Token` header, for the routes that take one.

use actix_web::dev::Payload;
use actix_web::{FromRequest, HttpRequest};
use futures_util::future::LocalBoxFuture;
use utoipa::IntoParams;

use crate::model::Principal;
use crate::registry::{Access, Error, Result};
use crate::web::services::service;

/// A header of its own, because a private registry needs `Authorization` for a key.
#[derive(IntoParams)]
#[into_params(names("Owner-Token"), parameter_in = Header)]
#[expect(dead_code, reason = "it exists for the OpenAPI document")]
pub(super) struct OwnerHeader(
    /// The token of the listing's origin. The admin token needs none.
    Option<String>,
);

/// The request's principal, with the credential in its `Owner-Token` header.
pub(super) struct Manager(pub Principal);

impl FromRequest for Manager {
    type Error = Error;
    type Future = LocalBoxFuture<'static, Result<Self>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        let request = request.clone();
        Box::pin(async move {
            let token = request.headers().get("owner-token").and_then(|value| value.to_str().ok());
            let principal = Principal::extract(&request).await?;
            service::<Access>(&request).as_manager(principal, token).await.map(Self)
        })
    }
}
