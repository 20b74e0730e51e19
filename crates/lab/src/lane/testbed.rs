//! Bundles what a lane needs in order to build its emulated path in this process.

use keyshare_netsim::{Engine, Path, Privilege};
use miette::Result;

use crate::explain;
use crate::plan::Plan;

/// The plan of a run, with the privilege and the engine that are needed to build its paths.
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
