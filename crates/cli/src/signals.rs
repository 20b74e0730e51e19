//! Requests to stop, caught so that temporary files get removed, and requests to reload.

use miette::{IntoDiagnostic, Result};

/// Starts listening at once. The future ends at the first request.
#[cfg(unix)]
pub(crate) fn stop_requested() -> Result<impl Future<Output = ()>> {
    use std::io::IsTerminal;
    use std::task::Poll;

    use tokio::signal::unix::{SignalKind, signal};

    // Under `nohup` there is no terminal, and a hangup must stay ignored.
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

/// The hangups that do not mean that a terminal has gone. By custom they ask a server to reload.
pub(crate) struct ReloadRequests(#[cfg(unix)] Option<tokio::signal::unix::Signal>);

impl ReloadRequests {
    /// Starts listening at once.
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

    /// Ends at the next request, or at once if one has come since the last call.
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
