use std::collections::HashMap;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use actix_web::dev::ServerHandle;
use actix_web::http::StatusCode;
use actix_web::http::header::HeaderMap;
use actix_web::{App, HttpRequest, HttpResponse, HttpServer, web};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::card;

pub const PROOF_PATH: &str = "/.well-known/agentdex-proof.txt";
pub const CARD_PATH: &str = "/.well-known/agent-card.json";

/// What a publisher answers at one path. With an `etag` header it answers 304 to a match.
#[derive(Clone, Default)]
pub struct Reply {
    status: u16,
    headers: Vec<(String, String)>,
    body: Vec<u8>,
    delay: Duration,
    drips: bool,
    required_header: Option<(String, String)>,
}

impl Reply {
    pub fn status(status: u16) -> Self {
        Self { status, ..Self::default() }
    }

    pub fn bytes(body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), ..Self::status(200) }
    }

    pub fn json(body: &Value) -> Self {
        Self::bytes(body.to_string()).header("content-type", "application/json")
    }

    pub fn redirect(to: &str) -> Self {
        Self::status(302).header("location", to)
    }

    pub fn moved(to: &str) -> Self {
        Self::status(301).header("location", to)
    }

    /// What an A2A endpoint says to a probe.
    pub fn task_not_found() -> Self {
        Self::json(
            &json!({"jsonrpc": "2.0", "id": 1, "error": {"code": -32001, "message": "Task not found"}}),
        )
    }

    /// A body that never ends.
    pub fn drip() -> Self {
        Self { drips: true, ..Self::status(200) }
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    /// A request without this header gets 401 instead.
    pub fn requiring(self, name: &str, value: &str) -> Self {
        Self { required_header: Some((name.to_owned(), value.to_owned())), ..self }
    }

    pub fn with_status(self, status: u16) -> Self {
        Self { status, ..self }
    }

    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }
}

#[derive(Default)]
struct Site {
    replies: HashMap<String, Reply>,
    requests: Vec<(String, HeaderMap, web::Bytes)>,
    running: usize,
    most_running: usize,
}

/// A web server on a loopback address of its own, so that each is another host and site.
pub struct Publisher {
    pub address: SocketAddr,
    site: Arc<Mutex<Site>>,
    server: ServerHandle,
}

impl Publisher {
    pub fn start() -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(Ipv4Addr::new(127, 0, 2, 1).to_bits());
        // Only Linux routes the whole loopback range without set-up.
        let ip = if cfg!(target_os = "linux") {
            Ipv4Addr::from_bits(NEXT.fetch_add(1, Ordering::Relaxed))
        } else {
            Ipv4Addr::LOCALHOST
        };
        Self::listen((ip, 0).into(), Arc::default())
    }

    fn listen(address: SocketAddr, site: Arc<Mutex<Site>>) -> Self {
        let data = web::Data::from(site.clone());
        let app = move || App::new().app_data(data.clone()).default_service(web::to(answer));
        let server = HttpServer::new(app).workers(1).disable_signals().bind(address).unwrap();
        let (address, running) = (server.addrs()[0], server.run());
        let server = running.handle();
        // On a thread of its own, so that it answers while a test blocks on a child process.
        std::thread::spawn(move || actix_web::rt::System::new().block_on(running));
        Self { address, site, server }
    }

    /// A publisher with a card at the well-known path, and an endpoint at `/rpc` that answers probes.
    pub fn with_agent(name: &str) -> Self {
        let publisher = Self::start();
        publisher.serve(CARD_PATH, Reply::json(&publisher.card(name)));
        publisher.serve("/rpc", Reply::task_not_found());
        publisher
    }

    pub fn card(&self, name: &str) -> Value {
        card(name, &self.url("/rpc"))
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    /// Sets the reply at a path, and returns its URL. The path may have a query, end in `/*`, or be
    /// followed by a space and a JSON-RPC method.
    pub fn serve(&self, path: &str, reply: Reply) -> String {
        self.site.lock().replies.insert(path.to_owned(), reply);
        self.url(path)
    }

    /// The headers of each request for a path so far.
    pub fn requests(&self, path: &str) -> Vec<HeaderMap> {
        self.site
            .lock()
            .requests
            .iter()
            .filter(|(asked, ..)| asked == path)
            .map(|(_, headers, _)| headers.clone())
            .collect()
    }

    /// The JSON body of each request for a path so far.
    pub fn bodies(&self, path: &str) -> Vec<Value> {
        self.texts(path).iter().map(|body| serde_json::from_str(body).unwrap()).collect()
    }

    /// The body of each request for a path so far.
    pub fn texts(&self, path: &str) -> Vec<String> {
        let site = self.site.lock();
        let asked = site.requests.iter().filter(|(asked, ..)| asked == path);
        asked.map(|(.., body)| String::from_utf8_lossy(body).into_owned()).collect()
    }

    pub fn most_requests_at_once(&self) -> usize {
        self.site.lock().most_running
    }

    /// Closes the port.
    pub async fn stop(&self) {
        self.server.stop(false).await;
        super::eventually("the port closes", async || {
            tokio::net::TcpStream::connect(self.address).await.is_err()
        })
        .await;
    }

    /// Opens the port again after `stop`.
    pub fn resume(&mut self) {
        *self = Self::listen(self.address, self.site.clone());
    }
}

impl Drop for Publisher {
    fn drop(&mut self) {
        drop(self.server.stop(false));
    }
}

async fn answer(
    request: HttpRequest,
    site: web::Data<Mutex<Site>>,
    body: web::Bytes,
) -> HttpResponse {
    let reply = {
        let mut site = site.lock();
        site.requests.push((request.path().to_owned(), request.headers().clone(), body.clone()));
        site.running += 1;
        site.most_running = site.most_running.max(site.running);
        let call: Value = serde_json::from_slice(&body).unwrap_or_default();
        let of_method =
            format!("{} {}", request.path(), call["method"].as_str().unwrap_or_default());
        let folder = request.path().rsplit_once('/').map_or("", |(folder, _)| folder);
        let keys =
            [of_method, request.uri().to_string(), request.path().into(), format!("{folder}/*")];
        let reply = keys.iter().find_map(|key| site.replies.get(key));
        reply.cloned().unwrap_or(Reply::status(404))
    };
    if !reply.delay.is_zero() {
        tokio::time::sleep(reply.delay).await;
    }
    site.lock().running -= 1;

    if let Some((name, value)) = &reply.required_header
        && request.headers().get(name).is_none_or(|sent| sent != value)
    {
        return HttpResponse::Unauthorized().finish();
    }
    let known = request.headers().get("if-none-match");
    if reply
        .headers
        .iter()
        .any(|(name, value)| name == "etag" && known.is_some_and(|known| known == value))
    {
        return HttpResponse::NotModified().finish();
    }
    let mut response = HttpResponse::build(StatusCode::from_u16(reply.status).unwrap());
    for header in reply.headers {
        response.append_header(header);
    }
    if !reply.drips {
        return response.body(reply.body);
    }
    response.streaming(futures_util::stream::unfold((), async |()| {
        tokio::time::sleep(Duration::from_millis(100)).await;
        Some((Ok::<_, std::io::Error>(web::Bytes::from_static(b" ")), ()))
    }))
}
