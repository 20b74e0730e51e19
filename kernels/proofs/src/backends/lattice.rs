//! The assembly routines of ML-KEM, with their pre- and postconditions.

use keyshare_kernels::shapes::{self, Shape};
use keyshare_prover::machine::{Isa, Program};
use keyshare_prover::verify::{self, ArrayContract, Contract};
use miette::{Result, ensure};

use super::BACKENDS;
use crate::contracts::lattice;
use crate::methods::no_cuts;

pub(crate) enum LatticeRoutine {
    OnArrays(ArrayContract),
    Sampler(Contract),
}

impl LatticeRoutine {
    /// Returns ML-KEM's AVX2 routines, together with the given Keccak routine.
    pub(super) fn all_with(keccak: ArrayContract) -> Vec<Self> {
        let on_arrays = [keccak].into_iter().chain(lattice::all()).map(Self::OnArrays);
        on_arrays.chain([Self::Sampler(lattice::accept_vartime())]).collect()
    }

    pub(crate) fn name(&self) -> &'static str {
        match self {
            Self::OnArrays(contract) => contract.name,
            Self::Sampler(contract) => contract.name,
        }
    }

    pub(crate) fn symbol(&self) -> String {
        format!("{BACKENDS}x86_64::lattice::routines::{}", self.name())
    }

    /// Checks that the routine's pre- and postconditions have the same buffer sizes and coefficient
    /// bounds as its Rust types. Only those types ensure that one routine's result fits the next
    /// routine's argument.
    fn check_types(&self) -> Result<()> {
        let stated: Vec<_> = match self {
            Self::OnArrays(contract) => contract
                .buffers()
                .map(|(is_written, array)| {
                    let [low, high] =
                        [array.range.start(), array.range.end()].map(|&end| end as i16);
                    Shape {
                        is_written,
                        bytes: array.bytes,
                        coefficients: (array.bits == 16).then_some(low..=high),
                    }
                })
                .collect(),
            Self::Sampler(contract) => contract
                .buffers()
                .map(|(is_written, bytes)| Shape { is_written, bytes, coefficients: None })
                .collect(),
        };
        let typed = shapes::of_routine(self.name());
        ensure!(
            typed == Some(&stated),
            "its contract has {stated:?}, but its Rust types have {typed:?}"
        );
        Ok(())
    }

    pub(crate) fn prove<I: Isa>(&self, program: &Program<I>) -> Result<()> {
        self.check_types()?;
        let function = program.binary.function(&self.symbol())?;
        match self {
            Self::OnArrays(contract) => contract.prove(program, function),
            Self::Sampler(contract) => verify::prove(program, function, contract, no_cuts),
        }
    }
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use keyshare_prover::verify::{Array, Postcondition};

    use super::*;

    #[test]
    fn contract_must_have_the_bounds_and_sizes_of_the_rust_types() {
        let fits = |bound: i64, bytes| {
            let poly = |bound: i64| Array {
                length: 256,
                bits: 16,
                range: -3329 * bound..=3329 * bound,
                bytes,
            };
            let contract = ArrayContract::of("ntt", Postcondition::Each(Box::new(|x| x)));
            LatticeRoutine::OnArrays(contract.writes(poly(bound)).reads(poly(1)))
                .check_types()
                .is_ok()
        };
        assert_eq!([fits(8, 512), fits(9, 512), fits(8, 544)], [true, false, false]);
    }
}
