//! The congestion control, datagram size and flow control settings of a QUIC client or server.

use std::sync::Arc;
use std::time::Duration;

use quinn::{MtuDiscoveryConfig, TransportConfig};

use super::congestion::Factory;
use super::{QuicCounters, Watch};
use crate::windows;

/// The UDP payload size, in bytes, of a QUIC connection's first datagrams. Every network path that
/// carries QUIC must support this size.
pub const QUIC_DATAGRAM_BYTES: u16 = 1200;

/// The size of the buffer for handshake data that arrives out of order after a loss. It must hold a
/// whole flight, in which the Certificate and CertificateVerify messages may each take 64 KiB.
const HANDSHAKE_BUFFER_BYTES: usize = 256 * 1024;
/// The most unidirectional streams that a peer may open. HTTP/3 needs three, and a peer may open a
/// few more to check that unknown stream types are ignored.
const ONE_WAY_STREAMS: u8 = 16;

/// The transport settings of a QUIC client or server. The default matches quinn's defaults.
#[derive(Clone)]
pub struct QuicSettings {
    /// The initial congestion window in bytes, or `None` for quinn's default. A value below two
    /// datagrams is raised to two datagrams.
    pub initial_window_bytes: Option<u64>,
    /// The congestion control algorithm that the sender uses.
    pub congestion: QuicCongestion,
    /// The largest UDP payload, in bytes, that path MTU discovery tries, or `None` for quinn's
    /// default.
    pub max_datagram_bytes: Option<u16>,
    /// Whether several datagrams may be passed to the kernel in one call (generic segmentation
    /// offload).
    pub segmentation_offload: bool,
    /// The counters that record this endpoint's losses, for lab measurements. Setting counters also
    /// fixes quinn's random seed so that runs repeat, which is unsafe with untrusted peers.
    pub counters: Option<Arc<QuicCounters>>,
}

/// A congestion control algorithm that quinn implements.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum QuicCongestion {
    /// CUBIC congestion control (RFC 9438), which is quinn's default.
    #[default]
    Cubic,
    /// NewReno congestion control, as RFC 9002 specifies it for QUIC.
    NewReno,
    /// BBR congestion control, whose implementation quinn marks as experimental.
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
    /// Builds quinn's transport configuration, with `idle` as the idle timeout. A timeout that is
    /// too long for QUIC to encode means no timeout.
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

    /// Adds the losses of `connection` to the counters for as long as the returned guard lives.
    /// Returns `None` if these settings have no counters.
    pub(crate) fn watch(&self, connection: &quinn::Connection) -> Option<Watch> {
        self.counters.as_ref().map(|counters| counters.watch(connection))
    }
}
