//! A TCP stream that counts the bytes sent and received, in total and in each flight of the
//! handshake.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::task::{Context, Poll};

use socket2::SockRef;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

/// The most unsent bytes that the kernel should buffer for a socket, so that writes complete at the
/// rate at which the peer receives. By default Linux buffers 4 MiB, and wakes a blocked writer only
/// when a third of that has been sent.
pub(crate) const UNSENT_BYTES: u32 = 64 * 1024;

/// Limits the unsent bytes that the kernel buffers for `socket` (`TCP_NOTSENT_LOWAT`). `None`
/// restores the system's default. Errors are ignored, because the socket works without the option.
#[cfg(target_os = "linux")]
pub(crate) fn bound_unsent(socket: SockRef<'_>, bytes: Option<u32>) {
    drop(socket.set_tcp_notsent_lowat(bytes.unwrap_or(0)));
}

#[cfg(not(target_os = "linux"))]
pub(crate) fn bound_unsent(_: SockRef<'_>, _: Option<u32>) {}

/// The byte counters of a TCP stream. The counters are shared so that they can be read while hyper
/// owns the stream.
#[derive(Default)]
pub(crate) struct Meter {
    sent: AtomicU64,
    received: AtomicU64,
    must_lift_bound: AtomicBool,
}

impl Meter {
    pub(crate) fn sent(&self) -> u64 {
        self.sent.load(Ordering::Relaxed)
    }

    pub(crate) fn received(&self) -> u64 {
        self.received.load(Ordering::Relaxed)
    }

    /// Asks the stream to remove the limit that [`bound_unsent`] set, at the stream's next write.
    pub(crate) fn lift_unsent_bound(&self) {
        self.must_lift_bound.store(true, Ordering::Relaxed);
    }
}

pub(crate) struct Metered {
    pub(crate) stream: TcpStream,
    pub(crate) meter: Arc<Meter>,
    /// The bytes in each handshake flight, alternately received and sent. A handshake with a
    /// HelloRetryRequest has five flights.
    flights: [u64; 5],
    /// The index of the current flight, which is even while receiving and odd while sending.
    turn: usize,
}

impl Metered {
    pub(crate) fn new(stream: TcpStream) -> Self {
        Self { stream, meter: Arc::default(), flights: [0; 5], turn: 0 }
    }

    /// Returns the bytes in each handshake flight, as a server sees them: the ClientHello, then the
    /// server's and the client's flights in turn. The list ends with the client's latest flight.
    pub(crate) fn flights(&self) -> &[u64] {
        &self.flights[..=self.turn.min(self.flights.len() - 1) / 2 * 2]
    }

    fn count(&mut self, is_sending: bool, bytes: usize) {
        if bytes == 0 {
            return;
        }
        let total = if is_sending { &self.meter.sent } else { &self.meter.received };
        total.fetch_add(bytes as u64, Ordering::Relaxed);
        self.turn += (self.turn + usize::from(is_sending)) % 2;
        if let Some(flight) = self.flights.get_mut(self.turn) {
            *flight += bytes as u64;
        }
    }
}

impl AsyncRead for Metered {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        let result = Pin::new(&mut self.stream).poll_read(cx, buffer);
        self.count(false, buffer.filled().len() - before);
        result
    }
}

impl AsyncWrite for Metered {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(bytes)])
    }

    /// Writes several buffers in one system call. rustls writes a whole flight this way, which
    /// keeps the flight in as few TCP segments as possible.
    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        if self.meter.must_lift_bound.swap(false, Ordering::Relaxed) {
            bound_unsent(SockRef::from(&self.stream), None);
        }
        Pin::new(&mut self.stream).poll_write_vectored(cx, slices).map_ok(|written| {
            self.count(true, written);
            written
        })
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
