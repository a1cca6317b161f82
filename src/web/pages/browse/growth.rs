//! The chart of how the catalog grew.

use chrono::{Datelike, Days, Months, NaiveDate, NaiveTime, Weekday};

use crate::model::Time;

/// A catalog of any age gets a chart with so many columns, at least and at most.
const COLUMNS: (usize, usize) = (7, 36);

/// The time that one column covers.
#[derive(Clone, Copy, Debug, PartialEq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Period {
    Day,
    Week,
    Month,
}

impl Period {
    /// Returns the start of the period that is `count` periods before that of `day`.
    fn start_before(self, day: NaiveDate, count: usize) -> NaiveDate {
        match self {
            Self::Day => day - Days::new(count as u64),
            Self::Week => day.week(Weekday::Mon).first_day() - Days::new(7 * count as u64),
            Self::Month => day - Days::new(day.day0().into()) - Months::new(count as u32),
        }
    }

    fn label(self, start: &Time) -> String {
        start.format(if self == Self::Month { "%b %Y" } else { "%-d %b %Y" }).to_string()
    }
}

/// Returns the shortest period by which the time since `first` fits a chart, and the start of each.
pub fn periods(first: Time, now: Time) -> (Period, Vec<Time>) {
    let (first, today, (least, most)) = (first.date_naive(), now.date_naive(), COLUMNS);
    let fitting = |period: Period| {
        (least..=most)
            .find(|count| period.start_before(today, count - 1) <= first)
            .map(|it| (period, it))
    };
    let fit = [Period::Day, Period::Week, Period::Month].into_iter().find_map(fitting);
    let (period, count) = fit.unwrap_or((Period::Month, most));
    let start = |back| period.start_before(today, back).and_time(NaiveTime::MIN).and_utc();
    (period, (0..count).rev().map(start).collect())
}

/// One period of the chart.
pub struct GrowthColumn {
    pub label: String,
    /// The agents that were first listed in it.
    pub added: usize,
    /// Those that had been listed by its end.
    pub total: usize,
}

/// Makes the columns from the number of agents listed before each start, and the number now.
pub fn columns(period: Period, starts: &[Time], before: &[usize], now: usize) -> Vec<GrowthColumn> {
    let totals = before.iter().skip(1).copied().chain([now]);
    let column = |((start, &before), total): ((_, &usize), usize)| GrowthColumn {
        label: period.label(start),
        added: total.saturating_sub(before),
        total,
    };
    starts.iter().zip(before).zip(totals).map(column).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::search::parse_time;

    #[test]
    fn an_older_catalog_gets_longer_periods() {
        let now = parse_time("2026-03-31T12:00:00Z").unwrap();
        for (first, period, count, label) in [
            ("2026-04-02", Period::Day, 7, "25 Mar 2026"),
            ("2026-03-01", Period::Day, 31, "1 Mar 2026"),
            ("2026-01-01", Period::Week, 14, "29 Dec 2025"),
            ("2025-02-28", Period::Month, 14, "Feb 2025"),
            ("1970-01-01", Period::Month, 36, "Apr 2023"),
        ] {
            let (chosen, starts) = periods(parse_time(first).unwrap(), now);
            assert_eq!((chosen, starts.len(), &*chosen.label(&starts[0])), (period, count, label));
        }
    }
}
