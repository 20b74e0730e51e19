//! Describes the arguments of ML-KEM's assembly routines, as their Rust types declare them.
//!
//! The proofs compare each description with the routine's pre- and postconditions, so the types and
//! the conditions cannot drift apart. This module is not part of the stable API.

use core::ops::RangeInclusive;

/// A description of the buffer that one argument of an assembly routine points to.
#[derive(Clone, Debug, PartialEq)]
pub struct Shape {
    /// Whether the routine may write to the buffer.
    pub is_written: bool,
    /// The size in bytes of the buffer that the assembly routine's argument points to.
    pub bytes: usize,
    /// The range that each coefficient must lie in, or `None` if the buffer does not hold
    /// coefficients of a polynomial.
    pub coefficients: Option<RangeInclusive<i16>>,
}

/// Describes each argument of the ML-KEM routine `name`. Returns `None` if this target has no such
/// routine.
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
#[inline]
pub fn of_routine(name: &str) -> Option<&'static [Shape]> {
    #[cfg(target_arch = "x86_64")]
    return crate::backend::shapes_of_routine(name);
    #[cfg(not(target_arch = "x86_64"))]
    None
}
