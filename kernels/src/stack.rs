//! Wiping what an operation on secrets leaves on the stack.

/// Deeper than any operation on secrets goes in an optimised build.
const WIPED_BYTES: usize = 4096;

/// Runs `operation` in a frame of its own, then overwrites that frame and those below it.
#[inline]
pub(crate) fn wiped_after<T>(operation: impl FnOnce() -> T) -> T {
    let result = in_own_frame(operation);
    zeroize::zeroize_stack::<WIPED_BYTES>();
    result
}

#[inline(never)]
fn in_own_frame<T>(operation: impl FnOnce() -> T) -> T {
    operation()
}
