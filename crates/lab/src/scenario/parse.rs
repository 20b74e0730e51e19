//! The keys of a scenario file, with their defaults and limits.

use std::ops::RangeInclusive;
use std::path::Path;
use std::time::Duration;

use keyshare_endpoint::{ChainSpec, MAX_BODY_BYTES, MAX_CHAIN_BYTES};
use keyshare_netsim::{BitRate, Conditions, Probability};
use miette::{Result, bail};

use super::document::{Document, Node, help_of};
use super::{MAX_SAMPLES, Scenario, Variant};
use crate::units;

const MAX_NETWORKS: usize = 1000;
const MAX_LIST: usize = 100;
const MAX_NAME_CHARS: usize = 64;
const DEFAULT_SAMPLES: u32 = 100;

pub(super) fn scenario(text: &str, origin: &Path) -> Result<Scenario> {
    let document = Document::parse(text, origin)?;
    let root = document.root();
    let [name, samples, seed, network, transfer, tls] =
        root.table(["name", "samples", "seed", "network", "transfer", "tls"])?;

    let network = root.require(network, "[network]", "a [network] table with bandwidth and rtt")?;
    let tls = root.require(tls, "[[tls]]", "a [[tls]] table with name and group")?;
    let [response] = transfer.map_or(Ok([None]), |node| node.table(["response"]))?;
    let file_stem = || origin.file_stem().unwrap_or_default().to_string_lossy().into_owned();

    let scenario = Scenario {
        name: name.map_or_else(|| Ok(file_stem()), |node| node.parse(label))?,
        samples: 0,
        seed: seed.map_or(Ok(1), |node| node.integer(0..=u64::MAX))?,
        networks: networks(network)?,
        responses: response
            .map_or(Ok(vec![0]), |node| list(node, |item| item.parse(response_size)))?,
        variants: variants(tls)?,
    };
    let count = samples.map_or(Ok(DEFAULT_SAMPLES), |node| node.integer(1..=MAX_SAMPLES))?;
    scenario.with_samples(count).map_err(|error| {
        samples.unwrap_or(root).error(&format!("asks too much: {error}"), &help_of(&error))
    })
}

/// One value or a list of different ones.
fn list<T: PartialEq>(node: Node<'_>, read: impl Fn(Node<'_>) -> Result<T>) -> Result<Vec<T>> {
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

/// `[network]` is a grid, and several `[[network]]`s are the union of theirs.
fn networks(node: Node<'_>) -> Result<Vec<Conditions>> {
    let mut all = Vec::new();
    for table in node.items()? {
        for conditions in grid(table, MAX_NETWORKS - all.len())? {
            if all.contains(&conditions) {
                return Err(
                    table.error("repeats a path of an earlier [[network]]", "remove it from one")
                );
            }
            all.push(conditions);
        }
    }
    Ok(all)
}

fn grid(table: Node<'_>, room: usize) -> Result<Vec<Conditions>> {
    let [bandwidth, rtt, loss, initcwnd, congestion, drop] =
        table.table(["bandwidth", "rtt", "loss", "initcwnd", "congestion", "drop"])?;
    let bandwidth = table.require(bandwidth, "bandwidth", "bandwidth = \"10mbit\"")?;
    let rtt = table.require(rtt, "rtt", "rtt = \"35ms\"")?;
    if let Some(node) = drop {
        list(node, |item| item.parse(drop_mode))?;
    }

    let rates = list(bandwidth, |item| item.parse(bit_rate))?;
    let paths = rates.into_iter().map(|rate| Conditions::new(rate, Duration::ZERO)).collect();
    let grid = Grid { table, room, paths }
        .vary(Some(rtt), |item| item.parse(round_trip), |path| &mut path.rtt)?
        .vary(loss, |item| item.parse(loss_rate), |path| &mut path.loss)?
        .vary(initcwnd, |item| item.integer(1..=1000), |path| &mut path.initcwnd)?
        .vary(congestion, |item| item.parse(congestion_name), |path| &mut path.congestion)?;
    Ok(grid.paths)
}

struct Grid<'a> {
    table: Node<'a>,
    room: usize,
    paths: Vec<Conditions>,
}

impl Grid<'_> {
    /// Multiplies the grid by the values of one key, if the table has it.
    fn vary<T: Clone + PartialEq>(
        self,
        node: Option<Node<'_>>,
        read: impl Fn(Node<'_>) -> Result<T>,
        field: fn(&mut Conditions) -> &mut T,
    ) -> Result<Self> {
        let Some(node) = node else { return Ok(self) };
        let values = list(node, read)?;
        if self.paths.len() * values.len() > self.room {
            let problem = format!("makes more combinations than the limit of {MAX_NETWORKS}");
            return Err(self.table.error(&problem, "shorten its lists, or split the scenario"));
        }
        let with = |path: &Conditions, value: &T| {
            let mut path = path.clone();
            *field(&mut path) = value.clone();
            path
        };
        let paths = self.paths.iter().flat_map(|path| values.iter().map(|value| with(path, value)));
        Ok(Self { paths: paths.collect(), ..self })
    }
}

fn variants(node: Node<'_>) -> Result<Vec<Variant>> {
    let variants = list(node, variant)?;
    for (index, item) in node.items()?.into_iter().enumerate() {
        let name = &variants[index].name;
        if variants[..index].iter().any(|earlier| earlier.name == *name) {
            return Err(
                item.error(&format!("repeats the name {name:?}"), "give each [[tls]] its own name")
            );
        }
    }
    Ok(variants)
}

fn variant(table: Node<'_>) -> Result<Variant> {
    let [name, group, chain] = table.table(["name", "group", "chain"])?;
    let [algorithm, size] =
        chain.map_or(Ok([None; 2]), |node| node.table(["algorithm", "size"]))?;
    Ok(Variant {
        name: table.require(name, "name", "name = \"hybrid\"")?.parse(label)?,
        group: table.require(group, "group", "group = \"X25519MLKEM768\"")?.parse(choice)?,
        chain: ChainSpec {
            algorithm: algorithm.map(|node| node.parse(choice)).transpose()?.unwrap_or_default(),
            size: size.map(|node| node.parse(chain_size)).transpose()?,
        },
    })
}

fn choice<T: std::str::FromStr<Err = miette::Report>>(text: &str) -> Result<T> {
    text.parse().map_err(|error| miette::miette!(help = help_of(&error), "{text:?} is unknown"))
}

fn label(text: &str) -> Result<String> {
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

fn bit_rate(text: &str) -> Result<BitRate> {
    let rate = units::bit_rate(text)?;
    within(text, rate.bits_per_second(), 8_000..=10_000_000_000, "8kbit to 10gbit").map(|()| rate)
}

fn round_trip(text: &str) -> Result<Duration> {
    let rtt = units::duration(text)?;
    within(text, rtt, Duration::ZERO..=Duration::from_secs(10), "10s or less").map(|()| rtt)
}

fn loss_rate(text: &str) -> Result<Probability> {
    let loss = units::probability(text)?;
    within(text, loss.percent(), 0.0..=50.0, "50% or less").map(|()| loss)
}

fn response_size(text: &str) -> Result<u64> {
    let size = units::size(text)?;
    within(text, size, 0..=MAX_BODY_BYTES, "1GiB or less").map(|()| size)
}

fn chain_size(text: &str) -> Result<u64> {
    let size = units::size(text)?;
    within(text, size, 0..=MAX_CHAIN_BYTES, "60KB or less; rustls refuses chains near 64KB")
        .map(|()| size)
}

fn congestion_name(text: &str) -> Result<String> {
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

fn drop_mode(text: &str) -> Result<()> {
    const HELP: &str = "use drop = \"packet\"";
    match text.trim().to_ascii_lowercase().as_str() {
        "packet" => Ok(()),
        "gso-bundle" => {
            bail!(help = HELP, "{text:?} needs netem; the userspace link sees only single packets")
        }
        _ => bail!(help = HELP, "{text:?} is unknown"),
    }
}
