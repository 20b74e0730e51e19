//! The options of a run that are not part of the scenario file.

use std::num::NonZeroUsize;

use miette::{Result, bail, ensure};

use crate::{Engine, Scenario, Shard};

/// The options that control how a scenario is run, such as sharding and packet capture.
#[derive(Clone, Copy, Default)]
pub struct RunOptions {
    /// The shard of the run to take, or `None` to take the whole run.
    pub shard: Option<Shard>,
    /// How many lanes or guests run in parallel. If it is `None`, the lab chooses a number that
    /// suits the host.
    pub lanes: Option<NonZeroUsize>,
    /// Whether to keep the initial number of lanes even while the host delivers packets late. If
    /// other programs keep the host busy, using fewer lanes takes far longer and hardly reduces the
    /// lateness.
    pub keeps_lanes: bool,
    /// Whether the scenario is allowed to run external programs as servers.
    pub allow_commands: bool,
    /// Whether to save a pcap file and a TLS key log for the median sample of each cell.
    pub capture: bool,
    /// Whether to skip the replays that produce packet time lines, which takes a few seconds off a
    /// short run.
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
