//! The curve, in its Edwards and Montgomery forms, and scalar multiplication on it.

mod cached;
mod fixed_base;
mod fraction;
pub(crate) mod half_size;
mod ladder;
mod point;
pub(crate) mod vartime;

pub(crate) use cached::{AffineCached, ProjectiveCached};
pub(crate) use fixed_base::{BaseRow, mul_base};
pub(crate) use fraction::Fraction;
pub(crate) use ladder::{LadderInput, LadderPoints, ladder};
pub(crate) use point::Point;
pub(crate) use vartime::equation_holds_vartime;
