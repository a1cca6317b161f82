//! The rows of the table: what is sent, and how its answers are checked.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::ensure;
use reqwest::RequestBuilder;
use serde_json::{Value, json};

use crate::meilisearch::{FACETS, Meilisearch};
use crate::support::cards::Generator;
use crate::support::load::{fetch_json, ms_each, send_all};
use crate::support::process::cpu_of;
use crate::support::registry::{BINARY, Registry, TOKEN};

const CONNECTIONS: usize = 1;
/// A rare word is in no card of a small catalog, so not every query can have a right answer.
const RIGHT_PERCENT: usize = 60;

type Search<'a> = &'a dyn Fn(&String) -> RequestBuilder;

pub struct Bench<'a> {
    pub registry: &'a Registry,
    pub peer: &'a Meilisearch,
    pub cpu: &'a dyn Fn() -> Duration,
    pub generator: Generator,
    pub cards: Vec<String>,
    pub requests: usize,
}

impl Bench<'_> {
    pub async fn run(&self) -> anyhow::Result<()> {
        // The model never sees a query twice, so each row that uses it has its own.
        let all_queries = self.generator.queries(self.requests * 8);
        let [warm_up, queries, fresh @ ..] =
            &all_queries.chunks(self.requests).collect::<Vec<_>>()[..]
        else {
            unreachable!()
        };
        let keyword = |q: &String| {
            self.registry.get("/api/v1/agents?facets=true&mode=keyword").query(&[("q", q)])
        };
        send_all(
            warm_up.iter().flat_map(|q| [keyword(q), self.peer.search(q, &FACETS)]),
            CONNECTIONS,
            |_, _| {},
        )
        .await?;

        let peer_cpu = || self.peer.process.cpu();
        let first_hit =
            |at: usize, body: &Value| self.mentions(body["hits"][0]["id"].as_u64(), &queries[at]);
        let searches = |facets| queries.iter().map(move |q| self.peer.search(q, facets));
        let peer =
            row("1 to 3 words, bare Meilisearch", searches(&FACETS), &peer_cpu, None, first_hit)
                .await?;
        row(
            "The same with 3 facets, not 12",
            searches(&FACETS[..3]),
            &peer_cpu,
            Some(peer),
            first_hit,
        )
        .await?;
        let first_result = |at: usize, body: &Value| {
            let number = body["results"][0]["cardUrl"]
                .as_str()
                .and_then(|url| url.rsplit('/').nth(1)?.parse().ok());
            body["facets"].is_object() && self.mentions(number, &queries[at])
        };
        row(
            "1 to 3 words, `mode=keyword`",
            queries.iter().map(keyword),
            self.cpu,
            Some(peer),
            first_result,
        )
        .await?;
        let default =
            |q: &String| self.registry.get("/api/v1/agents?facets=true").query(&[("q", q)]);
        row(
            "1 to 3 words, default",
            queries.iter().map(default),
            self.cpu,
            Some(peer),
            first_result,
        )
        .await?;

        self.doors(fresh).await?;
        let tasks = self.generator.tasks(self.requests / 2);
        let routes =
            tasks.iter().map(|task| self.registry.post("/api/v1/route", &json!({"task": task})));
        row("A task sentence through `route`", routes, self.cpu, None, |_, body| {
            body["candidates"].is_array()
        })
        .await?;
        self.lists().await?;
        self.command_line(&fresh[4][..self.requests / 10])
    }

    async fn doors(&self, queries: &[&[String]]) -> anyhow::Result<()> {
        let registry = self.registry;
        let call = |path: &str, method: &str, params: Value| {
            let request = registry.post(
                path,
                &json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}),
            );
            request
                .header("accept", "application/json, text/event-stream")
                .header("a2a-version", "1.0")
        };
        let message = |q: &str| json!({"message": {"messageId": "1", "role": "ROLE_USER", "parts": [{"text": q}]}});
        let doors: [(&str, Search); 4] = [
            ("as a page", &|q| registry.get("/").query(&[("q", q)])),
            ("through ARD", &|q| {
                registry.post("/ard/search", &json!({"query": {"text": q}, "pageSize": 20}))
            }),
            ("through MCP", &|q| {
                call(
                    "/mcp",
                    "tools/call",
                    json!({"name": "search_agents", "arguments": {"query": q, "limit": 20}}),
                )
            }),
            ("through A2A", &|q| call("/a2a", "SendMessage", message(q))),
        ];
        for ((door, request), queries) in doors.into_iter().zip(queries) {
            let names_an_agent = |_, body: &Value| body.to_string().contains(" Agent");
            row(
                &format!("1 to 3 words {door}"),
                queries.iter().map(request),
                self.cpu,
                None,
                names_an_agent,
            )
            .await?;
        }
        Ok(())
    }

    async fn lists(&self) -> anyhow::Result<()> {
        let (mut pages, mut ids) = (vec!["/api/v1/agents?limit=20".to_owned()], Vec::new());
        loop {
            let page = fetch_json(self.registry.get(&pages[pages.len() - 1])).await?;
            let results = page["results"].as_array().into_iter().flatten();
            ids.extend(
                results.filter_map(|result| {
                    Some(format!("/api/v1/agents/{}", result["id"].as_str()?))
                }),
            );
            let Some(cursor) = page["nextCursor"].as_str() else { break };
            pages.push(format!("/api/v1/agents?limit=20&cursor={cursor}"));
        }
        ensure!(ids.len() == self.cards.len(), "paging reached {} agents", ids.len());
        let tags = self.generator.tag_filters(self.requests);
        let filtered: Vec<String> = tags
            .iter()
            .map(|tag| format!("/api/v1/agents?tag={tag}&capability=streaming"))
            .collect();
        let rows = [
            ("One listing", &ids[..]),
            ("A list, first page", &pages[..1]),
            ("A list, any page", &pages),
            ("A list, filtered", &filtered),
        ];
        for (work, paths) in rows {
            // A prime stride spreads the requests over the whole catalog.
            let requests =
                (0..self.requests * 5).map(|at| self.registry.get(&paths[at * 7919 % paths.len()]));
            row(work, requests, self.cpu, None, |_, body| {
                body["card"].is_object() || body["results"][0].is_object()
            })
            .await?;
        }
        Ok(())
    }

    fn command_line(&self, queries: &[String]) -> anyhow::Result<()> {
        let (cpu, started) = (cpu_of("self"), Instant::now());
        for query in queries {
            let arguments =
                ["search", "--server", &self.registry.process.base, "--token", TOKEN, query];
            let status = Command::new(BINARY)
                .args(arguments)
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .status()?;
            ensure!(matches!(status.code(), Some(0 | 1)), "`agentdex search` failed");
        }
        let [cpu, mean] =
            [cpu_of("self") - cpu, started.elapsed()].map(|total| ms_each(total, queries.len()));
        println!("| `agentdex search`, the client's process | {cpu:.2} | | {mean:.2} (mean) | |");
        Ok(())
    }

    /// Whether a card holds the start of some word of the query, as stemming and typos need.
    fn mentions(&self, card: Option<u64>, query: &str) -> bool {
        card.is_some_and(|card| {
            query
                .split(' ')
                .any(|word| self.cards[card as usize].contains(&word[..word.len().min(5)]))
        })
    }
}

/// Prints one row, and returns its CPU ms a request. Answers are checked after the clock stops.
async fn row(
    work: &str,
    requests: impl Iterator<Item = RequestBuilder>,
    cpu: &dyn Fn() -> Duration,
    peer_ms: Option<f64>,
    is_right: impl Fn(usize, &Value) -> bool,
) -> anyhow::Result<f64> {
    let (before, mut bodies) = (cpu(), Vec::new());
    let latencies = send_all(requests, CONNECTIONS, |at, body| bodies.push((at, body))).await?;
    let ms = ms_each(cpu() - before, bodies.len());

    let parsed = |body: &[u8]| {
        serde_json::from_slice(body).unwrap_or_else(|_| String::from_utf8_lossy(body).into())
    };
    let right = bodies.iter().filter(|(at, body)| is_right(*at, &parsed(body))).count();
    ensure!(
        right * 100 >= bodies.len() * RIGHT_PERCENT,
        "{work}: only {right} of {} answers were right",
        bodies.len()
    );
    let share = peer_ms.map(|peer| format!("{:.2}", ms / peer)).unwrap_or_default();
    println!(
        "| {work} | {ms:.2} | {share} | {:.2} | {:.2} |",
        latencies.percentile_ms(50),
        latencies.percentile_ms(99)
    );
    Ok(ms)
}
