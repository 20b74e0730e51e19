//! A wrapper around every computation on secrets, such as signing or key agreement. It clears the
//! registers and the stack afterwards.

use crate::backend::guard::{Ticket, enter, leave};

/// How many bytes of stack are overwritten, to erase secrets, after an X25519 or Ed25519 operation.
/// The proofs show that no such operation leaves a secret deeper than this in the release build.
pub(crate) const STACK_BYTES: usize = 6 * 1024;

/// Runs `operation`, and then erases the secrets that it left in the registers and on the stack.
///
/// When `operation` returns or unwinds, the caller-saved registers are cleared, and `WIPED_BYTES`
/// of stack are overwritten, from the operation's frame downwards. On an Arm64 core that has the
/// DIT bit, the operation also runs with data-independent timing. On a target with no assembly
/// backend, only the stack is wiped.
#[inline]
pub fn guarded<const WIPED_BYTES: usize, T>(operation: impl FnOnce() -> T) -> T {
    // Holding the result in a variable during the wipe would leave a copy of it in this frame.
    let _guard = Guard::<WIPED_BYTES>(enter());
    in_own_frame(operation)
}

/// Runs `operation` in a stack frame below the caller's, so that the caller can afterwards
/// overwrite that part of the stack to erase any secrets.
#[inline(never)]
fn in_own_frame<T>(operation: impl FnOnce() -> T) -> T {
    operation()
}

/// Clears the registers and wipes the stack when dropped, so that unwinding does both too.
struct Guard<const WIPED_BYTES: usize>(Ticket);

impl<const WIPED_BYTES: usize> Drop for Guard<WIPED_BYTES> {
    #[inline(always)]
    fn drop(&mut self) {
        // The registers are cleared first, since a signal or a call may copy them to the stack.
        leave(self.0);
        zeroize::zeroize_stack::<WIPED_BYTES>();
    }
}
