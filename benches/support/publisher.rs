//! Serves cards from many loopback addresses, with ETags, and answers probes.

use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::time::Duration;

use actix_web::{App, HttpRequest, HttpResponse, HttpServer, web};
use bytes::Bytes;

pub const HOSTS: usize = 1000;
/// What a healthy agent answers a probe.
pub const NO_SUCH_TASK: &str =
    r#"{"jsonrpc":"2.0","id":1,"error":{"code":-32001,"message":"Task not found"}}"#;
const LATENCY: Duration = Duration::from_millis(200);
/// One host in this many hangs, when the network is bad.
const HANGING_EVERY: usize = 20;

pub struct Publisher {
    hosts: Vec<SocketAddr>,
    site: Arc<Site>,
}

struct Site {
    cards: Vec<Bytes>,
    fetches: Vec<AtomicU32>,
    probes: AtomicU32,
    is_network_bad: AtomicBool,
}

impl Publisher {
    /// Card `n` is at `/n/card.json`, on one of up to 1,000 hosts.
    pub fn start(cards: Vec<String>) -> anyhow::Result<Self> {
        rlimit::increase_nofile_limit(65_536)?;
        let site = Arc::new(Site {
            fetches: cards.iter().map(|_| AtomicU32::default()).collect(),
            cards: cards.into_iter().map(Bytes::from).collect(),
            probes: AtomicU32::default(),
            is_network_bad: AtomicBool::default(),
        });
        let data = web::Data::from(site.clone());
        let app = move || {
            App::new()
                .app_data(data.clone())
                .route("/{number}/card.json", web::get().to(card))
                .route("/{number}/rpc", web::post().to(probe))
        };
        let (mut server, mut hosts) =
            (HttpServer::new(app).workers(1).disable_signals(), Vec::new());
        for host in 0..site.cards.len().min(HOSTS) {
            let listener = TcpListener::bind((
                Ipv4Addr::new(127, 1, (host / 250) as u8, (host % 250) as u8 + 1),
                0,
            ))?;
            hosts.push(listener.local_addr()?);
            server = server.listen(listener)?;
        }
        tokio::spawn(server.run());
        Ok(Self { hosts, site })
    }

    pub fn urls(&self) -> Vec<String> {
        (0..self.site.cards.len())
            .map(|number| format!("http://{}/{number}/card.json", self.hosts[number % HOSTS]))
            .collect()
    }

    /// From now on every answer takes 200 ms, and 5% of the hosts never answer.
    pub fn make_network_bad(&self) {
        self.site.is_network_bad.store(true, Relaxed);
    }

    /// How often each card has been served or confirmed.
    pub fn fetches(&self) -> Vec<u32> {
        self.site.fetches.iter().map(|count| count.load(Relaxed)).collect()
    }

    pub fn probes(&self) -> u32 {
        self.site.probes.load(Relaxed)
    }

    pub fn is_responsive(&self, number: usize) -> bool {
        !self.site.hangs(number)
    }
}

impl Site {
    fn hangs(&self, number: usize) -> bool {
        self.is_network_bad.load(Relaxed) && number.is_multiple_of(HANGING_EVERY)
    }

    async fn cross_network(&self, number: usize) {
        if self.is_network_bad.load(Relaxed) {
            tokio::time::sleep(if self.hangs(number) {
                Duration::from_secs(3600)
            } else {
                LATENCY
            })
            .await;
        }
    }
}

async fn card(
    request: HttpRequest,
    site: web::Data<Site>,
    number: web::Path<usize>,
) -> HttpResponse {
    site.cross_network(*number).await;
    site.fetches[*number].fetch_add(1, Relaxed);
    if request.headers().contains_key("if-none-match") {
        return HttpResponse::NotModified().finish();
    }
    HttpResponse::Ok().insert_header(("etag", "\"1\"")).body(site.cards[*number].clone())
}

async fn probe(site: web::Data<Site>, number: web::Path<usize>, _body: Bytes) -> &'static str {
    site.cross_network(*number).await;
    site.probes.fetch_add(1, Relaxed);
    NO_SUCH_TASK
}
