//! The rows of the table: what is sent, and what makes an answer right.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use agentdex::model::search::Mode;
use anyhow::ensure;
use reqwest::RequestBuilder;
use serde_json::{Value, json};

use crate::meilisearch::{FACETS, Meilisearch};
use crate::row::Meter;
use crate::support::cards::Generator;
use crate::support::load::{CLIENT, fetch_json, ms_each, send_all};
use crate::support::process::cpu_of;
use crate::support::registry::{BINARY, Registry, TOKEN};
use crate::truth::{Truth, card_numbers};

const KEYWORD: &str = "/api/v1/agents?facets=true&mode=keyword";
/// Each mode of search, with its name in the table and its path.
pub const MODES: [(Mode, &str, &str); 2] = [
    (Mode::Keyword, "`mode=keyword`", KEYWORD),
    (Mode::Hybrid, "hybrid", "/api/v1/agents?facets=true"),
];

type Search<'a> = &'a dyn Fn(&String) -> RequestBuilder;

pub struct Bench<'a> {
    pub registry: &'a Registry,
    pub peer: Option<&'a Meilisearch>,
    pub cpu: &'a dyn Fn() -> Duration,
    pub generator: &'a Generator,
    pub truth: &'a Truth<'a>,
    pub agents: usize,
    pub requests: usize,
}

impl Bench<'_> {
    pub async fn run(&self) -> anyhow::Result<()> {
        // The model never sees a query twice, so each row that uses it has its own.
        let queries = self.generator.queries(self.requests * 8);
        let sets: Vec<&[String]> = queries.chunks(self.requests).collect();
        self.warm_up(sets[0]).await?;
        let mut english = self.generator.english_queries(self.requests);
        english.retain(|query| !queries.contains(query));
        self.compare("2 or 3 English words", &english).await?;
        // Made-up words alone do not need the model, and are commoner here than in life.
        self.compare("1 to 3 words", sets[1]).await?;
        self.protocols(&sets[2..6]).await?;
        self.skills_and_tasks(sets[6]).await?;
        let (pages, ids) = self.page_through().await?;
        self.listings_and_lists(&pages, &ids).await?;
        self.costly(&ids).await?;
        self.command_line(&sets[7][..self.requests / 10])
    }

    pub fn meter(&self) -> Meter<'_> {
        Meter { cpu: self.cpu, peer_ms: None }
    }

    fn search(&self, path: &str, query: &str) -> RequestBuilder {
        self.registry.get(path).query(&[("q", query)])
    }

    pub async fn warm_up(&self, queries: &[String]) -> anyhow::Result<()> {
        let own = queries.iter().map(|q| self.search(KEYWORD, q));
        let peers = queries.iter().filter_map(|q| Some(self.peer?.search(q, &FACETS[..2])));
        send_all(own.chain(peers), 1, |_, _| {}).await.map(drop)
    }

    pub async fn compare(&self, work: &str, queries: &[String]) -> anyhow::Result<()> {
        let mut meter = self.meter();
        if let Some(peer) = self.peer {
            let has_hit = |at: usize, body: &Value| {
                let hits = body["hits"].as_array().into_iter().flatten();
                let found = hits.filter_map(|hit| hit["id"].as_u64());
                self.truth.is_answered(&queries[at], Mode::Keyword, found)
            };
            let searches = queries.iter().map(|q| peer.search(q, &FACETS[..2]));
            let bare = Meter { cpu: &|| peer.process.cpu(), peer_ms: None };
            let work = format!("{work}, Meilisearch with 2 facets");
            meter.peer_ms = Some(bare.row(&work, searches, has_hit).await?);
        }
        for (mode, name, path) in MODES {
            let has_result = |at: usize, body: &Value| {
                let found = card_numbers(&body["results"], "/cardUrl");
                body["facets"].as_object().is_some_and(|facets| facets.len() >= FACETS.len())
                    && self.truth.is_answered(&queries[at], mode, found)
            };
            let searches = queries.iter().map(|q| self.search(path, q));
            meter.row(&format!("{work}, {name}"), searches, has_result).await?;
        }
        Ok(())
    }

    async fn protocols(&self, queries: &[&[String]]) -> anyhow::Result<()> {
        let registry = self.registry;
        let call = |path: &str, method, params| {
            json_rpc(CLIENT.post(registry.process.url(path)).bearer_auth(TOKEN), method, params)
        };
        let protocols: [(&str, Search); 4] = [
            ("as a page", &|q| registry.get("/").query(&[("q", q)])),
            ("through ARD", &|q| {
                registry.post("/ard/search", &json!({"query": {"text": q}, "pageSize": 20}))
            }),
            ("through MCP", &|q| call("/mcp", "tools/call", mcp_search(q))),
            ("through A2A", &|q| call("/a2a", "SendMessage", a2a_message(q))),
        ];
        for ((through, request), queries) in protocols.into_iter().zip(queries) {
            // Every id holds the slug of a name that ends in "Agent".
            let names_agents = |at: usize, body: &Value| {
                !self.truth.can_answer(&queries[at]) || body.to_string().contains("-agent-")
            };
            let work = format!("1 to 3 words {through}");
            self.meter().row(&work, queries.iter().map(request), names_agents).await?;
        }
        Ok(())
    }

    async fn skills_and_tasks(&self, queries: &[String]) -> anyhow::Result<()> {
        let searches = queries.iter().map(|q| self.search("/api/v1/skills", q));
        let has_skill = |at: usize, body: &Value| {
            let found = card_numbers(&body["results"], "/agent/cardUrl");
            self.truth.is_answered(&queries[at], Mode::Hybrid, found)
        };
        self.meter().row("1 to 3 words, one result a skill", searches, has_skill).await?;

        let (tasks, few) = (self.generator.tasks(self.requests / 2), 0..self.requests / 10);
        let (word, has_skills) =
            (self.generator.commonest_word(), |_, it: &Value| it["results"][0].is_object());
        let searches = few.clone().map(|_| self.search("/api/v1/skills", word));
        self.meter().row("Skills, the commonest word", searches, has_skills).await?;
        let searches =
            few.clone().map(|at| self.search("/api/v1/skills", &format!("{word} {}", tasks[at])));
        self.meter().row("Skills, a sentence with that word", searches, has_skills).await?;
        let lists = few.map(|_| self.registry.get("/api/v1/skills?facets=true"));
        let has_facets = |_, body: &Value| body["facets"]["tag"][0].is_object();
        self.meter().row("Skills, the facets of all", lists, has_facets).await?;

        let route = |task| self.registry.post("/api/v1/route", &json!({"task": task}));
        // Random words may be near no agent, and then no candidate is the right answer.
        let fits = |at: usize, body: &Value| {
            let found = card_numbers(&body["candidates"], "/cardUrl");
            body["candidates"] == json!([])
                || self.truth.is_answered(&tasks[at], Mode::Hybrid, found)
        };
        self.meter().row("A task sentence through `route`", tasks.iter().map(route), fits).await?;
        Ok(())
    }

    /// The path of every page of the whole list, and every id.
    async fn page_through(&self) -> anyhow::Result<(Vec<String>, Vec<String>)> {
        let (mut pages, mut ids) = (vec!["/api/v1/agents?limit=20".to_owned()], Vec::new());
        loop {
            let page = fetch_json(self.registry.get(&pages[pages.len() - 1])).await?;
            let results = page["results"].as_array().into_iter().flatten();
            ids.extend(results.filter_map(|result| Some(result["id"].as_str()?.to_owned())));
            let Some(cursor) = page["nextCursor"].as_str() else { break };
            pages.push(format!("/api/v1/agents?limit=20&cursor={cursor}"));
        }
        ensure!(ids.len() == self.agents, "paging reached {} agents", ids.len());
        Ok((pages, ids))
    }

    async fn listings_and_lists(&self, pages: &[String], ids: &[String]) -> anyhow::Result<()> {
        let meter = self.meter();
        let (many, get) = (0..self.requests * 5, |path: String| self.registry.get(&path));
        // A prime stride spreads the requests over the whole catalog.
        let spread = |all: &[String], at: usize| all[at * 7919 % all.len()].clone();

        let listings = many.clone().map(|at| get(format!("/api/v1/agents/{}", spread(ids, at))));
        let is_it = |at, body: &Value| body["id"] == spread(ids, at) && body["card"].is_object();
        meter.row("One listing", listings, is_it).await?;
        let visits = (0..self.requests).map(|at| get(format!("/agents/{}", spread(ids, at))));
        let shows_it = |at, body: &Value| body.to_string().contains(&spread(ids, at));
        meter.row("One listing as a page, with similar agents", visits, shows_it).await?;

        let is_page = |_, it: &Value| it["total"] == self.agents && it["results"][0].is_object();
        meter
            .row("A list, first page", many.clone().map(|_| get(pages[0].clone())), is_page)
            .await?;
        meter.row("A list, any page", many.map(|at| get(spread(pages, at))), is_page).await?;

        let tags = self.generator.tag_filters(self.requests * 5);
        let filtered = |facets: bool| {
            let path = format!("/api/v1/agents?capability=streaming&facets={facets}");
            tags.iter().map(move |tag| get(format!("{path}&tag={tag}")))
        };
        let is_full = |_, body: &Value| {
            let shown = body["results"].as_array().map(|results| results.len() as u64);
            shown.is_some() && shown == body["total"].as_u64().map(|total| total.min(20))
        };
        meter.row("A list, filtered", filtered(false), is_full).await?;
        let all_have_the_tag = |at: usize, body: &Value| {
            let mut counted = body["facets"]["tag"].as_array().into_iter().flatten();
            let is_of_all = |tag: &Value| tag["value"] == tags[at] && tag["count"] == body["total"];
            body["total"] == 0 || counted.any(is_of_all)
        };
        meter.row("A list, filtered, with facets", filtered(true), all_have_the_tag).await?;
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
}

/// Gives a request the body and the headers of a call to MCP or A2A.
pub fn json_rpc(request: RequestBuilder, method: &str, params: Value) -> RequestBuilder {
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params});
    let request = request.header("accept", "application/json, text/event-stream");
    request.header("a2a-version", "1.0").json(&call)
}

pub fn mcp_search(query: &str) -> Value {
    json!({"name": "search_agents", "arguments": {"query": query, "limit": 20}})
}

/// It asks for weak candidates too, so that the answer must name an agent.
pub fn a2a_message(text: &str) -> Value {
    let parts = json!([{"text": text}, {"data": {"includeWeak": true}}]);
    json!({"message": {"messageId": "1", "role": "ROLE_USER", "parts": parts}})
}
