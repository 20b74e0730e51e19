//! Bundles the settings and the privilege that this process needs to build an emulated network.

use keyshare_netsim::{Engine, Path, Privilege};
use miette::Result;

use crate::explain;
use crate::plan::Plan;

/// What this process needs in order to build a run's emulated networks: the scenario with its
/// certificates, the right to create network namespaces, and the choice of emulator.
#[derive(Clone, Copy)]
pub(crate) struct Testbed<'a> {
    pub(crate) plan: &'a Plan,
    pub(crate) privilege: &'a Privilege,
    pub(crate) link: Engine,
}

impl Testbed<'_> {
    pub(super) fn path(&self, network: usize) -> Result<Path> {
        Path::with_engine(self.privilege, &self.plan.paths[network], self.link).map_err(explain)
    }
}
