//! What a page needs to draw its forms, and the outcome of the form that led to it.

use std::cell::OnceCell;
use std::rc::Rc;

use actix_web::{HttpMessage, HttpRequest};
use askama::Template;
use askama::filters::HtmlSafe;

use super::{Fields, Outcome};
use crate::model::{Principal, random_token};

/// The parameter that names the answer to a form.
pub(super) const ANSWER_PARAMETER: &str = "answer";

/// The state of the forms on one page.
pub struct PageForms {
    /// Random, and made when the first form is drawn. It tells a second click from a second visit.
    id: OnceCell<String>,
    /// The page's path and query, to which its forms lead back.
    page: String,
    /// The same with the name of the answer that it shows.
    pub address: String,
    is_signed_in: bool,
    /// The page answers a form, so the second half of a double click may land on it.
    pub is_answer: bool,
    pub outcome: Option<Outcome>,
}

/// The hidden fields that every form sends.
#[derive(Template)]
#[template(path = "form/fields.html")]
pub struct OwnFields<'a> {
    id: &'a str,
    page: &'a str,
    is_signed_in: bool,
}

impl HtmlSafe for OwnFields<'_> {}

impl PageForms {
    /// Returns the state of the page that answers a request.
    pub fn of(request: &HttpRequest) -> Rc<Self> {
        let known = request.extensions().get().cloned();
        known.unwrap_or_else(|| Self::start(request, None))
    }

    pub(super) fn start(request: &HttpRequest, outcome: Option<Outcome>) -> Rc<Self> {
        let own = format!("{ANSWER_PARAMETER}=");
        let pairs = request.query_string().split('&').filter(|pair| !pair.starts_with(&own));
        let query = pairs.collect::<Vec<_>>().join("&");
        let page = format!("{}{}{query}", request.path(), if query.is_empty() { "" } else { "?" });
        let is_signed_in = request.extensions().get().and_then(Principal::scope).is_some();
        let is_answer = outcome.is_some() || !request.method().is_safe();
        let (id, address) = (OnceCell::new(), request.uri().path_and_query());
        let address = address.map(ToString::to_string).unwrap_or_default();
        let forms = Rc::new(Self { id, page, address, is_signed_in, is_answer, outcome });
        request.extensions_mut().insert(forms.clone());
        forms
    }

    /// Returns the hidden fields for a form that posts.
    pub fn fields(&self) -> OwnFields<'_> {
        self.fields_leading_to(&self.page)
    }

    /// Returns the same for a form that stands in for one on another page.
    pub fn fields_leading_to<'a>(&'a self, page: &'a str) -> OwnFields<'a> {
        let id = self.id.get_or_init(new_form_id);
        OwnFields { id, page, is_signed_in: self.is_signed_in }
    }

    /// Returns what was typed into the form with this `action` and `id`, if that did nothing just
    /// now, and otherwise no fields. A form that lacks one of the two passes an empty text for it.
    pub fn typed(&self, action: &str, id: &str) -> Fields {
        let typed = self.outcome.as_ref().map(|outcome| &outcome.typed);
        let is_this_form = |it: &&Fields| (it.one("action"), it.one("id")) == (action, id);
        typed.filter(is_this_form).cloned().unwrap_or_default()
    }

    /// Returns whether a box was ticked in a form that did nothing just now.
    pub fn was_ticked(&self, name: &str, value: &str) -> bool {
        self.outcome.as_ref().is_some_and(|outcome| outcome.typed.has(name, value))
    }

    /// Returns the id of the page's forms, if any was drawn.
    pub(super) fn drawn_id(&self) -> Option<&str> {
        self.id.get().map(String::as_str)
    }
}

pub(super) fn new_form_id() -> String {
    random_token(32)
}

/// Returns a path if it leads to this site. Browsers read `//host` and `/\host` as other sites, and
/// drop tabs and line breaks first.
pub fn on_this_site(path: &str) -> Option<&str> {
    let is_path = path.strip_prefix('/').is_some_and(|rest| !rest.starts_with(['/', '\\']));
    (is_path && path.bytes().all(|byte| byte.is_ascii_graphic())).then_some(path)
}
