//! The registry as an A2A agent that says who can do a task, and the cards for SDK resolvers.

use actix_web::http::StatusCode;
use actix_web::http::header::{self, ContentType};
use actix_web::web::{self, Data, Path, ServiceConfig};
use actix_web::{HttpMessage, HttpRequest, HttpResponse, HttpResponseBuilder};
use serde::Serialize;
use serde_json::{Map, json};

use super::UNTRUSTED_NOTICE;
use crate::a2a::{Call, Exchange, Fault, FaultKind, Generation, Message, Part, new_id};
use crate::model::search::{Candidate, RouteRequest};
use crate::model::{KEY_SET_PATH, Principal, WELL_KNOWN_PATHS};
use crate::registry::search::Search;
use crate::registry::{Error, Identity, Listings, Rechecks, Result};
use crate::web::input::Body;

const SPOKEN: [Generation; 2] = [Generation::V1, Generation::V0_3];
const VERSION_HEADER: &str = "a2a-version";

pub(super) fn routes(config: &mut ServiceConfig) {
    let listing_paths = WELL_KNOWN_PATHS.map(|path| format!("/api/v1/agents/{{id}}{path}"));
    config
        .service(web::resource(WELL_KNOWN_PATHS).get(own_card))
        .service(web::resource(KEY_SET_PATH).get(own_key_set))
        .service(web::resource(listing_paths).get(listing_card))
        .service(web::resource("/a2a").post(answer));
}

fn version(request: &HttpRequest) -> Option<&str> {
    let in_query =
        || request.query_string().split('&').find_map(|it| it.strip_prefix("A2A-Version="));
    request.headers().get(VERSION_HEADER).and_then(|value| value.to_str().ok()).or_else(in_query)
}

fn client_generation(request: &HttpRequest) -> Generation {
    Generation::of(version(request).unwrap_or_default())
}

fn card_response() -> HttpResponseBuilder {
    let mut response = HttpResponse::Ok();
    response.insert_header(ContentType::json()).append_header((header::VARY, VERSION_HEADER));
    response
}

async fn own_card(identity: Data<Identity>, request: HttpRequest) -> HttpResponse {
    let mut response = card_response();
    let modified = header::HttpDate::from(identity.made_at);
    // A2A 1.0, section 8.6.1.
    response.insert_header((header::CACHE_CONTROL, "max-age=300"));
    response.insert_header(header::LastModified(modified));
    // An entity tag outranks the date, and is compared where it is made.
    let since = request.get_header::<header::IfModifiedSince>();
    let since = since.filter(|_| !request.headers().contains_key(header::IF_NONE_MATCH));
    if since.is_some_and(|since| since.0.to_string() == modified.to_string()) {
        return response.status(StatusCode::NOT_MODIFIED).finish();
    }
    response.body(identity.card(client_generation(&request)))
}

async fn own_key_set(identity: Data<Identity>) -> HttpResponse {
    HttpResponse::Ok().insert_header(ContentType::json()).body(identity.key_set())
}

async fn listing_card(
    listings: Data<Listings>,
    principal: Principal,
    id: Path<String>,
    request: HttpRequest,
) -> Result<HttpResponse> {
    Ok(card_response()
        .json(listings.card_for_sdk(&principal, &id, client_generation(&request)).await?))
}

/// The protocol's errors go in its envelope; a refusal of the caller stays an HTTP error.
async fn answer(
    search: Data<Search>,
    rechecks: Data<Rechecks>,
    principal: Principal,
    request: HttpRequest,
    Body(body): Body,
) -> Result<HttpResponse> {
    let (exchange, call) = Exchange::json_rpc(&body, version(&request), &SPOKEN);
    let outcome = match call {
        Ok(Call::Send { message, .. }) if message.task_id.is_none() => {
            reply_to(&search, &rechecks, &principal, message)
                .await?
                .map(|reply| exchange.message(reply))
        }
        Ok(Call::Send { .. } | Call::GetTask(_) | Call::CancelTask(_)) => {
            Err(FaultKind::TaskNotFound
                .with("Task not found: this agent answers at once, and keeps none."))
        }
        Ok(Call::Stream(_)) => {
            Err(FaultKind::UnsupportedOperation.with("This agent does not stream."))
        }
        Ok(Call::ListTasks) => Ok(exchange.no_tasks()),
        Err(fault) => Err(fault),
    };
    Ok(HttpResponse::Ok().json(outcome.unwrap_or_else(|fault| exchange.fault(&fault).1)))
}

async fn reply_to(
    search: &Search,
    rechecks: &Rechecks,
    principal: &Principal,
    message: Message,
) -> Result<std::result::Result<Message, Fault>> {
    let parts = match (agent_to_recheck(&message), question_in(&message)) {
        (Some(id), _) => rechecks.recheck(principal, id).await.and_then(|answer| {
            parts_of(format!("The agent's health is {}.", answer.health.status), &answer)
        }),
        (None, Ok(question)) => {
            let answer = search.route(principal, &question).await;
            answer.and_then(|answer| parts_of(in_words(&answer.candidates), &answer))
        }
        (None, Err(fault)) => return Ok(Err(fault)),
    };
    let context_id = message.context_id.or_else(|| Some(new_id()));
    Ok(match parts {
        Err(Error::Invalid(why) | Error::TooLarge(why) | Error::Gone(why)) => {
            Err(FaultKind::InvalidParams.with(why))
        }
        Err(Error::NotFound) => Err(FaultKind::InvalidParams.with("No agent has this id.")),
        parts => Ok(Message { task_id: None, context_id, parts: parts? }),
    })
}

/// Returns an answer as one part for people and one for programs.
fn parts_of(words: String, answer: &impl Serialize) -> Result<Vec<Part>> {
    // By way of text, as `to_value` would widen a confidence of 0.987 to 0.98699998.
    let data = serde_json::to_string(answer).and_then(|text| serde_json::from_str(&text));
    Ok(vec![Part::text(words), Part::Data { data: data.map_err(anyhow::Error::from)? }])
}

/// Returns the id in a data part `{"recheck": id}`.
fn agent_to_recheck(message: &Message) -> Option<&str> {
    message.parts.iter().find_map(|part| match part {
        Part::Data { data } => data["recheck"].as_str(),
        _ => None,
    })
}

/// The text is the task. A data part may hold the members of a route request.
fn question_in(message: &Message) -> std::result::Result<RouteRequest, Fault> {
    let mut members = Map::from_iter([("task".to_owned(), message.text().into())]);
    for part in &message.parts {
        match part {
            Part::Text { .. } => {}
            Part::Data { data: serde_json::Value::Object(given) } => members.extend(given.clone()),
            _ => {
                let advice = "Send the task as text, or as a JSON object with the members of a route request.";
                return Err(FaultKind::ContentTypeNotSupported.with(advice));
            }
        }
    }
    // Protobuf clients hold every number as a float, and send 3 as 3.0.
    if let Some(limit) = members.get_mut("limit")
        && let Some(number) = limit.as_f64().filter(|number| number.fract() == 0.0)
    {
        *limit = json!(number as i64);
    }
    RouteRequest::try_from(members).map_err(|error| FaultKind::InvalidParams.with(error.0))
}

/// Names are quoted and escaped, so that none can pass for a line of the answer.
fn in_words(candidates: &[Candidate]) -> String {
    if candidates.is_empty() {
        return "No listed agent seems able to do that.".to_owned();
    }
    let lines = candidates.iter().zip(1..).map(|(candidate, rank)| {
        let Candidate { name, skill_name, card_url, confidence, .. } = candidate;
        let skill = skill_name.as_ref().map(|skill| format!(", skill {}", json!(skill)));
        let (name, skill) = (json!(name), skill.unwrap_or_default());
        let warning = if candidate.deprecation.is_some() { ", deprecated" } else { "" };
        format!("{rank}. {name}{skill} (confidence {confidence:.2}{warning}): {card_url}\n")
    });
    format!(
        "These agents can do it, the best first:\n{}{UNTRUSTED_NOTICE}",
        lines.collect::<String>()
    )
}
