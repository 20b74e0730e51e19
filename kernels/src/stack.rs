//! Wiping what an operation on secrets leaves on the stack.

/// Deeper than any operation on secrets goes in an optimised build.
const WIPED_BYTES: usize = 4096;

/// Runs `operation` in a frame of its own, then overwrites that frame and those below it.
#[inline]
pub(crate) fn wiped_after<T>(operation: impl FnOnce() -> T) -> T {
    // Holding the result in a variable during the wipe would leave a copy of it in this frame.
    let _wipe = WipeOnDrop;
    in_own_frame(operation)
}

#[inline(never)]
fn in_own_frame<T>(operation: impl FnOnce() -> T) -> T {
    operation()
}

struct WipeOnDrop;

impl Drop for WipeOnDrop {
    #[inline(always)]
    fn drop(&mut self) {
        zeroize::zeroize_stack::<WIPED_BYTES>();
    }
}
