//! A handler's answer to a form, as it is kept and given again.

use std::time::Duration;

use actix_web::body::MessageBody;
use actix_web::http::StatusCode;
use actix_web::http::header::{self, ContentType};
use actix_web::{HttpRequest, HttpResponse, HttpResponseBuilder};
use askama::Template;
use serde::{Deserialize, Serialize};

use super::page_forms::{ANSWER_PARAMETER, new_form_id};
use super::{Outcome, PageForms, SECRET_LIFETIME};
use crate::web::pages::context::{PageContext, Shell, html};
use crate::web::pages::words::Tone;

const USUAL_LIFETIME: Duration = Duration::from_secs(3600);
/// Follows the id in the address of an answer that is given to a later copy of its form.
pub(super) const REPEAT_SUFFIX: &str = ".again";
const REPEAT_NOTE: &str =
    "This form had been sent before, so this is its earlier answer, and nothing was done again.";
/// Where a kept page takes that note. `form/outcome.html` writes it.
const REPEAT_PLACE: &str = "<!-- repeat -->";

/// How long a page that answers a form is kept. A handler adds it to its response's extensions.
#[derive(Clone, Copy)]
pub struct KeptFor(pub Duration);

/// Says that a form may have had an effect though its answer is an error, so that no copy of it is
/// handled. A handler adds it to its response's extensions.
pub struct MayHaveActed;

/// The answer to one form.
#[derive(Serialize, Deserialize)]
pub(super) struct FormAnswer {
    /// The name of the credential that sent the form. No other sees the answer.
    pub holder: Option<String>,
    pub status: u16,
    pub lifetime: Duration,
    cookies: Vec<String>,
    /// Where the browser goes for it.
    location: String,
    pub content: AnswerContent,
    #[serde(skip)]
    is_repeat: bool,
}

#[derive(Serialize, Deserialize)]
pub(super) enum AnswerContent {
    /// A notice on a page that is drawn anew each time.
    Outcome(Box<Outcome>),
    /// A whole page, and the id of the forms on it.
    Page(String, Option<String>),
    /// Nothing but the way to another address.
    Redirect,
}

#[derive(Template)]
#[template(path = "form/outcome_page.html")]
struct OutcomePage<'a> {
    shell: Shell,
    next: &'a str,
}

impl FormAnswer {
    /// Returns the answer that shows an outcome on `page`, unless it names its own.
    pub fn of_outcome(mut outcome: Outcome, page: &str) -> Self {
        let has_secret = outcome.secret.is_some()
            || ["token", "newToken"].iter().any(|name| !outcome.typed.one(name).is_empty());
        Self {
            holder: None,
            status: outcome.status,
            lifetime: if has_secret { SECRET_LIFETIME } else { USUAL_LIFETIME },
            cookies: std::mem::take(&mut outcome.cookies),
            location: outcome.page.take().unwrap_or_else(|| page.to_owned()),
            content: AnswerContent::Outcome(Box::new(outcome)),
            is_repeat: false,
        }
    }

    /// Returns the answer that repeats a page or a redirect.
    pub fn of_response(request: &HttpRequest, response: HttpResponse) -> Self {
        let values = |name| {
            let values = response.headers().get_all(name).filter_map(|value| value.to_str().ok());
            values.map(str::to_owned).collect::<Vec<_>>()
        };
        let (cookies, redirect) = (values(header::SET_COOKIE), values(header::LOCATION).pop());
        let lifetime = response.extensions().get().map_or(USUAL_LIFETIME, |&KeptFor(time)| time);
        let status = response.status().as_u16();
        let (location, content) = match redirect {
            Some(location) => (location, AnswerContent::Redirect),
            None => {
                let body = response.into_body().try_into_bytes().unwrap_or_default();
                let id = PageForms::of(request).drawn_id().map(str::to_owned);
                let page = AnswerContent::Page(String::from_utf8_lossy(&body).into_owned(), id);
                (request.path().to_owned(), page)
            }
        };
        Self { holder: None, status, lifetime, cookies, location, content, is_repeat: false }
    }

    /// Returns the answer for a later copy of its form. What it tells may no longer hold.
    pub fn repeated(mut self) -> Self {
        match &mut self.content {
            AnswerContent::Outcome(outcome) => {
                outcome.text = format!("{} {REPEAT_NOTE}", outcome.text.trim_end());
                if outcome.tone == Tone::Good {
                    outcome.tone = Tone::Info;
                }
            }
            AnswerContent::Page(page, _) => {
                let notice = format!(r#"<p class="notice info" role="status">{REPEAT_NOTE}</p>"#);
                *page = page.replacen(
                    REPEAT_PLACE,
                    &format!(r#"<div class="wrap outcome">{notice}</div>"#),
                    1,
                );
            }
            AnswerContent::Redirect => {}
        }
        Self { is_repeat: true, ..self }
    }

    /// Returns the address at which the answer, kept under this id, is shown.
    pub fn address(&self, id: &str) -> String {
        let separator = if self.location.contains('?') { '&' } else { '?' };
        let suffix = if self.is_repeat { REPEAT_SUFFIX } else { "" };
        match self.content {
            AnswerContent::Redirect => self.location.clone(),
            _ => format!("{}{separator}{ANSWER_PARAMETER}={id}{suffix}", self.location),
        }
    }

    /// Sends the browser to an address.
    pub fn redirect(&self, address: &str) -> HttpResponse {
        self.start(StatusCode::SEE_OTHER).insert_header((header::LOCATION, address)).finish()
    }

    /// Gives the answer in place. A page's forms get a new id, as those of any page that is drawn.
    pub fn show(self, request: &HttpRequest) -> HttpResponse {
        let mut response = self.start(self.status_code());
        match self.content {
            AnswerContent::Redirect => self.redirect(&self.location),
            AnswerContent::Page(page, id) => {
                let renewed = id.map(|id| page.replace(&id, &new_form_id()));
                response.content_type(ContentType::html()).body(renewed.unwrap_or(page))
            }
            AnswerContent::Outcome(outcome) => {
                PageForms::start(request, Some(*outcome));
                let shell = PageContext::of(request).shell("Your form");
                html(response, &OutcomePage { shell, next: &self.location })
            }
        }
    }

    /// Returns the answer as it is shown after its cookies have been set once.
    pub fn without_cookies(self) -> Self {
        Self { cookies: Vec::new(), ..self }
    }

    /// Returns the status of the page that shows it.
    pub fn status_code(&self) -> StatusCode {
        StatusCode::from_u16(self.status).unwrap_or_default()
    }

    fn start(&self, status: StatusCode) -> HttpResponseBuilder {
        let mut response = HttpResponse::build(status);
        response.insert_header((header::CACHE_CONTROL, "no-store"));
        for cookie in &self.cookies {
            response.append_header((header::SET_COOKIE, cookie.as_str()));
        }
        response
    }
}
