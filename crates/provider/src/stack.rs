//! Wiping the stack at the provider's edge.
//!
//! Rust leaves a copy behind whenever it moves a secret, and pqcrypto-mlkem wipes nothing. So each
//! call that handles one runs in here, and hands back only pointers to the heap.

/// Deeper than X25519 and Ed25519 go, with the kernels' own wipe.
pub(crate) const CURVE: usize = 12 * 1024;
/// Deeper than either ML-KEM library goes. `tests/stack.rs` checks both depths.
pub(crate) const ML_KEM: usize = 48 * 1024;

/// Runs `operation` in a frame of its own, then overwrites `DEPTH` bytes from that frame down.
pub(crate) fn wiped_after<const DEPTH: usize, T>(operation: impl FnOnce() -> T) -> T {
    let result = in_own_frame(operation);
    zeroize::zeroize_stack::<DEPTH>();
    result
}

#[inline(never)]
fn in_own_frame<T>(operation: impl FnOnce() -> T) -> T {
    operation()
}
