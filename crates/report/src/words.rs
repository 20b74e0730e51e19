//! Numbers and settings, as people read them.

use keyshare_lab::record::{Network, VariantRecord};
use keyshare_lab::{CellSummary, Summary};

/// 1234567 as `1,234,567`.
pub fn thousands(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", thousands(number / 1000), number % 1000),
    }
}

pub(crate) fn time(milliseconds: f64) -> String {
    match milliseconds {
        f64::INFINITY => "failed".into(),
        ..99.95 => format!("{milliseconds:.1} ms"),
        _ => format!("{} ms", thousands(milliseconds.round() as u64)),
    }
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

/// Leaves out the TCP settings that all paths of the run share.
pub(crate) fn path(summary: &Summary, network: &Network) -> String {
    let all = &summary.run.scenario.networks;
    let mut text = format!("{}, {} ms", rate(network.bandwidth_bps), network.rtt_ms);
    if all.iter().any(|other| other.loss_percent > 0.0) {
        text += &format!(", {}% loss", network.loss_percent);
    }
    if all.iter().any(|other| other.initcwnd != network.initcwnd) {
        text += &format!(", initcwnd {}", network.initcwnd);
    }
    if all.iter().any(|other| other.congestion != network.congestion) {
        text += &format!(", {}", network.congestion);
    }
    text
}

pub(crate) fn variant(variant: &VariantRecord) -> String {
    let bytes = thousands(variant.chain_bytes);
    format!("{} key exchange, {} chain of {bytes} bytes", variant.group, variant.algorithm)
}

/// Of the median TTLB over the baseline's, in percent. `None` if either median is a failure.
pub(crate) fn increase(cell: &CellSummary, baseline: &CellSummary) -> Option<f64> {
    let (time, baseline) = (cell.ttlb_ms[0], baseline.ttlb_ms[0]);
    (time.is_finite() && baseline.is_finite()).then(|| (time / baseline - 1.0) * 100.0)
}

/// Such as `+21.3 ms (+5%)`, or nothing for the baseline itself.
pub(crate) fn change(cell: &CellSummary, baseline: &CellSummary) -> String {
    match increase(cell, baseline) {
        Some(percent) if !std::ptr::eq(cell, baseline) => {
            let sign = if percent < 0.0 { '-' } else { '+' };
            let difference = time((cell.ttlb_ms[0] - baseline.ttlb_ms[0]).abs());
            format!("{sign}{difference} ({sign}{:.1}%)", percent.abs())
        }
        _ => String::new(),
    }
}
