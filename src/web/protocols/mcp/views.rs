//! What the MCP tools return: little enough for a model's context, and marked as untrusted.

use rmcp::schemars::{self, JsonSchema};
use serde::Serialize;
use serde_json::{Map, Value};

use crate::model::search::{AgentResult, Alternative, Candidate, Results, RouteAnswer, RouteStep};
use crate::model::{
    AgentCard, AuthKind, Finding, Interface, Listing, Rechecked, Report, Skill, Standing,
    reads_as_instruction,
};
use crate::web::protocols::UNTRUSTED_NOTICE;

const MAX_TEXT_BYTES: usize = 300;
const MAX_SKILLS: usize = 40;
const MAX_FINDINGS: usize = 20;
const MAX_ENDPOINTS: usize = 10;

/// The agents that a search found.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Matches {
    notice: &'static str,
    agents: Vec<Match>,
    /// The number of matches on all pages.
    total: usize,
    next_cursor: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Match {
    id: String,
    name: String,
    description: String,
    /// The host that serves the card: the only fact about who publishes it.
    host: String,
    /// Its endpoint is on another site than its card, so it may be a copy of another's card.
    endpoint_elsewhere: bool,
    #[serde(flatten)]
    standing: Marks,
    /// Present if its manager has deprecated it: its sunset and its successor's id.
    #[serde(skip_serializing_if = "Option::is_none")]
    deprecation: Option<String>,
    matched_skills: Vec<String>,
    /// The match is doubtful.
    weak: bool,
    auth: Vec<&'static str>,
    /// The card is signed with its publisher's own key.
    verified: bool,
    signature: &'static str,
    health: &'static str,
    /// Its URL has stopped serving a listable card.
    stale: bool,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Marks {
    /// The registry's operator vouches that it is who it says it is.
    official: bool,
    /// Some of its text read as instructions to a model, and is withheld.
    flagged: bool,
    /// The id of the agent that it copies. Prefer that one.
    #[serde(skip_serializing_if = "Option::is_none")]
    copy_of: Option<String>,
    /// The id of another party's agent that had this name first.
    #[serde(skip_serializing_if = "Option::is_none")]
    namesake_of: Option<String>,
}

impl From<Standing> for Marks {
    fn from(Standing { official, flagged, copy_of, namesake_of }: Standing) -> Self {
        Self { official, flagged, copy_of, namesake_of }
    }
}

impl From<Results<AgentResult>> for Matches {
    fn from(found: Results<AgentResult>) -> Self {
        let agents =
            found.results.into_iter().map(|AgentResult { agent, matched_skills, weak, .. }| {
                Match {
                    id: agent.id,
                    name: brief(agent.name),
                    description: brief(agent.description),
                    host: agent.host,
                    deprecation: agent.deprecation.map(|it| it.in_words()),
                    endpoint_elsewhere: agent.endpoint_elsewhere,
                    standing: agent.standing.into(),
                    weak: weak == Some(true),
                    matched_skills: matched_skills
                        .into_iter()
                        .flatten()
                        .map(|it| brief(it.name))
                        .collect(),
                    auth: words(&agent.auth),
                    verified: agent.signature.verified,
                    signature: agent.signature.status.as_str(),
                    health: agent.health.status.as_str(),
                    stale: agent.stale,
                }
            });
        let (total, next_cursor) = (found.total, found.next_cursor);
        Self { notice: UNTRUSTED_NOTICE, agents: agents.collect(), total, next_cursor }
    }
}

/// The agents that can do a task.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Routes {
    notice: &'static str,
    /// The best first; empty when no agent fits.
    candidates: Vec<Route>,
    /// One for each step of the task, in order.
    steps: Vec<StepRoutes>,
    /// `built-in`, or `router` if the operator's language model chose.
    decided_by: &'static str,
    /// Why that model did not choose.
    #[serde(skip_serializing_if = "Option::is_none")]
    router_error: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct StepRoutes {
    text: String,
    /// The best first; empty when no agent can do this step.
    candidates: Vec<Route>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Route {
    agent_id: String,
    name: String,
    version: String,
    skill_id: Option<String>,
    /// Present if its manager has deprecated it: its sunset and its successor's id.
    #[serde(skip_serializing_if = "Option::is_none")]
    deprecation: Option<String>,
    card_url: String,
    digest: String,
    interface: Endpoint,
    /// Replicas of the agent, to try if the call fails.
    alternatives: Vec<Replica>,
    auth: Vec<&'static str>,
    /// The URIs that a call must name in its `A2A-Extensions` header.
    required_extensions: Vec<String>,
    /// The card is signed with its publisher's own key.
    verified: bool,
    #[serde(flatten)]
    standing: Marks,
    health: RouteHealth,
    /// The chance that this is a right agent for the task, from 0 to 1.
    confidence: f64,
    /// The whole card, if `includeCard` asked for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Map<String, Value>>")]
    card: Option<AgentCard>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Replica {
    agent_id: String,
    interface: Endpoint,
}

impl From<Alternative> for Replica {
    fn from(Alternative { agent_id, interface }: Alternative) -> Self {
        Self { agent_id, interface: interface.into() }
    }
}

#[derive(Serialize, JsonSchema)]
struct RouteHealth {
    status: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    evidence: Option<String>,
}

/// What a probe of one agent found.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AgentHealth {
    notice: &'static str,
    agent_id: String,
    health: RouteHealth,
}

impl From<Rechecked> for AgentHealth {
    fn from(Rechecked { agent_id, health }: Rechecked) -> Self {
        let health = RouteHealth {
            status: health.status.as_str(),
            evidence: health.evidence.map(unless_instruction),
        };
        Self { notice: UNTRUSTED_NOTICE, agent_id, health }
    }
}

impl From<RouteAnswer> for Routes {
    fn from(answer: RouteAnswer) -> Self {
        let route = |candidate: Candidate| Route {
            agent_id: candidate.agent_id,
            name: brief(candidate.name),
            skill_id: candidate.skill_id,
            deprecation: candidate.deprecation.map(|it| it.in_words()),
            card_url: candidate.card_url,
            interface: candidate.interface.into(),
            version: brief(candidate.version),
            digest: candidate.digest,
            alternatives: candidate.alternatives.into_iter().map(Into::into).collect(),
            auth: words(&candidate.auth),
            required_extensions: candidate.required_extensions,
            verified: candidate.verified,
            standing: candidate.standing.into(),
            health: RouteHealth { status: candidate.health.status.as_str(), evidence: None },
            card: candidate.card,
            confidence: (f64::from(candidate.confidence) * 100.0).round() / 100.0,
        };
        let step = |RouteStep { text, candidates }| StepRoutes {
            text,
            candidates: candidates.into_iter().map(route).collect(),
        };
        Self {
            notice: UNTRUSTED_NOTICE,
            candidates: answer.candidates.into_iter().map(route).collect(),
            steps: answer.steps.into_iter().map(step).collect(),
            decided_by: answer.decided_by.as_str(),
            router_error: answer.router_error,
        }
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Endpoint {
    url: String,
    protocol_binding: String,
    protocol_version: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    tenant: Option<String>,
}

impl From<Interface> for Endpoint {
    fn from(Interface { url, protocol_binding, protocol_version, tenant }: Interface) -> Self {
        Self { url, protocol_binding, protocol_version, tenant }
    }
}

/// One listed agent.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AgentDetail {
    notice: &'static str,
    id: String,
    name: String,
    description: String,
    /// `listed`, or `retired` if its card is gone.
    state: &'static str,
    /// Present if its manager has deprecated it: its sunset and its successor's id.
    #[serde(skip_serializing_if = "Option::is_none")]
    deprecation: Option<String>,
    card_url: String,
    interfaces: Vec<Endpoint>,
    /// Its endpoint is on another site than its card, so it may be a copy of another's card.
    endpoint_elsewhere: bool,
    #[serde(flatten)]
    standing: Marks,
    auth: Vec<&'static str>,
    /// The card is signed with its publisher's own key.
    verified: bool,
    signature: &'static str,
    health: &'static str,
    health_evidence: Option<String>,
    skill_count: usize,
    /// The first 40.
    skills: Vec<SkillBrief>,
}

#[derive(Serialize, JsonSchema)]
struct SkillBrief {
    id: String,
    name: String,
    description: String,
    example: Option<String>,
}

impl From<Listing> for AgentDetail {
    fn from(listing: Listing) -> Self {
        let listing = listing.for_programs();
        let Listing { card, verdict, health, .. } = listing;
        let skill = |skill: Skill| SkillBrief {
            id: skill.id,
            name: brief(skill.name),
            description: brief(skill.description),
            example: skill.examples.into_iter().next().map(brief),
        };
        Self {
            notice: UNTRUSTED_NOTICE,
            id: listing.id,
            name: brief(card.name),
            description: brief(card.description),
            state: listing.state.as_str(),
            deprecation: listing.deprecation.map(|it| it.in_words()),
            card_url: listing.card_url,
            interfaces: health
                .usable_interfaces(&card.supported_interfaces)
                .into_iter()
                .take(MAX_ENDPOINTS)
                .map(Into::into)
                .collect(),
            endpoint_elsewhere: listing.endpoint_elsewhere,
            standing: listing.standing.into(),
            auth: words(&verdict.auth),
            verified: verdict.signature.verified,
            signature: verdict.signature.status.as_str(),
            health: health.status.as_str(),
            health_evidence: health.evidence.map(unless_instruction),
            skill_count: card.skills.len(),
            skills: card.skills.into_iter().take(MAX_SKILLS).map(skill).collect(),
        }
    }
}

/// The report on a card.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct CardCheck {
    notice: &'static str,
    listable: bool,
    name: Option<String>,
    card_url: Option<String>,
    /// The A2A versions whose schema the card meets.
    conforms_to: Vec<String>,
    /// The card is signed with its publisher's own key.
    verified: bool,
    signature: &'static str,
    finding_count: usize,
    /// The first 20, starting with whatever makes the card unlistable.
    findings: Vec<FindingBrief>,
}

#[derive(Serialize, JsonSchema)]
struct FindingBrief {
    severity: &'static str,
    /// A JSON pointer into the card.
    pointer: String,
    message: String,
}

impl From<Report> for CardCheck {
    fn from(Report { listable, card, verdict, card_url, .. }: Report) -> Self {
        let finding = |Finding { severity, pointer, message, .. }| FindingBrief {
            severity: severity.as_str(),
            pointer: unless_instruction(pointer),
            message: unless_instruction(message),
        };
        Self {
            notice: UNTRUSTED_NOTICE,
            listable,
            name: card.map(|card| brief(unless_instruction(card.name))),
            card_url,
            conforms_to: verdict.schema.conforms_to,
            verified: verdict.signature.verified,
            signature: verdict.signature.status.as_str(),
            finding_count: verdict.findings.len(),
            findings: verdict.findings.into_iter().take(MAX_FINDINGS).map(finding).collect(),
        }
    }
}

fn words(auth: &[AuthKind]) -> Vec<&'static str> {
    auth.iter().map(|kind| kind.as_str()).collect()
}

/// Blanks text that no operator has had the chance to clear, if it reads as an instruction.
fn unless_instruction(text: String) -> String {
    if reads_as_instruction(&text) { String::new() } else { text }
}

fn brief(mut text: String) -> String {
    if text.len() > MAX_TEXT_BYTES {
        text.truncate(text.floor_char_boundary(MAX_TEXT_BYTES));
        text.push('…');
    }
    text
}
