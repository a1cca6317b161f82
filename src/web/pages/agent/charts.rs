//! Uptime and latency as bars.

use crate::model::{Uptime, UptimeSpan};
use crate::web::pages::words::{self, Tone};

/// In the units of the template's view box.
const FULL_HEIGHT: u32 = 40;

/// A bar chart of probes over time.
pub struct Chart {
    pub title: &'static str,
    pub start: &'static str,
    pub slowest_ms: u32,
    pub bars: Vec<Bar>,
}

/// The probes of one hour or day.
pub struct Bar {
    /// Says what share of the probes was answered.
    pub tone: Tone,
    /// Says how long the answers took.
    pub height: u32,
    pub caption: String,
}

/// Returns the charts by hour and by day.
pub fn of(uptime: &Uptime) -> [Chart; 2] {
    [
        chart("By hour", "24 hours ago", &uptime.hours, "%H:00 UTC"),
        chart("By day", "90 days ago", &uptime.days, "%-d %b"),
    ]
}

fn chart(title: &'static str, start: &'static str, spans: &[UptimeSpan], format: &str) -> Chart {
    let slowest_ms = spans.iter().filter_map(|span| span.latency_ms).max().unwrap_or(0);
    let bar = |span: &UptimeSpan| {
        let (when, probes) = (span.start.format(format), words::count(span.checks, "probe"));
        let latency = span.latency_ms.map(|ms| format!(", {ms} ms")).unwrap_or_default();
        Bar {
            tone: match span.uptime {
                None => Tone::Idle,
                Some(0.99..) => Tone::Good,
                Some(0.5..) => Tone::Warn,
                Some(_) => Tone::Bad,
            },
            height: span.latency_ms.map_or(0, |ms| (ms * FULL_HEIGHT / slowest_ms.max(1)).max(1)),
            caption: match span.checks {
                0 => format!("{when}: no probe"),
                _ => format!("{when}: {} of {probes} answered{latency}", percentage(span)),
            },
        }
    };
    Chart { title, start, slowest_ms, bars: spans.iter().map(bar).collect() }
}

/// Returns the uptime, rounded down so that only a perfect record reads 100%.
pub fn percentage(span: &UptimeSpan) -> String {
    let shown = |share: f32| format!("{}%", (share * 1000.0).floor() / 10.0);
    span.uptime.map_or_else(|| "Not checked".to_owned(), shown)
}

/// Returns the three stretches of time that are summed up, with their names.
pub fn windows(uptime: &Uptime) -> [(&'static str, &UptimeSpan); 3] {
    let Uptime { last_24_hours, last_7_days, last_90_days, .. } = uptime;
    [("24 hours", last_24_hours), ("7 days", last_7_days), ("90 days", last_90_days)]
}
