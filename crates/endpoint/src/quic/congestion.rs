//! quinn's congestion controllers, made to let a CONNECTION_CLOSE through.
//!
//! While data waits to be sent, quinn holds that frame back until the window has room. A closed
//! connection reads no acknowledgements, so the room never comes, and the peer is never told.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Instant;

use h3::error::Code;
use quinn::VarInt;
use quinn::congestion::{BbrConfig, Controller, ControllerFactory, CubicConfig, NewRenoConfig};
use quinn_proto::RttEstimator;

use super::{QUIC_DATAGRAM_BYTES, QuicCongestion};

/// RFC 9002 allows no less, and with one datagram's worth quinn would never send.
const SMALLEST_WINDOW: u64 = 2 * QUIC_DATAGRAM_BYTES as u64;
/// quinn does not pace a window that is this large.
const UNLIMITED_WINDOW: u64 = 1 << 40;

/// Sends CONNECTION_CLOSE at once, whatever is in flight.
pub(crate) fn close(connection: &quinn::Connection) {
    close_with(connection, Code::H3_NO_ERROR);
}

pub(crate) fn close_with(connection: &quinn::Connection, code: Code) {
    if let Ok(controller) = connection.congestion_state().into_any().downcast::<Closable>() {
        controller.is_closing.store(true, Relaxed);
    }
    connection.close(VarInt::from_u64(code.value()).unwrap_or_default(), b"");
}

pub(super) struct Factory(Arc<dyn ControllerFactory + Send + Sync>);

impl Factory {
    pub(super) fn new(algorithm: QuicCongestion, initial_window_bytes: Option<u64>) -> Self {
        // The three have the same setter, but no trait that names it.
        macro_rules! configured {
            ($config:ty) => {{
                let mut config = <$config>::default();
                if let Some(bytes) = initial_window_bytes {
                    config.initial_window(bytes.max(SMALLEST_WINDOW));
                }
                Self(Arc::new(config))
            }};
        }
        match algorithm {
            QuicCongestion::Cubic => configured!(CubicConfig),
            QuicCongestion::NewReno => configured!(NewRenoConfig),
            QuicCongestion::Bbr => configured!(BbrConfig),
        }
    }
}

impl ControllerFactory for Factory {
    fn build(self: Arc<Self>, now: Instant, mtu: u16) -> Box<dyn Controller> {
        Box::new(Closable { inner: self.0.clone().build(now, mtu), is_closing: Arc::default() })
    }
}

struct Closable {
    inner: Box<dyn Controller>,
    /// Copies share it, since quinn hands out only a copy of a connection's controller.
    is_closing: Arc<AtomicBool>,
}

impl Controller for Closable {
    fn window(&self) -> u64 {
        if self.is_closing.load(Relaxed) { UNLIMITED_WINDOW } else { self.inner.window() }
    }

    fn clone_box(&self) -> Box<dyn Controller> {
        Box::new(Self { inner: self.inner.clone_box(), is_closing: self.is_closing.clone() })
    }

    fn into_any(self: Box<Self>) -> Box<dyn Any> {
        self
    }

    fn initial_window(&self) -> u64 {
        self.inner.initial_window()
    }

    fn on_sent(&mut self, now: Instant, bytes: u64, packet: u64) {
        self.inner.on_sent(now, bytes, packet);
    }

    fn on_ack(&mut self, now: Instant, sent: Instant, bytes: u64, idle: bool, rtt: &RttEstimator) {
        self.inner.on_ack(now, sent, bytes, idle, rtt);
    }

    fn on_end_acks(&mut self, now: Instant, in_flight: u64, idle: bool, largest: Option<u64>) {
        self.inner.on_end_acks(now, in_flight, idle, largest);
    }

    fn on_congestion_event(&mut self, now: Instant, sent: Instant, persistent: bool, lost: u64) {
        self.inner.on_congestion_event(now, sent, persistent, lost);
    }

    fn on_mtu_update(&mut self, mtu: u16) {
        self.inner.on_mtu_update(mtu);
    }
}
