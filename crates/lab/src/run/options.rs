//! The options of a run that are not part of the scenario file.

use std::num::NonZeroUsize;

use miette::{Result, bail, ensure};

use crate::{Engine, Scenario, Shard};

/// The options that control how a scenario is run, such as whether to capture packets or to take
/// only a part of the samples.
#[derive(Clone, Copy, Default)]
pub struct RunOptions {
    /// The part of the run to take (part K of N, from `--shard K/N`), or `None` to take the whole
    /// run.
    pub shard: Option<Shard>,
    /// How many copies of the emulated network, or how many QEMU virtual machines, run in parallel.
    /// If it is `None`, the lab chooses a number that suits the host.
    pub lanes: Option<NonZeroUsize>,
    /// Whether to keep the initial number of lanes (parallel copies of the emulated network) even
    /// while the host delivers packets late. If other programs keep the host busy, using fewer
    /// lanes takes far longer and hardly reduces the lateness.
    pub keeps_lanes: bool,
    /// Whether the scenario is allowed to run external programs as servers.
    pub allow_commands: bool,
    /// Whether to save a pcap file and a TLS key log for the median sample of each combination of
    /// network, workload and TLS configuration, up to `MAX_TIMELINES` combinations.
    pub capture: bool,
    /// Whether to skip repeating the median samples with packet capture. The results then have no
    /// packet-by-packet charts, and a short run ends a few seconds sooner.
    pub times_only: bool,
}

impl RunOptions {
    /// Checks that these options allow `scenario` to run. `engine` is `None` if the engine has not
    /// been chosen yet.
    pub fn permit(&self, scenario: &Scenario, engine: Option<Engine>) -> Result<()> {
        let in_guest = engine == Some(Engine::Vm);
        if let Some(command) = scenario.commands().next() {
            if !self.allow_commands {
                bail!(
                    help = "read its commands, and add --allow-commands if you trust them: they run as you",
                    "the scenario would run other programs, such as {command:?}"
                );
            }
            ensure!(!in_guest, help = "use another --engine", "a guest has no programs but ours");
        }
        ensure!(
            !(self.capture && self.shard.is_some()),
            help = "run the whole scenario",
            "--capture cannot go with a shard"
        );
        Ok(())
    }
}
