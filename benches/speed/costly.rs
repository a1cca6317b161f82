//! The costliest requests that a caller with no key can send, of those that fetch nothing.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use reqwest::RequestBuilder;
use serde_json::{Value, json};

use crate::support::load::CLIENT;
use crate::work::{Bench, a2a_message, json_rpc, mcp_search};

/// No more than an address may check in a minute.
const REQUESTS: usize = 8;
const RUSSIAN: &str =
    "погода перевод договор отель билет найти город завтра валюта курс письмо отчет";

/// Makes a request that differs for each number, so that no cache helps.
type Request<'a> = &'a dyn Fn(usize) -> RequestBuilder;

impl Bench<'_> {
    pub async fn costly(&self, ids: &[String]) -> anyhow::Result<()> {
        let url = |path: &str| self.registry.process.url(path);
        let get = |path: &str, q: String| CLIENT.get(url(path)).query(&[("q", q)]);
        let post = |path: &str, body: Value| CLIENT.post(url(path)).json(&body);
        let common =
            |seed, sentences, words| self.generator.commonest_words(seed, sentences, words);
        let long = |seed| common(seed, 8, 400);
        let russian = |at: usize, sentences: usize, words: usize| {
            let sentence =
                |from| Vec::from_iter(RUSSIAN.split(' ').cycle().skip(from).take(words)).join(" ");
            Vec::from_iter((at..at + sentences).map(sentence)).join(". ")
        };
        let route = |task: String| {
            post("/api/v1/route", json!({"task": task, "limit": 100, "includeWeak": true}))
        };
        let steps = |seed| format!("Find the {}", common(seed, 8, 25).replace(". ", ". Find the "));
        let deep = |path: &str, place: usize| {
            let cursor = postcard::to_stdvec(&(0u8, place as u32)).expect("two numbers");
            format!("{path}?limit=100&facets=true&cursor={}", URL_SAFE_NO_PAD.encode(cursor))
        };
        let filters = |at: usize| {
            let tags = self.generator.tag_filters(100 + at).into_iter().skip(at);
            tags.fold(
                "/api/v1/skills?facets=true&input=*/*&output=text/*".to_owned(),
                |all, tag| all + "&tag=" + tag,
            )
        };
        let large_card = |at: usize| {
            let mut card = self.generator.card(at);
            let skills =
                (0..400).flat_map(|it| self.generator.card(it)["skills"].as_array().cloned());
            card["skills"] = skills.flatten().take(1000).collect();
            card["supportedInterfaces"][0]["url"] = json!("https://example.com/a2a");
            json!({"cardText": card.to_string()})
        };
        let compared = |at: usize| {
            ids[at..].iter().take(4).fold("/compare?".to_owned(), |all, id| all + "&id=" + id)
        };

        let rows: [(&str, Request); 17] = [
            ("A search of 3,200 common words, with facets", &|at| {
                get("/api/v1/agents?facets=true&limit=100", long(at))
            }),
            ("The same for skills", &|at| {
                get("/api/v1/skills?facets=true&limit=100", long(10 + at))
            }),
            ("The same as a page", &|at| get("/", long(20 + at))),
            ("The same through ARD", &|at| {
                post("/ard/search", json!({"query": {"text": long(30 + at)}, "pageSize": 100}))
            }),
            ("The same through MCP", &|at| {
                json_rpc(CLIENT.post(url("/mcp")), "tools/call", mcp_search(&long(40 + at)))
            }),
            ("The same through A2A", &|at| {
                json_rpc(CLIENT.post(url("/a2a")), "SendMessage", a2a_message(&long(50 + at)))
            }),
            ("A search of 800 Russian words", &|at| get("/api/v1/agents", russian(at, 8, 100))),
            ("A task of 3,200 common words", &|at| route(long(60 + at))),
            ("A task of 8 long steps", &|at| route(steps(70 + at))),
            ("The same in Russian", &|at| route(russian(at, 8, 16))),
            ("A page of agents halfway down a long search", &|at| {
                get(&deep("/api/v1/agents", self.agents / 2), long(80 + at))
            }),
            ("The same for skills", &|at| {
                get(&deep("/api/v1/skills", self.agents * 2), long(90 + at))
            }),
            ("Skills by 100 tags and wildcards, with facets", &|at| {
                get(&filters(at), common(100 + at, 1, 20))
            }),
            ("Suggestions for one letter", &|at| {
                get("/api/v1/suggest", "abcdfgst"[at..=at].to_owned())
            }),
            ("A sitemap", &|_| CLIENT.get(url("/sitemap-0.xml"))),
            ("Comparing four agents", &|at| CLIENT.get(url(&compared(at)))),
            ("Checking a card of 1,000 skills", &|at| post("/api/v1/check", large_card(at))),
        ];
        for (work, request) in rows {
            // A refusal has another status, or for JSON-RPC this member.
            let is_answer = |_, body: &Value| body.get("error").is_none();
            self.meter().row(work, (0..REQUESTS).map(request), is_answer).await?;
        }
        Ok(())
    }
}
