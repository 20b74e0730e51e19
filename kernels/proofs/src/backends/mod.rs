//! The backends, and the assembly routines of each.

mod arm64;
mod x86_64;

use keyshare_prover::machine::{Binary, Function, Isa, Program};
use keyshare_prover::verify::{self, Contract, Proof};
use miette::Result;

pub(crate) use arm64::arm64;
pub(crate) use x86_64::x86_64;

use crate::contracts::lanes::Lanes;

const BACKENDS: &str = "keyshare_kernels::backend::";

pub(crate) struct Backend<I: Isa> {
    pub(crate) name: &'static str,
    /// Its `Kind` in the kernels.
    pub(crate) number: u8,
    /// How it keeps points in vector lanes, if it does.
    pub(crate) lanes: Option<Lanes>,
    pub(crate) routines: Vec<Routine<I>>,
}

pub(crate) struct Routine<I: Isa> {
    /// The module under `backend` that has it. Backends may share a routine.
    pub(crate) module: &'static str,
    pub(crate) contract: Contract,
    method: Method<I>,
}

type Method<I> = fn(&mut Proof<I>) -> Result<()>;

impl<I: Isa> Backend<I> {
    pub(crate) fn function<'a>(
        &self,
        binary: &'a Binary,
        routine: &Routine<I>,
    ) -> Result<&'a Function> {
        binary.function(&self.symbol(routine))
    }

    pub(crate) fn prove(&self, program: &Program<I>, routine: &Routine<I>) -> Result<()> {
        verify::prove(
            program,
            self.function(program.binary, routine)?,
            &routine.contract,
            routine.method,
        )
    }

    pub(crate) fn symbol(&self, routine: &Routine<I>) -> String {
        format!("{BACKENDS}{}::routines::{}", routine.module, routine.contract.name)
    }
}

/// Whether a function is in the module of an assembly backend, and is not its CPU detection.
pub(crate) fn is_assembly(function: &Function) -> bool {
    let path = function.name.trim_start_matches('<').strip_prefix(BACKENDS).unwrap_or_default();
    let is_detection =
        ["::detect", "::suits_this_core", "::Kind"].iter().any(|name| path.contains(name));
    path.starts_with(char::is_lowercase)
        && !path.starts_with("portable::")
        && (path.contains("::routines::") || !is_detection)
}
