//! quinn's congestion controllers, made to let through two things that quinn would hold back for ever.
//!
//! Both wait for room in a window that no acknowledgement will ever empty. One is a CONNECTION_CLOSE,
//! since a closed connection reads no acknowledgements. The other is a missing part of the handshake that
//! holds the keys to what fills the window: the ServerHello ahead of a large chain, or the client's
//! last flight ahead of an upload. quinn's probes carry only what the peer cannot read without it.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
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
    stage(connection).is_closing.store(true, Relaxed);
    connection.close(VarInt::from_u64(code.value()).unwrap_or_default(), b"");
}

/// From now on, lost data waits for the window like any other.
pub(crate) fn confirm_handshake(connection: &quinn::Connection) {
    stage(connection).is_confirmed.store(true, Relaxed);
}

/// Runs at a client until the server has confirmed the handshake. Probes with a request can fill the
/// window before the last flight has all left, and then no loss is ever declared. So when the server
/// falls silent, the next probe may carry that flight, as RFC 9002, section 6.2.4, advises.
pub(crate) async fn see_handshake_through(connection: quinn::Connection) {
    const SHORTEST_PAUSE: Duration = Duration::from_millis(10);
    const PAUSES_IN_A_SILENCE: u32 = 4;
    let (mut datagrams, mut silent_pauses) = (0, 0);
    while connection.close_reason().is_none() {
        let stats = connection.stats();
        if stats.frame_rx.handshake_done > 0 {
            return confirm_handshake(&connection);
        }
        silent_pauses = if stats.udp_rx.datagrams == datagrams { silent_pauses + 1 } else { 0 };
        datagrams = stats.udp_rx.datagrams;
        if silent_pauses >= PAUSES_IN_A_SILENCE {
            stage(&connection).spare_bytes.fetch_max(SMALLEST_WINDOW, Relaxed);
        }
        tokio::time::sleep(SHORTEST_PAUSE.max(connection.rtt() / 2)).await;
    }
}

fn stage(connection: &quinn::Connection) -> Arc<Stage> {
    let controller = connection.congestion_state().into_any().downcast::<Lenient>();
    controller.map(|controller| controller.stage).unwrap_or_default()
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
        Box::new(Lenient { inner: self.0.clone().build(now, mtu), stage: Arc::default() })
    }
}

#[derive(Default)]
struct Stage {
    is_confirmed: AtomicBool,
    is_closing: AtomicBool,
    /// Until the handshake is confirmed, this much may be sent whatever the window says.
    spare_bytes: AtomicU64,
}

struct Lenient {
    inner: Box<dyn Controller>,
    /// Copies share it, since quinn hands out only a copy of a connection's controller.
    stage: Arc<Stage>,
}

impl Controller for Lenient {
    fn window(&self) -> u64 {
        let Stage { is_confirmed, is_closing, spare_bytes } = &*self.stage;
        let has_spare_bytes = spare_bytes.load(Relaxed) > 0 && !is_confirmed.load(Relaxed);
        match has_spare_bytes || is_closing.load(Relaxed) {
            true => UNLIMITED_WINDOW,
            false => self.inner.window(),
        }
    }

    fn clone_box(&self) -> Box<dyn Controller> {
        Box::new(Self { inner: self.inner.clone_box(), stage: self.stage.clone() })
    }

    fn into_any(self: Box<Self>) -> Box<dyn Any> {
        self
    }

    fn initial_window(&self) -> u64 {
        self.inner.initial_window()
    }

    fn on_sent(&mut self, now: Instant, bytes: u64, packet: u64) {
        let spare_bytes = &self.stage.spare_bytes;
        spare_bytes.store(spare_bytes.load(Relaxed).saturating_sub(bytes), Relaxed);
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
            self.stage.spare_bytes.fetch_max(QUIC_DATAGRAM_BYTES.into(), Relaxed);
            self.stage.spare_bytes.fetch_add(lost, Relaxed);
        }
        self.inner.on_congestion_event(now, sent, persistent, lost);
    }

    fn on_mtu_update(&mut self, mtu: u16) {
        self.inner.on_mtu_update(mtu);
    }
}
