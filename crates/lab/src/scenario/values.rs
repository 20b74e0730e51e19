//! The values that keys take, with their limits.

use std::ops::RangeInclusive;
use std::path::Path;
use std::time::Duration;

use keyshare_basics::printable;
use keyshare_endpoint::{MAX_BODY_BYTES, MAX_CHAIN_BYTES};
use keyshare_netsim::{BitRate, DropMode, IpVersion, Probability};
use miette::{Result, bail, ensure};

use super::document::{Node, help_of};
use crate::record::{DROP_MODES, drop_mode_named};
use crate::units;

/// The sizes that the largest packet of a path may have, in bytes.
pub const MTU_RANGE: RangeInclusive<u32> = 576..=9000;

const MAX_LIST: usize = 100;
const MAX_NAME_CHARS: usize = 64;

/// One value or a list of different ones.
pub(super) fn list<T: PartialEq>(
    node: Node<'_>,
    read: impl Fn(Node<'_>) -> Result<T>,
) -> Result<Vec<T>> {
    let items = node.items()?;
    if items.len() > MAX_LIST {
        let problem = format!("has {} entries, over the limit of {MAX_LIST}", items.len());
        return Err(node.error(&problem, "split the scenario"));
    }
    let mut values = Vec::new();
    for item in items {
        let value = read(item)?;
        if values.contains(&value) {
            return Err(item.error("has the same entry twice", "remove one of them"));
        }
        values.push(value);
    }
    Ok(values)
}

pub(super) fn optional<T>(
    node: Option<Node<'_>>,
    parse: impl Fn(&str) -> Result<T>,
) -> Result<Option<T>> {
    node.map(|node| node.parse(parse)).transpose()
}

/// Reads a file that the scenario names from its folder `here`.
pub(super) fn named_file<T>(
    read: impl Fn(&Path) -> Result<T>,
    here: &Path,
    file: &str,
) -> Result<T> {
    read(&here.join(file))
        .map_err(|error| miette::miette!(help = help_of(&error), "cannot be used: {error:#}"))
}

pub(super) fn choice<T: std::str::FromStr<Err = miette::Report>>(text: &str) -> Result<T> {
    text.parse().map_err(|error| miette::miette!(help = help_of(&error), "{text:?} is unknown"))
}

pub(super) fn label(text: &str) -> Result<String> {
    if text.trim().is_empty()
        || text.chars().count() > MAX_NAME_CHARS
        || text.contains(char::is_control)
    {
        bail!(
            help = format!("use 1 to {MAX_NAME_CHARS} printable characters"),
            "is empty, too long or not printable"
        );
    }
    Ok(text.into())
}

/// What results call a file that the scenario names. That is its last part, since the folders
/// above it may be private.
pub(super) fn file_label(file: &str) -> Result<String> {
    let name = Path::new(file).file_name().unwrap_or_default().to_string_lossy();
    ensure!(!name.is_empty(), help = "name a file", "{file:?} is not the name of a file");
    Ok(printable(&name))
}

fn within<T: PartialOrd>(
    text: &str,
    value: T,
    range: RangeInclusive<T>,
    limits: &str,
) -> Result<()> {
    if !range.contains(&value) {
        bail!(help = format!("use {limits}"), "{text:?} is out of range");
    }
    Ok(())
}

/// A rate of a path.
pub fn bit_rate(text: &str) -> Result<BitRate> {
    let rate = units::bit_rate(text)?;
    within(text, rate.bits_per_second(), 8_000..=10_000_000_000, "8kbit to 10gbit").map(|()| rate)
}

/// An RTT, or its jitter.
pub fn round_trip(text: &str) -> Result<Duration> {
    let rtt = units::duration(text)?;
    within(text, rtt, Duration::ZERO..=Duration::from_secs(10), "10s or less").map(|()| rtt)
}

/// A share of the packets.
pub fn loss_rate(text: &str) -> Result<Probability> {
    let loss = units::probability(text)?;
    within(text, loss.percent(), 0.0..=50.0, "50% or less").map(|()| loss)
}

/// The bytes of a body.
pub fn response_size(text: &str) -> Result<u64> {
    let size = units::size(text)?;
    within(text, size, 0..=MAX_BODY_BYTES, "1GiB or less").map(|()| size)
}

pub(super) fn chain_size(text: &str) -> Result<u64> {
    let size = units::size(text)?;
    within(text, size, 0..=MAX_CHAIN_BYTES, "60KB or less; rustls refuses chains near 64KB")
        .map(|()| size)
}

/// The key's name gives the unit, so a bare number will do.
pub(super) fn client_hello_size(text: &str) -> Result<u64> {
    let size = text.trim().parse().or_else(|_| units::size(text))?;
    within(text, size, 0..=16_000, "16KB or less, which fits one TLS record").map(|()| size)
}

pub(super) fn ip_version(text: &str) -> Result<IpVersion> {
    match text.trim().to_ascii_lowercase().as_str() {
        "v4" | "ipv4" | "4" => Ok(IpVersion::V4),
        "v6" | "ipv6" | "6" => Ok(IpVersion::V6),
        _ => bail!(help = "use \"v4\" or \"v6\"", "{text:?} is unknown"),
    }
}

pub(super) fn congestion_name(text: &str) -> Result<String> {
    let name = text.trim().to_ascii_lowercase();
    // The kernel's names have at most 15 characters.
    if !(1..=15).contains(&name.len())
        || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    {
        bail!(
            help = "use a name such as \"cubic\" or \"bbr\"",
            "{text:?} is not a congestion control"
        );
    }
    Ok(name)
}

pub(super) fn drop_mode(text: &str) -> Result<DropMode> {
    drop_mode_named(text).ok_or_else(|| {
        let names = DROP_MODES.map(|(_, name)| format!("{name:?}"));
        miette::miette!(help = format!("use {}", names.join(" or ")), "{text:?} is unknown")
    })
}

pub(super) fn compression(text: &str) -> Result<bool> {
    match text.trim().to_ascii_lowercase().as_str() {
        "brotli" => Ok(true),
        "none" => Ok(false),
        _ => bail!(help = "use \"brotli\" or \"none\"", "{text:?} is unknown"),
    }
}

pub(super) fn time_limit(text: &str) -> Result<Duration> {
    let limit = units::duration(text)?;
    within(text, limit, Duration::from_millis(1)..=Duration::from_secs(86_400), "1ms to 86400s")
        .map(|()| limit)
}
