//! Curve25519 in its Edwards and Montgomery forms, and three kinds of scalar multiplication on it.
//!
//! | Module | Computes | Used for |
//! |---|---|---|
//! | `fixed_base` | a secret multiple of the base point B | key generation and signing |
//! | `ladder` | a secret multiple of a peer's point | the X25519 shared secret |
//! | `vartime` | a sum of public multiples of points | Ed25519 verification |

mod cached;
pub(crate) mod euclid;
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
