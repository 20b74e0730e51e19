//! A TCP stream that counts its bytes, in all and in each flight of the handshake.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;

/// Shared, so that it can be read while hyper owns the stream.
#[derive(Default)]
pub(crate) struct Meter {
    sent: AtomicU64,
    received: AtomicU64,
}

impl Meter {
    pub(crate) fn sent(&self) -> u64 {
        self.sent.load(Ordering::Relaxed)
    }

    pub(crate) fn received(&self) -> u64 {
        self.received.load(Ordering::Relaxed)
    }
}

pub(crate) struct Metered {
    pub(crate) stream: TcpStream,
    pub(crate) meter: Arc<Meter>,
    flights: Vec<u64>,
    /// The direction of the last flight.
    is_sending: bool,
}

/// A handshake with a retry has five, and tickets make another.
const FLIGHTS_KEPT: usize = 6;

impl Metered {
    pub(crate) fn new(stream: TcpStream) -> Self {
        Self { stream, meter: Arc::default(), flights: Vec::new(), is_sending: false }
    }

    /// The bytes of each of the first flights, which take turns from the ClientHello on.
    pub(crate) fn flights(&self) -> &[u64] {
        &self.flights[..self.flights.len().min(FLIGHTS_KEPT)]
    }

    fn count(&mut self, is_sending: bool, bytes: usize) {
        let total = if is_sending { &self.meter.sent } else { &self.meter.received };
        total.fetch_add(bytes as u64, Ordering::Relaxed);
        if bytes == 0 || self.flights.len() > FLIGHTS_KEPT {
            return;
        }
        match self.flights.last_mut().filter(|_| is_sending == self.is_sending) {
            Some(flight) => *flight += bytes as u64,
            None => self.flights.push(bytes as u64),
        }
        self.is_sending = is_sending;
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

    /// rustls hands over a whole flight this way, which keeps it in as few segments as can be.
    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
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
