//! What every request passes before its handler: identity, rate, privacy, CSRF, the budget of its
//! body, and its caller's fair share.

use actix_web::body::{BodySize, BoxBody, MessageBody};
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::http::Method;
use actix_web::http::header::{HeaderMap, HeaderName, HeaderValue};
use actix_web::middleware::Next;
use actix_web::{HttpMessage, HttpRequest};

use super::budget::read_body;
use super::capacity::{Capacity, Party};
use super::interface::is_for_programs;
use super::principal::{address_of, credential_of, is_cross_site_action};
use super::protocols::METADATA_PATHS;
use super::refusal::refuse;
use super::services::service;
use super::transport::Connection;
use crate::model::{Principal, Share};
use crate::registry::{Access, Allowance, Error, Result, SIGN_IN_CALLBACK, Settings};

/// An answer of up to this size takes nothing from the pool of answers. Its connection bounds it.
const SMALL_ANSWER_BYTES: u64 = 32 << 10;
/// The least that a larger answer counts as, which is what its compressor holds.
const MIN_ANSWER_CHARGE: usize = 256 << 10;
/// The most that an answer counts as, so that one of any size can be had by itself.
const MAX_ANSWER_CHARGE: usize = 32 << 20;

/// Runs the handler of a request that is let in, and answers any other with a refusal.
pub async fn admit(
    mut request: ServiceRequest,
    next: Next<impl MessageBody + 'static>,
) -> actix_web::Result<ServiceResponse<BoxBody>> {
    let capacity = service::<Capacity>(request.request());
    let Admission { party, allowance, shares } = match let_in(&mut request, &capacity).await {
        Ok(admission) => admission,
        Err(error) => {
            let refusal = refuse(request.request(), &error);
            return Ok(request.into_response(refusal));
        }
    };
    let _turn = match party {
        Party::Address(address) if request.method().is_safe() && !is_open(request.request()) => {
            Some(capacity.turn_to_read(address).await)
        }
        _ => None,
    };
    let mut response = next.call(request).await?.map_into_boxed_body();
    drop(shares);
    if let Err(error) = pay_for_answer(&response, &capacity, &party) {
        let refusal = refuse(response.request(), &error);
        response = response.into_response(refusal);
    }
    if let Some(allowance) = allowance {
        show_allowance(allowance, response.headers_mut());
    }
    Ok(response)
}

struct Admission {
    party: Party,
    allowance: Option<Allowance>,
    /// What the request holds while its handler runs.
    shares: Vec<Share<Party>>,
}

async fn let_in(request: &mut ServiceRequest, capacity: &Capacity) -> Result<Admission> {
    let is_open = is_open(request.request());
    let (principal, allowance) = if is_open {
        (Principal::anonymous(address_of(request.request())), None)
    } else {
        check_caller(request.request()).await?
    };
    let party = Party::of(&principal, is_sign_in(request.request()));
    let mut shares = read_body(request, capacity, &party).await?;
    if !is_open {
        shares.push(capacity.requests.acquire(&party, 1)?);
        Connection::of(request.request()).mark_busy();
    }
    Ok(Admission { party, allowance, shares })
}

/// These routes show nothing of the listings, and answer anyone, even under overload.
fn is_open(request: &HttpRequest) -> bool {
    let path = request.path();
    matches!(path, "/healthz" | "/readyz")
        || path.starts_with("/static/")
        || (METADATA_PATHS.contains(&path)
            && !service::<Settings>(request).sso.mcp_issuers().is_empty())
}

fn is_sign_in(request: &HttpRequest) -> bool {
    match request.path() {
        "/sign-in/provider" | SIGN_IN_CALLBACK => {
            service::<Settings>(request).sso.sign_in.is_some()
        }
        path => path == "/sign-in",
    }
}

async fn check_caller(request: &HttpRequest) -> Result<(Principal, Option<Allowance>)> {
    let (access, settings) = (service::<Access>(request), service::<Settings>(request));
    let credential = credential_of(request).await;
    // A wrong token counts as an anonymous request.
    let principal = Principal {
        address: address_of(request),
        credentials: credential.iter().flatten().cloned().collect(),
    };
    let allowance = access.check_rate_limit(&principal)?;
    credential?;
    request.extensions_mut().insert(principal.clone());
    // The pages refuse a form themselves, in order to keep what was typed until after signing in.
    let is_form = request.method() == Method::POST
        && request.content_type() == "application/x-www-form-urlencoded"
        && !is_for_programs(request);
    if !is_sign_in(request) && !is_form {
        settings.permissions().require_reader(&principal)?;
    }
    if !is_for_programs(request) && is_cross_site_action(request) {
        return Err(Error::Forbidden("This form was sent from another site.".to_owned()));
    }
    Ok((principal, allowance))
}

/// Counts a large answer against its caller until the last byte is sent.
fn pay_for_answer(response: &ServiceResponse, capacity: &Capacity, party: &Party) -> Result<()> {
    if let BodySize::Sized(bytes) = response.response().body().size()
        && bytes > SMALL_ANSWER_BYTES
    {
        let charge = (bytes as usize).clamp(MIN_ANSWER_CHARGE, MAX_ANSWER_CHARGE);
        Connection::of(response.request())
            .hold_until_sent(capacity.answers.acquire(party, charge)?);
    }
    Ok(())
}

fn show_allowance(Allowance { per_minute, remaining }: Allowance, headers: &mut HeaderMap) {
    let reset = ((per_minute - remaining) as u64 * 60).div_ceil(per_minute.into());
    for (name, value) in [
        ("ratelimit-limit", per_minute.into()),
        ("ratelimit-remaining", remaining.into()),
        ("ratelimit-reset", reset),
    ] {
        headers.insert(HeaderName::from_static(name), HeaderValue::from(value));
    }
}
