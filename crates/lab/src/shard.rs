//! Splits a run into batches, and distributes the batches among shards: parts of the run that
//! different machines can take. A batch consists of rounds. A round takes one sample of every
//! combination of HTTP workload and TLS configuration on one emulated network.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use miette::{Report, Result, miette};
use serde::{Deserialize, Serialize};

use crate::Engine;
use crate::record::{ScenarioRecord, TransferRecord};

/// The approximate time on the host's clock, in seconds, that one sample takes in a virtual
/// machine. This excludes the time to transfer the HTTP bodies.
const GUEST_SECONDS_PER_SAMPLE: f64 = 0.07;
const GUEST_SECONDS_PER_BYTE: f64 = 1e-6;
/// The shortest and the longest time, in seconds on the host's clock, that a batch of samples in
/// one virtual machine should take. A batch should be long enough that booting does not dominate,
/// and short enough to repeat after an interruption.
const BATCH_SECONDS: (f64, f64) = (20.0, 75.0);
/// The number of batches to aim for, within the limits of `BATCH_SECONDS`, so that this many cores
/// can be kept busy.
const BATCHES_WANTED: f64 = 8.0;

/// One of several parts into which a run is split, written `K/N` for part K of N. K counts from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Shard {
    part: usize,
    parts: usize,
}

impl FromStr for Shard {
    type Err = Report;

    fn from_str(text: &str) -> Result<Self> {
        let numbers = text
            .split_once('/')
            .and_then(|(part, parts)| part.trim().parse().ok().zip(parts.trim().parse().ok()));
        let shard = numbers.map(|(part, parts)| Self { part, parts });
        shard.filter(|shard| (1..=shard.parts).contains(&shard.part)).ok_or_else(|| {
            miette!(help = "write K/N with K from 1 to N, like 1/4", "{text:?} is not a shard")
        })
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}/{}", self.part, self.parts)
    }
}

impl TryFrom<String> for Shard {
    type Error = Report;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}

/// The batches of samples that one shard (one part of a split run) has to take. A round is one
/// sample of each combination of HTTP workload and TLS configuration on one network. A batch is one
/// round when the network is emulated in real time. With `--engine vm`, it is all the rounds that
/// run in one boot of a virtual machine. Batches depend only on the scenario, so that the numbers
/// of shards and cores never change a sample.
///
/// A stopped shard recomputes its batches when it resumes, so this calculation is part of the
/// stored format.
pub(crate) struct Assignment {
    /// One entry for the original run, then one for each time that it was extended with more
    /// samples. An entry is a range of rounds, and how many batches that range is split into. A
    /// round is one sample of each combination of HTTP workload and TLS configuration on one
    /// network.
    stages: Vec<(Range<usize>, usize)>,
    cells_per_round: usize,
    shard: Shard,
}

impl Assignment {
    pub(crate) fn new(scenario: &ScenarioRecord, engine: Engine, shard: Option<Shard>) -> Self {
        let grid = scenario.grid();
        let stages = grid.stages().map(|samples| {
            let rounds = samples.start * grid.networks..samples.end * grid.networks;
            let batches = match engine {
                Engine::Netem | Engine::Userspace => rounds.len(),
                Engine::Vm => guest_batches(scenario, rounds.len()),
            };
            (rounds, batches)
        });
        let shard = shard.unwrap_or(Shard { part: 1, parts: 1 });
        Self { stages: stages.collect(), cells_per_round: grid.cells_per_network(), shard }
    }

    /// Returns the batches of samples that this part of a split run takes. Each is an index and a
    /// range of rounds (passes over one network's configurations). The indexes are unique across
    /// all parts, because a virtual machine's random seed is derived from its batch's index.
    pub(crate) fn batches(&self) -> impl Iterator<Item = (usize, Range<usize>)> {
        let all = self.stages.iter().flat_map(|(rounds, batches)| {
            let start = move |batch: usize| rounds.start + batch * rounds.len() / batches;
            (0..*batches).map(move |batch| start(batch)..start(batch + 1))
        });
        all.enumerate().skip(self.shard.part - 1).step_by(self.shard.parts)
    }

    pub(crate) fn rounds(&self) -> impl Iterator<Item = usize> {
        self.batches().flat_map(|(_, rounds)| rounds)
    }

    pub(crate) fn samples(&self) -> usize {
        self.rounds().count() * self.cells_per_round
    }
}

fn guest_batches(scenario: &ScenarioRecord, rounds: usize) -> usize {
    let bytes = scenario.transfers.iter().map(TransferRecord::total_bytes);
    let costs = bytes.map(|bytes| GUEST_SECONDS_PER_SAMPLE + GUEST_SECONDS_PER_BYTE * bytes as f64);
    let seconds = costs.sum::<f64>() * (scenario.tls.len() * rounds) as f64;
    let batch = (seconds / BATCHES_WANTED).clamp(BATCH_SECONDS.0, BATCH_SECONDS.1);
    ((seconds / batch).round().max(1.0).min(rounds as f64) as usize).next_multiple_of(2).min(rounds)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Scenario;

    #[test]
    fn shards_hold_every_sample_once() {
        let text = include_str!("../../../experiments/slow-link.toml")
            .replace("\"200ms\"", "['1ms', '2ms', '3ms']");
        for (samples, parts) in [(1, 5), (7, 2), (1000, 3), (1000, 64)] {
            let scenario = Scenario::from_text(&text, "s".as_ref())
                .unwrap()
                .with_samples(samples)
                .unwrap()
                .record();
            for engine in [Engine::Userspace, Engine::Vm] {
                let assignments: Vec<_> = (1..=parts)
                    .map(|part| Assignment::new(&scenario, engine, Some(Shard { part, parts })))
                    .collect();
                let grid = scenario.grid();
                let sample_ids = assignments
                    .iter()
                    .flat_map(Assignment::rounds)
                    .flat_map(|round| grid.sample_ids(round));
                let mut positions: Vec<_> =
                    sample_ids.map(|sample_id| grid.position(sample_id)).collect();
                positions.sort();
                assert_eq!(positions, Vec::from_iter(0..3 * 4 * samples as usize));
            }
        }
    }

    #[test]
    fn extended_shard_keeps_its_samples_and_gains_only_new_ones() {
        let text = include_str!("../../../experiments/slow-link.toml")
            .replace("\"200ms\"", "['1ms', '2ms', '3ms']");
        let first = Scenario::from_text(&text, "s".as_ref()).unwrap().with_samples(7).unwrap();
        let first = first.record();
        let extended = ScenarioRecord { samples: 18, extended_from: vec![7], ..first.clone() };
        for engine in [Engine::Userspace, Engine::Vm] {
            let sample_ids = |scenario: &ScenarioRecord, part| {
                let assignment = Assignment::new(scenario, engine, Some(Shard { part, parts: 2 }));
                Vec::from_iter(
                    assignment.rounds().flat_map(|round| scenario.grid().sample_ids(round)),
                )
            };
            let mut positions = Vec::new();
            for part in 1..=2 {
                let (before, after) = (sample_ids(&first, part), sample_ids(&extended, part));
                assert!(after.starts_with(&before));
                assert!(
                    after[before.len()..]
                        .iter()
                        .all(|sample_id| (7..18).contains(&sample_id.round))
                );
                positions
                    .extend(after.into_iter().map(|sample_id| extended.grid().position(sample_id)));
            }
            positions.sort();
            assert_eq!(positions, Vec::from_iter(0..3 * 4 * 18));
        }
    }

    #[test]
    fn shard_is_numbered_from_one() {
        assert_eq!(" 2 / 3".parse::<Shard>().unwrap().to_string(), "2/3");
        for text in ["0/3", "4/3", "1/0", "1", "a/b", "-1/2", "1/2/3"] {
            assert!(text.parse::<Shard>().is_err(), "{text}");
        }
    }
}
