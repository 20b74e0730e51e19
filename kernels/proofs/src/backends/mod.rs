//! The backends, and the assembly routines of each.

mod x86_64;

use keyshare_prover::machine::{Binary, Function, Isa, Program};
use keyshare_prover::verify::{self, Contract, Proof};
use miette::Result;

pub(crate) use x86_64::x86_64;

const BACKENDS: &str = "keyshare_kernels::backend::";

pub(crate) struct Backend<I: Isa> {
    pub(crate) name: &'static str,
    /// Its `Kind` in the kernels.
    pub(crate) number: u8,
    /// Its module under `backend`.
    pub(crate) module: &'static str,
    pub(crate) routines: Vec<Routine<I>>,
}

pub(crate) struct Routine<I: Isa> {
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
        format!("{BACKENDS}{}::routines::{}", self.module, routine.contract.name)
    }
}

/// The module of the backend whose arithmetic a function is, if any.
pub(crate) fn module_of(function: &Function) -> Option<&str> {
    let path = function.name.trim_start_matches('<').strip_prefix(BACKENDS)?;
    let (module, rest) = path.split_once("::")?;
    (module.starts_with(char::is_lowercase)
        && (rest.starts_with("routines::") || !rest.contains("::detect")))
    .then_some(module)
}
