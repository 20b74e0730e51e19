//! The building blocks of ML-KEM (FIPS 203): its polynomials, its hash functions, and the sampling
//! of its public matrix.

mod matrix;
mod poly;
mod sponge;

#[cfg(test)]
pub(crate) use matrix::sample_entry_vartime;
pub(crate) use matrix::{Candidates, Matrix, Stream, expand_matrix};
pub(crate) use poly::{Canonical, Encoding, Factor, Poly, Q, twiddle, zeta_of_pair};
pub(crate) use sponge::{Hash, ROUND_CONSTANTS, Sponges};
