//! A process may hold hundreds of paths, so the threads that serve them have small stacks.

use std::thread::{self, Builder, ScopedJoinHandle};
use std::{io, panic};

/// This is an eighth of Rust's default, and ample even for an unoptimised build.
const SMALL_STACK_BYTES: usize = 256 << 10;

/// A thread that runs a caller's code must not come from here, since its needs are unknown.
pub(super) fn small() -> Builder {
    Builder::new().stack_size(SMALL_STACK_BYTES)
}

/// Waits for `work` to finish on a new thread.
pub(super) fn run_on<T: Send>(
    thread: Builder,
    work: impl FnOnce() -> io::Result<T> + Send,
) -> io::Result<T> {
    thread::scope(|scope| join(thread.spawn_scoped(scope, work)?))
}

/// A panic of the thread goes on in the caller.
pub(super) fn join<T>(thread: ScopedJoinHandle<'_, T>) -> T {
    thread.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
}
