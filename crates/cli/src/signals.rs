//! Signal handling. Signals to stop are caught so that temporary files can be removed first, and
//! SIGHUP can ask the server to reload its certificates.

use miette::{IntoDiagnostic, Result};

/// Installs signal handlers immediately, and returns a future that completes at the first SIGINT or
/// SIGTERM. SIGHUP counts too if standard error is a terminal.
#[cfg(unix)]
pub(crate) fn stop_requested() -> Result<impl Future<Output = ()>> {
    use std::io::IsTerminal;
    use std::task::Poll;

    use tokio::signal::unix::{SignalKind, signal};

    // Without a terminal, as under `nohup`, SIGHUP must not stop the program.
    let hangup = std::io::stderr().is_terminal().then(SignalKind::hangup);
    let kinds = [SignalKind::interrupt(), SignalKind::terminate()].into_iter().chain(hangup);
    let mut signals = kinds.map(signal).collect::<Result<Vec<_>, _>>().into_diagnostic()?;
    Ok(std::future::poll_fn(move |cx| {
        let any = signals.iter_mut().any(|signal| signal.poll_recv(cx).is_ready());
        if any { Poll::Ready(()) } else { Poll::Pending }
    }))
}

#[cfg(windows)]
pub(crate) fn stop_requested() -> Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c().into_diagnostic()?;
    Ok(async move { interrupt.recv().await.unwrap_or_default() })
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
