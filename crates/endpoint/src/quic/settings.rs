//! How one end of a QUIC connection sends.

use std::sync::Arc;
use std::time::Duration;

use quinn::{MtuDiscoveryConfig, TransportConfig};

use super::congestion::Factory;
use super::{QuicCounters, Watch};
use crate::windows;

/// Every QUIC path must carry this much UDP payload, so the first datagrams have this size.
pub const QUIC_DATAGRAM_BYTES: u16 = 1200;

/// After a loss, the rest of a flight waits here. Its chain and its signature may each have 64 KiB.
const HANDSHAKE_BUFFER_BYTES: usize = 256 * 1024;
/// HTTP/3 needs three, and a peer may open a few more to see that they are ignored.
const ONE_WAY_STREAMS: u8 = 16;

/// How one end of a QUIC connection sends. The default is quinn's own behaviour.
#[derive(Clone)]
pub struct QuicSettings {
    /// The first congestion window, which is raised to two datagrams if it is less.
    pub initial_window_bytes: Option<u64>,
    /// The algorithm that moves the window from there.
    pub congestion: QuicCongestion,
    /// MTU discovery tries no larger UDP payload than this.
    pub max_datagram_bytes: Option<u16>,
    /// Whether several datagrams may go to the kernel as one packet.
    pub segmentation_offload: bool,
    /// Where losses are counted. An end that is counted is being measured, so it also skips the
    /// same packet numbers in every run, which makes it unfit to face strangers.
    pub counters: Option<Arc<QuicCounters>>,
}

/// A congestion controller that quinn has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum QuicCongestion {
    /// This is the algorithm of RFC 9438.
    #[default]
    Cubic,
    /// This is the algorithm of RFC 9002.
    NewReno,
    /// quinn calls its BBR experimental.
    Bbr,
}

impl Default for QuicSettings {
    fn default() -> Self {
        Self {
            initial_window_bytes: None,
            congestion: QuicCongestion::default(),
            max_datagram_bytes: None,
            segmentation_offload: true,
            counters: None,
        }
    }
}

impl QuicSettings {
    /// An `idle` time that is too long for QUIC to express means no limit.
    pub(crate) fn transport(&self, idle: Duration) -> TransportConfig {
        let mut discovery = MtuDiscoveryConfig::default();
        if let Some(bytes) = self.max_datagram_bytes {
            discovery.upper_bound(bytes);
        }
        let may_grow = self.max_datagram_bytes.is_none_or(|bytes| bytes > QUIC_DATAGRAM_BYTES);
        let congestion = Factory::new(self.congestion, self.initial_window_bytes);
        let mut transport = TransportConfig::default();
        transport
            .initial_mtu(QUIC_DATAGRAM_BYTES)
            .mtu_discovery_config(may_grow.then_some(discovery))
            .congestion_controller_factory(Arc::new(congestion))
            .enable_segmentation_offload(self.segmentation_offload)
            .max_idle_timeout(idle.try_into().ok())
            .crypto_buffer_size(HANDSHAKE_BUFFER_BYTES)
            .stream_receive_window(windows::STREAM_BYTES.into())
            .receive_window(windows::CONNECTION_BYTES.into())
            .send_window(windows::CONNECTION_BYTES.into())
            .max_concurrent_uni_streams(ONE_WAY_STREAMS.into())
            .datagram_receive_buffer_size(None);
        transport
    }

    /// Counts the losses of `connection` for as long as the result is kept.
    pub(crate) fn watch(&self, connection: &quinn::Connection) -> Option<Watch> {
        self.counters.as_ref().map(|counters| counters.watch(connection))
    }
}
