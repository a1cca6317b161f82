//! Signing in with the admin token or an API key, and out again.

use actix_web::cookie::{Cookie, SameSite, time};
use actix_web::{HttpResponse, get, post, web};
use askama::Template;
use serde::Deserialize;

use super::Page;
use super::form::Form;
use super::visit::{Shell, Visit, redirect, reply};
use crate::registry::{Error, SESSION_LIFETIME};
use crate::web::caller::SESSION_COOKIE;

pub fn routes(config: &mut web::ServiceConfig) {
    config.service(sign_in_form).service(sign_in).service(sign_out);
}

#[derive(Template)]
#[template(path = "sign-in.html")]
struct SignIn<'a> {
    shell: Shell,
    next: &'a str,
    problem: Option<String>,
}

/// The form in place of a page that takes a credential. Signing in leads back to that page.
pub fn demand(visit: &Visit, error: &Error) -> HttpResponse {
    let wanted = visit.request.uri().path_and_query().filter(|_| visit.request.method().is_safe());
    let next = wanted.map_or("/", |wanted| wanted.as_str());
    reply(Some(error), &SignIn { shell: visit.shell("Sign in"), next, problem: None })
}

#[get("/sign-in")]
async fn sign_in_form(visit: Visit) -> HttpResponse {
    let next = visit.parameter("next");
    reply(None, &SignIn { shell: visit.shell("Sign in"), next: &next, problem: None })
}

#[derive(Deserialize)]
struct Credentials {
    token: String,
    #[serde(default)]
    next: String,
}

#[post("/sign-in")]
async fn sign_in(visit: Visit, Form(form): Form<Credentials>) -> HttpResponse {
    match visit.registry.sign_in(&form.token).await {
        Ok(session) => redirect(on_this_site(&form.next)).cookie(cookie(&visit, session)).finish(),
        Err(error) => {
            let (shell, problem) = (visit.shell("Sign in"), Some(error.to_string()));
            reply(Some(&error), &SignIn { shell, next: &form.next, problem })
        }
    }
}

#[post("/sign-out")]
async fn sign_out(visit: Visit) -> Page {
    if let Some(session) = visit.request.cookie(SESSION_COOKIE) {
        visit.registry.sign_out(session.value()).await?;
    }
    let mut removal = cookie(&visit, String::new());
    removal.make_removal();
    Ok(redirect("/").cookie(removal).finish())
}

fn cookie(visit: &Visit, session: String) -> Cookie<'static> {
    Cookie::build(SESSION_COOKIE, session)
        .path("/")
        .http_only(true)
        .same_site(SameSite::Lax)
        .secure(visit.registry.settings().public_url.scheme() == "https")
        .max_age(time::Duration::seconds(SESSION_LIFETIME.as_secs() as i64))
        .finish()
}

/// Browsers read `//host` and `/\host` as other sites, and drop tabs and line breaks first.
fn on_this_site(next: &str) -> &str {
    let is_path = next.strip_prefix('/').is_some_and(|rest| !rest.starts_with(['/', '\\']));
    if is_path && next.bytes().all(|byte| byte.is_ascii_graphic()) { next } else { "/" }
}
