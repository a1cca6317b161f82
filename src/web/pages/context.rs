//! One request for a page, the frame that every page shares, and the forms of its answer.

use std::future::{Ready, ready};
use std::rc::Rc;
use std::sync::Arc;

use actix_web::dev::Payload;
use actix_web::http::header::{self, ContentType};
use actix_web::{FromRequest, HttpRequest, HttpResponse, HttpResponseBuilder, web};
use askama::Template;

use super::form::PageForms;
use super::{Refusal, assets, words};
use crate::model::{Clock, Principal, Scope, Time};
use crate::registry::{Branding, Error, Settings};
use crate::web::problem::answer_to;
use crate::web::services::service;

const ABOUT: &str = "Find A2A agents by what they can do, and see what is proven about each.";

/// A request for a page: who sent it, and what every page needs to be drawn.
pub struct PageContext {
    pub settings: web::Data<Settings>,
    pub principal: Principal,
    pub request: HttpRequest,
}

impl FromRequest for PageContext {
    type Error = Refusal;
    type Future = Ready<Result<Self, Refusal>>;

    fn from_request(request: &HttpRequest, _: &mut Payload) -> Self::Future {
        ready(Ok(Self::of(request)))
    }
}

impl PageContext {
    /// Returns the context of a request that has passed the gate.
    pub fn of(request: &HttpRequest) -> Self {
        let principal =
            Principal::extract(request).into_inner().expect("every request has a caller");
        Self { settings: service(request), principal, request: request.clone() }
    }

    /// Returns the public address of a path.
    pub fn url(&self, path: &str) -> String {
        self.settings.url(path)
    }

    /// Returns the time by the registry's clock.
    pub fn now(&self) -> Time {
        service::<Clock>(&self.request).now()
    }

    /// Returns the pairs of the query string.
    pub fn parameters(&self) -> url::form_urlencoded::Parse<'_> {
        url::form_urlencoded::parse(self.request.query_string().as_bytes())
    }

    /// Returns a parameter's value, which is empty if it is absent.
    pub fn parameter(&self, name: &str) -> String {
        let found = self.parameters().find(|(given, _)| given == name);
        found.map(|(_, value)| value.into_owned()).unwrap_or_default()
    }

    /// Returns the frame of a page that search engines should not index.
    pub fn shell(&self, title: impl Into<String>) -> Shell {
        Shell {
            title: title.into(),
            branding: self.settings.branding.clone(),
            description: ABOUT.to_owned(),
            canonical: None,
            has_own_search: false,
            is_signed_in: self.principal.scope().is_some(),
            is_admin: self.principal.has(Scope::Admin),
            has_teams: self.principal.has(Scope::Admin)
                || self.principal.teams(Scope::Read).next().is_some(),
            is_locked: self.settings.permissions().require_reader(&self.principal).is_err(),
            forms: PageForms::of(&self.request),
            assets: assets::version(),
            now: self.now(),
        }
    }

    /// Returns the frame of a page that search engines may index.
    pub fn public_shell(&self, title: impl Into<String>) -> Shell {
        Shell { canonical: Some(self.url(self.request.path())), ..self.shell(title) }
    }
}

/// What the frame around every page shows.
pub struct Shell {
    pub title: String,
    pub branding: Arc<Branding>,
    pub description: String,
    /// A page with none asks not to be indexed.
    pub canonical: Option<String>,
    /// The page has a search box, so the masthead needs none.
    pub has_own_search: bool,
    pub is_signed_in: bool,
    pub is_admin: bool,
    /// The visitor is in a team, or is the operator.
    pub has_teams: bool,
    /// The registry is private, and the visitor has not signed in.
    pub is_locked: bool,
    pub forms: Rc<PageForms>,
    pub assets: &'static str,
    pub now: Time,
}

impl Shell {
    /// Says how long ago a time was.
    pub fn ago(&self, time: &Time) -> String {
        words::ago(*time, self.now)
    }
}

/// Renders a template.
pub fn rendered(template: &impl Template) -> String {
    template.render().expect("no template calls anything that fails")
}

/// Finishes an answer with a page.
pub fn html(mut answer: HttpResponseBuilder, page: &impl Template) -> HttpResponse {
    answer.content_type(ContentType::html()).body(rendered(page))
}

/// Answers with a page.
pub fn show(page: &impl Template) -> HttpResponse {
    html(HttpResponse::Ok(), page)
}

/// Answers a form, with the status of its problem. The page may hold a secret, so nothing keeps it.
pub fn reply(problem: Option<&Error>, page: &impl Template) -> HttpResponse {
    let mut answer = problem.map_or_else(HttpResponse::Ok, answer_to);
    answer.insert_header((header::CACHE_CONTROL, "no-store"));
    html(answer, page)
}

/// Starts an answer that sends the browser to a path.
pub fn redirect(path: &str) -> HttpResponseBuilder {
    let mut answer = HttpResponse::SeeOther();
    answer.insert_header((header::LOCATION, path));
    answer
}
