//! Wraps quinn's congestion controllers, so that two kinds of packet can bypass a full window.
//!
//! In both cases quinn would wait for ever for acknowledgements that cannot come. The first case is
//! CONNECTION_CLOSE, because a closed connection processes no acknowledgements. The second case is
//! lost handshake data that the peer needs in order to decrypt the packets that fill the window: a
//! ServerHello ahead of a large chain, or the client's last flight ahead of an upload. quinn's
//! probe packets do not help, because they carry only data that the peer cannot yet decrypt.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use h3::error::Code;
use quinn::VarInt;
use quinn::congestion::{BbrConfig, Controller, ControllerFactory, CubicConfig, NewRenoConfig};
use quinn_proto::RttEstimator;

use super::{QUIC_DATAGRAM_BYTES, QuicCongestion};

/// The smallest congestion window in bytes, which is two datagrams. RFC 9002 allows no less, and
/// quinn would never send with a window of one datagram.
const SMALLEST_WINDOW: u64 = 2 * QUIC_DATAGRAM_BYTES as u64;
/// The congestion window, in bytes, that lets a packet bypass congestion control. quinn also turns
/// off pacing for a window this large.
const UNLIMITED_WINDOW: u64 = 1 << 40;

/// Closes a QUIC connection without error. CONNECTION_CLOSE is sent even if the congestion window
/// is full.
pub(crate) fn close(connection: &quinn::Connection) {
    close_with(connection, Code::H3_NO_ERROR);
}

pub(crate) fn close_with(connection: &quinn::Connection, code: Code) {
    bypass(connection).is_closing.store(true, Relaxed);
    connection.close(VarInt::from_u64(code.value()).unwrap_or_default(), b"");
}

/// Marks the handshake as confirmed, after which retransmissions obey the congestion window as
/// usual.
pub(crate) fn confirm_handshake(connection: &quinn::Connection) {
    bypass(connection).is_confirmed.store(true, Relaxed);
}

/// Keeps a client's handshake from stalling, and runs until the server confirms the handshake.
///
/// Request data can fill the congestion window before the client has sent all of its last handshake
/// flight. The server cannot yet decrypt or acknowledge that data, so the window never reopens.
/// When the server goes silent, this task therefore lets the flight bypass the window, as RFC 9002,
/// section 6.2.4, advises.
pub(crate) async fn unblock_handshake(connection: quinn::Connection) {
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
            bypass(&connection).spare_bytes.fetch_max(SMALLEST_WINDOW, Relaxed);
        }
        tokio::time::sleep(SHORTEST_PAUSE.max(connection.rtt() / 2)).await;
    }
}

fn bypass(connection: &quinn::Connection) -> Arc<BypassState> {
    let controller = connection.congestion_state().into_any().downcast::<BypassController>();
    controller.map(|controller| controller.bypass).unwrap_or_default()
}

pub(super) struct Factory(Arc<dyn ControllerFactory + Send + Sync>);

impl Factory {
    pub(super) fn new(algorithm: QuicCongestion, initial_window_bytes: Option<u64>) -> Self {
        // quinn's three configuration types have the same setter, but share no trait that declares
        // it.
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
        Box::new(BypassController { inner: self.0.clone().build(now, mtu), bypass: Arc::default() })
    }
}

#[derive(Default)]
struct BypassState {
    is_confirmed: AtomicBool,
    is_closing: AtomicBool,
    /// The number of bytes that may bypass the congestion window while the handshake is
    /// unconfirmed.
    spare_bytes: AtomicU64,
}

struct BypassController {
    inner: Box<dyn Controller>,
    /// The state that decides when the window is bypassed. Clones of the controller share this
    /// state, because quinn hands out only a clone of a connection's controller.
    bypass: Arc<BypassState>,
}

impl Controller for BypassController {
    fn window(&self) -> u64 {
        let BypassState { is_confirmed, is_closing, spare_bytes } = &*self.bypass;
        let has_spare_bytes = spare_bytes.load(Relaxed) > 0 && !is_confirmed.load(Relaxed);
        match has_spare_bytes || is_closing.load(Relaxed) {
            true => UNLIMITED_WINDOW,
            false => self.inner.window(),
        }
    }

    fn clone_box(&self) -> Box<dyn Controller> {
        Box::new(Self { inner: self.inner.clone_box(), bypass: self.bypass.clone() })
    }

    fn into_any(self: Box<Self>) -> Box<dyn Any> {
        self
    }

    fn initial_window(&self) -> u64 {
        self.inner.initial_window()
    }

    fn on_sent(&mut self, now: Instant, bytes: u64, packet: u64) {
        let spare_bytes = &self.bypass.spare_bytes;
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
        // One more datagram is allowed, because lost data can grow when it is resent with an
        // acknowledgement.
        if lost > 0 {
            self.bypass.spare_bytes.fetch_max(QUIC_DATAGRAM_BYTES.into(), Relaxed);
            self.bypass.spare_bytes.fetch_add(lost, Relaxed);
        }
        self.inner.on_congestion_event(now, sent, persistent, lost);
    }

    fn on_mtu_update(&mut self, mtu: u16) {
        self.inner.on_mtu_update(mtu);
    }
}
