//! Parses the top-level keys of a scenario file, and fills in their defaults.

use std::path::Path;

use keyshare_basics::help_of;
use miette::Result;

use super::document::Document;
use super::networks::networks;
use super::transfers::transfers;
use super::values::{label, time_limit};
use super::variants::variants;
use super::{MAX_SAMPLES, Scenario};

const DEFAULT_SAMPLES: u32 = 100;

pub(super) fn scenario(text: &str, origin: &Path) -> Result<Scenario> {
    let document = Document::parse(text, origin)?;
    let root = document.root();
    let [name, samples, seed, timeout, network, transfer, tls] =
        root.table(["name", "samples", "seed", "timeout", "network", "transfer", "tls"])?;

    let network = root.require(network, "[network]", "a [network] table with bandwidth and rtt")?;
    let tls = root.require(tls, "[[tls]]", "a [[tls]] table with name and group")?;
    let here = origin.parent().unwrap_or(Path::new(""));
    let file_stem = || origin.file_stem().unwrap_or_default().to_string_lossy().into_owned();

    let networks = networks(network, here)?;
    let scenario = Scenario {
        name: name.map_or_else(|| Ok(file_stem()), |node| node.parse(label))?,
        samples: 0,
        seed: seed.map_or(Ok(1), |node| node.integer(0..=u64::MAX))?,
        timeout: timeout.map(|node| node.parse(time_limit)).transpose()?,
        transfers: transfers(transfer, &networks, here)?,
        networks,
        variants: variants(tls, here)?,
    };
    let count = samples.map_or(Ok(DEFAULT_SAMPLES), |node| node.integer(1..=MAX_SAMPLES))?;
    scenario.with_samples(count).map_err(|error| {
        samples.unwrap_or(root).error(&format!("asks too much: {error}"), &help_of(&error))
    })
}
