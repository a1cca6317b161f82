//! The MCP server: five tools over streamable HTTP, with no sessions.

mod views;

use std::sync::{Arc, LazyLock};

use actix_web::HttpMessage;
use actix_web::web::ServiceConfig;
use rmcp::handler::server::router::tool::ToolRouter;
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{Extensions, Implementation, ServerCapabilities, ServerConfig};
use rmcp::schemars::{self, JsonSchema};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::{Json, ServerHandler, tool, tool_handler, tool_router};
use rmcp_actix_web::transport::{StreamableHttpService, on_request_extensions};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::UNTRUSTED_NOTICE;
use crate::model::Principal;
use crate::model::search::{DEFAULT_ROUTE_LIMIT, Filters, RouteRequest, SearchQuery};
use crate::registry::search::Search;
use crate::registry::{Error, Listings, Rechecks, Registry, Submissions};
use crate::web::budget::MAX_CARD_BODY_BYTES;
use views::{AgentDetail, AgentHealth, CardCheck, Matches, Routes};

/// A server is made for each request, and the schemas only once.
static TOOLS: LazyLock<ToolRouter<Tools>> = LazyLock::new(Tools::tool_router);

pub(super) fn routes(config: &mut ServiceConfig, registry: &Registry) {
    let public_host = registry.settings.public_url.host_str();
    let hosts = ["localhost", "127.0.0.1", "::1"].into_iter().chain(public_host);
    // MCP has a server refuse the pages of other sites. Tools such as its inspector run on loopback.
    let public = &registry.settings.public_url;
    let port = public.port_or_known_default().unwrap_or_default();
    let own = format!("{}://{}:{port}", public.scheme(), public_host.unwrap_or_default());
    let origins = [&own, "http://localhost:*", "http://127.0.0.1:*"].map(str::to_owned);
    let tools = Tools {
        search: registry.search.clone(),
        listings: registry.listings.clone(),
        rechecks: registry.rechecks.clone(),
        submissions: registry.submissions.clone(),
    };
    let service = StreamableHttpService::builder()
        .service_factory(Arc::new(move || Ok(tools.clone())))
        .session_manager(Arc::new(NeverSessionManager::default()))
        .stateful_mode(false)
        .json_response(true)
        .max_request_body_bytes(MAX_CARD_BODY_BYTES)
        .allowed_hosts(hosts.map(str::to_owned).collect())
        .allowed_origins(origins.into())
        .on_request_fn(|request, extensions| {
            if let Some(principal) = request.extensions().get::<Principal>() {
                extensions.insert(principal.clone());
            }
        })
        .build();
    config.service(service.scope_with_path("/mcp"));
}

#[derive(Clone)]
struct Tools {
    search: Arc<Search>,
    listings: Arc<Listings>,
    rechecks: Arc<Rechecks>,
    submissions: Arc<Submissions>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct SearchArguments {
    /// Keywords or a sentence. Leave it out to browse by filters.
    query: Option<String>,
    #[schemars(description = FILTERS)]
    filters: Option<Map<String, Value>>,
    /// How many agents to return; 5 by default.
    #[schemars(range(min = 1, max = 100))]
    limit: Option<usize>,
    /// The `nextCursor` of the page before.
    cursor: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct RouteArguments {
    /// What has to be done, in plain words.
    task: String,
    #[schemars(description = FILTERS)]
    filters: Option<Map<String, Value>>,
    /// How many candidates to return; 5 by default.
    #[schemars(range(min = 1, max = 100))]
    limit: Option<usize>,
    /// The ids of agents to leave out, such as those whose call has failed.
    exclude: Option<Vec<String>>,
    /// Gives each candidate its whole card, for an A2A client to call it with.
    include_card: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct AgentArguments {
    /// An agent's id, from search_agents or route_task.
    id: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct CheckArguments {
    /// A domain, an agent's address or the URL of its card.
    url: Option<String>,
    /// The card's JSON, in place of `url`.
    card_text: Option<String>,
}

const FILTERS: &str = "Conditions that must all hold, each with one value or a list of \
    alternatives: tag, skill, host, provider, input and output (media types), capability \
    (streaming, pushNotifications), binding (JSONRPC, HTTP+JSON, GRPC), protocol (0.3, 1.0), auth \
    (none, api-key, http, oauth2, openid, mtls), verified and official (true, false), health (up, \
    auth-required, unchecked, broken, down), stale (true, false), team, label (env:prod), version, \
    category (such as finance or travel), allTags (tags that must all hold). \
    Example: {\"auth\": \"none\", \"verified\": true}";

#[tool_router]
impl Tools {
    /// Search the registry of A2A agents by keywords or meaning. Use it to browse and compare; to
    /// choose whom to call for a task, use route_task.
    #[tool(annotations(title = "Search agents", read_only_hint = true, open_world_hint = false))]
    async fn search_agents(
        &self,
        Parameters(SearchArguments { query, filters, limit, cursor }): Parameters<SearchArguments>,
        extensions: Extensions,
    ) -> Result<Json<Matches>, String> {
        let (filters, limit) = narrowing(filters, limit)?;
        let (q, cursor) = (query.unwrap_or_default(), given(cursor));
        let query = SearchQuery { q, filters, limit, cursor, ..SearchQuery::default() };
        shown(self.search.search_agents(principal(&extensions)?, &query).await)
    }

    /// Find the A2A agents that can do a task, the best first, each with the endpoint to call.
    /// Agents that are down, broken or invalidly signed are left out.
    #[tool(annotations(title = "Route a task", read_only_hint = true, open_world_hint = false))]
    async fn route_task(
        &self,
        Parameters(RouteArguments { task, filters, limit, exclude, include_card }): Parameters<
            RouteArguments,
        >,
        extensions: Extensions,
    ) -> Result<Json<Routes>, String> {
        let (filters, limit) = narrowing(filters, limit)?;
        let (exclude, include_card) = (exclude.unwrap_or_default(), include_card == Some(true));
        let request =
            RouteRequest { task, filters, limit, exclude, include_card, include_weak: false };
        shown(self.search.route(principal(&extensions)?, &request).await)
    }

    /// Have the registry probe an agent now, after a call to it has failed. It sends the agent no
    /// task, and returns what the probe found.
    #[tool(annotations(title = "Recheck an agent", read_only_hint = true, open_world_hint = true))]
    async fn recheck_agent(
        &self,
        Parameters(AgentArguments { id }): Parameters<AgentArguments>,
        extensions: Extensions,
    ) -> Result<Json<AgentHealth>, String> {
        shown_agent(self.rechecks.recheck(principal(&extensions)?, id.trim()).await)
    }

    /// Get one listed agent: its endpoints, skills, authentication, signature and health.
    #[tool(annotations(title = "Get an agent", read_only_hint = true, open_world_hint = false))]
    async fn get_agent(
        &self,
        Parameters(AgentArguments { id }): Parameters<AgentArguments>,
        extensions: Extensions,
    ) -> Result<Json<AgentDetail>, String> {
        shown_agent(self.listings.get(principal(&extensions)?, id.trim()).await)
    }

    /// Check an A2A agent card, given by its address or as text: whether it can be listed, which
    /// protocol versions it meets, whether its signature holds, and what to fix. It stores nothing.
    #[tool(annotations(title = "Check a card", read_only_hint = true, open_world_hint = true))]
    async fn check_card(
        &self,
        Parameters(CheckArguments { url, card_text }): Parameters<CheckArguments>,
        extensions: Extensions,
    ) -> Result<Json<CardCheck>, String> {
        let principal = principal(&extensions)?;
        match (given(url), given(card_text)) {
            (Some(url), None) => shown(self.submissions.check_url(principal, &url, None).await),
            (None, Some(text)) => shown(self.submissions.check_text(principal, &text).await),
            _ => Err("Give either `url` or `cardText`.".to_owned()),
        }
    }
}

#[tool_handler(router = TOOLS)]
impl ServerHandler for Tools {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("agentdex", env!("CARGO_PKG_VERSION")))
            .with_instructions(format!("Finds and checks A2A agents. {UNTRUSTED_NOTICE}"))
    }
}

fn principal(extensions: &Extensions) -> Result<&Principal, String> {
    let principal = on_request_extensions(extensions).and_then(Extensions::get);
    principal.ok_or_else(|| "The caller is unknown.".to_owned())
}

/// Models fill in arguments that they do not need with blanks.
fn given(argument: Option<String>) -> Option<String> {
    argument.filter(|text| !text.trim().is_empty())
}

fn narrowing(
    filters: Option<Map<String, Value>>,
    limit: Option<usize>,
) -> Result<(Filters, usize), String> {
    let filters = Filters::try_from(filters).map_err(|error| error.0)?;
    Ok((filters, limit.unwrap_or(DEFAULT_ROUTE_LIMIT)))
}

fn shown_agent<T, View: From<T>>(
    outcome: crate::registry::Result<T>,
) -> Result<Json<View>, String> {
    match outcome {
        Err(Error::NotFound) => Err("No agent has this id. search_agents gives ids.".to_owned()),
        outcome => shown(outcome),
    }
}

fn shown<T, View: From<T>>(outcome: crate::registry::Result<T>) -> Result<Json<View>, String> {
    if let Err(Error::Internal(cause)) = &outcome {
        tracing::error!("an MCP tool failed: {cause:#}");
    }
    outcome.map(|value| Json(value.into())).map_err(|error| error.to_string())
}
