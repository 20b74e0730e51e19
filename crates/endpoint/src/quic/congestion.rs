//! quinn's congestion controllers, made to let through two things that quinn would hold back for ever.
//!
//! Both wait for room in a window that no acknowledgement will ever empty. One is a CONNECTION_CLOSE,
//! since a closed connection reads no acknowledgements. The other is a lost part of the client's last
//! flight, since the server cannot acknowledge the request that fills the window until it has that part.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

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
    allow_beyond_window(connection, u64::MAX);
    connection.close(VarInt::from_u64(code.value()).unwrap_or_default(), b"");
}

/// Runs at a client until the server has confirmed the handshake. Whenever the server falls silent,
/// the next probe may carry the missing part of the handshake, as RFC 9002, section 6.2.4, advises.
pub(crate) async fn see_handshake_through(connection: quinn::Connection) {
    const SHORTEST_SILENCE: Duration = Duration::from_millis(25);
    let mut datagrams_before = None;
    loop {
        let stats = connection.stats();
        if stats.frame_rx.handshake_done > 0 || connection.close_reason().is_some() {
            return;
        }
        if datagrams_before.replace(stats.udp_rx.datagrams) == Some(stats.udp_rx.datagrams) {
            allow_beyond_window(&connection, SMALLEST_WINDOW);
        }
        tokio::time::sleep(SHORTEST_SILENCE.max(2 * connection.rtt())).await;
    }
}

fn allow_beyond_window(connection: &quinn::Connection, bytes: u64) {
    if let Ok(controller) = connection.congestion_state().into_any().downcast::<Lenient>() {
        controller.spare_bytes.fetch_max(bytes, Relaxed);
    }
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
        Box::new(Lenient { inner: self.0.clone().build(now, mtu), spare_bytes: Arc::default() })
    }
}

struct Lenient {
    inner: Box<dyn Controller>,
    /// This much may be sent whatever the window says. Copies share it, since quinn hands out only a
    /// copy of a connection's controller.
    spare_bytes: Arc<AtomicU64>,
}

impl Controller for Lenient {
    fn window(&self) -> u64 {
        if self.spare_bytes.load(Relaxed) > 0 { UNLIMITED_WINDOW } else { self.inner.window() }
    }

    fn clone_box(&self) -> Box<dyn Controller> {
        Box::new(Self { inner: self.inner.clone_box(), spare_bytes: self.spare_bytes.clone() })
    }

    fn into_any(self: Box<Self>) -> Box<dyn Any> {
        self
    }

    fn initial_window(&self) -> u64 {
        self.inner.initial_window()
    }

    fn on_sent(&mut self, now: Instant, bytes: u64, packet: u64) {
        self.spare_bytes.store(self.spare_bytes.load(Relaxed).saturating_sub(bytes), Relaxed);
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
