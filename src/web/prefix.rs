//! Serving under the path of the public URL, as in `https://portal.example/registry`.
//!
//! Handlers, templates and the other middleware know nothing of this prefix. They route and link
//! from `/`, and this layer takes the prefix off each request and puts it on each answer.

use std::sync::LazyLock;

use actix_web::body::{BodySize, BoxBody, MessageBody};
use actix_web::cookie::Cookie;
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::http::Uri;
use actix_web::http::header::{self, HeaderMap, HeaderValue};
use actix_web::middleware::Next;
use regex::{Captures, Regex};

use super::services::service;
use crate::registry::Settings;

/// Returns the path of the public URL with no final slash, which is empty at the root of a host.
pub fn prefix_of(settings: &Settings) -> &str {
    settings.public_url.path().trim_end_matches('/')
}

/// Takes the prefix off a request that has it, and adds it to the paths in the answer: in
/// `Location` and `Link`, in cookies, and in the attributes of a page.
pub async fn translate(
    mut request: ServiceRequest,
    next: Next<BoxBody>,
) -> actix_web::Result<ServiceResponse<BoxBody>> {
    let settings = service::<Settings>(request.request());
    let prefix = prefix_of(&settings);
    if prefix.is_empty() {
        return next.call(request).await;
    }
    if let Some(uri) = without_prefix(&request, prefix) {
        request.match_info_mut().get_mut().update(&uri);
        request.head_mut().uri = uri;
    }
    Ok(next.call(request).await?.map_body(|head, body| {
        prefix_headers(head.headers_mut(), prefix);
        let media_type = head.headers().get(header::CONTENT_TYPE).map(HeaderValue::as_bytes);
        let is_page = media_type.is_some_and(|media_type| media_type.starts_with(b"text/html"));
        if !is_page || body.size() == BodySize::None {
            return body;
        }
        match body.try_into_bytes() {
            Ok(page) => prefix_links(&String::from_utf8_lossy(&page), prefix).boxed(),
            Err(stream) => stream,
        }
    }))
}

/// Returns the request's target without the prefix, or nothing if a proxy has already removed it.
fn without_prefix(request: &ServiceRequest, prefix: &str) -> Option<Uri> {
    let path = match request.path().strip_prefix(prefix)? {
        "" => "/",
        rest if rest.starts_with('/') => rest,
        _ => return None,
    };
    // Under the prefix `/agents`, a proxy that removes it still sends `/agents/{id}`.
    let routes = request.resource_map();
    if routes.has_resource(request.path()) && !routes.has_resource(path) {
        return None;
    }
    let query = request.uri().query().map(|query| format!("?{query}")).unwrap_or_default();
    format!("{path}{query}").parse().ok()
}

fn prefix_headers(headers: &mut HeaderMap, prefix: &str) {
    for name in [header::LOCATION, header::LINK, header::SET_COOKIE] {
        for value in headers.remove(&name) {
            let changed = value.to_str().ok().and_then(|text| match name.as_str() {
                "location" => is_from_root(text).then(|| format!("{prefix}{text}")),
                "link" => Some(text.replace("</", &format!("<{prefix}/"))),
                _ => prefix_cookie(text, prefix),
            });
            let changed = changed.and_then(|text| HeaderValue::try_from(text).ok());
            headers.append(name.clone(), changed.unwrap_or(value));
        }
    }
}

/// The path gets no final slash, so that the cookie is also sent to the prefix itself.
fn prefix_cookie(text: &str, prefix: &str) -> Option<String> {
    let mut cookie = Cookie::parse(text).ok()?;
    cookie.set_path(format!("{prefix}{}", cookie.path()?.trim_end_matches('/')));
    Some(cookie.to_string())
}

/// Templates escape `<`, `>` and `"` in all text that they are given, so only real tags match.
fn prefix_links(page: &str, prefix: &str) -> String {
    static TAG: LazyLock<Regex> = LazyLock::new(|| Regex::new("<[a-z][^<>]*>").expect("valid"));
    static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(\s(?:href|src|action|formaction|data-api)=")([^"]*)"#).expect("valid")
    });
    let prefix_address = |found: &Captures| {
        let added = if is_from_root(&found[2]) { prefix } else { "" };
        format!("{}{added}{}", &found[1], &found[2])
    };
    let prefix_tag = |tag: &Captures| ADDRESS.replace_all(&tag[0], prefix_address).into_owned();
    TAG.replace_all(page, prefix_tag).into_owned()
}

fn is_from_root(address: &str) -> bool {
    address.starts_with('/') && !address.starts_with("//")
}

#[cfg(test)]
mod tests {
    use super::prefix_links;

    #[test]
    fn only_this_sites_addresses_in_real_tags_change() {
        let kept = r##"<a href="//a.example/">x href="/y"</a><a href="#z"><input value="/next">"##;
        assert_eq!(prefix_links(kept, "/p"), kept);
        assert_eq!(
            prefix_links("<form\n action=\"/\" data-api=\"/api\">", "/p"),
            "<form\n action=\"/p/\" data-api=\"/p/api\">"
        );
    }
}
