//! A report as the steps that a card goes through, each with its findings.

use url::Url;

use crate::model::search::AgentSummary;
use crate::model::{
    AgentCard, Finding, Report, Severity, SignatureStatus, as_code, as_word, host_of,
};
use crate::web::pages::facts::{self, Fact};
use crate::web::pages::words::{self, Marked, Tone};

/// One step that a card goes through, with its findings.
pub struct Step {
    pub fact: Fact,
    pub findings: Vec<Finding>,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Fetch,
    Schema,
    Signature,
    Endpoint,
}

/// Sorts a report into its steps.
pub fn of(report: &Report, was_pasted: bool) -> Vec<Step> {
    let is_read = was_pasted || report.card_url.is_some();
    let stage_of = |finding: &Finding| match finding.code.as_str() {
        _ if !is_read => Stage::Fetch,
        _ if report.card.is_none() => Stage::Schema,
        code if ["sign", "key-"].iter().any(|word| code.contains(word)) => Stage::Signature,
        code if code.contains("endpoint") => Stage::Endpoint,
        _ => Stage::Schema,
    };
    let step = |stage| {
        let all = report.verdict.findings.iter();
        let findings: Vec<Finding> = all.filter(|it| stage_of(it) == stage).cloned().collect();
        let unreached = |subject| Fact::new(subject, Tone::Idle.says("Not reached"), "");
        let fact = match (stage, &report.card) {
            (Stage::Fetch, _) => fetch(report, was_pasted),
            (Stage::Schema, _) if is_read => schema(report, &findings),
            (Stage::Signature, Some(_)) => signature(report),
            (Stage::Endpoint, Some(card)) => endpoint(card),
            (Stage::Schema, _) => unreached("Schema"),
            (Stage::Signature, None) => unreached("Signature"),
            (Stage::Endpoint, None) => unreached("Endpoint"),
        };
        Step { fact, findings }
    };
    [Stage::Fetch, Stage::Schema, Stage::Signature, Stage::Endpoint].map(step).into()
}

fn fetch(report: &Report, was_pasted: bool) -> Fact {
    let (mark, detail) = match &report.card_url {
        Some(url) => (Tone::Good.says("Passed"), format!("`{url}` answered.")),
        None if was_pasted => (Tone::Idle.says("Skipped"), "The card was pasted.".to_owned()),
        None => (Tone::Bad.says("Failed"), String::new()),
    };
    Fact::new("Fetch", mark, detail)
}

fn schema(report: &Report, findings: &[Finding]) -> Fact {
    let met = &report.verdict.schema.conforms_to;
    let is_fatal = report.cause().is_some_and(|cause| findings.contains(cause));
    let is_clean = findings.iter().all(|finding| finding.severity == Severity::Info);
    let mark = match (is_fatal, is_clean && !met.is_empty()) {
        (true, _) => Tone::Bad.says("Failed"),
        (false, true) => Tone::Good.says("Passed"),
        (false, false) => Tone::Warn.says("Readable, with things to fix"),
    };
    let detail = match &report.card {
        None => String::new(),
        Some(_) if met.is_empty() => "It meets the schema of no A2A version.".to_owned(),
        Some(_) => format!("It meets the schema of A2A {}.", met.join(", ")),
    };
    Fact::new("Schema", mark, detail)
}

fn signature(report: &Report) -> Fact {
    let verdict = &report.verdict.signature;
    let detail = match verdict.status {
        SignatureStatus::Unsigned => {
            "Signing is optional. `agentdex keygen` and `agentdex sign` do it.".to_owned()
        }
        SignatureStatus::Valid => {
            let (holds, key) = (facts::signature(&report.verdict), facts::key(verdict));
            format!("{} Key: {}", holds.detail, key.detail)
        }
        // A finding gives the reason.
        SignatureStatus::Invalid | SignatureStatus::Unverifiable => String::new(),
    };
    Fact::new("Signature", verdict.mark(), detail)
}

fn endpoint(card: &AgentCard) -> Fact {
    let Some(first) = card.supported_interfaces.first() else {
        return Fact::new("Endpoint", Tone::Bad.says("Failed"), "");
    };
    let detail = format!(
        "{} for A2A {} over {}. Whether it answers is checked once the agent is listed.",
        as_code(&first.url),
        as_word(&first.protocol_version),
        as_word(words::binding(&first.protocol_binding))
    );
    Fact::new("Endpoint", Tone::Good.says("Usable address"), detail)
}

/// Returns how a listable card would look among results.
pub fn preview(report: &Report) -> Option<AgentSummary> {
    let card = report.card.as_ref().filter(|_| report.listable)?;
    let url = report.card_url.as_deref().and_then(|url| Url::parse(url).ok());
    Some(AgentSummary {
        name: card.name.clone(),
        description: card.description.clone(),
        host: url.as_ref().map_or("your domain", host_of).to_owned(),
        provider: facts::provider_name(card).map(str::to_owned),
        skill_count: card.skills.len(),
        signature: words::signature_summary(&report.verdict.signature),
        auth: report.verdict.auth.clone(),
        endpoint_elsewhere: url.as_ref().is_some_and(|url| card.is_endpoint_elsewhere(url)),
        ..AgentSummary::default()
    })
}
