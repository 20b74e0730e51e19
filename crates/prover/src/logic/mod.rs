//! Statements about integers and bits, and the rules by which they are proved. This module is
//! trusted: a bug here could let a false claim pass.

mod certificate;
mod formula;
mod gates;
pub mod hull;
mod poly;
mod residues;
mod theory;

pub use certificate::{Certificate, Sum};
pub(crate) use certificate::{can_cancel, divides};
pub(crate) use formula::Formula;
pub(crate) use gates::{Gate, Gates, Operation, Term, Wire};
pub use poly::{Monomial, Poly, Var, pow2};
pub(crate) use residues::Residues;
pub use theory::{Claim, Fact, Origin, Range, Theory};
