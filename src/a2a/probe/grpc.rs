//! Putting a probe's question to a gRPC interface. The request is so small that it is written by hand.

use std::time::Duration;

use percent_encoding::percent_decode_str;
use url::Url;

use super::reply::{MAX_ANSWER_BYTES, Question, Reply};
use crate::a2a::{Binding, FaultKind, Generation, new_id};
use crate::fetch::{FetchError, Fetcher, Method, Request};
use crate::model::{Interface, Reach};

/// Asks one question. An address with no scheme may be served with TLS or without.
pub(super) async fn ask(
    fetcher: &Fetcher,
    interface: &Interface,
    question: Question,
    reach: Reach,
    timeout: Duration,
) -> Result<Reply, FetchError> {
    let call = |url| call(fetcher, request(url, interface, question, reach, timeout));
    match call(interface.http_url().ok_or(FetchError::Scheme)?).await {
        Err(error @ (FetchError::Tls(_) | FetchError::Connection(_) | FetchError::Garbled))
            if !interface.url.contains("://") =>
        {
            let plain = Url::parse(&format!("http://{}", interface.url));
            call(plain.map_err(|_| FetchError::Scheme)?).await.map_err(|second| match error {
                FetchError::Tls(why) if why.contains("corrupt message") => second,
                first => first,
            })
        }
        outcome => outcome,
    }
}

fn request(
    mut url: Url,
    interface: &Interface,
    question: Question,
    reach: Reach,
    timeout: Duration,
) -> Request {
    let is_current = Generation::of(&interface.protocol_version) == Generation::V1;
    let (method, message) = match question {
        Question::MissingTask if is_current => {
            let tenant = interface.tenant.as_deref().unwrap_or_default();
            ("GetTask", [text_field(1, tenant), text_field(2, &new_id())].concat())
        }
        Question::MissingTask => ("GetTask", text_field(1, &format!("tasks/{}", new_id()))),
        // An empty message would be a valid one. This is no protobuf at all.
        Question::InvalidSend => ("SendMessage", vec![0xff]),
    };
    let package = if is_current { "lf.a2a.v1" } else { "a2a.v1" };
    url.set_path(&format!("/{package}.A2AService/{method}"));
    url.set_query(None);
    let body = [&[0][..], &(message.len() as u32).to_be_bytes(), &message].concat();
    let request = Request::new(Method::POST, url, reach, MAX_ANSWER_BYTES)
        .header("content-type", "application/grpc")
        .header("te", "trailers");
    let request = if is_current { request.header("a2a-version", "1.0") } else { request };
    Request { body: Some(body), timeout, is_http2: true, ..request }
}

/// Encodes a protobuf string field.
fn text_field(number: u8, text: &str) -> Vec<u8> {
    let (mut field, mut length) = (vec![number << 3 | 2], text.len());
    while length >= 0x80 {
        field.push(length as u8 | 0x80);
        length >>= 7;
    }
    field.push(length as u8);
    field.extend(text.as_bytes());
    field
}

async fn call(fetcher: &Fetcher, request: Request) -> Result<Reply, FetchError> {
    let mut answer = fetcher.send(request).await?;
    let (status, latency) = (answer.status(), answer.elapsed());
    let body = answer.body().await?;
    // An error with no message before it comes in the head.
    let field = |name: &str| answer.header(name).or_else(|| answer.trailer(name));
    let reply = match field("grpc-status").and_then(|code| code.parse().ok()) {
        Some(code) => {
            let message = percent_decode_str(field("grpc-message").unwrap_or_default());
            reply_of(code, &message.decode_utf8_lossy())
        }
        None => Reply::read(Binding::JsonRpc, status, |name| field(name).is_some(), &body, ""),
    };
    Ok(Reply { latency, ..reply })
}

/// Reads a status by its code in `google.rpc.Code`.
fn reply_of(code: u8, message: &str) -> Reply {
    let (status, kind) = match code {
        0 => (200, None),
        3 => (200, Some(FaultKind::InvalidParams)),
        // DEADLINE_EXCEEDED and UNAVAILABLE, which a proxy gives for a server that is away.
        4 | 14 => (503, None),
        5 => (200, Some(FaultKind::TaskNotFound)),
        7 | 16 => (401, None),
        8 => (429, None),
        9 if message.contains("version") => (200, Some(FaultKind::VersionNotSupported)),
        9 => (200, Some(FaultKind::UnsupportedOperation)),
        12 => (200, Some(FaultKind::MethodNotFound)),
        _ => (200, Some(FaultKind::InternalError)),
    };
    Reply {
        status,
        grpc_status: Some(code),
        fault: kind.map(|kind| kind.with(message).clarified()),
        gave_task: code == 0,
        ..Reply::default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_text_has_a_length_of_two_bytes() {
        assert_eq!(text_field(2, "ab"), b"\x12\x02ab");
        assert_eq!(text_field(1, &"x".repeat(300))[..3], [0x0a, 0xac, 0x02]);
    }
}
