//! The sign-in page, signing in with the admin token or an API key, and signing out.

use actix_web::cookie::{Cookie, time};
use actix_web::{HttpResponse, get, post, web};
use askama::Template;
use serde::Deserialize;

use super::PageResult;
use super::context::{PageContext, Shell, redirect, reply};
use super::form::{self, Form, on_this_site, removal};
use super::owner_session::leave;
use crate::model::Credential;
use crate::registry::{Access, Error, SESSION_LIFETIME};
use crate::web::principal::SESSION_COOKIE;

/// Registers the pages that sign in and out.
pub fn routes(config: &mut web::ServiceConfig) {
    config.service(sign_in_form).service(sign_in).service(sign_out);
}

/// The ways to sign in, and why the last try failed.
#[derive(Template)]
#[template(path = "sign-in.html")]
pub struct SignInPage<'a> {
    shell: Shell,
    next: &'a str,
    problem: Option<String>,
    /// The words and the address of the link to the identity provider.
    provider: Option<(String, String)>,
    /// Who is signed in already.
    credential: Option<&'a Credential>,
}

impl<'a> SignInPage<'a> {
    fn new(context: &'a PageContext, next: &'a str, error: Option<&Error>) -> Self {
        // The provider would send the same person straight back.
        let lacks_grant = matches!(error, Some(Error::Forbidden(_)));
        let provider = context.settings.sso.sign_in.as_ref().map(|provider| {
            let mut query = url::form_urlencoded::Serializer::new(String::new());
            query.append_pair("next", on_this_site(next).unwrap_or("/"));
            let words = if lacks_grant {
                query.append_pair("anew", "true");
                "Sign in again, or as someone else".to_owned()
            } else {
                format!("Sign in with {}", provider.name.as_deref().unwrap_or("single sign-on"))
            };
            // The way back leads to the public URL, so the cookie for it must be set there too.
            (words, context.url(&format!("/sign-in/provider?{}", query.finish())))
        });
        Self {
            shell: context.shell(if lacks_grant { "No access" } else { "Sign in" }),
            problem: error.map(Error::to_string),
            credential: context.principal.credentials.first().filter(|_| error.is_none()),
            next,
            provider,
        }
    }

    /// Answers a sign-in that failed.
    pub fn refusal(context: &PageContext, next: &str, error: &Error) -> HttpResponse {
        reply(Some(error), &SignInPage::new(context, next, Some(error)))
    }
}

/// Shows the sign-in form in place of a page that takes a credential. Signing in leads back there.
pub fn demand(context: &PageContext, error: &Error) -> HttpResponse {
    let next = context.request.uri().path_and_query().map_or("/", |wanted| wanted.as_str());
    reply(Some(error), &SignInPage::new(context, next, None))
}

#[get("/sign-in")]
async fn sign_in_form(context: PageContext) -> HttpResponse {
    let next = context.parameter("next");
    reply(None, &SignInPage::new(&context, &next, None))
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
            .cookie(session_cookie(&context, session))
            .finish(),
        Err(error) => SignInPage::refusal(&context, &form.next, &error),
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

/// Returns the cookie that holds a session token.
pub fn session_cookie(context: &PageContext, session: String) -> Cookie<'static> {
    let mut cookie = form::cookie(&context.settings, SESSION_COOKIE, session);
    cookie.set_max_age(time::Duration::seconds(SESSION_LIFETIME.as_secs() as i64));
    cookie
}
