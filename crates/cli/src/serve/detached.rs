//! Runs work that may block forever, such as reading or writing a pipe, without delaying the exit.

use miette::{Result, miette};

/// Runs `work` on a thread that the program does not wait for at exit. `spawn_blocking` would not
/// do, because tokio waits for its blocking threads when it shuts down.
pub(super) async fn detached<T: Send + 'static>(
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let (sender, outcome) = tokio::sync::oneshot::channel();
    std::thread::Builder::new()
        .spawn(move || drop(sender.send(work())))
        .map_err(|error| miette!(help = "raise `ulimit -u`", "cannot start a thread: {error}"))?;
    outcome.await.map_err(|_| miette!("a thread of the server ended before its work was done"))?
}
