//! quinn's congestion controllers, made to let through two things that quinn would hold back for ever.
//!
//! Both wait for room in a window that no acknowledgement will ever empty. One is a CONNECTION_CLOSE,
//! since a closed connection reads no acknowledgements. The other is a lost part of the handshake that
//! holds the keys to what fills the window: the ServerHello ahead of a large chain, or the client's
//! last flight ahead of an upload. quinn's probes carry only what the peer cannot read without it.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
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
    mark(connection, |stage| &stage.is_closing);
    connection.close(VarInt::from_u64(code.value()).unwrap_or_default(), b"");
}

/// From now on, lost data waits for the window like any other.
pub(crate) fn confirm_handshake(connection: &quinn::Connection) {
    mark(connection, |stage| &stage.is_confirmed);
}

/// A client's handshake is confirmed by a frame from the server, which shows only in quinn's counts.
pub(crate) async fn await_confirmation(connection: quinn::Connection) {
    const SHORTEST_PAUSE: Duration = Duration::from_millis(10);
    while connection.stats().frame_rx.handshake_done == 0 && connection.close_reason().is_none() {
        tokio::time::sleep(SHORTEST_PAUSE.max(connection.rtt() / 2)).await;
    }
    confirm_handshake(&connection);
}

fn mark(connection: &quinn::Connection, flag: fn(&Stage) -> &AtomicBool) {
    if let Ok(controller) = connection.congestion_state().into_any().downcast::<Lenient>() {
        flag(&controller.stage).store(true, Relaxed);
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
        let inner = self.0.clone().build(now, mtu);
        Box::new(Lenient { inner, stage: Arc::default(), spare_bytes: 0 })
    }
}

#[derive(Default)]
struct Stage {
    is_confirmed: AtomicBool,
    is_closing: AtomicBool,
}

struct Lenient {
    inner: Box<dyn Controller>,
    /// Copies share it, since quinn hands out only a copy of a connection's controller.
    stage: Arc<Stage>,
    /// Until the handshake is confirmed, this much may be sent whatever the window says.
    spare_bytes: u64,
}

impl Controller for Lenient {
    fn window(&self) -> u64 {
        let may_resend = self.spare_bytes > 0 && !self.stage.is_confirmed.load(Relaxed);
        match may_resend || self.stage.is_closing.load(Relaxed) {
            true => UNLIMITED_WINDOW,
            false => self.inner.window(),
        }
    }

    fn clone_box(&self) -> Box<dyn Controller> {
        Box::new(Self { inner: self.inner.clone_box(), stage: self.stage.clone(), ..*self })
    }

    fn into_any(self: Box<Self>) -> Box<dyn Any> {
        self
    }

    fn initial_window(&self) -> u64 {
        self.inner.initial_window()
    }

    fn on_sent(&mut self, now: Instant, bytes: u64, packet: u64) {
        self.spare_bytes = self.spare_bytes.saturating_sub(bytes);
        self.inner.on_sent(now, bytes, packet);
    }

    fn on_ack(&mut self, now: Instant, sent: Instant, bytes: u64, idle: bool, rtt: &RttEstimator) {
        self.inner.on_ack(now, sent, bytes, idle, rtt);
    }

    fn on_end_acks(&mut self, now: Instant, in_flight: u64, idle: bool, largest: Option<u64>) {
        self.inner.on_end_acks(now, in_flight, idle, largest);
    }

    fn on_congestion_event(&mut self, now: Instant, sent: Instant, persistent: bool, lost: u64) {
        // Lost data can spill into one more datagram when it is sent again with an acknowledgement.
        if lost > 0 {
            self.spare_bytes = self.spare_bytes.max(QUIC_DATAGRAM_BYTES.into()) + lost;
        }
        self.inner.on_congestion_event(now, sent, persistent, lost);
    }

    fn on_mtu_update(&mut self, mtu: u16) {
        self.inner.on_mtu_update(mtu);
    }
}
