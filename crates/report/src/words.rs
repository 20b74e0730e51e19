//! Numbers and settings, as people read them.

use keyshare_basics::thousands;
use keyshare_lab::record::{Ip, Network, VariantRecord};
use keyshare_lab::{CellSummary, Comparison, Estimate, PERCENTILES, Summary};

/// A number on an axis, without the noise of floating point.
pub(crate) fn round(number: f64) -> String {
    if number >= 1000.0 && number.fract() == 0.0 {
        thousands(number as u64)
    } else {
        ((number * 1e3).round() / 1e3 + 0.0).to_string()
    }
}

pub(crate) fn time(milliseconds: f64) -> String {
    match milliseconds {
        f64::INFINITY => "failed".into(),
        ..99.95 => format!("{milliseconds:.1} ms"),
        _ => format!("{} ms", thousands(milliseconds.round() as u64)),
    }
}

pub(crate) fn signed_time(milliseconds: f64) -> String {
    format!("{}{}", if milliseconds < 0.0 { '-' } else { '+' }, time(milliseconds.abs()))
}

pub(crate) fn size(bytes: u64) -> String {
    let units = [(1 << 20, "MiB"), (1_000_000, "MB"), (1 << 10, "KiB"), (1000, "KB")];
    let whole = units.iter().find(|(unit, _)| bytes > 0 && bytes.is_multiple_of(*unit));
    let (unit, name) = whole.unwrap_or(&(1, "B"));
    format!("{} {name}", thousands(bytes / unit))
}

pub(crate) fn response(bytes: u64) -> String {
    if bytes == 0 { "0 KiB".into() } else { size(bytes) }
}

pub(crate) fn rate(bits_per_second: u64) -> String {
    let (unit, name) = match bits_per_second {
        1_000_000_000.. => (1e9, "Gbit/s"),
        1_000_000.. => (1e6, "Mbit/s"),
        _ => (1e3, "kbit/s"),
    };
    format!("{} {name}", (bits_per_second as f64 / unit * 1e3).round() / 1e3)
}

/// A name for each of the scenario's networks, without the lesser settings that they all share.
pub(crate) fn paths(summary: &Summary) -> Vec<String> {
    let all = &summary.run.scenario.networks;
    let lossy = all.iter().any(|network| network.loss_percent > 0.0 || network.burst > 1);
    let varies =
        |setting: &Setting| all.windows(2).any(|pair| setting(&pair[0]) != setting(&pair[1]));
    let varied = Vec::from_iter(LESSER_SETTINGS.into_iter().filter(varies));
    let name = |network: &Network| {
        let mut parts = vec![rate(network.bandwidth_bps)];
        parts.extend(network.uplink_bps.map(|uplink| format!("{} up", rate(uplink))));
        parts.push(format!("{} ms", network.rtt_ms));
        parts.extend((network.jitter_ms > 0.0).then(|| format!("{} ms jitter", network.jitter_ms)));
        if lossy {
            let bursts = (network.burst > 1).then(|| format!(" in bursts of {}", network.burst));
            parts.push(format!("{}% loss{}", network.loss_percent, bursts.unwrap_or_default()));
        }
        parts.extend(varied.iter().map(|setting| setting(network)));
        parts.join(", ")
    };
    all.iter().map(name).collect()
}

type Setting = fn(&Network) -> String;

const LESSER_SETTINGS: [Setting; 6] = [
    |network| match network.client_initcwnd {
        Some(client) => format!("initcwnd {} ({client} at the client)", network.initcwnd),
        None => format!("initcwnd {}", network.initcwnd),
    },
    |network| network.congestion.clone(),
    |network| format!("{} drops", network.drop),
    |network| format!("MTU {}", network.mtu),
    |network| format!("queue {}", network.queue),
    |network| if network.ip == Ip::V6 { "IPv6" } else { "IPv4" }.into(),
];

pub(crate) fn settings(network: &Network) -> String {
    LESSER_SETTINGS.map(|setting| setting(network)).join(", ")
}

pub(crate) fn variant(variant: &VariantRecord) -> String {
    let VariantRecord { group, algorithm, provider, features, .. } = variant;
    let algorithm =
        features.mixed_algorithms.as_ref().map_or(algorithm.clone(), |all| all.join(" / "));
    let kind = if features.stand_in.is_some() { "stand-in chain" } else { "chain" };
    let remarks =
        [
            features.padding.as_deref().map(|kind| match kind.strip_prefix("mtc-") {
                Some(form) => format!("as a {form} MTC whose proof is random bytes"),
                None => "with migrated SCTs whose signatures are random bytes".into(),
            }),
            features
                .client_hello_bytes
                .map(|bytes| format!("ClientHello of {} bytes", thousands(bytes))),
            features.leaf_only.then(|| "without intermediates".into()),
            features.compression.as_ref().map(|name| format!("{name} compression offered")),
            features.client_algorithm.as_ref().map(|name| format!("{name} client certificate")),
            features.retry.then(|| "after a HelloRetryRequest".into()),
            features.resumption.then(|| "resumed".into()),
            (provider != "keyshare").then(|| format!("on {provider}")),
            features.ml_kem.as_ref().map(|library| format!("with ML-KEM from {library}")),
            features.command.iter().flatten().next().map(|program| {
                format!("served by {}", program.rsplit('/').next().unwrap_or(program))
            }),
        ];
    let first = format!(
        "{group} key exchange, {algorithm} {kind} of {} bytes",
        thousands(variant.chain_bytes)
    );
    remarks.into_iter().flatten().fold(first, |text, remark| text + ", " + &remark)
}

/// How many samples the cells have, as a sentence.
pub(crate) fn counts(summary: &Summary) -> String {
    let counts = summary
        .comparisons
        .iter()
        .flat_map(|comparison| &comparison.cells)
        .map(CellSummary::samples);
    let [fewest, most] =
        [counts.clone().min(), counts.max()].map(|count| thousands(count.unwrap_or(0) as u64));
    let range = if fewest == most { most } else { format!("{fewest} to {most}") };
    format!("Connections in each row: {range}.")
}

pub(crate) fn flag(cell: &CellSummary, which: usize) -> &'static str {
    if cell.is_flagged(PERCENTILES[which]) { " *" } else { "" }
}

/// Of the TTLB at one of the percentiles. `None` for the baseline, or if either time is a failure.
pub(crate) fn increase(comparison: &Comparison, variant: usize, which: usize) -> Option<Estimate> {
    let [time, baseline] = [variant, 0].map(|cell| comparison.cells[cell].ttlb.percentiles[which]);
    time.increase_over(baseline).filter(|_| variant > 0)
}

/// Whether the interval of an increase has two ends.
pub(crate) fn is_bounded(increase: Estimate) -> bool {
    increase.low > -100.0 && increase.high.is_finite()
}

pub(crate) fn percent(increase: f64) -> String {
    format!("{:+.1}%", (increase * 10.0).round() / 10.0 + 0.0)
}

/// Of an increase.
pub(crate) fn interval(increase: Estimate) -> String {
    match (increase.low > -100.0, increase.high.is_finite()) {
        (true, true) => format!("{} to {}", percent(increase.low), percent(increase.high)),
        (true, false) => format!("{} or more", percent(increase.low)),
        (false, true) => format!("{} or less", percent(increase.high)),
        (false, false) => "too few samples".into(),
    }
}

pub(crate) fn time_interval(Estimate { low, high, .. }: Estimate) -> String {
    let [from, to] = [low, high].map(|bound| time(bound).replace(" ms", ""));
    match (low > 0.0, high.is_finite()) {
        _ if low.is_infinite() => String::new(),
        (true, true) => format!("{from} to {to}"),
        (true, false) => format!("{from} or more"),
        (false, true) => format!("{to} or less"),
        (false, false) => "too few samples".into(),
    }
}

/// Of the median TTLB, such as `+21.3 ms (+5.0%)`, and its interval.
pub(crate) fn change(comparison: &Comparison, variant: usize) -> [String; 2] {
    let Some(increase) = increase(comparison, variant, 0) else { return Default::default() };
    let [own, baseline] = [variant, 0].map(|cell| comparison.cells[cell].ttlb.percentiles[0].value);

    [format!("{} ({})", signed_time(own - baseline), percent(increase.value)), interval(increase)]
}
