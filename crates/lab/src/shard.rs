//! Splits a run into batches of rounds, and deals them out to shards.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use miette::{Report, Result, miette};
use serde::{Deserialize, Serialize};

use crate::Engine;
use crate::record::ScenarioRecord;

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
    rounds: usize,
    cells_per_round: usize,
    batches: usize,
    shard: Shard,
}

impl Share {
    pub(crate) fn new(scenario: &ScenarioRecord, engine: Engine, shard: Option<Shard>) -> Self {
        let grid = scenario.grid();
        let rounds = grid.total_rounds();
        let batches = match engine {
            Engine::Netem | Engine::Userspace => rounds,
            Engine::Vm => {
                let costs = scenario.transfers.iter().map(|transfer| {
                    GUEST_SECONDS.0 + GUEST_SECONDS.1 * transfer.response_bytes as f64
                });
                let seconds = costs.sum::<f64>() * (scenario.tls.len() * rounds) as f64;
                let batch = (seconds / BATCHES_WANTED).clamp(BATCH_SECONDS.0, BATCH_SECONDS.1);
                ((seconds / batch).round().max(1.0).min(rounds as f64) as usize)
                    .next_multiple_of(2)
                    .min(rounds)
            }
        };
        let shard = shard.unwrap_or(Shard { part: 1, parts: 1 });
        Self { rounds, cells_per_round: grid.cells_per_network(), batches, shard }
    }

    /// The number and the rounds of each.
    pub(crate) fn batches(&self) -> impl Iterator<Item = (usize, Range<usize>)> {
        let start = |batch: usize| batch * self.rounds / self.batches;
        let own = (self.shard.part - 1..self.batches).step_by(self.shard.parts);
        own.map(move |batch| (batch, start(batch)..start(batch + 1)))
    }

    pub(crate) fn rounds(&self) -> impl Iterator<Item = usize> {
        self.batches().flat_map(|(_, rounds)| rounds)
    }

    pub(crate) fn samples(&self) -> usize {
        self.rounds().count() * self.cells_per_round
    }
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
    fn shard_is_numbered_from_one() {
        assert_eq!(" 2 / 3".parse::<Shard>().unwrap().to_string(), "2/3");
        for text in ["0/3", "4/3", "1/0", "1", "a/b", "-1/2", "1/2/3"] {
            assert!(text.parse::<Shard>().is_err(), "{text}");
        }
    }
}
