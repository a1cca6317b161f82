//! Signing in with the admin token or an API key, and out again.

use actix_web::cookie::{Cookie, time};
use actix_web::{HttpResponse, get, post, web};
use askama::Template;
use serde::Deserialize;

use super::PageResult;
use super::context::{PageContext, Shell, redirect, reply};
use super::form::{self, Form, on_this_site, removal};
use super::owner_session::leave;
use crate::registry::{Access, Error, SESSION_LIFETIME};
use crate::web::principal::SESSION_COOKIE;

/// Registers the pages that sign in and out.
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

/// Shows the sign-in form in place of a page that takes a credential. Signing in leads back there.
pub fn demand(context: &PageContext, error: &Error) -> HttpResponse {
    let next = context.request.uri().path_and_query().map_or("/", |wanted| wanted.as_str());
    reply(Some(error), &SignIn { shell: context.shell("Sign in"), next, problem: None })
}

#[get("/sign-in")]
async fn sign_in_form(context: PageContext) -> HttpResponse {
    let next = context.parameter("next");
    reply(None, &SignIn { shell: context.shell("Sign in"), next: &next, problem: None })
}

#[derive(Deserialize)]
struct Credentials {
    token: String,
    #[serde(default)]
    next: String,
}

#[post("/sign-in")]
async fn sign_in(
    context: PageContext,
    access: web::Data<Access>,
    Form(form): Form<Credentials>,
) -> HttpResponse {
    match access.sign_in(context.principal.address, &form.token).await {
        Ok(session) => redirect(on_this_site(&form.next).unwrap_or("/"))
            .cookie(cookie(&context, session))
            .finish(),
        Err(error) => {
            let (shell, problem) = (context.shell("Sign in"), Some(error.to_string()));
            reply(Some(&error), &SignIn { shell, next: &form.next, problem })
        }
    }
}

#[post("/sign-out")]
async fn sign_out(context: PageContext, access: web::Data<Access>) -> PageResult {
    if let Some(session) = context.request.cookie(SESSION_COOKIE) {
        access.sign_out(session.value()).await?;
    }
    let mut answer = redirect("/");
    answer.cookie(removal(&context.settings, SESSION_COOKIE));
    leave(&context, answer).await
}

fn cookie(context: &PageContext, session: String) -> Cookie<'static> {
    let mut cookie = form::cookie(&context.settings, SESSION_COOKIE, session);
    cookie.set_max_age(time::Duration::seconds(SESSION_LIFETIME.as_secs() as i64));
    cookie
}
