//! The curve, in its Edwards and Montgomery forms, and scalar multiplication on it.

mod addend;
mod fixed_base;
mod fraction;
mod ladder;
mod point;
mod vartime;

pub(crate) use addend::{Addend, AffineAddend};
pub(crate) use fixed_base::{BaseRow, mul_base};
pub(crate) use fraction::Fraction;
pub(crate) use ladder::{LadderInput, Rungs, ladder};
pub(crate) use point::Point;
pub(crate) use vartime::mul_base_minus_mul_vartime;
