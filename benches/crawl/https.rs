//! Serves signed cards over HTTPS. Every request needs a new connection and a full handshake, as when
//! a crawler comes back after half an hour.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use agentdex::verify::{KeyAlgorithm, SigningKey};
use openssl::ssl::{SslAcceptor, SslMethod};

use crate::certificates::Identity;
use crate::support::cards::Generator;
use crate::support::publisher::NO_SUCH_TASK;

const HOSTS: usize = 250;

pub struct HttpsPublisher {
    pub authority: Identity,
    hosts: Vec<SocketAddr>,
    pub site: Arc<SignedSite>,
}

#[derive(Default)]
pub struct SignedSite {
    cards: Vec<String>,
    key_set: String,
    pub connections: AtomicUsize,
    pub probes: AtomicUsize,
}

impl HttpsPublisher {
    pub fn start(generator: &Generator, agents: usize) -> anyhow::Result<Self> {
        let key = SigningKey::generate(KeyAlgorithm::Es256);
        let signed = |number| {
            let mut card = generator.card(number);
            key.sign_card(&mut card, None);
            card.to_string()
        };
        let (cards, key_set) = ((0..agents).map(signed).collect(), key.public_jwks().to_string());
        let site = Arc::new(SignedSite { cards, key_set, ..<_>::default() });
        let (authority, mut hosts) = (Identity::new("Benchmark", None)?, Vec::new());
        for host in 1..=HOSTS {
            let address = format!("127.2.0.{host}");
            let identity = Identity::new(&address, Some(&authority))?;
            let mut tls = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls_server())?;
            tls.set_certificate(&identity.certificate)?;
            tls.set_private_key(&identity.key)?;
            tls.set_num_tickets(0)?;
            let (tls, listener, site) =
                (tls.build(), TcpListener::bind((address, 0))?, site.clone());
            hosts.push(listener.local_addr()?);
            std::thread::spawn(move || {
                listener.incoming().flatten().for_each(|it| _ = site.answer(&tls, it));
            });
        }
        Ok(Self { authority, hosts, site })
    }

    pub fn urls(&self) -> Vec<String> {
        let url = |number| format!("https://{}/{number}/card.json", self.hosts[number % HOSTS]);
        (0..self.site.cards.len()).map(url).collect()
    }
}

impl SignedSite {
    fn answer(&self, tls: &SslAcceptor, connection: TcpStream) -> anyhow::Result<()> {
        connection.set_nodelay(true)?;
        let mut stream = BufReader::new(tls.accept(connection)?);
        self.connections.fetch_add(1, Relaxed);
        let lines = stream.by_ref().lines().map_while(Result::ok);
        let head = Vec::from_iter(lines.take_while(|line| !line.is_empty()));
        let header = |name| head.iter().find_map(|line| line.strip_prefix(name));
        stream.read_exact(&mut vec![0; header("content-length: ").unwrap_or("0").parse()?])?;
        let path = head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default();
        let (status, body) = match path.trim_start_matches('/').split_once('/') {
            Some((_, "rpc")) => (200, NO_SUCH_TASK),
            _ if header("if-none-match: ").is_some() => (304, ""),
            Some((number, "card.json")) => (200, &*self.cards[number.parse::<usize>()?]),
            Some((".well-known", "jwks.json")) => (200, &*self.key_set),
            _ => (404, ""),
        };
        let (mut stream, length) = (stream.into_inner(), body.len());
        let headers = format!("etag: \"1\"\r\ncontent-length: {length}\r\nconnection: close");
        stream.write_all(format!("HTTP/1.1 {status} \r\n{headers}\r\n\r\n{body}").as_bytes())?;
        self.probes.fetch_add(usize::from(path.ends_with("/rpc")), Relaxed);
        Ok(stream.shutdown().map(drop)?)
    }
}
