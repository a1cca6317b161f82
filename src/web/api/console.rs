//! "Try it": sending a message to a listed agent, and following its task.

use std::convert::Infallible;

use actix_web::http::header::ContentEncoding;
use actix_web::web::{self, Bytes, Data, Path};
use actix_web::{HttpResponse, post};
use futures_util::StreamExt;
use serde_json::json;
use utoipa_actix_web::service_config::ServiceConfig;

use crate::model::Principal;
use crate::registry::console::{ConsoleMessage, ConsoleTask, Task, TaskEvent};
use crate::registry::{Result, console::Console};
use crate::web::input::Json;

/// Registers the routes that call an agent.
pub fn routes(config: &mut ServiceConfig) {
    config.service(send_message).service(get_task).service(cancel_task);
}

/// Send a message to an agent
///
/// The registry calls the listing's own endpoint, in whichever version and binding that speaks. The
/// answer has one event a line, and ends when the task does or waits for input. A failure before
/// the first event is a 422; a later one is a last line `{"type": "error", "message"}`.
#[utoipa::path(tag = "console", request_body = ConsoleMessage, responses(
    (status = 200, description = "The agent's events.", body = TaskEvent, content_type = "application/x-ndjson"),
))]
#[post("/api/v1/agents/{id}/messages")]
async fn send_message(
    console: Data<Console>,
    principal: Principal,
    id: Path<String>,
    Json(message): Json<ConsoleMessage>,
) -> Result<HttpResponse> {
    let lines = console.stream_message(&principal, &id, message).await?.map(|event| {
        let line = match event {
            Ok(event) => json!(event),
            Err(error) => json!({"type": "error", "message": error.to_string()}),
        };
        Ok::<_, Infallible>(Bytes::from(format!("{line}\n")))
    });
    // A compressor or a buffering proxy would hold events back.
    Ok(HttpResponse::Ok()
        .content_type("application/x-ndjson")
        .insert_header(ContentEncoding::Identity)
        .insert_header(("x-accel-buffering", "no"))
        .streaming(lines))
}

/// Get a task from an agent
///
/// A POST, so that the credential stays out of the URL.
#[utoipa::path(tag = "console", request_body = ConsoleTask, responses(
    (status = 200, description = "The task as it stands.", body = Task),
))]
#[post("/api/v1/agents/{id}/tasks/get")]
async fn get_task(
    console: Data<Console>,
    principal: Principal,
    id: Path<String>,
    Json(task): Json<ConsoleTask>,
) -> Result<web::Json<Task>> {
    console.get_task(&principal, &id, task).await.map(web::Json)
}

/// Cancel a task at an agent
#[utoipa::path(tag = "console", request_body = ConsoleTask, responses(
    (status = 200, description = "The task as it stands afterwards.", body = Task),
))]
#[post("/api/v1/agents/{id}/tasks/cancel")]
async fn cancel_task(
    console: Data<Console>,
    principal: Principal,
    id: Path<String>,
    Json(task): Json<ConsoleTask>,
) -> Result<web::Json<Task>> {
    console.cancel_task(&principal, &id, task).await.map(web::Json)
}
