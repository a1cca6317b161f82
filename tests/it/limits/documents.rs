//! The budget of a document that a publisher serves or pastes.

use std::io::{Read, Write};
use std::net::TcpListener;

use agentdex::a2a::{Generation, card_for};
use agentdex::model::AgentCard;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

use crate::support::{CARD_PATH, Publisher, Reply, TestApp, card};

/// A card whose extension has this many arrays, each nested ten deep.
fn card_of_nested_arrays(mut card: Value, count: usize) -> String {
    card["capabilities"]["extensions"] = json!([{"uri": "urn:x", "params": {"a": "NESTED"}}]);
    card.to_string().replace("\"NESTED\"", &format!("[{}0]", "[[[[[[[[[[]]]]]]]]]],".repeat(count)))
}

async fn check(app: &TestApp, body: Value) -> Value {
    app.admin.post("/api/v1/check", body).await.expect(200)
}

#[tokio::test]
async fn a_card_of_too_many_values_is_refused_whether_pasted_or_fetched() {
    let (app, site) = (TestApp::start().await, Publisher::start());
    let text = card_of_nested_arrays(site.card("Nested"), 45_000);
    let url = site.serve(CARD_PATH, Reply::bytes(text.clone()));
    for body in [json!({"cardText": text}), json!({"url": url})] {
        let report = check(&app, body).await;
        assert_eq!(
            (&report["listable"], &report["findings"][0]["code"]),
            (&json!(false), &json!("too-many-values"))
        );
        assert!(report["findings"][0]["message"].as_str().unwrap().contains("limit of 100000"));
    }
}

#[tokio::test]
async fn the_largest_cards_within_the_limits_are_listed_and_shown_at_about_their_size() {
    let (app, site) = (TestApp::start().await, Publisher::start());
    let with_skills = |name: &str, more: Value| {
        let mut card = site.card(name);
        let skill = |number| {
            let mut skill = json!({"id": format!("s{number}"), "name": "Rain"});
            skill.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
            skill
        };
        card["skills"] = (0..1000).map(skill).collect();
        card.to_string()
    };
    let tags: Vec<_> = (0..40).map(|number| format!("tag{number}")).collect();
    let plain = with_skills("Plain", json!({"description": "rain ".repeat(130), "tags": tags}));
    let guarded = with_skills("Guarded", json!({"security": vec!["a"; 64]}));
    assert!(plain.len() > 1_000_000);
    for (place, text) in
        [plain, guarded, card_of_nested_arrays(site.card("Nested"), 9900)].into_iter().enumerate()
    {
        let url = site.serve(&format!("/{place}.json"), Reply::bytes(text.clone()));
        let id = app.admin.submit(&url).await.expect(201)["id"].as_str().unwrap().to_owned();
        let sdk_card = format!("/api/v1/agents/{id}{CARD_PATH}");
        for path in [format!("/api/v1/agents/{id}"), format!("/agents/{id}/card"), sdk_card] {
            let answer = app.get(&path).await;
            assert_eq!(answer.status, 200);
            assert!(answer.text.len() < 6 * text.len(), "{path} has {} bytes", answer.text.len());
        }
    }
}

#[test]
fn a_stored_card_past_the_limit_is_read_whole_and_never_becomes_a_tree() {
    let stored = |count| {
        let text = card_of_nested_arrays(card("Nested", "https://a.example"), count);
        serde_json::from_str::<AgentCard>(&text).unwrap()
    };
    let (large, small) = (stored(45_000), stored(1));
    assert!(serde_json::to_string(&large).unwrap().len() > 900_000);
    let extension = |card| card_for(card, Generation::V1)["capabilities"]["extensions"][0].take();
    assert_eq!(extension(&large), json!({"uri": "urn:x"}));
    assert_eq!(extension(&small)["params"]["a"][1], 0);
}

/// Serves one answer: `start`, and then `filler` until the client hangs up or 64 MiB are sent.
fn serve_without_end(start: &str, filler: &[u8]) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/card.json", listener.local_addr().unwrap());
    let (start, block) = (start.to_owned(), filler.repeat((64 << 10) / filler.len()));
    std::thread::spawn(move || {
        for mut socket in listener.incoming().take(8).flatten() {
            let _ = socket.read(&mut [0; 4096]).and_then(|_| socket.write_all(start.as_bytes()));
            let _ = (0..1024).try_for_each(|_| socket.write_all(&block));
        }
    });
    url
}

#[tokio::test]
async fn an_answer_that_is_all_framing_fails_at_a_limit() {
    let app = TestApp::start().await;
    let chunked = "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n";
    let gzip = "HTTP/1.1 200 OK\r\ncontent-encoding: gzip\r\n\r\n";
    let empty_member = GzEncoder::new(Vec::new(), Default::default()).finish().unwrap();
    for (start, filler) in [
        ("", &b"HTTP/1.1 100 Continue\r\n\r\n"[..]),
        ("", b"HTTP/1.1 103 Early Hints\r\nlink: </a>\r\n\r\n"),
        ("HTTP/1.1 200 OK\r\nx: ", b"a"),
        (chunked, b"1\r\n \r\n"),
        (chunked, b"0"),
        (gzip, &empty_member),
    ] {
        let report = check(&app, json!({"url": serve_without_end(start, filler)})).await;
        assert_eq!(report["findings"][0]["code"], "excess-framing", "{start} {filler:?}: {report}");
    }
}

#[tokio::test]
async fn gzip_is_read_across_members_and_refused_when_cut_short() {
    let (app, site) = (TestApp::start().await, Publisher::start());
    let text = site.card("Zipped").to_string() + &" ".repeat(300_000);
    let member = |part: &[u8]| {
        let mut encoder = GzEncoder::new(Vec::new(), Default::default());
        encoder.write_all(part).unwrap();
        encoder.finish().unwrap()
    };
    let zipped = [member(&text.as_bytes()[..100]), member(&text.as_bytes()[100..])].concat();
    let report_on = async |body: &[u8]| {
        let url = site.serve("/card.json", Reply::bytes(body).header("content-encoding", "gzip"));
        check(&app, json!({"url": url})).await
    };
    assert_eq!(report_on(&zipped).await["card"]["name"], "Zipped");
    assert_eq!(report_on(&zipped[..zipped.len() - 4]).await["findings"][0]["code"], "garbled");
}

#[tokio::test]
async fn an_agents_answer_of_too_many_values_is_not_read() {
    let (app, site) = (TestApp::start().await, Publisher::start());
    let card = card("Wordy", &site.url("/rpc"));
    let id = app.register(&site.serve(CARD_PATH, Reply::json(&card))).await;
    let answer = format!(r#"{{"result": [{}0]}}"#, "[],".repeat(20_000));
    let event =
        Reply::bytes(format!("data: {answer}\n\n")).header("content-type", "text/event-stream");
    for reply in [Reply::bytes(answer), event] {
        site.serve("/rpc", reply);
        let refusal = app
            .admin
            .post(&format!("/api/v1/agents/{id}/messages"), json!({"text": "Rain?"}))
            .await;
        assert!(
            refusal.expect(422)["detail"].as_str().unwrap().contains("limit of 20000"),
            "{refusal:?}"
        );
    }
}
