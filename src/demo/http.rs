//! What a demo agent serves: its card, its keys, an ownership proof and its A2A endpoints.

use std::collections::HashMap;
use std::convert::Infallible;

use actix_web::http::{Method, StatusCode};
use actix_web::{HttpRequest, HttpResponse, web};
use bytes::Bytes;
use futures_util::stream::{self, Stream, StreamExt};
use serde_json::Value;

use super::agent::DemoAgent;
use super::tasks::SendOutcome;
use crate::a2a::{Call, Exchange, Fault, FaultKind, Generation, TaskEvent};
use crate::model::KEY_SET_PATH;

const PROOF_PATH: &str = "/.well-known/agentdex-proof.txt";

/// The demo agents, each under the port that it listens on.
pub(super) type AgentsByPort = HashMap<u16, DemoAgent>;

/// Answers a request as the agent on whose port it came.
pub(super) async fn answer(
    request: HttpRequest,
    agents: web::Data<AgentsByPort>,
    body: Bytes,
) -> HttpResponse {
    let agent = &agents[&request.app_config().local_addr().port()];
    let path = percent_encoding::percent_decode_str(request.path()).decode_utf8_lossy();
    let header = |name| request.headers().get(name).and_then(|value| value.to_str().ok());
    let (exchange, call) = match (&*path, path.strip_prefix("/rest")) {
        (path, _) if path == agent.card_path => return HttpResponse::Ok().json(&agent.card),
        (KEY_SET_PATH, _) if agent.key_set.is_some() => {
            return HttpResponse::Ok().json(&agent.key_set);
        }
        (PROOF_PATH, _) => return proof(agent, request.method(), body),
        _ if agent.speaks.is_empty() => return not_found(),
        ("/a2a", _) => Exchange::json_rpc(&body, header("a2a-version"), &agent.speaks),
        (_, Some(path)) => Exchange::rest(path, &body, &agent.speaks),
        _ => return not_found(),
    };
    if agent.api_key.is_some() && agent.api_key.as_deref() != header("x-api-key") {
        return HttpResponse::Unauthorized().body("Send the API key in X-API-Key.");
    }
    serve(agent, &exchange, call).await.unwrap_or_else(|fault| {
        let (status, body) = exchange.fault(&fault);
        HttpResponse::build(StatusCode::from_u16(status).unwrap_or_default()).json(body)
    })
}

fn not_found() -> HttpResponse {
    HttpResponse::NotFound().content_type("text/html").body("<h1>Not Found</h1>")
}

fn proof(agent: &DemoAgent, method: &Method, body: Bytes) -> HttpResponse {
    let Some(mut proof) = agent.proof.as_ref().map(|proof| proof.lock()) else {
        return not_found();
    };
    if method == Method::PUT {
        *proof = Some(body);
        return HttpResponse::NoContent().finish();
    }
    proof
        .clone()
        .map_or_else(not_found, |text| HttpResponse::Ok().content_type("text/plain").body(text))
}

async fn serve(
    agent: &DemoAgent,
    exchange: &Exchange,
    call: Result<Call, Fault>,
) -> Result<HttpResponse, Fault> {
    let receive =
        |message| agent.tasks.receive(message, exchange.dialect.generation == Generation::V0_1);
    let body = match call? {
        Call::GetTask(id) => exchange.task(&agent.tasks.get(&id)?),
        Call::CancelTask(id) => exchange.task(&agent.tasks.cancel(&id)?),
        // Callers are anonymous, so no task is theirs to list.
        Call::ListTasks => exchange.no_tasks(),
        Call::Send { message, wait } => whole_answer(exchange, receive(message)?, wait).await,
        Call::Stream(message) if agent.streams() => {
            let events = streamed_answer(exchange.clone(), receive(message)?);
            let events =
                events.map(|event| Ok::<_, Infallible>(format!("data: {event}\n\n").into()));
            return Ok(HttpResponse::Ok().content_type("text/event-stream").streaming(events));
        }
        Call::Stream(_) => {
            return Err(FaultKind::UnsupportedOperation.with("This agent does not stream."));
        }
    };
    Ok(HttpResponse::Ok().json(body))
}

async fn whole_answer(exchange: &Exchange, outcome: SendOutcome, wait: bool) -> Value {
    match outcome {
        SendOutcome::Answered(message) => exchange.message(message),
        SendOutcome::Started(mut task, updates) => {
            if wait {
                let events: Vec<TaskEvent> = updates.into_stream().collect().await;
                events.into_iter().for_each(|event| task.apply(event));
            }
            exchange.started(&task)
        }
    }
}

fn streamed_answer(exchange: Exchange, outcome: SendOutcome) -> impl Stream<Item = Value> {
    match outcome {
        SendOutcome::Answered(message) => stream::iter([exchange.message(message)]).left_stream(),
        SendOutcome::Started(task, updates) => {
            let first = exchange.started(&task);
            let updates =
                updates.into_stream().map(move |event| exchange.event(&task.message, &event));
            stream::iter([first]).chain(updates).right_stream()
        }
    }
}
