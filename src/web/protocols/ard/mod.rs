//! Agentic Resource Discovery 0.91: search, explore and list, on the registry's own search.

mod entry;
mod error;
mod filter;

use std::collections::BTreeMap;

use actix_web::web::{self, Data, ServiceConfig};
use actix_web::{HttpRequest, HttpResponse};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use url::Url;

use crate::model::Principal;
use crate::model::search::{
    AgentResult, DEFAULT_LIMIT, MAX_LIMIT, QueryError, Results, SearchQuery,
};
use crate::registry::search::Search;
use crate::registry::{Error, Settings};
use crate::web::input::Json;
use entry::ArdEntry;
pub(super) use entry::{CARD_TYPE, REGISTRY_TYPE, identifier};
use error::ArdError;
pub use error::ard_error;
pub use filter::ArdSelection;
use filter::Field;

const DEFAULT_SEARCH_PAGE: usize = 10;
const DEFAULT_BUCKETS: usize = 20;

/// A refused body is an error in ARD's form too.
type Body<T> = Result<Json<T>, Error>;
type ArdResult = Result<HttpResponse, ArdError>;

pub(super) fn routes(config: &mut ServiceConfig) {
    config
        .service(web::resource("/ard/search").post(find_agents))
        .service(web::resource("/ard/explore").post(explore))
        .service(web::resource("/ard/agents").get(list));
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct Query {
    text: Option<String>,
    filter: Option<Map<String, Value>>,
    /// It binds prefixes, and no field that can be filtered has one.
    #[serde(rename = "@context")]
    _context: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct SearchRequest {
    query: Query,
    federation: Option<Federation>,
    page_size: Option<usize>,
    page_token: Option<String>,
}

#[derive(PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Federation {
    Auto,
    Referrals,
    None,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct SearchResponse<'a> {
    results: Vec<Hit<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    referrals: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    page_token: Option<&'a str>,
    /// The IETF drafts' name for it, which the 0.9 schema forbids.
    #[serde(skip_serializing_if = "Option::is_none")]
    next_page_token: Option<&'a str>,
}

#[derive(Serialize)]
struct Hit<'a> {
    #[serde(flatten)]
    entry: ArdEntry<'a>,
    score: u8,
    source: &'a str,
}

async fn find_agents(
    search: Data<Search>,
    settings: Data<Settings>,
    principal: Principal,
    http: HttpRequest,
    body: Body<SearchRequest>,
) -> ArdResult {
    let SearchRequest { query, federation, page_size, page_token } = body?.0;
    let text = query.text.filter(|text| !text.trim().is_empty());
    let text =
        text.ok_or_else(|| QueryError("`query.text` must say what to look for.".to_owned()))?;
    let page =
        SearchQuery { q: text, ..page(page_size.unwrap_or(DEFAULT_SEARCH_PAGE), page_token)? };
    let found = find(&search, &principal, ArdSelection::from_object(query.filter)?, page).await?;

    let source = settings.url("/ard");
    let hits = found.results.iter().map(|result| Hit {
        entry: ArdEntry::of(&result.agent),
        score: (result.score.unwrap_or_default() * 100.0).round() as u8,
        source: &source,
    });
    // Peers are never asked on a caller's behalf, so `auto` gets referrals too.
    let peers = settings.ard_peers.iter().filter(|_| federation != Some(Federation::None));
    let accept = http.headers().get("accept").and_then(|accept| accept.to_str().ok());
    let follows_drafts = accept.is_some_and(|accept| accept.contains("application/ard+json"));
    let page_token = found.next_cursor.as_deref();
    Ok(HttpResponse::Ok().json(SearchResponse {
        results: hits.collect(),
        referrals: peers.map(referral).collect(),
        page_token,
        next_page_token: page_token.filter(|_| follows_drafts),
    }))
}

fn referral(peer: &Url) -> Value {
    let host = peer.host_str().unwrap_or_default();
    let base = peer.as_str().trim_end_matches('/').trim_end_matches("/search");
    // Port and path tell two registries on one host apart.
    let name = format!("{}{}", peer.port_or_known_default().unwrap_or_default(), peer.path());
    json!({
        "identifier": identifier(host, "registry", name.trim_end_matches('/')),
        "displayName": host,
        "type": REGISTRY_TYPE,
        "url": format!("{base}/search"),
    })
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct ExploreRequest {
    query: Option<Query>,
    result_type: ResultType,
}

#[derive(Deserialize)]
struct ResultType {
    facets: Vec<FacetRequest>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct FacetRequest {
    field: String,
    limit: Option<usize>,
    min_count: Option<usize>,
}

async fn explore(
    search: Data<Search>,
    principal: Principal,
    body: Body<ExploreRequest>,
) -> ArdResult {
    let ExploreRequest { query, result_type } = body?.0;
    let Query { text, filter, .. } = query.unwrap_or_default();
    let page = SearchQuery { limit: 1, facets: true, ..SearchQuery::new(text.unwrap_or_default()) };
    let found = find(&search, &principal, ArdSelection::from_object(filter)?, page).await?;

    // The answer has one member a field, so a field that is named again is still counted once.
    let wanted: BTreeMap<_, _> = result_type.facets.iter().map(|it| (&it.field, it)).collect();
    let mut facets = BTreeMap::new();
    for (name, FacetRequest { limit, min_count, .. }) in wanted {
        let field = Field::facet(name)?;
        let mut buckets = field.buckets(&found);
        buckets.retain(|bucket| bucket.count >= min_count.unwrap_or(1));
        buckets.truncate(limit.unwrap_or(DEFAULT_BUCKETS));
        let mut facet = json!({"buckets": buckets});
        if field.has_one_value_each() {
            let shown: usize = buckets.iter().map(|bucket| bucket.count).sum();
            facet["otherCount"] = found.total.saturating_sub(shown).into();
        }
        facets.insert(name, facet);
    }
    Ok(HttpResponse::Ok().json(json!({"resultType": "facets", "facets": facets})))
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct ListRequest {
    filter: Option<String>,
    order_by: Option<String>,
    page_size: Option<usize>,
    page_token: Option<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ListResponse<'a> {
    items: Vec<ArdEntry<'a>>,
    total: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    page_token: Option<&'a str>,
}

async fn list(search: Data<Search>, principal: Principal, http: HttpRequest) -> ArdResult {
    let ListRequest { filter, order_by, page_size, page_token } =
        serde_urlencoded::from_str(http.query_string())
            .map_err(|error| QueryError(format!("The parameters are not ARD's: {error}.")))?;
    let sort = filter::order(&order_by.unwrap_or_default())?;
    let page = SearchQuery { sort, ..page(page_size.unwrap_or(DEFAULT_LIMIT), page_token)? };
    let selection = ArdSelection::from_expression(&filter.unwrap_or_default())?;
    let found = find(&search, &principal, selection, page).await?;
    Ok(HttpResponse::Ok().json(ListResponse {
        items: found.results.iter().map(|result| ArdEntry::of(&result.agent)).collect(),
        total: found.total,
        page_token: found.next_cursor.as_deref(),
    }))
}

fn page(size: usize, token: Option<String>) -> Result<SearchQuery, QueryError> {
    if !(1..=MAX_LIMIT).contains(&size) {
        return Err(QueryError(format!("`pageSize` must be from 1 to {MAX_LIMIT}.")));
    }
    let cursor = token.filter(|token| !token.is_empty());
    Ok(SearchQuery { limit: size, cursor, ..SearchQuery::default() })
}

async fn find(
    search: &Search,
    principal: &Principal,
    selection: ArdSelection,
    page: SearchQuery,
) -> Result<Results<AgentResult>, ArdError> {
    if selection.excludes_cards {
        return Ok(Results::default());
    }
    Ok(search.search_agents(principal, &SearchQuery { filters: selection.filters, ..page }).await?)
}
