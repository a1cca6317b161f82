//! What a form did, as the next page tells it.

use std::borrow::Borrow;
use std::time::Duration;

use actix_web::cookie::Cookie;
use actix_web::{HttpResponse, ResponseError};
use serde::{Deserialize, Serialize};

use super::Fields;
use crate::model::Time;
use crate::registry::Error;
use crate::web::pages::PageResult;
use crate::web::pages::words::{self, Tone};

/// How long the browser that sent a form can see a secret in its answer.
pub const SECRET_LIFETIME: Duration = Duration::from_secs(300);

/// What a form did. It is shown at the top of the page that the form was on.
#[derive(Clone, Serialize, Deserialize)]
pub struct Outcome {
    pub tone: Tone,
    /// Says what happened to what, in the past tense. Backticks mark code.
    pub text: String,
    /// One line for each thing that a form for several could not do.
    pub details: Vec<String>,
    /// The text and the path of a link.
    pub link: Option<(String, String)>,
    /// The label and the value of a secret that is shown only here.
    pub secret: Option<(String, String)>,
    /// What a form that did nothing is filled with again.
    pub typed: Fields,
    /// The page to show it on, if that is not the form's own.
    pub page: Option<String>,
    pub at: Option<Time>,
    pub(super) status: u16,
    /// Cookies to set, as header values.
    pub(super) cookies: Vec<String>,
}

impl Outcome {
    /// Returns an outcome of any tone.
    pub fn new(tone: Tone, text: impl Into<String>) -> Self {
        let (details, link, secret, typed, page, at, cookies) = Default::default();
        Self {
            tone,
            text: text.into(),
            details,
            link,
            secret,
            typed,
            page,
            at,
            status: 200,
            cookies,
        }
    }

    /// Says that the form did what its sender wanted.
    pub fn done(text: impl Into<String>) -> Self {
        Self::new(Tone::Good, text)
    }

    /// Says that the form was taken, but the result is not what its sender may expect.
    pub fn warning(text: impl Into<String>) -> Self {
        Self::new(Tone::Warn, text)
    }

    pub(super) fn refused(error: &Error, typed: Fields) -> Self {
        let status = error.status_code().as_u16();
        Self { typed, status, ..Self::new(Tone::Bad, error.to_string()) }
    }

    /// Adds a line for each thing that went otherwise than the text says.
    pub fn with_details(self, details: Vec<String>) -> Self {
        Self { details, ..self }
    }

    /// Adds a link.
    pub fn with_link(self, text: &str, path: impl Into<String>) -> Self {
        Self { link: Some((text.to_owned(), path.into())), ..self }
    }

    /// Adds a secret for the sender to save.
    pub fn with_secret(self, label: &str, secret: Option<String>) -> Self {
        Self { secret: secret.map(|secret| (label.to_owned(), secret)), ..self }
    }

    /// Adds a cookie to set.
    pub fn with_cookie(mut self, cookie: Cookie) -> Self {
        self.cookies.push(cookie.to_string());
        self
    }

    /// Has it shown on another page than the form's.
    pub fn on_page(self, path: impl Into<String>) -> Self {
        Self { page: Some(path.into()), ..self }
    }

    /// Returns whether the form was refused.
    pub fn is_refusal(&self) -> bool {
        self.tone == Tone::Bad
    }

    /// Says how long ago the form was sent, unless that was just now. Back can show it much later.
    pub fn age(&self, now: impl Borrow<Time>) -> Option<String> {
        let now = *now.borrow();
        self.at.filter(|&at| (now - at).num_minutes() > 0).map(|at| words::ago(at, now))
    }

    /// Returns a response that only carries it to the middleware.
    pub(super) fn into_response(self) -> HttpResponse {
        let mut response = HttpResponse::Ok().finish();
        response.extensions_mut().insert(self);
        response
    }
}

/// A handler ends with `outcome.into()`.
impl From<Outcome> for PageResult {
    fn from(outcome: Outcome) -> Self {
        Ok(outcome.into_response())
    }
}
