//! What one connection or one address can make a node read and hold.

use std::time::Duration;

use futures_util::future::{join_all, select_all};
use serde_json::json;
use tokio::io::AsyncWriteExt;

use super::wire::{Wire, assert_refused, head, with_body};
use crate::support::{ADMIN_TOKEN, CARD_PATH, Publisher, Reply, Response, TestApp, eventually};

const CHUNKED: &str = "transfer-encoding: chunked\r\n";

async fn search_from(app: &TestApp, host: u8, headers: &str) -> u16 {
    Wire::send(app, host, head("GET", "/api/v1/agents", headers)).await.answer().await.status
}

async fn first_answer(wires: &mut [Wire]) -> Response {
    select_all(wires.iter_mut().map(|wire| Box::pin(wire.answer()))).await.0
}

#[tokio::test]
async fn pipelined_requests_of_every_framing_are_answered_in_order() {
    let app = TestApp::start().await;
    let task = "{\n\n\"task\":\r\n\r\n\"rain\"}";
    let round = [
        head("GET", "/healthz", ""),
        with_body("POST", "/api/v1/route", task),
        head("GET", "/api/v1/nowhere", ""),
        head("POST", "/api/v1/route", CHUNKED)
            + &format!("{:x}\r\n{task}\r\n0\r\n\r\n", task.len()),
        with_body("POST", "/api/v1/route", "{"),
    ];
    let mut wire = Wire::send(&app, 1, round.concat().repeat(40)).await;
    for expected in [200, 200, 404, 200, 400].repeat(40) {
        wire.answer().await.expect(expected);
    }
}

#[tokio::test]
async fn a_body_that_waits_for_100_continue_is_read() {
    let (app, task) = (TestApp::start().await, r#"{"task": "rain"}"#);
    let headers = format!("expect: 100-continue\r\ncontent-length: {}\r\n", task.len());
    let mut wire = Wire::send(&app, 1, head("POST", "/api/v1/route", &headers)).await;
    assert_eq!(wire.head().await.status, 100);
    wire.0.write_all(task.as_bytes()).await.unwrap();
    wire.answer().await.expect(200);
}

#[tokio::test]
async fn large_heads_forms_and_framing_are_refused_with_their_limit() {
    let app = TestApp::start().await;
    let chunked = head("POST", "/api/v1/route", CHUNKED);
    for (request, status, words) in [
        (head("GET", "/", &format!("x: {}\r\n", "a".repeat(200_000))), 431, "limit of 96 KiB"),
        ("\r\n".repeat(100_000), 431, "limit of 96 KiB"),
        (
            with_body("POST", "/publish", &"a=b&".repeat(500_000)),
            413,
            "fields than the limit of 1000",
        ),
        (with_body("POST", "/mcp", &" ".repeat(6 << 20)), 413, "limit of 4096 KiB"),
        (chunked.clone() + &format!("400\r\n{:1024}\r\n", "").repeat(300), 413, "limit of 256 KiB"),
        (chunked.clone() + &"1\r\n \r\n".repeat(200_000), 413, "limit on framing"),
    ] {
        assert_refused(&Wire::send(&app, 1, request).await.answer().await, status, words);
    }
}

#[tokio::test]
async fn a_form_shows_no_more_of_a_refused_field_than_it_could_take() {
    let app = TestApp::start().await;
    for (field, most) in [("url", 100 << 10), ("card", 6 << 20)] {
        let form = format!("{field}={}", "\"".repeat(4_000_000));
        let page = Wire::send(&app, 1, with_body("POST", "/publish", &form)).await.answer().await;
        assert!(page.text.contains("Publish an agent") && page.text.len() < most, "{field}");
    }
}

#[tokio::test]
async fn a_head_that_never_ends_loses_its_connection_whether_first_or_not() {
    let app = TestApp::start().await;
    let (whole, unfinished) = (head("GET", "/healthz", ""), "GET / HTTP/1.1\r\nx: ");
    join_all([String::new(), whole].map(async |before| {
        let mut idle = Wire::send(&app, 1, &before).await;
        let mut dripping = Wire::send(&app, 1, before + unfinished).await;
        let mut drips = 0;
        while dripping.0.write_all(b"a").await.is_ok() {
            drips += 1;
            assert!(drips < 600, "the connection is still open");
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
        idle.bytes_until_closed().await;
    }))
    .await;
}

#[tokio::test]
async fn withheld_bodies_use_up_one_share_and_keep_nobody_out() {
    let app = TestApp::start().await;
    let withheld = head("POST", "/mcp", "content-length: 100\r\n");
    let mut wires = join_all((0..257).map(|_| Wire::send(&app, 1, &withheld))).await;
    assert_refused(&first_answer(&mut wires).await, 429, "256 request bodies");

    assert_eq!(search_from(&app, 1, "").await, 200);
    let route = with_body("POST", "/api/v1/route", r#"{"task": "rain"}"#);
    Wire::send(&app, 2, route).await.answer().await.expect(200);
    let sign_in = with_body("POST", "/sign-in", &format!("token={ADMIN_TOKEN}"));
    Wire::send(&app, 1, sign_in).await.answer().await.expect(303);
}

#[tokio::test]
async fn bodies_in_memory_have_a_share_for_each_address() {
    let app = TestApp::start().await;
    let most = head("POST", "/mcp", "content-length: 4000000\r\n") + &" ".repeat(2_200_000);
    let mut wires = join_all((0..5).map(|_| Wire::send(&app, 1, &most))).await;
    assert_refused(&first_answer(&mut wires).await, 429, "16 MiB of request bodies");
    let check = json!({"cardText": " ".repeat(500_000)}).to_string();
    Wire::send(&app, 2, with_body("POST", "/api/v1/check", &check))
        .await
        .answer()
        .await
        .expect(200);
}

#[tokio::test]
async fn the_operator_gets_in_from_an_address_that_holds_all_its_connections() {
    rlimit::increase_nofile_limit(65_536).unwrap();
    let app = TestApp::start().await;
    let mut wires = Vec::new();
    for _ in 0..1100 {
        wires.push(Wire::send(&app, 1, "").await);
    }
    assert_eq!(
        search_from(&app, 1, &format!("authorization: Bearer {ADMIN_TOKEN}\r\n")).await,
        200
    );
    wires[0].bytes_until_closed().await;
}

#[tokio::test]
async fn unread_answers_have_a_share_and_are_dropped() {
    let (app, site) = (TestApp::start().await, Publisher::start());
    let mut card = site.card("Large");
    card["description"] = "rain ".repeat(200_000).into();
    let id = app.register(&site.serve(CARD_PATH, Reply::json(&card))).await;
    let request = head("GET", &format!("/api/v1/agents/{id}"), "");

    let mut unread = Vec::new();
    let refusal = loop {
        let mut wires = join_all((0..12).map(|_| Wire::send(&app, 1, &request))).await;
        let heads = join_all(wires.iter_mut().map(Wire::head)).await;
        unread.append(&mut wires);
        if let Some(refusal) = heads.into_iter().find(|head| head.status != 200) {
            break refusal;
        }
        assert!(unread.len() < 120, "none was refused");
    };
    assert_eq!((refusal.status, refusal.header("retry-after")), (429, "2"));
    assert_eq!(search_from(&app, 1, "").await, 200);
    assert!(Wire::send(&app, 2, &request).await.answer().await.text.len() > 1_000_000);

    let is_reset = async || unread[0].0.get_ref().take_error().unwrap().is_some();
    eventually("the node drops the answer", is_reset).await;
    let is_served = async || Wire::send(&app, 1, &request).await.answer().await.status == 200;
    eventually("the share is free again", is_served).await;
}
