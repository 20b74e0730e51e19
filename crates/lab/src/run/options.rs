//! The choices that a run has beyond its scenario.

use std::num::NonZeroUsize;

use miette::{Result, bail, ensure};

use crate::{Engine, Scenario, Shard};

/// How to run a scenario.
#[derive(Clone, Copy, Default)]
pub struct RunOptions {
    /// The share of it to take, if not all.
    pub shard: Option<Shard>,
    /// How many lanes or guests run at once, in place of the number that suits the host.
    pub lanes: Option<NonZeroUsize>,
    /// Whether to keep the lanes that suit the host even while samples are late. On a host that
    /// other programs keep busy, fewer lanes take far longer and are hardly less late.
    pub keeps_lanes: bool,
    /// Whether the scenario may name programs to run.
    pub allow_commands: bool,
    /// Whether to save a pcap file and a key log of each median sample.
    pub capture: bool,
    /// Whether to skip the time lines, which takes a few seconds off a short run.
    pub times_only: bool,
}

impl RunOptions {
    /// Whether `scenario` may run like this, on this engine if that is known.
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
