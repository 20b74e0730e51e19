//! Parses quantities with units, such as "35ms" or "1 Mbps". A unit may be in any letter case, with
//! or without a space before it.

use std::time::Duration;

use keyshare_netsim::{BitRate, Probability};
use miette::{Result, bail, miette};

/// The accepted lower-case spellings of one unit, and the factor that converts that unit to the
/// base unit.
type Unit = (&'static [&'static str], f64);

const SIZES: &[Unit] = &[
    (&["b", "byte", "bytes"], 1.0),
    (&["kb"], 1e3),
    (&["kib"], 1024.0),
    (&["mb"], 1e6),
    (&["mib"], 1024.0 * 1024.0),
    (&["gb"], 1e9),
    (&["gib"], 1024.0 * 1024.0 * 1024.0),
];
const RATES: &[Unit] = &[
    (&["bit", "bps", "bit/s", "b/s"], 1.0),
    (&["kbit", "kbps", "kbit/s", "kb/s"], 1e3),
    (&["mbit", "mbps", "mbit/s", "mb/s"], 1e6),
    (&["gbit", "gbps", "gbit/s", "gb/s"], 1e9),
];
const TIMES: &[Unit] = &[
    (&["us", "usec", "\u{b5}s", "\u{3bc}s"], 1.0),
    (&["ms", "msec", "millisecond", "milliseconds"], 1e3),
    (&["s", "sec", "second", "seconds"], 1e6),
];
const SHARES: &[Unit] = &[(&["%", "percent"], 1.0)];

/// Parses a size such as "2.5KB" into bytes. A KB is 1,000 bytes and a KiB is 1,024.
pub fn size(text: &str) -> Result<u64> {
    Ok(quantity(text, SIZES, "KiB", "B, KB, KiB, MB or MiB")?.round() as u64)
}

/// Parses a bit rate such as "10mbit". A unit that could mean bytes per second, such as "MBps", is
/// refused.
pub fn bit_rate(text: &str) -> Result<BitRate> {
    if text.contains("Bps") || text.contains("B/s") {
        bail!(
            help = "write it in bits, like \"8mbit\"",
            "{text:?} could mean bytes or bits per second"
        );
    }
    let rate = quantity(text, RATES, "mbit", "kbit, mbit or gbit")?.round() as u64;
    BitRate::from_bits_per_second(rate)
        .ok_or_else(|| miette!(help = "use a rate above zero", "{text:?} would carry nothing"))
}

/// Parses a duration such as "35ms". The duration is rounded to a microsecond, which is the
/// precision that results store.
pub fn duration(text: &str) -> Result<Duration> {
    Ok(Duration::from_micros(quantity(text, TIMES, "ms", "us, ms or s")?.round() as u64))
}

pub(crate) fn probability(text: &str) -> Result<Probability> {
    Probability::from_percent(quantity(text, SHARES, "%", "%")?)
        .ok_or_else(|| miette!(help = "use less than 100%", "{text:?} is over 100%"))
}

fn quantity(text: &str, units: &[Unit], usual_unit: &str, unit_list: &str) -> Result<f64> {
    let trimmed = text.trim();
    let digits = trimmed.find(|c: char| !c.is_ascii_digit() && !".,".contains(c));
    let (number, unit) = trimmed.split_at(digits.unwrap_or(trimmed.len()));
    if number.contains(',') {
        bail!(
            help = "write decimals with a point, and thousands with nothing",
            "{text:?} has a comma, which could mark decimals or thousands"
        );
    }
    let Ok(value) = number.parse::<f64>() else {
        bail!(
            help = format!("write it like \"10{usual_unit}\""),
            "{text:?} does not begin with a number of zero or more"
        );
    };
    let unit = unit.trim().to_lowercase();
    match units.iter().find(|(spellings, _)| spellings.contains(&unit.as_str())) {
        Some((_, factor)) => Ok(value * factor),
        // Zero is the same in every unit.
        None if unit.is_empty() && value == 0.0 => Ok(0.0),
        None if unit.is_empty() => {
            bail!(help = format!("write \"{number}{usual_unit}\""), "{text:?} has no unit")
        }
        None => bail!(help = format!("use {unit_list}"), "{text:?} has an unknown unit"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_quantity_agree() {
        for text in ["1mbit", "1Mbit", "1 Mbps", " 1\u{a0}Mbit/s ", "1000kbit", "0.001GBIT"] {
            assert_eq!(bit_rate(text).unwrap().bits_per_second(), 1_000_000, "{text}");
        }
        for text in ["35ms", "35 MS", "0.035s", "35000\u{b5}s"] {
            assert_eq!(duration(text).unwrap(), Duration::from_millis(35), "{text}");
        }
        let sizes = ["2.5KB", "2.5 kB", "200KiB", "0", "1MiB"].map(|text| size(text).unwrap());
        assert_eq!(sizes, [2500, 2500, 204_800, 0, 1 << 20]);
        assert_eq!(probability("0.1 %").unwrap().percent(), 0.1);
    }

    #[test]
    fn ambiguous_or_senseless_text_is_refused_with_its_cause() {
        let refusals = [
            (bit_rate("1MBps").unwrap_err(), "bytes or bits"),
            (bit_rate("1MB").unwrap_err(), "unknown unit"),
            (bit_rate("0mbit").unwrap_err(), "carry nothing"),
            (size("1,500KB").unwrap_err(), "comma"),
            (size("8K").unwrap_err(), "unknown unit"),
            (duration("35").unwrap_err(), "no unit"),
            (duration("-5ms").unwrap_err(), "zero or more"),
            (duration("").unwrap_err(), "zero or more"),
            (probability("101%").unwrap_err(), "over 100%"),
        ];
        for (error, cause) in refusals {
            assert!(error.to_string().contains(cause) && error.help().is_some(), "{error}");
        }
    }
}
