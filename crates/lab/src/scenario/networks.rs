//! Parses a scenario's `[network]` tables into a list of emulated networks.

use std::path::Path;
use std::time::Duration;

use keyshare_basics::read_long_text;
use keyshare_netsim::{BitRate, Conditions, Invalid, Setting, Trace};
use miette::{Report, Result};

use super::Preset;
use super::document::Node;
use super::values::{choice, drop_mode, file_label, ip_version, list, named_file};
use crate::{explain, units};

const MAX_NETWORKS: usize = 1000;
const MAX_TRACE_MIB: u64 = 128;

const KEYS: [&str; 16] = [
    "preset",
    "bandwidth",
    "trace",
    "uplink",
    "uplink_trace",
    "rtt",
    "jitter",
    "loss",
    "drop",
    "mtu",
    "queue",
    "initcwnd",
    "congestion",
    "burst",
    "ip",
    "client_initcwnd",
];

/// The conditions of an emulated network, with the names of the preset (such as a 3G network) and
/// the bandwidth trace files that they came from.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct NamedPath {
    pub(crate) conditions: Conditions,
    pub(crate) preset: Option<Preset>,
    pub(crate) trace_name: Option<String>,
    pub(crate) uplink_trace_name: Option<String>,
}

/// Parses one or more `[network]` tables. A table's settings may be lists, and the table yields one
/// emulated network for every combination of their values. File names are relative to the
/// scenario's folder, `here`.
pub(super) fn networks(node: Node<'_>, here: &Path) -> Result<Vec<NamedPath>> {
    let mut all: Vec<NamedPath> = Vec::new();
    for table in node.items()? {
        for path in
            grid(Table { node: table, values: table.table(KEYS)? }, MAX_NETWORKS - all.len(), here)?
        {
            if all.iter().any(|earlier| earlier.conditions == path.conditions) {
                return Err(table.error("repeats an earlier path", "remove one of the two"));
            }
            all.push(path);
        }
    }
    Ok(all)
}

fn grid(table: Table<'_>, room: usize, here: &Path) -> Result<Vec<NamedPath>> {
    table.check_keys()?;
    let rate = |item: Node<'_>| item.parse(units::bit_rate);
    let time = |item: Node<'_>| item.parse(units::duration);
    let trace = |item: Node<'_>| item.parse(|file| read_trace(here, file));
    let lower_case = |item: Node<'_>| item.parse(|text| Ok(text.trim().to_ascii_lowercase()));

    // This rate and RTT are placeholders, which a preset or the required keys replace.
    let any =
        Conditions::new(BitRate::from_bits_per_second(1).expect("it is not zero"), Duration::ZERO);
    let blank =
        NamedPath { conditions: any, preset: None, trace_name: None, uplink_trace_name: None };
    let mut paths = Grid { table, room, paths: vec![blank] }
        .vary(
            "preset",
            |item| item.parse(choice),
            |path, preset: Preset| {
                (path.conditions, path.preset) = (preset.conditions(), Some(preset));
            },
        )?
        .set("bandwidth", rate, |path| &mut path.bandwidth)?
        .vary("trace", trace, |path, (name, trace)| {
            (path.conditions.bandwidth, path.trace_name) = (trace.mean_rate(), Some(name));
            path.conditions.trace = Some(trace);
        })?
        .set("rtt", time, |path| &mut path.rtt)?
        .set("loss", |item| item.parse(units::probability), |path| &mut path.loss)?
        .set("initcwnd", count, |path| &mut path.initcwnd)?
        .set("congestion", lower_case, |path| &mut path.congestion)?
        .set("drop", |item| item.parse(drop_mode), |path| &mut path.drop)?
        .set("uplink", |item| rate(item).map(Some), |path| &mut path.uplink)?
        .vary("uplink_trace", trace, |path, (name, trace)| {
            (path.conditions.uplink, path.uplink_trace_name) =
                (Some(trace.mean_rate()), Some(name));
            path.conditions.uplink_trace = Some(trace);
        })?
        .set("jitter", time, |path| &mut path.jitter)?
        .set("mtu", count, |path| &mut path.mtu)?
        .set("queue", count, |path| &mut path.queue)?
        .set("burst", count, |path| &mut path.burst)?
        .set("ip", |item| item.parse(ip_version), |path| &mut path.ip)?
        .set("client_initcwnd", |item| count(item).map(Some), |path| &mut path.client_initcwnd)?
        .paths;

    for NamedPath { conditions: path, .. } in &mut paths {
        path.validate().map_err(|invalid| table.refusal(&invalid))?;
        path.uplink = path.uplink.filter(|&rate| rate != path.bandwidth);
        path.client_initcwnd = path.client_initcwnd.filter(|&own| own != path.initcwnd);
    }
    Ok(paths)
}

/// Parses a whole number. Its range is checked later, with the network's other settings.
fn count(item: Node<'_>) -> Result<u32> {
    item.parse(|text| {
        let help = "use a whole number above zero, with no unit";
        text.trim().parse().map_err(|_| miette::miette!(help = help, "cannot be {text}"))
    })
}

fn read_trace(here: &Path, file: &str) -> Result<(String, Trace)> {
    let read = |path: &Path| Trace::parse(&read_long_text(path, MAX_TRACE_MIB)?).map_err(explain);
    Ok((file_label(file)?, named_file(read, here, file)?))
}

/// One `[network]` table of a scenario, with the value that it has for each of `KEYS`.
#[derive(Clone, Copy)]
struct Table<'a> {
    node: Node<'a>,
    values: [Option<Node<'a>>; KEYS.len()],
}

impl<'a> Table<'a> {
    fn get(&self, key: &str) -> Option<Node<'a>> {
        self.values[KEYS.iter().position(|known| *known == key).expect("the key is listed")]
    }

    fn check_keys(&self) -> Result<()> {
        for (trace, rate) in [("trace", "bandwidth"), ("uplink_trace", "uplink")] {
            if let Some(node) = self.get(rate).and(self.get(trace)) {
                return Err(node.error(
                    &format!("cannot go with {rate}"),
                    "a trace sets the rate; remove one",
                ));
            }
        }
        let preset = self.get("preset");
        let rate = self.get("bandwidth").or(self.get("trace")).or(preset);
        self.node.require(rate, "bandwidth", "bandwidth = \"10mbit\", or preset = \"lte\"")?;
        self.node.require(self.get("rtt").or(preset), "rtt", "rtt = \"35ms\"").map(drop)
    }

    /// Converts a validation failure into an error that points at the scenario key with the
    /// offending value.
    fn refusal(&self, invalid: &Invalid) -> Report {
        let node = match invalid.setting {
            Setting::Bandwidth => self.get("trace").or(self.get("bandwidth")),
            Setting::Uplink => self.get("uplink_trace").or(self.get("uplink")),
            Setting::Rtt => self.get("rtt"),
            Setting::Jitter => self.get("jitter"),
            Setting::Loss => self.get("loss"),
            Setting::Burst => self.get("burst"),
            Setting::Mtu => self.get("mtu"),
            Setting::Queue => self.get("queue"),
            Setting::Initcwnd => self.get("initcwnd"),
            Setting::ClientInitcwnd => self.get("client_initcwnd"),
            Setting::Congestion => self.get("congestion"),
            _ => None,
        };
        node.unwrap_or(self.node).error(&invalid.problem, &invalid.allowed)
    }
}

/// The emulated networks that one `[network]` table expands to, built up one TOML key at a time.
/// There may be at most `room` networks.
struct Grid<'a> {
    table: Table<'a>,
    room: usize,
    paths: Vec<NamedPath>,
}

impl Grid<'_> {
    /// Replaces each network by one copy for each value listed under the TOML key `key`. `apply`
    /// stores the value in the copy. Does nothing if the `[network]` table lacks the key.
    fn vary<T: Clone + PartialEq>(
        self,
        key: &str,
        read: impl Fn(Node<'_>) -> Result<T>,
        apply: impl Fn(&mut NamedPath, T),
    ) -> Result<Self> {
        let Some(node) = self.table.get(key) else { return Ok(self) };
        let values = list(node, read)?;
        if self.paths.len() * values.len() > self.room {
            let problem = format!("makes more combinations than the limit of {MAX_NETWORKS}");
            return Err(self
                .table
                .node
                .error(&problem, "shorten its lists, or split the scenario"));
        }
        let with = |path: &NamedPath, value: &T| {
            let mut path = path.clone();
            apply(&mut path, value.clone());
            path
        };
        let paths = self.paths.iter().flat_map(|path| values.iter().map(|value| with(path, value)));
        Ok(Self { paths: paths.collect(), ..self })
    }

    /// Replaces each network by one copy for each value listed under the TOML key `key`, and stores
    /// the value in the copy's `field`.
    fn set<T: Clone + PartialEq>(
        self,
        key: &str,
        read: impl Fn(Node<'_>) -> Result<T>,
        field: fn(&mut Conditions) -> &mut T,
    ) -> Result<Self> {
        self.vary(key, read, |path, value| *field(&mut path.conditions) = value)
    }
}
