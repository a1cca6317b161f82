//! Reading the arguments that callers type: text, ids, cursors and addresses.

use std::str::FromStr;

use url::Url;

use super::{Error, Result};
use crate::fetch::{Fetcher, Method, Request};
use crate::judge::Address;
use crate::model::Reach;

/// Returns typed text without the control characters that neither logs nor PostgreSQL take.
pub(super) fn typed_text(what: &str, text: &str, max_characters: usize) -> Result<String> {
    if text.chars().count() > max_characters {
        return Err(Error::Invalid(format!(
            "`{what}` is longer than the limit of {max_characters} characters."
        )));
    }
    Ok(text.trim().chars().filter(|&c| c == '\n' || !c.is_control()).collect())
}

/// Keeps text that no id could be, such as NUL, away from the database.
pub(super) fn plausible_id(id: &str) -> Result<&str> {
    let is_plausible =
        id.len() <= 64 && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-');
    if is_plausible { Ok(id) } else { Err(Error::NotFound) }
}

/// Turns the store's word that there was nothing to change into an error.
pub(super) fn require_found(was_there: bool) -> Result<()> {
    if was_there { Ok(()) } else { Err(Error::NotFound) }
}

/// Returns the position that a list's cursor stands for, or none for the first page.
pub(super) fn cursor_position<T: FromStr>(cursor: Option<&str>) -> Result<Option<T>> {
    let invalid = |_| Error::Invalid("`cursor` must be a `nextCursor` from this list.".to_owned());
    cursor.filter(|cursor| !cursor.is_empty()).map(str::parse).transpose().map_err(invalid)
}

/// Returns the number that a feed's cursor stands for in this catalog, or 0 for the start.
pub(super) fn feed_position(catalog_id: &str, cursor: Option<&str>) -> Result<i64> {
    let Some(cursor) = cursor.filter(|cursor| !cursor.is_empty()) else { return Ok(0) };
    let parts =
        cursor.split_once('-').and_then(|(catalog, number)| Some((catalog, number.parse().ok()?)));
    match parts {
        Some((catalog, number)) if catalog == catalog_id => Ok(number),
        Some(_) => Err(Error::Gone(
            "This cursor is from another catalog, or from before a restore. Start again with none."
                .to_owned(),
        )),
        None => Err(Error::Invalid("`cursor` must be a `nextCursor` from this feed.".to_owned())),
    }
}

/// Reads an address where a bad one is a wrong argument, and not a report on a card.
pub(super) fn address_argument(typed: &str) -> Result<Address> {
    Address::parse(typed).map_err(|report| Error::Invalid(Error::Unlistable(report).to_string()))
}

/// Returns the URL that was typed. Where its scheme is a guess that could be either, the host decides.
pub(super) async fn url_argument(fetcher: &Fetcher, typed: &str, reach: Reach) -> Result<Url> {
    let address = address_argument(typed)?;
    let [secure, plain] = &address.schemes(fetcher.policy())[..] else { return Ok(address.url) };
    let ask = |url: &Url| fetcher.send(Request::new(Method::HEAD, url.clone(), reach, 0));
    let is_plain = ask(secure).await.is_err() && ask(plain).await.is_ok();
    Ok(if is_plain { plain.clone() } else { address.url })
}
