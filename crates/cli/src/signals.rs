//! Signal handling. Signals to stop are caught so that temporary files can be removed first, and
//! SIGHUP can ask the server to reload its certificates.

use std::time::Duration;

use miette::{IntoDiagnostic, Result};

/// How long a command that is printing its results may go on after a signal to stop. A key press or
/// a supervisor can send two signals in a row, and the second must not cut a report short.
const TIME_TO_FINISH: Duration = Duration::from_secs(1);

/// Installs signal handlers immediately, and returns a future that completes at the first signal to
/// stop. Later signals are ignored, so the caller must never block on its output.
pub(crate) fn stop_requested() -> Result<impl Future<Output = ()>> {
    let mut signals = StopSignals::listen()?;
    Ok(async move { signals.next().await })
}

/// A listener for signals to stop, for a command that has files or results to save first. The
/// default value catches no signals.
///
/// Once this is dropped, a signal that [`Self::next`] has not reported ends the program. Drop it
/// after saving and before printing, because a stalled reader can block a write forever.
#[derive(Default)]
pub(crate) struct StopRequests(Option<StopSignals>);

impl StopRequests {
    /// Installs the signal handlers immediately.
    pub(crate) fn listen() -> Result<Self> {
        Ok(Self(Some(StopSignals::listen()?)))
    }

    /// Waits for the next signal to stop, or returns at once if one has arrived since the last
    /// call.
    pub(crate) async fn next(&mut self) {
        match &mut self.0 {
            Some(signals) => signals.next().await,
            None => std::future::pending().await,
        }
    }
}

impl Drop for StopRequests {
    fn drop(&mut self) {
        let Some(mut signals) = self.0.take() else { return };
        // tokio never uninstalls a signal handler, so a thread has to act on later signals. It
        // needs a runtime of its own, because a blocked write can stall the command's runtime.
        let exit_on_signal = move || {
            if let Ok(runtime) = tokio::runtime::Builder::new_current_thread().enable_all().build()
            {
                runtime.block_on(signals.next());
                std::thread::sleep(TIME_TO_FINISH);
                // No message is printed, because standard error may be stalled too.
                std::process::exit(1);
            }
        };
        // The results are still worth printing if the thread cannot start.
        drop(std::thread::Builder::new().spawn(exit_on_signal));
    }
}

/// The signals that ask the program to stop: SIGINT, SIGTERM and, if standard error is a terminal,
/// SIGHUP.
#[cfg(unix)]
struct StopSignals(Vec<tokio::signal::unix::Signal>);

#[cfg(unix)]
impl StopSignals {
    fn listen() -> Result<Self> {
        use std::io::IsTerminal;

        use tokio::signal::unix::{SignalKind, signal};

        // Without a terminal, as under `nohup`, SIGHUP must not stop the program.
        let hangup = std::io::stderr().is_terminal().then(SignalKind::hangup);
        let kinds = [SignalKind::interrupt(), SignalKind::terminate()].into_iter().chain(hangup);
        kinds.map(signal).collect::<Result<Vec<_>, _>>().map(Self).into_diagnostic()
    }

    async fn next(&mut self) {
        use std::task::Poll;

        std::future::poll_fn(|cx| {
            let any = self.0.iter_mut().any(|signal| signal.poll_recv(cx).is_ready());
            if any { Poll::Ready(()) } else { Poll::Pending }
        })
        .await
    }
}

/// The signal that asks the program to stop, which is Ctrl-C.
#[cfg(windows)]
struct StopSignals(tokio::signal::windows::CtrlC);

#[cfg(windows)]
impl StopSignals {
    fn listen() -> Result<Self> {
        tokio::signal::windows::ctrl_c().map(Self).into_diagnostic()
    }

    async fn next(&mut self) {
        self.0.recv().await.unwrap_or_default()
    }
}

/// A listener for SIGHUP as the conventional request that a server reload its files. The listener
/// is inactive if standard error is a terminal, where SIGHUP means that the terminal has closed.
pub(crate) struct ReloadRequests(#[cfg(unix)] Option<tokio::signal::unix::Signal>);

impl ReloadRequests {
    /// Installs the SIGHUP handler immediately, unless standard error is a terminal.
    #[cfg(unix)]
    pub(crate) fn listen() -> Result<Self> {
        use std::io::IsTerminal;

        use tokio::signal::unix::{SignalKind, signal};

        let hangups = (!std::io::stderr().is_terminal()).then(|| signal(SignalKind::hangup()));
        hangups.transpose().map(Self).into_diagnostic()
    }

    #[cfg(windows)]
    pub(crate) fn listen() -> Result<Self> {
        Ok(Self())
    }

    /// Waits for the next SIGHUP, or returns at once if a SIGHUP has arrived since the last call.
    /// Never returns on Windows, or if standard error is a terminal.
    pub(crate) async fn next(&mut self) {
        #[cfg(unix)]
        if let Some(hangups) = &mut self.0
            && hangups.recv().await.is_some()
        {
            return;
        }
        std::future::pending().await
    }
}
