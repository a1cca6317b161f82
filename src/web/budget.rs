//! The budget of a request's body: bytes, time, JSON values, depth and form fields.
//!
//! The gate reads every body through here before it is routed, so no route is outside the budget.

use std::time::Duration;

use actix_web::HttpMessage;
use actix_web::dev::{Payload, ServiceRequest};
use actix_web::http::header;
use bytes::Bytes;
use futures_util::StreamExt;

use super::capacity::{Capacity, Party};
use super::interface::is_for_programs;
use super::transport::{BodyLength, Connection};
use crate::model::format::{JsonExcess, JsonLimits};
use crate::model::search::MAX_QUERY_BYTES;
use crate::model::{MAX_CARD_BYTES, Share, without_bom};
use crate::registry::{Error, Result};

/// Room for the longest query, even with every character escaped.
const MAX_BODY_BYTES: usize = 8 * MAX_QUERY_BYTES;
/// The largest body on a route that takes a card, which escaping can make several times its size.
pub const MAX_CARD_BODY_BYTES: usize = 4 * MAX_CARD_BYTES;
/// The routes that take a pasted card.
const CARD_ROUTES: [&str; 3] = ["/api/v1/check", "/mcp", "/publish"];
/// A body of up to this size takes nothing from the pool of bodies, so a full pool stops no search.
const SMALL_BODY_BYTES: usize = 8 << 10;
const MAX_FORM_FIELDS: usize = 1000;
const READ_TIMEOUT: Duration = Duration::from_secs(15);

/// Reads the request's body within the budget, and puts it back for the handler. The shares that
/// it returns pay for the body's memory, and are to be held until the handler ends.
pub async fn read_body(
    request: &mut ServiceRequest,
    capacity: &Capacity,
    party: &Party,
) -> Result<Vec<Share<Party>>> {
    let Some(length) = BodyLength::of(request.headers()) else {
        request.set_payload(Payload::None);
        return Ok(Vec::new());
    };
    let takes_card = CARD_ROUTES.contains(&request.match_info().as_str());
    let max_bytes = if takes_card { MAX_CARD_BODY_BYTES } else { MAX_BODY_BYTES };
    let most_expected = match length {
        BodyLength::Exactly(bytes) if bytes > max_bytes => return Err(too_large(max_bytes)),
        BodyLength::Exactly(bytes) => bytes,
        BodyLength::Chunked => max_bytes,
    };
    if request
        .headers()
        .get_all(header::CONTENT_ENCODING)
        .any(|coding| !coding.as_bytes().eq_ignore_ascii_case(b"identity"))
    {
        let advice = "The body is compressed. Send it with no Content-Encoding.";
        return Err(Error::Invalid(advice.to_owned()));
    }

    let _upload = capacity.uploads.acquire(party, 1)?;
    let connection = Connection::of(request.request());
    connection.start_body(length, max_bytes);
    let reading = collect(request.take_payload(), most_expected, capacity, party);
    let (body, shares) = match tokio::time::timeout(READ_TIMEOUT, reading).await {
        Ok(Err(_)) if connection.has_excess_framing() => {
            let advice = "The body's chunks are past the limit on framing. Send larger chunks, or a Content-Length.";
            return Err(Error::TooLarge(advice.to_owned()));
        }
        Ok(outcome) => outcome?,
        Err(_) => {
            let seconds = READ_TIMEOUT.as_secs();
            return Err(Error::Invalid(format!(
                "The body did not arrive within the limit of {seconds} s."
            )));
        }
    };
    connection.end_body();
    check_shape(&body, is_for_programs(request.request()))?;
    request.set_payload(body.into());
    Ok(shares)
}

/// Memory is paid for as the bytes come, so announcing a large body holds none.
async fn collect(
    mut payload: Payload,
    max_bytes: usize,
    capacity: &Capacity,
    party: &Party,
) -> Result<(Bytes, Vec<Share<Party>>)> {
    let (mut body, mut shares, mut paid_for) = (Vec::new(), Vec::new(), SMALL_BODY_BYTES);
    while let Some(chunk) = payload.next().await {
        let chunk = chunk
            .map_err(|error| Error::Invalid(format!("The body could not be read: {error}.")))?;
        let needed = body.len() + chunk.len();
        if needed > max_bytes {
            return Err(too_large(max_bytes));
        }
        if needed > paid_for {
            let room = needed.next_power_of_two().min(max_bytes);
            shares.push(capacity.bodies.acquire(party, room - paid_for)?);
            body.reserve_exact(room - body.len());
            paid_for = room;
        }
        body.extend_from_slice(&chunk);
    }
    Ok((body.into(), shares))
}

/// Goes by the bytes and not by the content type, which the handlers ignore.
fn check_shape(body: &[u8], is_for_programs: bool) -> Result<()> {
    if is_for_programs || matches!(without_bom(body).trim_ascii_start(), [b'[' | b'{', ..]) {
        JsonLimits::MESSAGE.check(body).map_err(|excess| {
            let message = format!("The body is refused: {excess}.");
            match excess {
                JsonExcess::Values(_) => Error::TooLarge(message),
                JsonExcess::Depth(_) => Error::Invalid(message),
            }
        })?;
    }
    if !is_for_programs && body.split(|&byte| byte == b'&').nth(MAX_FORM_FIELDS).is_some() {
        return Err(Error::TooLarge(format!(
            "The form has more fields than the limit of {MAX_FORM_FIELDS}."
        )));
    }
    Ok(())
}

fn too_large(max_bytes: usize) -> Error {
    Error::TooLarge(format!("The body is larger than the limit of {} KiB.", max_bytes / 1024))
}
