//! Parses the individual values in a scenario's TOML file, and checks their ranges.

use std::ops::RangeInclusive;
use std::path::Path;
use std::time::Duration;

use keyshare_basics::{help_of, printable};
use keyshare_endpoint::{MAX_BODY_BYTES, MAX_CHAIN_BYTES};
use keyshare_netsim::{BitRate, Conditions, DropMode, IpVersion, Probability};
use miette::{Result, bail, ensure};

use super::Preset;
use super::document::Node;
use crate::record::{DROP_MODES, drop_mode_named};
use crate::units;

const MAX_LIST: usize = 100;
const MAX_NAME_CHARS: usize = 64;

/// Parses the value of a TOML key that takes either one item or a list. A repeated item is an
/// error.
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

/// Calls `read` on a file that the scenario names. A relative name is resolved against the
/// scenario's folder, `here`.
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

/// Returns the name under which results record a file. Only the last component of the path is kept,
/// since the names of the user's folders may be private.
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

/// Checks that `value` is in range for one setting of an emulated network. It stores the value in
/// otherwise valid conditions, and validates those.
fn path_setting<T: Copy>(text: &str, value: T, field: fn(&mut Conditions) -> &mut T) -> Result<T> {
    let mut path = Preset::Lte.conditions();
    *field(&mut path) = value;
    match path.validate() {
        Ok(()) => Ok(value),
        Err(invalid) => bail!(help = invalid.allowed, "{text:?} is out of range"),
    }
}

/// Parses a link rate such as "10mbit", and checks that the network emulator allows it.
pub fn bit_rate(text: &str) -> Result<BitRate> {
    path_setting(text, units::bit_rate(text)?, |path| &mut path.bandwidth)
}

/// Parses a round-trip time such as "35ms", and checks that the network emulator allows it.
pub fn round_trip(text: &str) -> Result<Duration> {
    path_setting(text, units::duration(text)?, |path| &mut path.rtt)
}

/// Parses a packet loss rate such as "3%", and checks that the network emulator allows it.
pub fn loss_rate(text: &str) -> Result<Probability> {
    path_setting(text, units::probability(text)?, |path| &mut path.loss)
}

/// Parses an MTU in bytes, and checks that the network emulator allows it.
pub fn mtu(text: &str) -> Result<u32> {
    path_setting(text, text.trim().parse().unwrap_or(0), |path| &mut path.mtu)
}

/// Parses the size of an HTTP body, such as "200KiB", into bytes. The size may be up to 1 GiB.
pub fn response_size(text: &str) -> Result<u64> {
    let size = units::size(text)?;
    within(text, size, 0..=MAX_BODY_BYTES, "1GiB or less").map(|()| size)
}

pub(super) fn chain_size(text: &str) -> Result<u64> {
    let size = units::size(text)?;
    within(text, size, 0..=MAX_CHAIN_BYTES, "60KB or less; rustls refuses chains near 64KB")
        .map(|()| size)
}

/// Parses the value of `client_hello_bytes`. The unit is optional, because the key's name says
/// bytes.
pub(super) fn client_hello_size(text: &str) -> Result<u64> {
    let size = text.trim().parse().or_else(|_| units::size(text))?;
    within(text, size, 0..=16_000, "16KB or less, which fits one TLS record").map(|()| size)
}

/// Parses a size that must be within `range`. The unit is optional, because the names of such keys
/// end in `_bytes`.
pub(super) fn bytes_within(text: &str, range: RangeInclusive<usize>) -> Result<usize> {
    let bytes = text.trim().parse().or_else(|_| units::size(text))?;
    usize::try_from(bytes).ok().filter(|bytes| range.contains(bytes)).ok_or_else(|| {
        let help = format!("use {} to {} bytes", range.start(), range.end());
        miette::miette!(help = help, "{text:?} is out of range")
    })
}

pub(super) fn ip_version(text: &str) -> Result<IpVersion> {
    match text.trim().to_ascii_lowercase().as_str() {
        "v4" | "ipv4" | "4" => Ok(IpVersion::V4),
        "v6" | "ipv6" | "6" => Ok(IpVersion::V6),
        _ => bail!(help = "use \"v4\" or \"v6\"", "{text:?} is unknown"),
    }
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
