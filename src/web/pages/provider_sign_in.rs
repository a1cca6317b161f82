//! Signing in at the company's identity provider.

use actix_web::cookie::Cookie;
use actix_web::cookie::time::Duration;
use actix_web::web::{self, Data};
use actix_web::{HttpResponse, get};
use askama::Template;
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD as BASE64URL;

use super::context::{PageContext, Shell, redirect, reply};
use super::form::{cookie, on_this_site};
use super::session::{SignInPage, session_cookie};
use crate::model::cut;
use crate::registry::{Access, Error, FlowSecret, ProviderAnswer, SIGN_IN_CALLBACK};

/// How long a person may take at the provider.
const FLOW_LIFETIME: Duration = Duration::minutes(30);
/// Browsers drop a cookie of more than 4 KiB.
const MAX_NEXT_BYTES: usize = 2500;

/// Registers the way to the provider, and the way back.
pub fn routes(config: &mut web::ServiceConfig) {
    config.service(start).route(SIGN_IN_CALLBACK, web::get().to(finish));
}

/// Each sign-in has a cookie of its own, so that several tabs can be at the provider at once.
fn flow_cookie_name(state: &str) -> String {
    format!("agentdex_sign_in_{}", cut(state, 12))
}

fn flow_cookie(context: &PageContext, name: String, value: String) -> Cookie<'static> {
    let mut cookie = cookie(&context.settings, "", value);
    cookie.set_name(name);
    cookie.set_path(SIGN_IN_CALLBACK);
    cookie.set_max_age(FLOW_LIFETIME);
    cookie
}

#[get("/sign-in/provider")]
async fn start(context: PageContext, access: Data<Access>) -> HttpResponse {
    let (secret, next) = (FlowSecret::random(), context.parameter("next"));
    let next = on_this_site(&next).filter(|next| next.len() <= MAX_NEXT_BYTES).unwrap_or("/");
    match access.start_sign_in(&secret, !context.parameter("anew").is_empty()).await {
        Ok(address) => {
            let name = flow_cookie_name(&secret.state());
            let value = format!("{}.{}", secret.0, BASE64URL.encode(next));
            let flow = flow_cookie(&context, name, value);
            redirect(&address).insert_header(("cache-control", "no-store")).cookie(flow).finish()
        }
        Err(error) => SignInPage::refusal(&context, next, &error),
    }
}

#[derive(Template)]
#[template(path = "signed-in.html")]
struct SignedInWithWarning<'a> {
    shell: Shell,
    warning: Option<String>,
    next: &'a str,
}

async fn finish(context: PageContext, access: Data<Access>) -> HttpResponse {
    let answer: ProviderAnswer =
        serde_urlencoded::from_str(context.request.query_string()).unwrap_or_default();
    let name = flow_cookie_name(&answer.state);
    let Some((secret, next)) = context.request.cookie(&name).and_then(|it| read_flow(it.value()))
    else {
        let why = "This sign-in has expired, was finished already, or began in another browser. \
            Sign in again, with cookies allowed.";
        return SignInPage::refusal(&context, "/", &Error::Unauthenticated(why.to_owned()));
    };
    let next = on_this_site(&next).unwrap_or("/");
    let (mut response, session) = match Box::pin(access.finish_sign_in(&secret, answer)).await {
        Ok((session, None)) => (redirect(next).finish(), Some(session)),
        Ok((session, warning)) => {
            let shell = Shell { is_signed_in: true, ..context.shell("Signed in") };
            (reply(None, &SignedInWithWarning { shell, warning, next }), Some(session))
        }
        Err(error) => (SignInPage::refusal(&context, next, &error), None),
    };
    let mut removal = flow_cookie(&context, name, String::new());
    removal.make_removal();
    for cookie in session.map(|it| session_cookie(&context, it)).into_iter().chain([removal]) {
        _ = response.add_cookie(&cookie);
    }
    response
}

fn read_flow(cookie: &str) -> Option<(FlowSecret, String)> {
    let (secret, next) = cookie.split_once('.')?;
    Some((FlowSecret(secret.to_owned()), String::from_utf8(BASE64URL.decode(next).ok()?).ok()?))
}
