//! What the handler of a page returns.

use actix_web::{HttpResponse, ResponseError};

use crate::registry::Error;

/// An error on its way to becoming a page, which takes the request to draw.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct Refusal(#[from] pub Error);

impl ResponseError for Refusal {}

/// A page, or the error that is shown in its place.
pub type PageResult = Result<HttpResponse, Refusal>;
