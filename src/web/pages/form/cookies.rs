//! The cookies that forms need. Each lasts until the browser closes.

use actix_web::cookie::{Cookie, SameSite};

use crate::registry::Settings;

/// Holds the random key to the answers to this browser's forms.
pub const BROWSER_COOKIE: &str = "agentdex_forms";
/// Holds the session that stands for an owner token.
pub const OWNER_COOKIE: &str = "agentdex_owner";

/// Returns a cookie that scripts cannot read, and other sites' forms do not carry.
pub fn cookie(settings: &Settings, name: &'static str, value: String) -> Cookie<'static> {
    Cookie::build(name, value)
        .path("/")
        .http_only(true)
        .same_site(SameSite::Lax)
        .secure(settings.public_url.scheme() == "https")
        .finish()
}

/// Returns the cookie that makes a browser drop one of this name.
pub fn removal(settings: &Settings, name: &'static str) -> Cookie<'static> {
    let mut removal = cookie(settings, name, String::new());
    removal.make_removal();
    removal
}
