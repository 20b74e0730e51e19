//! The Prometheus metrics that the server exposes at `/metrics`. Every label has a small, fixed set
//! of values, so clients cannot make the metrics grow without bound.

use std::time::Duration;

use prometheus_client::encoding::{prometheus_text, text};
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

use super::ServerSettings;
use super::handshake::ClientInfo;
use super::refusal::Failure;
use crate::Group;

/// The bucket bounds of the handshake duration histograms, in seconds. They range from the time of
/// the cryptography alone to the time on a slow link with loss.
const SECONDS: [f64; 15] =
    [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1., 2.5, 5., 10., 30.];

type Labels<const N: usize> = [(&'static str, &'static str); N];

pub(super) struct Metrics {
    registry: Registry,
    finished: Timed<2>,
    failed: Timed<1>,
    protocols: Family<Labels<1>, Counter>,
    open: Gauge,
    accept_errors: Counter,
    refused: Counter,
    stalled: Counter,
    reloads: Counter,
    reload_failures: Counter,
}

/// The text format of a `/metrics` response. The formats differ in how they name counters and in
/// how the text ends.
#[derive(Clone, Copy)]
pub(super) enum Format {
    Prometheus,
    OpenMetrics,
}

/// A counter of events and a histogram of the events' durations, both with the same `N` labels.
struct Timed<const N: usize>(Family<Labels<N>, Counter>, Family<Labels<N>, Histogram>);

/// A guard that counts as one open connection in the metrics until the guard is dropped.
pub(super) struct Open(Gauge);

impl Metrics {
    pub(super) fn new(settings: &ServerSettings) -> Self {
        let mut registry = Registry::with_prefix("keyshare");
        let finished = Timed::new(&mut registry, "handshake", "Finished handshakes");
        let failed = Timed::new(&mut registry, "handshake_failure", "Failed handshakes");
        let (open, accept_errors) = (Gauge::default(), Counter::default());
        registry.register("open_connections", "Connections open now", open.clone());
        let help = "Failed accepts, mostly for want of file descriptors";
        registry.register("accept_errors", help, accept_errors.clone());
        let protocols = Family::default();
        let help = "Finished handshakes, by their version of HTTP";
        registry.register("connections", help, protocols.clone());
        if let Some(log) = &settings.log {
            let help = "Lines of the log that standard error did not take";
            registry.register("log_lines_dropped", help, log.dropped());
        }
        if let Some(key_log) = settings.key_log.as_ref().and_then(|key_log| key_log.spool()) {
            let help = "Lines of the key log that its reader did not take";
            registry.register("key_log_lines_dropped", help, key_log.dropped());
        }
        let mut counter = |name: &str, help: &str| {
            let counter = Counter::default();
            registry.register(name, help, counter.clone());
            counter
        };
        Self {
            refused: counter("connections_refused", "Connections over the limit for one address"),
            stalled: counter("connections_stalled", "Connections closed with a response unread"),
            reloads: counter("reloads", "Reloads that replaced the certificates"),
            reload_failures: counter("reload_failures", "Reloads that kept the old certificates"),
            registry,
            finished,
            failed,
            protocols,
            open,
            accept_errors,
        }
    }

    pub(super) fn handshake_finished(&self, client: &ClientInfo, time: Duration) {
        let group = client.group.map_or("unknown", Group::name);
        let kind = client.negotiated.handshake_kind.name();
        self.finished.add(&[("group", group), ("kind", kind)], time);
        self.protocols.get_or_create(&[("protocol", client.protocol.name())]).inc();
    }

    pub(super) fn handshake_failed(&self, cause: Failure, time: Duration) {
        self.failed.add(&[("cause", cause.name())], time);
    }

    pub(super) fn accept_failed(&self) {
        self.accept_errors.inc();
    }

    pub(super) fn connection_refused(&self) {
        self.refused.inc();
    }

    pub(super) fn connection_stalled(&self) {
        self.stalled.inc();
    }

    pub(super) fn reloaded(&self, has_succeeded: bool) {
        if has_succeeded { &self.reloads } else { &self.reload_failures }.inc();
    }

    pub(super) fn opened(&self) -> Open {
        self.open.inc();
        Open(self.open.clone())
    }

    pub(super) fn open_connections(&self) -> usize {
        self.open.get() as usize
    }

    pub(super) fn text(&self, format: Format) -> String {
        let mut written = String::new();
        match format {
            Format::Prometheus => prometheus_text::encode(&mut written, &self.registry),
            Format::OpenMetrics => text::encode(&mut written, &self.registry),
        }
        .expect("writing to a string cannot fail");
        written
    }
}

impl Format {
    /// Chooses the metrics format from the media ranges in a request's Accept headers (RFC 9110,
    /// section 12.5.1). OpenMetrics is chosen only if the client lists it and does not prefer plain
    /// text.
    pub(super) fn accepted<'a>(ranges: impl Iterator<Item = &'a str>) -> Self {
        let (mut open_metrics, mut plain) = (0_f32, 0_f32);
        for range in ranges {
            let range = range.to_ascii_lowercase();
            let mut parts = range.split(';').map(str::trim);
            let best = match parts.next() {
                Some("application/openmetrics-text") => &mut open_metrics,
                Some("text/plain") => &mut plain,
                _ => continue,
            };
            let weight = parts.find_map(|part| part.strip_prefix("q=")?.parse().ok());
            *best = best.max(weight.unwrap_or(1.));
        }
        if open_metrics > 0. && open_metrics >= plain {
            Self::OpenMetrics
        } else {
            Self::Prometheus
        }
    }

    pub(super) fn media_type(self) -> &'static str {
        match self {
            Self::Prometheus => "text/plain; version=0.0.4; charset=utf-8",
            Self::OpenMetrics => "application/openmetrics-text; version=1.0.0; charset=utf-8",
        }
    }
}

impl<const N: usize> Timed<N> {
    fn new(registry: &mut Registry, name: &str, help: &str) -> Self {
        let histogram: fn() -> Histogram = || Histogram::new(SECONDS);
        let timed = Self(Family::default(), Family::new_with_constructor(histogram));
        registry.register(format!("{name}s"), help, timed.0.clone());
        let help = format!("{help}, by their time since the accept");
        registry.register(format!("{name}_duration_seconds"), help, timed.1.clone());
        timed
    }

    fn add(&self, labels: &Labels<N>, time: Duration) {
        self.0.get_or_create(labels).inc();
        self.1.get_or_create(labels).observe(time.as_secs_f64());
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        self.0.dec();
    }
}
