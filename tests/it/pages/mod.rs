//! The marketplace, as a browser with no script sees it.

mod agent;
mod browse;
mod browser;
mod calling;
mod directory;
mod feeds;
mod forms;
mod operator;
mod prefix;
mod public_origin;
mod publisher;
mod queues;
mod sources;
mod subscriptions;
mod task;
mod teams;

use regex::Regex;
use reqwest::Method;
use serde_json::Value;

use crate::support::{CARD_PATH, Publisher, Reply, Response, TestApp, User};

async fn submit(user: &User, path: &str, fields: &[(&str, &str)]) -> Response {
    let request = user.request(Method::POST, path).header("sec-fetch-site", "same-origin");
    let request = request.header("content-type", "application/x-www-form-urlencoded");
    Response::to(request.body(serde_urlencoded::to_string(fields).unwrap())).await
}

/// Lists an agent whose card is the usual one after `edit`.
async fn list(app: &TestApp, name: &str, edit: impl FnOnce(&mut Value)) -> (Publisher, String) {
    let site = Publisher::with_agent(name);
    let mut card = site.card(name);
    edit(&mut card);
    let id = app.register(&site.serve(CARD_PATH, Reply::json(&card))).await;
    (site, id)
}

fn unescaped(html: &str) -> String {
    let entities =
        [("&#34;", "\""), ("&#39;", "'"), ("&#60;", "<"), ("&#62;", ">"), ("&#38;", "&")];
    entities.iter().fold(html.to_owned(), |text, (entity, plain)| text.replace(entity, plain))
}

impl Response {
    /// The page's words, without its markup.
    fn words(&self) -> String {
        let text = Regex::new("<[^>]*>").unwrap().replace_all(&self.text, "");
        unescaped(&text.split_whitespace().collect::<Vec<_>>().join(" "))
    }

    #[track_caller]
    fn says(&self, status: u16, phrase: &str) -> &Self {
        let words = self.words();
        assert!(self.header("content-type").starts_with("text/html"), "{}", self.text);
        assert!(self.status == status && words.contains(phrase), "{}: {words}", self.status);
        self
    }

    #[track_caller]
    fn omits(&self, phrase: &str) -> &Self {
        assert!(!self.words().contains(phrase), "{}", self.words());
        self
    }

    /// The first group of the pattern's first match in the markup.
    #[track_caller]
    fn find(&self, pattern: &str) -> String {
        let found = Regex::new(pattern).unwrap().captures(&self.text);
        unescaped(&found.unwrap_or_else(|| panic!("no {pattern} in {}", self.text))[1])
    }

    #[track_caller]
    fn field(&self, name: &str) -> String {
        self.find(&format!(r#"name="{name}" value="([^"]*)""#))
    }
}
