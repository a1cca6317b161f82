//! Reads bytes as each kind of text that a caller may send.

use std::sync::LazyLock;

use agentdex::a2a::{Exchange, Generation};
use agentdex::fetch::{AllowRule, ProxyUrl};
use agentdex::index::{AnalysedDocument, Embedder, Index, highlights};
use agentdex::judge::Address;
use agentdex::model::search::{RouteRequest, SearchDocument, SearchQuery, SkillDocument};
use agentdex::model::{
    Interface, Labels, Team, Time, Visibility, controls, generated_kind, place_of,
};
use agentdex::sso::Grant;
use agentdex::verify::{IssuerKeys, Jwt, did};
use agentdex::web::ArdSelection;
use tokio::runtime::{Builder, Runtime};

/// Panics if a reader does, or if it breaks a promise.
pub fn read(input: &[u8]) {
    static RUNTIME: LazyLock<Runtime> =
        LazyLock::new(|| Builder::new_current_thread().build().unwrap());
    let spoken = [Generation::V0_3, Generation::V1];
    _ = Exchange::json_rpc(input, None, &spoken);
    _ = Exchange::json_rpc(input, Some("1.0"), &spoken);
    _ = Exchange::rest("/message:send", input, &spoken);
    _ = serde_json::from_slice(input).map(ArdSelection::from_object);
    _ = serde_json::from_slice::<Grant>(input);
    let Ok(text) = str::from_utf8(input).map(str::trim_end) else { return };
    _ = (Exchange::rest(text, b"{}", &spoken), Generation::of(text));
    _ = ArdSelection::from_expression(text);
    if let Ok(Address { url, .. }) = Address::parse(text) {
        _ = (place_of(&url), controls(&url, &url));
    }
    _ = (did::embedded_key(text), did::document_url(text));
    _ = (text.parse::<AllowRule>(), text.parse::<ProxyUrl>(), text.parse::<Labels>());
    _ = text.parse::<Team>();
    token(text);
    RUNTIME.block_on(search(text));
}

fn token(text: &str) {
    static KEYS: LazyLock<IssuerKeys> =
        LazyLock::new(|| IssuerKeys::parse(include_bytes!("../../vectors/jwks.json")).unwrap());
    _ = generated_kind(text);
    if let Some(jwt) = Jwt::parse(text) {
        _ = (jwt.check_form(Time::default()), jwt.audiences(), jwt.time("iat"));
        assert!(!jwt.is_signed_by(&KEYS, Time::default()));
    }
}

async fn search(text: &str) {
    static INDEX: LazyLock<Index> = LazyLock::new(small_index);
    let anyone = &Visibility::Public;
    let query = SearchQuery::from_query_string(text).unwrap_or_else(|_| SearchQuery::new(text));
    if query.check().is_ok()
        && let Ok(found) = INDEX.skills(anyone, &query).await
    {
        assert!(found.results.len() <= found.total.min(query.limit));
        assert!(highlights(&found.terms, text).into_iter().all(|range| text.get(range).is_some()));
        INDEX.agents(anyone, &query).await.unwrap();
    }
    let request = serde_json::from_str(text).unwrap_or_else(|_| RouteRequest::new(text));
    for shortlist in INDEX.shortlists(anyone, &request).await.unwrap() {
        assert!(request.task.contains(&shortlist.text));
        INDEX.judge(shortlist, &<_>::default()).await.unwrap();
    }
    let typed = SearchQuery { limit: 5, ..SearchQuery::new(text) };
    assert!(INDEX.suggest(anyone, &typed).await.unwrap().len() <= 5);
}

fn small_index() -> Index {
    let folder = tempfile::tempdir().unwrap();
    let index = Index::open(folder.path(), "fuzz", 0, Embedder::new(None)).unwrap();
    for (skills, text) in
        [(0, "Book flights"), (1, "прогноз погоды"), (2, "查询天气"), (17, "findHotel")]
    {
        let skill = |number: usize| SkillDocument {
            id: number.to_string(),
            description: text.into(),
            tags: vec!["travel".into()],
            ..<_>::default()
        };
        index.insert([AnalysedDocument::of(&SearchDocument {
            id: skills.to_string(),
            name: text.into(),
            input_modes: vec!["image/*".into(), "text/plain".into()],
            interfaces: vec![Interface::default()],
            skills: (0..skills).map(skill).collect(),
            ..<_>::default()
        })]);
    }
    index
}
