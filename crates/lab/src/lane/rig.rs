//! A plan, with the means to build its paths in this process.

use keyshare_netsim::{Engine, Path, Privilege};
use miette::Result;

use crate::explain;
use crate::plan::Plan;

#[derive(Clone, Copy)]
pub(crate) struct Rig<'a> {
    pub(crate) plan: &'a Plan,
    pub(crate) privilege: &'a Privilege,
    pub(crate) link: Engine,
}

impl Rig<'_> {
    pub(super) fn path(&self, network: usize) -> Result<Path> {
        Path::with_engine(self.privilege, &self.plan.paths[network], self.link).map_err(explain)
    }
}
