//! Serves bytes over loopback, for the readers that take only an HTTP answer.

use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use agentdex::a2a::{Client, ProbeContext, Secrets, probe};
use agentdex::fetch::{Download, Fetcher, NetworkPolicy, SystemDns};
use agentdex::model::{AgentCard, BINDING_HTTP_JSON, BINDING_JSONRPC, Interface, Reach};
use futures_util::StreamExt;
use tokio::io::{self, AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::{Builder, Runtime};
use url::Url;

/// None is a redirect, so no input can send a request to another server.
const STATUSES: [u16; 12] = [200, 400, 401, 402, 403, 404, 405, 422, 429, 500, 501, 503];
const HEADERS: [&str; 4] = ["content-type", "content-encoding", "cache-control", "retry-after"];
const MAX_BYTES: usize = 64 << 10;

/// What the server says to every request.
static ANSWER: Mutex<Vec<u8>> = Mutex::new(Vec::new());

/// Reads an input of the form `status|value|body`, and skips any other. Each header gets the value.
pub fn read(input: &[u8]) {
    static RUNTIME: LazyLock<Runtime> =
        LazyLock::new(|| Builder::new_current_thread().enable_all().build().unwrap());
    static URL: LazyLock<Url> = LazyLock::new(|| RUNTIME.block_on(start()));
    let Some((status, answer)) = http_answer(input) else { return };
    *ANSWER.lock().unwrap() = answer;
    let url = LazyLock::force(&URL);
    RUNTIME.block_on(ask(url, status));
}

fn http_answer(input: &[u8]) -> Option<(u16, Vec<u8>)> {
    let mut parts = input.splitn(3, |&byte| byte == b'|');
    let mut text = || str::from_utf8(parts.next()?).ok();
    let status: u16 = text()?.parse().ok().filter(|status| STATUSES.contains(status))?;
    let value = text().filter(|value| value.len() <= 200 && !value.contains(char::is_control))?;
    let body = parts.next()?;
    let headers = HEADERS.map(|name| format!("{name}: {value}\r\n")).concat();
    let head = format!("HTTP/1.1 {status} Any\r\n{headers}content-length: {}\r\n\r\n", body.len());
    Some((status, [head.as_bytes(), body].concat()))
}

async fn ask(url: &Url, status: u16) {
    static FETCHER: LazyLock<Fetcher> = LazyLock::new(|| {
        let loopback = NetworkPolicy::new(vec!["127.0.0.1".parse().unwrap()], true);
        Fetcher::new(loopback, Arc::new(SystemDns::default()), "fuzz").unwrap()
    });
    let (reach, mut hops) = (Reach::Internal, Vec::new());
    _ = FETCHER.download(Download::new(url, reach, MAX_BYTES), &mut hops).await;
    assert_eq!(hops[0].status, Some(status));

    let timeout = Duration::from_secs(1);
    let context = ProbeContext { card_url: url, reach, has_scheme: false, findings: &[], timeout };
    for (binding, version) in [(BINDING_JSONRPC, "0.3"), (BINDING_HTTP_JSON, "1.0")] {
        let interface = Interface {
            url: url.to_string(),
            protocol_binding: binding.into(),
            protocol_version: version.into(),
            tenant: None,
        };
        _ = probe(&FETCHER, &interface, context).await;
        let card = AgentCard { supported_interfaces: vec![interface], ..<_>::default() };
        let client = Client::new(&FETCHER, &card, reach, &Secrets::from("token")).await.unwrap();
        if let Ok(events) = client.get_task("1").await {
            events.count().await;
        }
    }
}

async fn start() -> Url {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/a2a", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            tokio::spawn(answer_requests(BufReader::new(socket)));
        }
    });
    url.parse().unwrap()
}

async fn answer_requests(mut socket: BufReader<TcpStream>) -> io::Result<()> {
    let (mut line, mut body_bytes) = (String::new(), 0);
    while socket.read_line(&mut line).await? > 0 {
        if let Some(length) = line.strip_prefix("content-length:") {
            body_bytes = length.trim().parse().unwrap();
        } else if line == "\r\n" {
            socket.read_exact(&mut vec![0; std::mem::take(&mut body_bytes)]).await?;
            let answer = ANSWER.lock().unwrap().clone();
            socket.write_all(&answer).await?;
        }
        line.clear();
    }
    Ok(())
}
