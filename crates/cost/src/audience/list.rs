//! Parses the values of `--audience` and `--resumed` as they are typed on the command line.

use keyshare_lab::Preset;
use miette::{Result, bail, ensure, miette};

use super::{Member, Weight, normalize_shares};

/// Parses a list of named networks with weights, such as `lte=60,cable=30,3g=10`. A list of one
/// network needs no weight.
pub fn named_networks(text: &str) -> Result<Vec<Member>> {
    let entries = Vec::from_iter(text.split([',', ';']).filter(|entry| !entry.trim().is_empty()));
    let (mut members, mut weights) = (Vec::<Member>::new(), Vec::new());
    for entry in &entries {
        let (name, weight) = match entry.split_once('=') {
            Some(both) => both,
            None if entries.len() == 1 => (*entry, "1"),
            None => bail!(
                help = "write it like lte=60,cable=30,3g=10, with a point in any decimal",
                "{entry:?} is not a network with its weight"
            ),
        };
        let (preset, parsed) = (name.parse::<Preset>()?, Weight::parse(weight)?);
        parsed.check_scale(&weights, weight)?;
        ensure!(
            members.iter().all(|earlier| earlier.name != preset.name()),
            help = "name it once, with the sum of its weights",
            "{} is named twice",
            preset.name()
        );
        weights.push(parsed);
        let (name, path) = (preset.name().into(), preset.conditions());
        members.push(Member { name, share: parsed.amount, path });
    }
    normalize_shares(members)
}

/// Parses a percentage such as `40%` into a fraction from zero to one.
pub fn resumed_share(text: &str) -> Result<f64> {
    let is_clear = |weight: &Weight| weight.is_percent || weight.amount == 0.0;
    let percent = Weight::parse(text).ok().filter(is_clear).map(|weight| weight.amount);
    percent.filter(|&percent| percent <= 100.0).map(|percent| percent / 100.0).ok_or_else(|| {
        miette!(
            help = "write it with a percent sign, like 40%",
            "{text:?} is not a percentage from 0% to 100%"
        )
    })
}
