//! Prometheus metrics.

use std::sync::atomic::AtomicU64;
use std::time::Duration;

use prometheus_client::encoding::{EncodeLabelSet, text};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

/// The counts and durations of the requests that one node has answered.
pub struct Metrics {
    requests: Family<RequestLabels, Counter>,
    durations: Family<[(&'static str, String); 1], Histogram>,
}

/// A counter or a gauge with one label, whose numbers are kept elsewhere.
pub struct LabelledMetric {
    pub name: &'static str,
    pub help: &'static str,
    pub label: &'static str,
    pub is_counter: bool,
    /// Each value of the label, with its number.
    pub values: Vec<(&'static str, u64)>,
}

#[derive(Clone, Debug, Hash, PartialEq, Eq, EncodeLabelSet)]
struct RequestLabels {
    /// The route's pattern and not the path, so that the number of series stays fixed.
    route: String,
    status: u16,
}

impl Default for Metrics {
    fn default() -> Self {
        let durations = Family::new_with_constructor(
            (|| Histogram::new(exponential_buckets(0.0005, 3.0, 10))) as fn() -> _,
        );
        Self { requests: Family::default(), durations }
    }
}

impl Metrics {
    /// Counts one answered request.
    pub fn count_request(&self, route: String, status: u16, took: Duration) {
        self.durations.get_or_create(&[("route", route.clone())]).observe(took.as_secs_f64());
        self.requests.get_or_create(&RequestLabels { route, status }).inc();
    }

    /// Returns the request metrics, `gauges` (name, help and value) and `labelled` as OpenMetrics text.
    pub fn render(&self, gauges: &[(&str, &str, f64)], labelled: &[LabelledMetric]) -> String {
        let mut all = Registry::with_prefix("agentdex");
        all.register("http_requests", "Requests answered by this node", self.requests.clone());
        all.register(
            "http_request_duration_seconds",
            "Time to the head of the answer",
            self.durations.clone(),
        );
        for &(name, help, value) in gauges {
            let gauge = Gauge::<f64, AtomicU64>::default();
            gauge.set(value);
            all.register(name, help, gauge);
        }
        for LabelledMetric { name, help, label, is_counter, values } in labelled {
            let (counters, gauges) =
                (Family::<_, Counter>::default(), Family::<_, Gauge>::default());
            for &(value, count) in values {
                counters.get_or_create(&[(*label, value)]).inc_by(count);
                gauges.get_or_create(&[(*label, value)]).set(count as i64);
            }
            if *is_counter {
                all.register(*name, *help, counters)
            } else {
                all.register(*name, *help, gauges)
            }
        }
        let mut rendered = String::new();
        text::encode(&mut rendered, &all).expect("writing to a string cannot fail");
        rendered
    }
}
