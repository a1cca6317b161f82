//! A report, as people read it in a terminal.

use std::fmt::Display;

use crate::cli::terminal::{self, plain};
use crate::model::{AgentCard, Report, SchemaVerdict, SignatureVerdict};

const MAX_POINTERS: usize = 20;

/// Prints a card's verdicts and findings for people to read.
pub fn print_report(report: &Report) -> anyhow::Result<()> {
    let mut lines = Lines::default();
    lines.report(report);
    terminal::print(&lines.0.join("\n"))
}

#[derive(Default)]
struct Lines(Vec<String>);

impl Lines {
    fn report(&mut self, report: &Report) {
        let verdict = &report.verdict;
        self.row("Listable", if report.listable { "yes" } else { "no" });
        if let Some(url) = &report.card_url {
            self.row("Card URL", url);
        }
        if let Some(card) = &report.card {
            self.card(card);
            self.row("Auth", joined(&verdict.auth, "none"));
            self.schema(&verdict.schema);
            self.signature(&verdict.signature);
        }
        if report.hops.len() > 1 && !report.listable {
            for hop in &report.hops {
                let status = hop.status.map_or("---".to_owned(), |status| status.to_string());
                self.row("Tried", format_args!("{status} {}", hop.url));
            }
        }
        for finding in &verdict.findings {
            let at = if finding.pointer.is_empty() { "" } else { " at " };
            self.0.push(format!(
                "\n{}: {}{at}{}",
                finding.severity,
                finding.code,
                plain(&finding.pointer)
            ));
            self.0.push(format!("  {}", plain(&finding.message)));
        }
    }

    fn card(&mut self, card: &AgentCard) {
        self.row("Name", &card.name);
        if let Some(provider) = card.provider.as_ref().filter(|one| !one.organization.is_empty()) {
            self.row("Provider", format_args!("{} (self-declared)", provider.organization));
        }
        for one in &card.supported_interfaces {
            self.row(
                "Endpoint",
                format_args!("{} ({}, {})", one.url, one.protocol_binding, one.protocol_version),
            );
        }
        self.row("Skills", card.skills.len());
    }

    fn schema(&mut self, schema: &SchemaVerdict) {
        let declared = schema.declared.as_deref().unwrap_or("no version");
        self.row(
            "Schema",
            format_args!("declares {declared}; meets {}", joined(&schema.conforms_to, "none")),
        );
    }

    fn signature(&mut self, signature: &SignatureVerdict) {
        let Some(binding) = signature.binding else {
            return self.row("Signature", signature.status);
        };
        let verified = if signature.verified { "verified" } else { "not verified" };
        self.row(
            "Signature",
            format_args!("{}, {verified} (key binding: {binding})", signature.status),
        );
        if let Some(key) = &signature.key {
            let source = key.source.as_deref().unwrap_or("the pinned key set");
            self.row("Key", format_args!("{} ({}) from {source}", key.kid, key.alg));
        }
        if let Some(profile) = &signature.profile {
            self.row("Profile", profile);
        }
        let (shown, rest) =
            signature.uncovered.split_at(signature.uncovered.len().min(MAX_POINTERS));
        self.row("Uncovered", joined(shown, "nothing"));
        if !rest.is_empty() {
            self.row("", format_args!("and {} more, which --json lists", rest.len()));
        }
    }

    fn row(&mut self, label: &str, value: impl Display) {
        self.0.push(format!("{label:<10} {}", plain(&value.to_string())));
    }
}

fn joined(items: &[impl ToString], none: &str) -> String {
    let texts: Vec<_> = items.iter().map(ToString::to_string).collect();
    if texts.is_empty() { none.to_owned() } else { texts.join(", ") }
}
