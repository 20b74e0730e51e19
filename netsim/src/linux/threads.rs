//! Helpers for starting threads with small stacks. Stack size matters because a process may run
//! hundreds of emulated networks, each with threads of its own.

use std::thread::{self, Builder, ScopedJoinHandle};
use std::{io, panic};

/// The stack size of this crate's internal threads. It is an eighth of Rust's default, and ample
/// even for an unoptimised build.
const SMALL_STACK_BYTES: usize = 256 << 10;

/// Returns a builder for a thread with a small stack. Do not run a caller's code on such a thread,
/// since that code may need more stack.
pub(super) fn small() -> Builder {
    Builder::new().stack_size(SMALL_STACK_BYTES)
}

/// Runs `work` on a new thread, and waits for its result.
pub(super) fn run_on<T: Send>(
    thread: Builder,
    work: impl FnOnce() -> io::Result<T> + Send,
) -> io::Result<T> {
    thread::scope(|scope| join(thread.spawn_scoped(scope, work)?))
}

/// Joins a thread. If the thread panicked, the panic resumes in the caller.
pub(super) fn join<T>(thread: ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
}
