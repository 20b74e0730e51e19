//! How many bytes of stack the provider wipes after each operation on a secret.
//!
//! Rust can leave a copy on the stack whenever it moves a secret, and pqcrypto-mlkem wipes nothing.
//! So each call that handles a secret runs inside `keyshare_kernels::guarded` (the guard), which
//! wipes the stack afterwards. Such a call returns secrets only as pointers to the heap.
//! `tests/stack.rs` checks that each wipe is deep enough.

/// The bytes of stack to wipe after X25519 or Ed25519. This depth is also enough after Keyshare's
/// ML-KEM, which wipes its deeper stack frames itself.
pub(crate) const CURVE: usize = 12 * 1024;
/// The bytes of stack to wipe after an ML-KEM operation of pqcrypto-mlkem or aws-lc-rs.
pub(crate) const OTHER_ML_KEM: usize = 48 * 1024;
