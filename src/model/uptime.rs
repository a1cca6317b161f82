//! Probe results in bounded storage: a tally for each of the last 24 hours and 90 days.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{Time, time_from_millis};

const HOUR_MILLIS: i64 = 3_600_000;
const DAY_MILLIS: i64 = 24 * HOUR_MILLIS;

/// Probe results over one stretch of time.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct UptimeSpan {
    #[schema(value_type = String, format = DateTime)]
    pub start: Time,
    pub checks: u32,
    /// The share of probes answered, from 0 to 1; null when there was none.
    pub uptime: Option<f32>,
    /// The mean over answered probes.
    pub latency_ms: Option<u32>,
}

/// An endpoint's probe results over the last 90 days.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Uptime {
    pub last_24_hours: UptimeSpan,
    pub last_7_days: UptimeSpan,
    pub last_90_days: UptimeSpan,
    /// 24 spans, oldest first.
    pub hours: Vec<UptimeSpan>,
    /// 90 spans, oldest first.
    pub days: Vec<UptimeSpan>,
}

/// The stored tallies of an endpoint's probes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct UptimeLog {
    hours: Tallies<HOUR_MILLIS, 24>,
    days: Tallies<DAY_MILLIS, 90>,
}

impl UptimeLog {
    /// Counts one probe, with its latency if it was answered.
    pub fn record(&mut self, at: Time, latency: Option<Duration>) {
        self.hours.record(at, latency);
        self.days.record(at, latency);
    }

    /// Sums the tallies up as of a time.
    pub fn summary(&self, now: Time) -> Uptime {
        Uptime {
            last_24_hours: self.hours.span(now, 23, 24),
            last_7_days: self.days.span(now, 6, 7),
            last_90_days: self.days.span(now, 89, 90),
            hours: self.hours.series(now),
            days: self.days.series(now),
        }
    }
}

/// The last `KEPT` periods of `MILLIS` each, leaving out those with no probe.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Tallies<const MILLIS: i64, const KEPT: i64>(Vec<Tally>);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Tally {
    period: i64,
    checks: u32,
    answered: u32,
    total_millis: u64,
}

impl<const MILLIS: i64, const KEPT: i64> Tallies<MILLIS, KEPT> {
    fn record(&mut self, at: Time, latency: Option<Duration>) {
        let period = at.timestamp_millis() / MILLIS;
        self.0.retain(|tally| (period - KEPT + 1..=period + 1).contains(&tally.period));
        // A clock that steps back a little adds to the newest tally. Later ones were a wrong clock's.
        if self.0.last().is_none_or(|newest| newest.period < period) {
            self.0.push(Tally { period, ..Tally::default() });
        }
        let newest = self.0.last_mut().expect("one was just ensured");
        newest.checks += 1;
        newest.answered += u32::from(latency.is_some());
        newest.total_millis += latency.map_or(0, |latency| latency.as_millis() as u64);
    }

    /// The `length` periods that start `periods_ago` before the current one.
    fn span(&self, now: Time, periods_ago: i64, length: i64) -> UptimeSpan {
        let first = now.timestamp_millis() / MILLIS - periods_ago;
        let (mut checks, mut answered, mut millis) = (0, 0, 0);
        for tally in self.0.iter().filter(|tally| (first..first + length).contains(&tally.period)) {
            checks += tally.checks;
            answered += tally.answered;
            millis += tally.total_millis;
        }
        UptimeSpan {
            start: time_from_millis(first * MILLIS),
            checks,
            uptime: (checks > 0).then(|| answered as f32 / checks as f32),
            latency_ms: millis.checked_div(answered.into()).map(|mean| mean as u32),
        }
    }

    fn series(&self, now: Time) -> Vec<UptimeSpan> {
        (0..KEPT).rev().map(|periods_ago| self.span(now, periods_ago, 1)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_probe_means_no_figure() {
        assert_eq!(UptimeLog::default().summary(Time::default()).last_7_days.uptime, None);
    }

    #[test]
    fn a_year_of_probes_keeps_a_fixed_size_and_true_windows() {
        let mut log = UptimeLog::default();
        let hours = 365 * 24;
        for hour in 0..hours {
            let is_up = hour < hours - 12;
            log.record(
                time_from_millis(hour * HOUR_MILLIS),
                is_up.then_some(Duration::from_millis(40)),
            );
        }
        assert_eq!((log.hours.0.len(), log.days.0.len()), (24, 90));
        let summary = log.summary(time_from_millis((hours - 1) * HOUR_MILLIS));
        assert_eq!(summary.last_24_hours.uptime, Some(0.5));
        assert_eq!(summary.last_24_hours.latency_ms, Some(40));
        assert_eq!(summary.last_7_days.checks, 7 * 24);
        assert_eq!(summary.days[88].uptime, Some(1.0));
    }
}
