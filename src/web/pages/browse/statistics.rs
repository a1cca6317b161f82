//! The catalog in charts. Each is also a table, and all count only what the visitor may see.

use actix_web::{get, web};
use askama::Template;

use super::facets::label;
use super::growth::{self, GrowthColumn, Period};
use crate::model::search::{FacetValue, Facets, Filter, SearchQuery, SignatureSummary, Sort};
use crate::model::{HealthStatus, SignatureStatus};
use crate::registry::search::Search;
use crate::web::pages::context::{PageContext, Shell, show};
use crate::web::pages::words::{Marked, Tone};
use crate::web::pages::{PageResult, words};

/// Cards may name any version and any binding, so only the commonest are drawn.
const MOST_OPEN_VALUES: usize = 6;

#[derive(Template)]
#[template(path = "browse/statistics.html")]
struct StatisticsPage {
    shell: Shell,
    total: usize,
    period: Period,
    growth: Vec<GrowthColumn>,
    breakdowns: Vec<Breakdown>,
}

/// The agents by the values of one filter.
struct Breakdown {
    title: &'static str,
    note: &'static str,
    rows: Vec<BreakdownRow>,
}

struct BreakdownRow {
    label: String,
    count: usize,
    tone: Tone,
    /// The search that finds these agents, unless the filter refuses the value.
    href: Option<String>,
}

impl StatisticsPage {
    /// Returns a count as a share of all agents, from 0 to 100.
    fn share(&self, count: &usize) -> f64 {
        100.0 * *count as f64 / self.total as f64
    }

    /// Writes a share so that only none is 0% and only all is 100%.
    fn percent(&self, count: &usize) -> String {
        match self.share(count) {
            share if share > 0.0 && share < 1.0 => "<1%".to_owned(),
            share if share > 99.0 && share < 100.0 => ">99%".to_owned(),
            share => format!("{share:.0}%"),
        }
    }

    fn added(&self) -> usize {
        self.growth.iter().map(|column| column.added).sum()
    }
}

/// Shows the catalog's growth, health, versions and signatures.
#[get("/statistics")]
pub async fn statistics(context: PageContext, search: web::Data<Search>) -> PageResult {
    let (principal, shell) = (&context.principal, context.public_shell("The catalog in figures"));
    let query = SearchQuery { sort: Sort::Oldest, limit: 1, facets: true, ..Default::default() };
    let all = search.search_agents(principal, &query).await?;
    let first = all.results.first().map_or(shell.now, |oldest| oldest.agent.created_at);
    let (period, starts) = growth::periods(first, shell.now);
    let before = search.count_listed_before(principal, &starts).await?;
    Ok(show(&StatisticsPage {
        shell,
        total: all.total,
        period,
        growth: growth::columns(period, &starts, &before, all.total),
        breakdowns: breakdowns(&all.facets.unwrap_or_default()),
    }))
}

fn breakdowns(facets: &Facets) -> Vec<Breakdown> {
    let by = |filter, most, title, note| {
        let values = facets.get(&filter).into_iter().flatten().take(most);
        Breakdown { title, note, rows: values.map(|value| row(filter, value)).collect() }
    };
    let signatures = Breakdown {
        title: "Signatures",
        note: "A signature is verified when its key is proven to be the publisher’s.",
        rows: signature_rows(facets),
    };
    let (all, some) = (usize::MAX, MOST_OPEN_VALUES);
    vec![
        by(Filter::Health, all, "Health", "What the latest probe of each agent found."),
        signatures,
        by(
            Filter::Protocol,
            some,
            "A2A versions",
            "An agent counts under each version that it offers.",
        ),
        by(Filter::Binding, some, "Bindings", "An agent counts under each binding that it offers."),
        by(
            Filter::Category,
            all,
            "Categories",
            "An agent is in up to three, by what its card says.",
        ),
        by(Filter::Auth, all, "Authentication", "An agent counts under each way that it declares."),
    ]
}

fn row(filter: Filter, FacetValue { value, count }: &FacetValue) -> BreakdownRow {
    let health = value.parse::<HealthStatus>().ok().filter(|_| filter == Filter::Health);
    BreakdownRow {
        label: label(filter, value),
        count: *count,
        tone: health.map_or(Tone::Info, |status| status.mark().tone),
        href: search_for(&[(filter.as_str(), value)]),
    }
}

/// Parts the valid signatures into those that are verified and those that are not.
fn signature_rows(facets: &Facets) -> Vec<BreakdownRow> {
    let count = |filter, wanted: &str| {
        let mut values = facets.get(&filter).into_iter().flatten();
        values.find(|it| it.value == wanted).map_or(0, |it| it.count)
    };
    let row = |status: SignatureStatus, verified: bool| {
        let of_status = count(Filter::Signature, status.as_str());
        let proven =
            if status == SignatureStatus::Valid { count(Filter::Verified, "true") } else { 0 };
        let mark = SignatureSummary { status, binding: None, verified }.mark();
        BreakdownRow {
            label: mark.label.to_owned(),
            count: if verified { proven } else { of_status.saturating_sub(proven) },
            tone: mark.tone,
            href: search_for(&[
                ("signature", status.as_str()),
                ("verified", &verified.to_string()),
            ]),
        }
    };
    use SignatureStatus::{Invalid, Unsigned, Unverifiable, Valid};
    let others = [Valid, Unverifiable, Invalid, Unsigned].map(|status| row(status, false));
    [row(Valid, true)].into_iter().chain(others).collect()
}

fn search_for(pairs: &[(&str, &str)]) -> Option<String> {
    Some(format!("/?{}", SearchQuery::from_pairs(pairs.iter().copied()).ok()?.to_query_string()))
}
