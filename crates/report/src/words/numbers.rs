//! Formats times, sizes, rates and percentages with their units.

use keyshare_basics::thousands;

/// Formats a number with at most three decimals, which hides floating-point noise.
pub(crate) fn round(number: f64) -> String {
    let rounded = (number * 1e3).round() / 1e3 + 0.0;
    if rounded >= 1000.0 && rounded.fract() == 0.0 {
        thousands(rounded as u64)
    } else {
        rounded.to_string()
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

pub(crate) fn chain_size(bytes: u64) -> String {
    format!("{} KB", round(bytes as f64 / 1e3))
}

pub(crate) fn rate(bits_per_second: u64) -> String {
    let (unit, name) = match bits_per_second {
        1_000_000_000.. => (1e9, "Gbit/s"),
        1_000_000.. => (1e6, "Mbit/s"),
        _ => (1e3, "kbit/s"),
    };
    format!("{} {name}", (bits_per_second as f64 / unit * 1e3).round() / 1e3)
}

pub(crate) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

pub(crate) fn round_trips(count: u32) -> String {
    counted(count as usize, "round trip")
}

/// Formats a percentage with its sign. A value near zero gets more decimals, so that it does not
/// print as zero.
pub(crate) fn percent(increase: f64) -> String {
    let shows_a_digit = |decimals: &i32| increase.abs() * 10_f64.powi(*decimals) >= 0.5;
    let decimals = (1..=6).find(shows_a_digit).unwrap_or(1);
    let scale = 10_f64.powi(decimals);
    format!("{:+.*}%", decimals as usize, (increase * scale).round() / scale + 0.0)
}
