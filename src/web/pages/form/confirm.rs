//! Asking before a form does what cannot be undone.

use actix_web::HttpResponse;
use askama::Template;

use super::{Fields, on_this_site};
use crate::web::pages::context::{PageContext, Shell, show};

/// What the sender of a form must agree to.
pub struct Question {
    /// Names the action and what it acts on, as in "Revoke the key “Planner”?".
    pub title: String,
    /// Says what will follow. Backticks mark code.
    pub consequence: String,
    /// The label of the button that agrees.
    pub button: &'static str,
}

#[derive(Template)]
#[template(path = "form/confirm.html")]
struct ConfirmPage<'a> {
    shell: Shell,
    question: Question,
    path: &'a str,
    back: &'a str,
    typed: Vec<&'a (String, String)>,
}

impl Question {
    /// Returns the page that asks, unless the form comes from that page.
    pub fn unless_confirmed(self, context: &PageContext, fields: &Fields) -> Option<HttpResponse> {
        let path = context.request.path();
        (!fields.has("_choice", "confirm")).then(|| {
            show(&ConfirmPage {
                shell: context.shell(&self.title),
                question: self,
                path,
                back: on_this_site(fields.one("_page")).unwrap_or(path),
                typed: fields.0.iter().filter(|(name, _)| !name.starts_with('_')).collect(),
            })
        })
    }
}
