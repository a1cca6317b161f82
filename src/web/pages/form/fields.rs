//! The extractors for form bodies.

use std::str::FromStr;

use actix_web::dev::Payload;
use actix_web::{FromRequest, HttpRequest};
use futures_util::future::LocalBoxFuture;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::registry::Error;
use crate::web::input::Body;
use crate::web::pages::Refusal;

/// A URL-encoded form, without the site's own fields, whose names start with `_`. The gate has read
/// it within its budget.
pub struct Form<T>(pub T);

impl<T: DeserializeOwned> FromRequest for Form<T> {
    type Error = Refusal;
    type Future = LocalBoxFuture<'static, Result<Self, Refusal>>;

    fn from_request(request: &HttpRequest, payload: &mut Payload) -> Self::Future {
        let body = Body::from_request(request, payload);
        Box::pin(async move {
            let Body(body) = body.await?;
            let pairs = body.split(|&byte| byte == b'&').filter(|pair| !pair.starts_with(b"_"));
            let typed = pairs.collect::<Vec<_>>().join(&b'&');
            serde_urlencoded::from_bytes(&typed).map(Self).map_err(|error| {
                Error::Invalid(format!("The form could not be read: {error}.")).into()
            })
        })
    }
}

/// All the fields of a form, in which a name may repeat.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Fields(pub Vec<(String, String)>);

impl FromRequest for Fields {
    type Error = Refusal;
    type Future = LocalBoxFuture<'static, Result<Self, Refusal>>;

    fn from_request(request: &HttpRequest, payload: &mut Payload) -> Self::Future {
        let body = Body::from_request(request, payload);
        Box::pin(async move { Ok(Self::parse(&body.await?.0)) })
    }
}

impl Fields {
    /// Reads a URL-encoded form.
    pub fn parse(body: &[u8]) -> Self {
        Self(url::form_urlencoded::parse(body).into_owned().collect())
    }

    /// Returns whether there is no field at all.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Returns every value of a name.
    pub fn all(&self, name: &str) -> Vec<String> {
        self.0.iter().filter(|(field, _)| field == name).map(|(_, value)| value.clone()).collect()
    }

    /// Returns the first value of a name, which is empty if there is none.
    pub fn one(&self, name: &str) -> &str {
        self.0.iter().find(|(field, _)| field == name).map_or("", |(_, value)| value)
    }

    /// Returns the same or, if there is no field at all, what an untouched form shows.
    pub fn one_or(&self, name: &str, untouched: impl ToString) -> String {
        if self.is_empty() { untouched.to_string() } else { self.one(name).to_owned() }
    }

    /// Reads the field `action`, which the pressed button sets.
    pub fn action<T: FromStr>(&self) -> Result<T, Error> {
        let unknown =
            |_| Error::Invalid("The form names no `action` that this page has.".to_owned());
        self.one("action").parse().map_err(unknown)
    }

    /// Returns whether a box, a radio button or an option was chosen.
    pub fn has(&self, name: &str, value: impl ToString) -> bool {
        self.0.contains(&(name.to_owned(), value.to_string()))
    }
}

/// Returns the trimmed field, if it was filled in.
pub fn given(field: &str) -> Option<&str> {
    Some(field.trim()).filter(|field| !field.is_empty())
}
