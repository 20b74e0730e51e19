//! Statements about integers, and the rules by which they are proved. Trusted.

mod certificate;
pub mod hull;
mod poly;
mod theory;

pub use certificate::{Certificate, Sum};
pub(crate) use certificate::{can_cancel, divides};
pub use poly::{Monomial, Poly, Var, pow2};
pub use theory::{Claim, Fact, Origin, Range, Theory};
