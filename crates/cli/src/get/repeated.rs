//! The summary that `keyshare get --repeat` prints, as text or JSON.

use std::collections::BTreeMap;
use std::{fmt, mem};

use keyshare_basics::{printable, thousands};
use keyshare_endpoint::{Provider, Proxy, Tally};
use keyshare_lab::Times;
use serde::Serialize;

use super::Fetched;

#[derive(Serialize)]
pub(super) struct Repeated {
    /// The first request that succeeded, whose fields appear at the top level of the JSON.
    #[serde(flatten)]
    first: Fetched,
    requests: u32,
    concurrency: u32,
    failures: u32,
    failure_causes: BTreeMap<String, u32>,
    statuses: BTreeMap<u16, u32>,
    groups: BTreeMap<String, u32>,
    elapsed_ms: f64,
    requests_per_second: f64,
    handshake_percentiles_ms: Percentiles,
    ttlb_percentiles_ms: Percentiles,
}

#[derive(Serialize)]
struct Percentiles {
    min: f64,
    p50: f64,
    p75: f64,
    p90: f64,
    p99: f64,
    max: f64,
}

impl Percentiles {
    fn of(times: Vec<f64>) -> Option<Self> {
        let times = Times::new(times)?;
        let [p50, p75, p90, p99, max] = [50, 75, 90, 99, 100].map(|percent| times.at(percent));
        Some(Self { min: times.sorted()[0], p50, p75, p90, p99, max })
    }
}

impl Repeated {
    /// Builds the summary, moving the data of the successful requests out of `tally`. Returns
    /// `None` if no request succeeded.
    pub(super) fn of(
        tally: &mut Tally,
        provider: Provider,
        concurrency: u32,
        proxy: Option<&Proxy>,
    ) -> Option<Self> {
        let causes = tally.causes.iter().map(|cause| (format!("{:#}", cause.error), cause.count));
        Some(Self {
            requests: tally.requests(),
            concurrency,
            failures: tally.failures,
            failure_causes: causes.collect(),
            elapsed_ms: keyshare_basics::milliseconds(tally.elapsed),
            requests_per_second: tally.ttlb_ms.len() as f64 / tally.elapsed.as_secs_f64(),
            first: Fetched::new(provider, tally.first.take()?).through(proxy),
            statuses: mem::take(&mut tally.statuses),
            groups: mem::take(&mut tally.groups),
            handshake_percentiles_ms: Percentiles::of(mem::take(&mut tally.handshake_ms))?,
            ttlb_percentiles_ms: Percentiles::of(mem::take(&mut tally.ttlb_ms))?,
        })
    }
}

impl fmt::Display for Repeated {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [requests, concurrency, failures] =
            [self.requests, self.concurrency, self.failures].map(|count| thousands(count.into()));
        writeln!(
            f,
            " Requests      {requests} in {:.2} s, {concurrency} at a time",
            self.elapsed_ms / 1e3
        )?;
        if let Some(proxy) = &self.first.proxy {
            writeln!(f, " Proxy         {proxy}; times include its tunnel")?;
        }
        writeln!(
            f,
            " Rate          {:.1} a second, each with a full handshake",
            self.requests_per_second
        )?;
        writeln!(f, " Key exchange  {}", counted("", &self.groups))?;
        writeln!(f, " Responses     {}", counted("HTTP ", &self.statuses))?;
        writeln!(f, " Failures      {failures}")?;
        for (cause, &count) in &self.failure_causes {
            writeln!(f, "{:15}{} ({})", "", printable(cause), thousands(count.into()))?;
        }
        write!(f, "\n {:12}", "ms")?;
        ["min", "p50", "p75", "p90", "p99", "max"]
            .iter()
            .try_for_each(|name| write!(f, "{name:>10}"))?;
        for (name, percentiles) in [
            ("Handshake", &self.handshake_percentiles_ms),
            ("Last byte", &self.ttlb_percentiles_ms),
        ] {
            let Percentiles { min, p50, p75, p90, p99, max } = percentiles;
            write!(f, "\n {name:12}")?;
            [min, p50, p75, p90, p99, max].iter().try_for_each(|time| write!(f, "{time:10.2}"))?;
        }
        Ok(())
    }
}

/// Formats counts as a list such as `HTTP 200 (6), HTTP 404 (1)`, with `prefix` before each key.
fn counted(prefix: &str, counts: &BTreeMap<impl fmt::Display, u32>) -> String {
    let each =
        counts.iter().map(|(what, &count)| format!("{prefix}{what} ({})", thousands(count.into())));
    each.collect::<Vec<_>>().join(", ")
}
