//! Proofs by DNS, through the real resolver and a name server on loopback.

use std::collections::HashMap;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;

use agentdex::fetch::{Dns, FetchError, SystemDns};
use hickory_resolver::proto::op::{Message, OpCode, ResponseCode};
use hickory_resolver::proto::rr::rdata::TXT;
use hickory_resolver::proto::rr::{RData, Record};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::net::UdpSocket;

use crate::support::{Publisher, TestApp};

/// Answers for the names that a test gives it, with a time to live of zero so that none is cached.
struct NameServer {
    address: SocketAddr,
    zone: Arc<Mutex<HashMap<String, Vec<RData>>>>,
}

impl NameServer {
    async fn start() -> Self {
        let socket = UdpSocket::bind("127.0.0.1:0").await.unwrap();
        let server = Self { address: socket.local_addr().unwrap(), zone: Arc::default() };
        let zone = server.zone.clone();
        tokio::spawn(async move {
            let mut packet = [0; 4096];
            while let Ok((length, client)) = socket.recv_from(&mut packet).await {
                let response = respond(&zone.lock(), Message::from_vec(&packet[..length]).unwrap());
                socket.send_to(&response.to_vec().unwrap(), client).await.unwrap();
            }
        });
        server
    }

    fn dns(&self) -> SystemDns {
        SystemDns::with_name_server(self.address).unwrap()
    }

    fn add(&self, name: &str, record: RData) {
        self.zone.lock().entry(format!("{name}.")).or_default().push(record);
    }

    fn add_text(&self, name: &str, strings: &[&str]) {
        let text = TXT::try_new(strings.iter().map(|string| string.as_bytes()));
        self.add(name, RData::TXT(text.unwrap()));
    }
}

fn respond(zone: &HashMap<String, Vec<RData>>, request: Message) -> Message {
    let query = &request.queries[0];
    let mut response = Message::response(request.metadata.id, OpCode::Query);
    response.metadata.authoritative = true;
    response.add_query(query.clone());
    let name = query.name.to_lowercase().to_ascii();
    match zone.get(&name) {
        Some(records) => {
            for data in records.iter().filter(|data| data.record_type() == query.query_type) {
                response.add_answer(Record::from_rdata(query.name.clone(), 0, data.clone()));
            }
        }
        None if name == "failing.test." => response.metadata.response_code = ResponseCode::ServFail,
        None => response.metadata.response_code = ResponseCode::NXDomain,
    }
    response
}

/// A claim of `agent.test`, which the name server points at a publisher that has no proof file.
async fn open_claim() -> (TestApp, NameServer, Publisher, Value) {
    let (server, site) = (NameServer::start().await, Publisher::with_agent("Named"));
    let IpAddr::V4(address) = site.address.ip() else { panic!("publishers listen on IPv4") };
    server.add("agent.test", RData::A(address.into()));
    let app = TestApp::start_with(|config| config.dns = Arc::new(server.dns())).await;
    let origin = format!("http://agent.test:{}", site.address.port());
    app.register(&origin).await;
    let challenge = app.admin.post("/api/v1/claims", json!({"url": origin})).await.expect(200);
    (app, server, site, challenge)
}

fn name_and_proof(challenge: &Value) -> [&str; 2] {
    ["dnsName", "proof"].map(|member| challenge[member].as_str().unwrap())
}

#[tokio::test]
async fn a_txt_record_proves_an_origin_whole_or_split_into_strings() {
    for is_split in [false, true] {
        let (app, server, _site, challenge) = open_claim().await;
        let [name, proof] = name_and_proof(&challenge);
        let pieces = [&proof[..9], &proof[9..30], &proof[30..]];
        server.add_text(name, &["another record"]);
        server.add_text(name, if is_split { &pieces } else { std::slice::from_ref(&proof) });

        let granted = app.admin.post("/api/v1/claims/verify", challenge).await.expect(200);
        let owner = app.with_header("owner-token", granted["token"].as_str().unwrap());
        let owned = owner.get("/api/v1/owner/agents").await.expect(200);
        assert_eq!(owned["listings"].as_array().unwrap().len(), 1);
    }
}

#[tokio::test]
async fn a_missing_record_or_a_proof_spread_over_two_records_proves_nothing() {
    let (app, server, _site, challenge) = open_claim().await;
    let assert_refused = async || {
        let refusal = app.admin.post("/api/v1/claims/verify", challenge.clone()).await;
        refusal.expect(422);
        assert!(refusal.text.contains("No TXT record of"), "{}", refusal.text);
    };
    assert_refused().await;
    let [name, proof] = name_and_proof(&challenge);
    server.add_text(name, &[&proof[..30]]);
    server.add_text(name, &[&proof[30..]]);
    assert_refused().await;
}

/// An owner loses the token over the first, and must not over the second.
#[tokio::test]
async fn a_missing_record_is_told_from_a_failing_name_server() {
    let server = NameServer::start().await;
    assert_eq!(server.dns().texts("missing.test").await, Err(FetchError::NameNotFound));
    assert_eq!(server.dns().texts("failing.test").await, Err(FetchError::DnsFailure));
}

#[tokio::test]
async fn the_hosts_file_settles_a_name_while_the_name_server_is_silent() {
    let silent = UdpSocket::bind("127.0.0.1:0").await.unwrap();
    let dns = SystemDns::with_name_server(silent.local_addr().unwrap()).unwrap();
    let dns = dns.with_hosts("127.0.0.9 pinned.test # a comment\n").unwrap();
    for name in ["pinned.test", "Pinned.Test."] {
        assert_eq!(dns.addresses(name).await, Ok(vec![IpAddr::from([127, 0, 0, 9])]));
    }
    assert!(silent.try_recv(&mut [0; 512]).is_err(), "the name server was asked");
}
