//! What the backends of one instruction set share: CPU detection, SHA-512, and the code that clears
//! registers after an operation on secrets.

use keyshare_prover::machine::{Binary, Cpu, Function};
use keyshare_prover::verify::outlined::Outlined;
use miette::Result;

use super::BACKENDS;

pub(crate) struct Platform {
    pub(crate) name: &'static str,
    /// The module, under the kernels' `backend` module, that has this instruction set's code.
    pub(super) module: &'static str,
    /// The CPU extensions that add registers, such as AVX-512. The code that clears registers after
    /// an operation on secrets is checked on a CPU with each. An extension is given as lists of CPU
    /// features, which are concatenated.
    pub(super) more_registers: &'static [&'static [&'static [&'static str]]],
    /// The function that clears the registers at the end of an operation on secrets, given as a
    /// Rust path under the `guard` module.
    pub(super) leave: &'static str,
    /// The names of the assembly routines in the `guard` module, which clears registers after an
    /// operation on secrets. They have no pre- and postconditions of their own, and are checked
    /// together with the rest of that module.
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

    /// Finds the compiled function `Kind::detect`. It takes a backend's number, and returns that
    /// backend if the CPU can run it, and otherwise the portable backend.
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
