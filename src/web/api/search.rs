//! Searching agents and skills, suggestions, similar agents, routing and the catalog's figures.

use actix_web::http::header::ContentType;
use actix_web::web::{self, Data, Path};
use actix_web::{HttpRequest, HttpResponse, get, post};
use serde::{Deserialize, Serialize};
use utoipa::openapi::path::{Parameter, ParameterBuilder, ParameterIn};
use utoipa::openapi::{ArrayBuilder, ObjectBuilder, Required, Type};
use utoipa::{IntoParams, ToSchema};
use utoipa_actix_web::service_config::ServiceConfig;

use crate::model::Principal;
use crate::model::search::{
    AgentResult, Filter, Mode, Results, RouteAnswer, RouteRequest, SearchQuery, SkillResult, Sort,
    Stats, Suggestion,
};
use crate::registry::Result;
use crate::registry::search::Search;
use crate::web::input::{Json, Query};

const FEW: usize = 8;

/// Registers the routes that search and route.
pub fn routes(config: &mut ServiceConfig) {
    config.service(search_agents).service(search_skills).service(suggest);
    config.service(list_similar).service(route_task).service(get_stats);
}

/// Describes what [`SearchQuery`] reads, besides the filters.
#[derive(IntoParams)]
#[into_params(parameter_in = Query)]
#[expect(dead_code, reason = "it exists for the OpenAPI document")]
struct SearchParameters {
    /// Keywords, a name or a whole task, of at most 32 kB. Without it, everything is listed.
    q: Option<String>,
    #[param(inline)]
    mode: Option<Mode>,
    #[param(inline)]
    sort: Option<Sort>,
    #[param(minimum = 1, maximum = 100, default = 20)]
    limit: Option<usize>,
    /// The `nextCursor` of the page before.
    cursor: Option<String>,
    /// Also count all the matches by filter value.
    facets: Option<bool>,
}

struct FilterParameters;

impl IntoParams for FilterParameters {
    fn into_params(_: impl Fn() -> Option<ParameterIn>) -> Vec<Parameter> {
        let describe = |filter: &Filter| {
            let fixed = Some(filter.fixed_values()).filter(|values| !values.is_empty());
            let value = ObjectBuilder::new()
                .schema_type(Type::String)
                .enum_values(fixed.map(|values| values.iter().copied()));
            ParameterBuilder::new()
                .name(filter.as_str())
                .parameter_in(ParameterIn::Query)
                .required(Required::False)
                .description(Some(filter.description()))
                .schema(Some(ArrayBuilder::new().items(value)))
                .build()
        };
        Filter::ALL.iter().map(describe).collect()
    }
}

/// Search agents
///
/// The values of one filter are alternatives, and every filter must hold.
#[utoipa::path(tag = "search", params(SearchParameters, FilterParameters), responses(
    (status = 200, description = "A page of agents.", body = Results<AgentResult>),
))]
#[get("/api/v1/agents")]
async fn search_agents(
    search: Data<Search>,
    principal: Principal,
    request: HttpRequest,
) -> Result<HttpResponse> {
    let query = SearchQuery::from_query_string(request.query_string())?;
    search.agents_json(&principal, &query).await.map(json_response)
}

/// Search skills
///
/// The same search with one result a skill. `tag`, `skill`, `input` and `output` hold of the skill itself.
#[utoipa::path(tag = "search", params(SearchParameters, FilterParameters), responses(
    (status = 200, description = "A page of skills.", body = Results<SkillResult>),
))]
#[get("/api/v1/skills")]
async fn search_skills(
    search: Data<Search>,
    principal: Principal,
    request: HttpRequest,
) -> Result<HttpResponse> {
    let query = SearchQuery::from_query_string(request.query_string())?;
    search.skills_json(&principal, &query).await.map(json_response)
}

fn json_response(json: Vec<u8>) -> HttpResponse {
    HttpResponse::Ok().content_type(ContentType::json()).body(json)
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct SuggestParameters {
    /// What has been typed so far.
    q: Option<String>,
    #[param(minimum = 1, maximum = 100, default = 8)]
    limit: Option<usize>,
}

#[derive(Serialize, ToSchema)]
struct SuggestionList {
    suggestions: Vec<Suggestion>,
}

/// Suggest names and tags while someone types
#[utoipa::path(tag = "search", params(SuggestParameters), responses(
    (status = 200, description = "The likeliest first.", body = SuggestionList),
))]
#[get("/api/v1/suggest")]
async fn suggest(
    search: Data<Search>,
    principal: Principal,
    parameters: Query<SuggestParameters>,
) -> Result<web::Json<SuggestionList>> {
    let SuggestParameters { q, limit } = parameters.0;
    let query =
        SearchQuery { limit: limit.unwrap_or(FEW), ..SearchQuery::new(q.unwrap_or_default()) };
    let suggestions = search.suggest(&principal, &query).await?;
    Ok(web::Json(SuggestionList { suggestions }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
struct SimilarParameters {
    #[param(minimum = 1, maximum = 100, default = 8)]
    limit: Option<usize>,
}

#[derive(Serialize, ToSchema)]
struct SimilarList {
    results: Vec<AgentResult>,
}

/// List the agents most like one
#[utoipa::path(tag = "search", params(SimilarParameters), responses(
    (status = 200, description = "The most similar first.", body = SimilarList),
))]
#[get("/api/v1/agents/{id}/similar")]
async fn list_similar(
    search: Data<Search>,
    principal: Principal,
    id: Path<String>,
    parameters: Query<SimilarParameters>,
) -> Result<web::Json<SimilarList>> {
    let results = search.similar(&principal, &id, parameters.0.limit.unwrap_or(FEW)).await?;
    Ok(web::Json(SimilarList { results }))
}

/// Find whom to call for a task
///
/// Never offers an agent that is down, broken or invalidly signed, nor a copy of another candidate.
#[utoipa::path(tag = "search", request_body = RouteRequest, responses(
    (status = 200, description = "The candidates; none when nothing is near.", body = RouteAnswer),
))]
#[post("/api/v1/route")]
async fn route_task(
    search: Data<Search>,
    principal: Principal,
    Json(request): Json<RouteRequest>,
) -> Result<web::Json<RouteAnswer>> {
    search.route(&principal, &request).await.map(web::Json)
}

/// Get the catalog's figures
#[utoipa::path(tag = "search", responses((status = 200, description = "The figures.", body = Stats)))]
#[get("/api/v1/stats")]
async fn get_stats(search: Data<Search>, principal: Principal) -> Result<web::Json<Stats>> {
    search.stats(&principal).await.map(web::Json)
}
