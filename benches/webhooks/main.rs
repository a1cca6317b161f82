//! What subscriptions cost registration, and how soon deliveries arrive: `cargo bench --bench webhooks`.

#[path = "../support/mod.rs"]
mod support;

use std::net::TcpListener;
use std::time::{Duration, Instant};

use actix_web::{App, HttpResponse, HttpServer, web};
use bytes::Bytes;
use clap::Parser;
use parking_lot::Mutex;
use serde_json::{Value, json};
use support::cards::Generator;
use support::load::{fetch, ms_each, send_all};
use support::publisher::Publisher;
use support::registry::Registry;

const SUBSCRIPTIONS: usize = 1000;
/// The registrations, one at a time, whose deliveries are timed.
const TIMED: usize = 10;

#[derive(Parser)]
struct Arguments {
    /// The registrations that each round measures.
    #[arg(long, default_value_t = 5000)]
    agents: usize,
    /// How often each case runs. The median is shown.
    #[arg(long, default_value_t = 5)]
    rounds: usize,
    /// Passed by cargo.
    #[arg(long, hide = true)]
    bench: bool,
}

/// What each of the subscriptions follows.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Following {
    NoSubscriptions,
    OneAgentEach,
    ChangesOfAllAgents,
    EveryEvent,
}

/// When each delivery came.
type Arrivals = web::Data<Mutex<Vec<Instant>>>;

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    use Following::*;
    let Arguments { agents, rounds, .. } = Arguments::parse();
    let publisher = Publisher::start(Generator::new(1).cards(SUBSCRIPTIONS + TIMED + agents))?;
    let (arrivals, urls) = (Arrivals::default(), publisher.urls());
    let hook = start_receiver(arrivals.clone())?;
    let cases = [NoSubscriptions, OneAgentEach, ChangesOfAllAgents, EveryEvent];
    let mut figures = cases.map(|_| Vec::new());
    // The cases take turns, so that a busy spell of the machine falls on all of them.
    for _ in 0..rounds {
        for (case, figures) in cases.into_iter().zip(&mut figures) {
            figures.push(measure(case, &urls, &hook, &arrivals).await?);
        }
    }
    println!("| Subscriptions | Registrations a second | CPU ms each | Slowest delivery, ms |");
    println!("|---|---|---|---|");
    for (case, mut figures) in cases.into_iter().zip(figures) {
        let slowest = figures.iter().map(|it| it[2]).fold(0.0, f64::max);
        let [rate, cpu] = [0, 1].map(|column| {
            figures.sort_by(|a, b| a[column].total_cmp(&b[column]));
            figures[rounds / 2][column]
        });
        println!("| {case:?} | {rate:.0} | {cpu:.3} | {slowest:.0} |");
    }
    Ok(())
}

fn start_receiver(arrivals: Arrivals) -> anyhow::Result<String> {
    let receive = async |arrivals: Arrivals, _: Bytes| {
        arrivals.lock().push(Instant::now());
        HttpResponse::NoContent().finish()
    };
    let app = move || App::new().app_data(arrivals.clone()).default_service(web::to(receive));
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let url = format!("http://{}/", listener.local_addr()?);
    tokio::spawn(HttpServer::new(app).workers(1).disable_signals().listen(listener)?.run());
    Ok(url)
}

/// Returns the registrations a second, the CPU of each, and the slowest delivery, on a new registry.
async fn measure(
    case: Following,
    urls: &[String],
    hook: &str,
    arrivals: &Arrivals,
) -> anyhow::Result<[f64; 3]> {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let registry = Registry::start(folder.path(), &["--no-semantic", "--no-probes"]).await?;
    let register = |url: &String| registry.post("/api/v1/agents", &json!({"url": url}));
    let (followed, rest) = urls.split_at(SUBSCRIPTIONS);
    let (timed, measured) = rest.split_at(TIMED);
    let mut ids = Vec::new();
    let keep_id = |_, body: Bytes| {
        ids.extend(serde_json::from_slice::<Value>(&body).map(|it| it["id"].clone()))
    };
    send_all(followed.iter().map(register), 64, keep_id).await?;
    let subscriptions = ids.iter().filter_map(|id| match case {
        Following::NoSubscriptions => None,
        Following::OneAgentEach => Some(json!({"url": hook, "agents": [id]})),
        Following::ChangesOfAllAgents => Some(json!({"url": hook, "types": ["agent.changed"]})),
        Following::EveryEvent => Some(json!({"url": hook})),
    });
    send_all(subscriptions.map(|it| registry.post("/api/v1/subscriptions", &it)), 16, |_, _| {})
        .await?;
    registry.process.settle().await;

    let mut slowest = Duration::ZERO;
    for (url, id) in timed.iter().zip(&ids) {
        let (request, expected) = match case {
            Following::EveryEvent => (register(url), SUBSCRIPTIONS),
            Following::OneAgentEach => {
                let path = format!("/api/v1/admin/agents/{}/hide", id.as_str().unwrap_or_default());
                (registry.post(&path, &json!({})), 1)
            }
            _ => break,
        };
        arrivals.lock().clear();
        let sent_at = Instant::now();
        fetch(request).await?;
        while arrivals.lock().len() < expected {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        slowest = slowest.max(arrivals.lock()[expected - 1] - sent_at);
        tokio::time::sleep(Duration::from_millis(100)).await;
    }

    let (began, cpu) = (Instant::now(), registry.process.cpu());
    registry.load(measured, |_| json!({})).await?;
    let rate = measured.len() as f64 / began.elapsed().as_secs_f64();
    // Indexing is part of a registration's cost, and lags behind it by a varying amount.
    while registry.stats().await?["backlog"] != 0 {
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    Ok([rate, ms_each(registry.process.cpu() - cpu, measured.len()), ms_each(slowest, 1)])
}
