//! A client that sends exactly the bytes it is given, from a loopback address of its choice.

use std::time::Duration;

use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpSocket, TcpStream};

use crate::support::{Response, TestApp};

/// Far longer than any of the server's deadlines. It only keeps a failing test from hanging.
const PATIENCE: Duration = Duration::from_secs(90);

pub struct Wire(pub BufReader<TcpStream>);

pub fn head(method: &str, path: &str, headers: &str) -> String {
    format!("{method} {path} HTTP/1.1\r\nhost: localhost\r\n{headers}\r\n")
}

pub fn with_body(method: &str, path: &str, body: &str) -> String {
    head(method, path, &format!("content-length: {}\r\n", body.len())) + body
}

impl Wire {
    /// Connects from 127.0.9.`host`, with a small buffer so that an unread answer stays at the node.
    pub async fn send(app: &TestApp, host: u8, bytes: impl AsRef<[u8]>) -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_recv_buffer_size(16 << 10).unwrap();
        socket.bind(([127, 0, 9, host], 0).into()).unwrap();
        let mut wire = Self(BufReader::new(socket.connect(app.node.address).await.unwrap()));
        wire.0.write_all(bytes.as_ref()).await.unwrap();
        wire
    }

    /// Reads an answer's head, and leaves its body.
    pub async fn head(&mut self) -> Response {
        let mut lines = (&mut self.0).lines();
        let mut next = async || {
            tokio::time::timeout(PATIENCE, lines.next_line()).await.unwrap().unwrap().unwrap()
        };
        let status = next().await[9..12].parse().unwrap();
        let mut answer = Response { status, headers: Default::default(), text: String::new() };
        while let Some((name, value)) = next().await.split_once(": ") {
            let name: reqwest::header::HeaderName = name.parse().unwrap();
            answer.headers.insert(name, value.parse().unwrap());
        }
        answer
    }

    pub async fn answer(&mut self) -> Response {
        let answer = self.head().await;
        let mut body = vec![0; answer.header("content-length").parse().unwrap()];
        self.0.read_exact(&mut body).await.unwrap();
        Response { text: String::from_utf8_lossy(&body).into_owned(), ..answer }
    }

    /// Waits for the node to close or reset the connection, and counts the bytes until then.
    pub async fn bytes_until_closed(&mut self) -> usize {
        let mut rest = Vec::new();
        let _ = tokio::time::timeout(PATIENCE, self.0.read_to_end(&mut rest)).await.unwrap();
        rest.len()
    }
}

#[track_caller]
pub fn assert_refused(answer: &Response, status: u16, words: &str) {
    assert!(
        answer.status == status && answer.text.contains(words),
        "not {status} {words}: {answer:?}"
    );
}
