//! Giving a browser an owner token to act with, and taking it away again.

use actix_web::web::{self, Data};
use actix_web::{HttpResponseBuilder, post};
use askama::Template;
use askama::filters::HtmlSafe;

use super::PageResult;
use super::context::{PageContext, Shell, redirect};
use super::form::{BROWSER_COOKIE, Fields, OWNER_COOKIE, cookie, on_this_site, removal};
use crate::model::{Principal, origin_of};
use crate::registry::{Error, OwnerSessions, Result};
use crate::web::services::service;

/// Registers the forms that start and end an owner's session.
pub fn routes(config: &mut web::ServiceConfig) {
    config.service(use_token).service(forget_token);
}

/// Returns the request's principal, with the owner token that its browser holds.
pub async fn manager(context: &PageContext) -> Result<Principal> {
    let (principal, sessions) =
        (context.principal.clone(), service::<OwnerSessions>(&context.request));
    match context.request.cookie(OWNER_COOKIE) {
        Some(session) => sessions.resume(principal, session.value()).await,
        None => Ok(principal),
    }
}

/// Returns the same for a form that acts, which takes some credential.
pub async fn acting_manager(context: &PageContext) -> Result<Principal> {
    let ended =
        "This browser held no owner token, so nothing was done. Send the form again once it does.";
    let principal = Some(manager(context).await?).filter(|it| !it.credentials.is_empty());
    principal.ok_or_else(|| Error::Unauthenticated(ended.to_owned()))
}

/// The form that asks for an owner token, or the line that says whose the browser holds.
#[derive(Template)]
#[template(path = "publisher/owner_token.html")]
pub struct OwnerTokenForm<'a> {
    shell: &'a Shell,
    origin: Option<String>,
    /// Where a token leads. That is this very address, which may keep what was typed.
    next: String,
    button: &'a str,
}

impl HtmlSafe for OwnerTokenForm<'_> {}

impl<'a> OwnerTokenForm<'a> {
    /// Returns the form for a page that `manager` asked for.
    pub fn new(shell: &'a Shell, manager: &Principal, button: &'a str) -> Self {
        let next = shell.forms.typed("use-token", "").one_or("next", &shell.forms.address);
        Self { shell, origin: manager.owner().map(|owner| origin_of(&owner.origin)), next, button }
    }
}

#[post("/owner-token")]
async fn use_token(
    context: PageContext,
    sessions: Data<OwnerSessions>,
    fields: Fields,
) -> PageResult {
    let session = sessions.open(fields.one("token")).await?;
    let next = on_this_site(fields.one("next")).unwrap_or("/manage");
    Ok(redirect(next).cookie(cookie(&context.settings, OWNER_COOKIE, session)).finish())
}

#[post("/owner-token/forget")]
async fn forget_token(context: PageContext, fields: Fields) -> PageResult {
    leave(&context, redirect(on_this_site(fields.one("_page")).unwrap_or("/manage"))).await
}

/// Finishes an answer after which the browser holds no owner token, and no key to earlier answers.
pub async fn leave(context: &PageContext, mut answer: HttpResponseBuilder) -> PageResult {
    if let Some(session) = context.request.cookie(OWNER_COOKIE) {
        service::<OwnerSessions>(&context.request).close(session.value()).await?;
    }
    for name in [OWNER_COOKIE, BROWSER_COOKIE] {
        answer.cookie(removal(&context.settings, name));
    }
    Ok(answer.finish())
}
