//! Splits a run into batches of rounds, and deals them out to shards.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use miette::{Report, Result, miette};
use serde::{Deserialize, Serialize};

use crate::Engine;
use crate::record::{ScenarioRecord, TransferRecord};

/// A guest's samples take about this long on the host: for a handshake, and for each byte.
const GUEST_SECONDS: (f64, f64) = (0.07, 1e-6);
/// Long enough that booting is not most of it, and short enough to repeat after a kill.
const BATCH_SECONDS: (f64, f64) = (20.0, 75.0);
/// Within those limits, a run is cut to keep this many cores busy.
const BATCHES_WANTED: f64 = 8.0;

/// Part K of N.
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

/// One shard's batches. In real time a batch is one round. In the `vm` engine it is one boot of a
/// guest, and depends on the scenario alone, so that neither shards nor cores change a sample.
///
/// A stopped shard resumes by this arithmetic, so it is part of the stored format.
pub(crate) struct Share {
    /// The rounds of each stage, and how many batches they are cut into.
    stages: Vec<(Range<usize>, usize)>,
    cells_per_round: usize,
    shard: Shard,
}

impl Share {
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

    /// The number and the rounds of each. No two batches of a run have the same number, since a
    /// guest's seed follows from it.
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
    let costs = bytes.map(|bytes| GUEST_SECONDS.0 + GUEST_SECONDS.1 * bytes as f64);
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
                let shares: Vec<_> = (1..=parts)
                    .map(|part| Share::new(&scenario, engine, Some(Shard { part, parts })))
                    .collect();
                let grid = scenario.grid();
                let turns =
                    shares.iter().flat_map(Share::rounds).flat_map(|round| grid.turns(round));
                let mut positions: Vec<_> = turns.map(|turn| grid.position(turn)).collect();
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
            let turns = |scenario: &ScenarioRecord, part| {
                let share = Share::new(scenario, engine, Some(Shard { part, parts: 2 }));
                Vec::from_iter(share.rounds().flat_map(|round| scenario.grid().turns(round)))
            };
            let mut positions = Vec::new();
            for part in 1..=2 {
                let (before, after) = (turns(&first, part), turns(&extended, part));
                assert!(after.starts_with(&before));
                assert!(after[before.len()..].iter().all(|turn| (7..18).contains(&turn.round)));
                positions.extend(after.into_iter().map(|turn| extended.grid().position(turn)));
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
