//! The preconditions and postconditions of the assembly routines. Routines of the same name in
//! different backends must meet the same conditions.

pub(crate) mod curve;
pub(crate) mod field;
pub(crate) mod inversion;
pub(crate) mod keccak;
pub(crate) mod lanes;
pub(crate) mod lattice;
pub(crate) mod scalar;
pub(crate) mod types;

use keyshare_prover::logic::Poly;

/// Splits `values` into an array of the first `N` and a slice of the others.
fn split<const N: usize>(values: &[Poly]) -> ([&Poly; N], &[Poly]) {
    (std::array::from_fn(|i| &values[i]), &values[N..])
}
