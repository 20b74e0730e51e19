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
