//! What every request passes before its handler: overload, identity, rate, privacy and CSRF.

use actix_web::body::{BoxBody, MessageBody};
use actix_web::dev::{ServiceRequest, ServiceResponse};
use actix_web::http::header::{HeaderName, HeaderValue};
use actix_web::middleware::Next;
use actix_web::{HttpMessage, HttpRequest, web};
use tokio::sync::Semaphore;

use super::principal::{address_of, credential_of, is_cross_site_action};
use super::{is_for_programs, problem};
use crate::model::Principal;
use crate::registry::{Allowance, Error, Registry, Result};

/// Requests being handled. Beyond it a queue would only grow, so the answer is 503 at once.
static IN_FLIGHT: Semaphore = Semaphore::const_new(1024);

pub async fn admit(
    request: ServiceRequest,
    next: Next<impl MessageBody + 'static>,
) -> actix_web::Result<ServiceResponse<BoxBody>> {
    // These hold nothing of the catalog, and must answer even under overload.
    let path = request.path();
    if matches!(path, "/healthz" | "/readyz") || path.starts_with("/static/") {
        return Ok(next.call(request).await?.map_into_boxed_body());
    }
    let place = IN_FLIGHT.try_acquire();
    let admitted = match &place {
        Ok(_) => check(request.request()).await,
        Err(_) => {
            Err(Error::Unavailable("The registry is overloaded. Try again shortly.".to_owned()))
        }
    };
    let allowance = match admitted {
        Ok(allowance) => allowance,
        Err(error) => {
            let refusal = problem::refuse(request.request(), &error);
            return Ok(request.into_response(refusal));
        }
    };
    let mut response = next.call(request).await?.map_into_boxed_body();
    if let Some(Allowance { per_minute, remaining }) = allowance {
        let reset = ((per_minute - remaining) as u64 * 60).div_ceil(per_minute.into());
        for (name, value) in [
            ("ratelimit-limit", per_minute.into()),
            ("ratelimit-remaining", remaining.into()),
            ("ratelimit-reset", reset),
        ] {
            response.headers_mut().insert(HeaderName::from_static(name), HeaderValue::from(value));
        }
    }
    Ok(response)
}

async fn check(request: &HttpRequest) -> Result<Option<Allowance>> {
    let registry = request.app_data::<web::Data<Registry>>().expect("the registry is app data");
    let credential = credential_of(request, registry).await;
    // A wrong token counts as an anonymous request, so that guessing is slow.
    let principal = Principal {
        address: address_of(request),
        credentials: credential.iter().flatten().cloned().collect(),
    };
    let allowance = registry.access.check_rate_limit(&principal)?;
    credential?;
    request.extensions_mut().insert(principal.clone());
    if request.path() != "/sign-in" {
        registry.settings().permissions().require_reader(&principal)?;
    }
    if !is_for_programs(request) && is_cross_site_action(request, registry) {
        return Err(Error::Forbidden("This form was sent from another site.".to_owned()));
    }
    Ok(allowance)
}
