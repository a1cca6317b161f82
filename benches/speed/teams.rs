//! What teams add to a search: the same queries with a team's key, and on a registry with no teams.

use serde_json::{Value, json};

use crate::row::Meter;
use crate::support::load::{CLIENT, fetch_json};
use crate::support::registry::Registry;
use crate::truth::{Truth, card_numbers};
use crate::work::MODES;

const TEAMS: usize = 200;
/// One agent in this many is for its team alone. With more, a key would have less to search.
const HIDDEN_ONE_IN: usize = 11;

/// Returns the team and the visibility of a card.
pub fn placement(number: usize) -> Value {
    let visibility = if number.is_multiple_of(HIDDEN_ONE_IN) { "team" } else { "everyone" };
    json!({"team": format!("team-{}", number % TEAMS), "visibility": visibility})
}

pub async fn compare(
    [plain, with_teams]: [&Registry; 2],
    queries: &[String],
    truth: &Truth<'_>,
) -> anyhow::Result<()> {
    let is_right = |mode, at: usize, body: &Value| {
        let found = || card_numbers(&body["results"], "/cardUrl");
        let is_hidden = |it: u64| it.is_multiple_of(HIDDEN_ONE_IN as u64);
        let is_others =
            |it: u64| body["results"][0]["team"].is_string() && !it.is_multiple_of(TEAMS as u64);
        truth.is_answered(&queries[at], mode, found())
            && !found().any(|it| is_hidden(it) && is_others(it))
    };
    for (mode, name, path) in MODES {
        let mut peer_ms = None;
        for (who, registry) in
            [("with no teams", plain), ("in 200 teams, with one's key", with_teams)]
        {
            let key = json!({"name": "benchmark", "scope": "read", "teams": ["team-0"]});
            let key = fetch_json(registry.post("/api/v1/admin/keys", &key)).await?;
            let token = key["token"].as_str().unwrap_or_default();
            let search =
                |q| CLIENT.get(registry.process.url(path)).bearer_auth(token).query(&[("q", q)]);
            let meter = Meter { cpu: &|| registry.process.cpu(), peer_ms };
            let work = format!("2 or 3 English words, {name}, {who}");
            let is_right = |at, body: &Value| is_right(mode, at, body);
            peer_ms = Some(meter.row(&work, queries.iter().map(search), is_right).await?);
        }
    }
    Ok(())
}
