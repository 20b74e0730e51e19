//! What the backends of one instruction set share: CPU detection, the guard and SHA-512.

use keyshare_prover::machine::{Binary, Cpu, Function};
use keyshare_prover::verify::outlined::Outlined;
use miette::Result;

use super::BACKENDS;

pub(crate) struct Platform {
    pub(crate) name: &'static str,
    /// The module, under the kernels' `backend` module, that has this instruction set's code.
    pub(super) module: &'static str,
    /// The CPU extensions that add registers, which the guard must then clear too. Each extension
    /// is given as several lists of features.
    pub(super) more_registers: &'static [&'static [&'static [&'static str]]],
    /// The path, under the `guard` module, of the function that an operation calls to leave the
    /// guard.
    pub(super) leave: &'static str,
    /// The names of the guard's assembly routines. They have no contracts, and are checked as part
    /// of the guard.
    pub(super) guard_routines: &'static [&'static str],
}

impl Platform {
    pub(crate) fn outlined<'a>(&self, binary: &'a Binary) -> Result<Outlined<'a>> {
        Ok(Outlined {
            enter: binary.function(&self.symbol("guard::enter"))?,
            leave: binary.function(&self.symbol(&format!("guard::{}", self.leave)))?,
            sha512: binary.function("keyshare_kernels::sha512::digest_into")?,
        })
    }

    /// Finds the compiled CPU detection, which takes a backend's number and offers that backend if
    /// the CPU can run it.
    pub(crate) fn detection<'a>(&self, binary: &'a Binary) -> Result<&'a Function> {
        binary.function(&self.symbol("Kind::detect"))
    }

    pub(crate) fn more_registers(&self) -> Vec<Cpu> {
        self.more_registers.iter().map(|groups| Cpu::with(groups.concat())).collect()
    }

    pub(super) fn guard_symbols(&self) -> impl Iterator<Item = String> {
        self.guard_routines.iter().map(|name| self.symbol(&format!("guard::routines::{name}")))
    }

    fn symbol(&self, path: &str) -> String {
        format!("{BACKENDS}{}::{path}", self.module)
    }
}
