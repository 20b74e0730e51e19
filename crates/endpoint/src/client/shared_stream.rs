//! Shares a TLS stream with hyper, so that the client can still inspect or close the stream.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_rustls::client::TlsStream;

use crate::locked;
use crate::metered::Metered;

type Stream = TlsStream<Metered>;

/// A shared handle to a TLS stream, through which the socket can be closed at once. hyper's HTTP/2
/// client moves the stream into a task, which could close the socket only when the task next runs.
#[derive(Clone)]
pub(super) struct SharedStream(Arc<Mutex<Option<Stream>>>);

impl SharedStream {
    pub(super) fn new(stream: Stream) -> Self {
        Self(Arc::new(Mutex::new(Some(stream))))
    }

    /// Calls `work` on the TLS stream and returns the result, or returns `None` if the stream is
    /// closed.
    pub(super) fn with<T>(&self, work: impl FnOnce(&mut Stream) -> T) -> Option<T> {
        locked(&self.0).as_mut().map(work)
    }

    /// Closes the socket at once, even if other handles to the stream exist.
    pub(super) fn close(&self) {
        *locked(&self.0) = None;
    }

    fn poll<T>(
        &self,
        poll: impl FnOnce(Pin<&mut Stream>) -> Poll<io::Result<T>>,
    ) -> Poll<io::Result<T>> {
        self.with(|stream| poll(Pin::new(stream)))
            .unwrap_or_else(|| Poll::Ready(Err(io::ErrorKind::NotConnected.into())))
    }
}

impl AsyncRead for SharedStream {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        self.poll(|stream| stream.poll_read(cx, buffer))
    }
}

impl AsyncWrite for SharedStream {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll(|stream| stream.poll_write(cx, bytes))
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.poll(|stream| stream.poll_write_vectored(cx, slices))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll(|stream| stream.poll_flush(cx))
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.poll(|stream| stream.poll_shutdown(cx))
    }
}
