//! The two functions that declare a value public although it was computed from a secret. Only after
//! such a call may the code branch on the value, or use it in an address.

use core::hint::black_box;

use subtle::Choice;

/// Declares a secret bit public, and returns it as a `bool` that the caller may branch on. The
/// constant-time checks find this function by its symbol name.
#[inline(never)]
pub(crate) fn declassify(bit: Choice) -> bool {
    // Valgrind treats a value that is loaded from a table as public, even if the index was secret.
    black_box(&[false, true])[usize::from(bit.unwrap_u8() & 1)]
}

/// Tells the constant-time checks that ρ, the seed of ML-KEM's matrix, is no longer secret. The
/// checks find this function by its symbol name, and require that the seed ends up in the public
/// key.
#[inline(never)]
pub(crate) fn declassify_seed(seed: &mut [u8; 32]) {
    black_box(seed);
}
